"""The ways in which the trees' kernels are compiled. They exist to keep the first request's compile time short."""

from errorbar.stats.compiled import kernel

outer = kernel(no_cfunc_wrapper=True)
"""For a kernel that Python calls."""
allocating = kernel(no_cpython_wrapper=True, no_cfunc_wrapper=True)
"""For one that only kernels call. Python must never call it."""
inner = kernel(no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)
"""The same for one that neither makes nor returns an array, and so need not count references."""
