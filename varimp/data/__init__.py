"""A user's table or matrix, read and checked. `prepare.py` is the way in, and takes a table through:

1. `read/sources.py`, which opens it as a `RawTable`;
2. `roles.py`, which finds the columns that the options name;
3. `review.py`, which reads these into a `Draft` with `read/column_reader.py`, and runs `checks/` over that;
4. `cases.py`, which encodes the rows in use, and `dataset.py`, which offers them to the methods.
"""
