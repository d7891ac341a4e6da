"""The name of every kernel, as "module.function" within this package.

Kernels are launched by name so that a cached kernel runs without importing Numba. The compiler
resolves the name on a cache miss. The cache key covers the source of all of `nmt.kernels`.
"""

ADAMW_UPDATE = "adamw.update_parameters"
ATTENTION_WEIGHTS_FORWARD = "attention.weights_forward"
ATTENTION_WEIGHTS_BACKWARD = "attention.weights_backward"
CONTEXT_FORWARD = "attention.context_forward"
CONTEXT_BACKWARD = "attention.context_backward"
DROPOUT = "dropout.apply_dropout"
GRU_FORWARD = "gates.gru_forward"
GRU_BACKWARD = "gates.gru_backward"
LSTM_FORWARD = "gates.lstm_forward"
LSTM_BACKWARD = "gates.lstm_backward"
TANH_FORWARD = "gates.tanh_forward"
QUANTIZE = "int8.quantize"
COMPUTE_SCALES = "int8.compute_scales"
FIND_UNIQUE_ROWS = "int8.find_unique_rows"
DEQUANTIZE = "int8.dequantize"
RUN_SEQUENCES = "recurrence.run_sequences"
INT16_QUANTIZE_ROWS = "int16.quantize_rows"
INT16_QUANTIZE_COLUMNS = "int16.quantize_columns"
INT16_MULTIPLY = "int16.multiply"
LAYER_NORM_FORWARD = "norm.layer_norm_forward"
LAYER_NORM_BACKWARD = "norm.layer_norm_backward"
CROSS_ENTROPY = "softmax.compute_cross_entropy"
TOP_TOKENS = "softmax.select_top_tokens"
