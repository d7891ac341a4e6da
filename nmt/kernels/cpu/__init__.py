"""Numba kernels, imported only to be compiled. `registry` names the entry points.

A kernel takes its `Partition` of the rows, then its inputs, then its outputs. `d_x` is the gradient
of `x`. No row's result depends on another row, so a translation is independent of its batch.
"""
