"""Results in, tables out.

`tiles` streams the results, `measures` turns each replication into numbers, and `pooling` averages those with
their Monte Carlo errors. `tables` lists what can be exported. For a report, `overview` gathers everything in
one pass, and `findings` draws the conclusions.
"""
