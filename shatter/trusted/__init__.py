"""The trusted base: everything that a proof depends on. Integers only, and no compiled kernels."""
