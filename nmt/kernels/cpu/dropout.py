"""Dropout whose mask is a hash of the seed and the position, so that none is stored."""

from nmt.kernels.constants import VECTOR_WIDTH
from nmt.kernels.cpu.simd import Array, Partition, is_greater, jit_inline, load, store, uniform


@jit_inline
def apply_dropout(partition: Partition, xs: Array, rate: float, seed: int, ys: Array) -> None:
    size, scale = xs.shape[1], 1 / (1 - rate)
    for row in range(partition.start, partition.stop):
        x, y = xs[row], ys[row]
        for j in range(0, size, VECTOR_WIDTH):
            store(y, j, load(x, j) * is_greater(uniform(seed, row * size + j), rate) * scale)
