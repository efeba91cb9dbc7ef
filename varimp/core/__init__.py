"""What every layer stands on: errors, array types, compiler options, random streams, matrices."""
