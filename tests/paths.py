from pathlib import Path

TESTS = Path(__file__).parent
BESIDE = TESTS.parents[1]  # where public tables may lie, which are no part of the project
