"""The compiler, linker, code cache and launcher of the kernels in `nmt.kernels.cpu`."""
