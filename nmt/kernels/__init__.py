"""Optimized operations, one per module, most with a CPU kernel and a torch reference path.

`cpu` holds the Numba kernels, `jit` compiles and launches them, and `onednn` wraps every private
torch operator.
"""
