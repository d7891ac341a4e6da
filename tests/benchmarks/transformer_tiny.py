"""Write Transformer-Tiny with random weights for CTranslate2, in whose environment this runs.

The arguments are the vocabulary size and the output directory.
"""

import sys

import numpy as np
from ctranslate2.specs import TransformerSpec

LAYER_COUNT, HEAD_COUNT, MODEL_SIZE, INNER_SIZE = 4, 4, 128, 256
SPECIAL_TOKENS = ["<unk>", "<s>", "</s>"]
generator = np.random.default_rng(1)


def sample_matrix(row_count: int, column_count: int) -> np.ndarray:
    return generator.normal(0, column_count**-0.5, (row_count, column_count)).astype(np.float32)


def initialize_norm(norm) -> None:
    norm.gamma, norm.beta = np.ones(MODEL_SIZE, np.float32), np.zeros(MODEL_SIZE, np.float32)


def initialize_linear(linear, output_size: int, input_size: int = MODEL_SIZE) -> None:
    linear.weight = sample_matrix(output_size, input_size)
    linear.bias = np.zeros(output_size, np.float32)


def initialize_attention(attention, projection_counts: list[int]) -> None:
    """`projection_counts` is the number of projections that each linear layer fuses."""
    initialize_norm(attention.layer_norm)
    for linear, count in zip(attention.linear, projection_counts, strict=True):
        initialize_linear(linear, count * MODEL_SIZE)


def write_model(vocab_size: int, output_directory: str) -> None:
    spec = TransformerSpec.from_config((LAYER_COUNT, LAYER_COUNT), HEAD_COUNT, pre_norm=False)
    embeddings = sample_matrix(vocab_size, MODEL_SIZE)
    spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = embeddings
    spec.decoder.projection.weight = embeddings
    for layer in *spec.encoder.layer, *spec.decoder.layer:
        initialize_attention(layer.self_attention, [3, 1])
        initialize_norm(layer.ffn.layer_norm)
        initialize_linear(layer.ffn.linear_0, INNER_SIZE)
        initialize_linear(layer.ffn.linear_1, MODEL_SIZE, INNER_SIZE)
    for layer in spec.decoder.layer:
        initialize_attention(layer.attention, [1, 2, 1])
    vocabulary = [*SPECIAL_TOKENS, *map(str, range(len(SPECIAL_TOKENS), vocab_size))]
    spec.register_source_vocabulary(vocabulary)
    spec.register_target_vocabulary(vocabulary)
    spec.config.add_source_eos = True
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(output_directory)


if __name__ == "__main__":
    write_model(int(sys.argv[1]), sys.argv[2])
