"""The first start: compiling the kernels that a job needs, on every core."""
