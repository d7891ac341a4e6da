"""Attention of each row over batch item `batch_indices[row]`, by default `row`."""

import math

from nmt.kernels.constants import VECTOR_WIDTH
from nmt.kernels.cpu.simd import (
    Array,
    Partition,
    accumulate,
    broadcast,
    jit_inline,
    load,
    reduce_sum,
    store,
    tanh,
)


@jit_inline
def dot(a: Array, b: Array) -> float:
    sums = broadcast(0)
    for j in range(0, len(a), VECTOR_WIDTH):
        sums += load(a, j) * load(b, j)
    return float(reduce_sum(sums))


@jit_inline
def _compute_score(query: Array, key: Array, energy: Array) -> float:
    if energy is None:
        return float(dot(query, key))
    sums = broadcast(0)
    for j in range(0, len(query), VECTOR_WIDTH):
        sums += load(energy, j) * tanh(load(query, j) + load(key, j))
    return float(reduce_sum(sums))


@jit_inline
def weights_forward(
    partition: Partition,
    queries: Array,
    keys: Array,
    energy: Array,
    lengths: Array,
    batch_indices: Array,
    windows: Array,
    weights: Array,
) -> None:
    for row in range(partition.start, partition.stop):
        batch_index = row if batch_indices is None else batch_indices[row]
        start, stop, weight = 0, lengths[batch_index], weights[row]
        if windows is not None:
            start, stop = max(start, windows[row, 0]), min(stop, windows[row, 1])
        max_score, exp_sum = -math.inf, 0.0
        for s in range(start, stop):
            weight[s] = _compute_score(queries[row], keys[batch_index, s], energy)
            max_score = max(max_score, weight[s])
        for s in range(start, stop):
            weight[s] = math.exp(max(weight[s] - max_score, -60.0))
            exp_sum += weight[s]
        for s in range(len(weight)):
            weight[s] = weight[s] / exp_sum if start <= s < stop else 0


@jit_inline
def weights_backward(
    partition: Partition,
    queries: Array,
    keys: Array,
    energy: Array,
    weights: Array,
    d_weights: Array,
    d_queries: Array,
    d_keys: Array,
    d_energy: Array,
) -> None:
    for row in range(partition.start, partition.stop):
        query, weight, d_query = queries[row], weights[row], d_queries[row]
        weighted_sum = 0.0
        for s in range(len(weight)):
            weighted_sum += weight[s] * d_weights[row, s]
        for s in range(len(weight)):
            if weight[s] == 0:
                continue
            key, d_key = keys[row, s], d_keys[row, s]
            d_score = broadcast(weight[s] * (d_weights[row, s] - weighted_sum))
            for j in range(0, len(query), VECTOR_WIDTH):
                if energy is None:
                    accumulate(d_query, j, d_score * load(key, j))
                    accumulate(d_key, j, d_score * load(query, j))
                else:
                    hidden = tanh(load(query, j) + load(key, j))
                    d_sum = d_score * load(energy, j) * (1 - hidden * hidden)
                    accumulate(d_energy[partition.id], j, d_score * hidden)
                    accumulate(d_query, j, d_sum)
                    accumulate(d_key, j, d_sum)


@jit_inline
def _sum_four_vectors(weight: Array, memory: Array, start: int, context: Array) -> None:
    """Independent sums hide the latency of the multiply-add."""
    a = b = c = d = broadcast(0)
    for s in range(len(weight)):
        value, factor = memory[s], broadcast(weight[s])
        a += factor * load(value, start)
        b += factor * load(value, start + VECTOR_WIDTH)
        c += factor * load(value, start + 2 * VECTOR_WIDTH)
        d += factor * load(value, start + 3 * VECTOR_WIDTH)
    store(context, start, a)
    store(context, start + VECTOR_WIDTH, b)
    store(context, start + 2 * VECTOR_WIDTH, c)
    store(context, start + 3 * VECTOR_WIDTH, d)


@jit_inline
def context_forward(
    partition: Partition,
    weights: Array,
    values: Array,
    lengths: Array,
    batch_indices: Array,
    contexts: Array,
) -> None:
    for row in range(partition.start, partition.stop):
        batch_index = row if batch_indices is None else batch_indices[row]
        weight, memory = weights[row], values[batch_index]
        size, length = values.shape[2], lengths[batch_index]
        tiled_size = size - size % (4 * VECTOR_WIDTH)
        for j in range(0, tiled_size, 4 * VECTOR_WIDTH):
            _sum_four_vectors(weight[:length], memory, j, contexts[row])
        for j in range(tiled_size, size, VECTOR_WIDTH):
            sums = broadcast(0)
            for s in range(length):
                sums += weight[s] * load(memory[s], j)
            store(contexts[row], j, sums)


@jit_inline
def context_backward(
    partition: Partition,
    weights: Array,
    values: Array,
    lengths: Array,
    d_contexts: Array,
    d_weights: Array,
    d_values: Array,
) -> None:
    for row in range(partition.start, partition.stop):
        d_context = d_contexts[row]
        for s in range(lengths[row]):
            d_weights[row, s] = dot(d_context, values[row, s])
            weight, d_value = weights[row, s], d_values[row, s]
            for j in range(0, len(d_context), VECTOR_WIDTH):
                accumulate(d_value, j, weight * load(d_context, j))
