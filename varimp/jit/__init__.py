"""Everything that touches numba's or LLVM's insides: compiler options, the cache, and vectors."""
