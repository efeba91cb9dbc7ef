import os

# From Python 3.12 on, numba shows kernels to the profiler only on request.
os.environ["NUMBA_ENABLE_SYS_MONITORING"] = "1"
