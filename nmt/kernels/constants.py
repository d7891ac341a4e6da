"""Constants that the CPU kernels share with their callers."""

VECTOR_WIDTH = 16  # fp32 elements per SIMD vector
ADAMW_BETAS = 0.9, 0.98
ADAMW_EPSILON = 1e-8
LAYER_NORM_EPSILON = 1e-5
# Quantizes a logit's gradient, which is in [-1, 1]. Stochastic rounding may add 1.
LOGIT_GRADIENT_SCALE = 126
# The int8 product for AVX2. A tile's int16 sums fill 12 of the 16 registers.
INT8_TILE_ROW_COUNT, INT8_TILE_COLUMN_COUNT = 6, 32
INT8_BLOCK_ROW_COUNT = 6 * INT8_TILE_ROW_COUNT  # they stay in the cache from input to output
INT8_CHUNK_SIZE = 64  # products per int16 sum
INT8_ZERO_POINT = 128  # `vpmaddubsw` takes one unsigned operand
INT8_BLOCK_HEADER_SIZE = 32  # int16 elements before a quantized row: one cache line, for its scale
INT8_INDICES_PER_ROW = 10  # scratch for finding duplicate rows: two indices, and eight hash slots
