"""AdamW and the weights' EMA, in one pass over memory."""

from nmt.kernels.constants import ADAMW_BETAS, ADAMW_EPSILON, VECTOR_WIDTH
from nmt.kernels.cpu.simd import Array, Partition, jit_inline, load, maximum, sqrt, store


@jit_inline
def update_parameters(
    partition: Partition,
    weights: Array,
    gradients: Array,
    exp_avgs: Array,
    exp_avg_sqs: Array,
    emas: Array,
    gradient_scale: float,
    step_size: float,
    decay_factor: float,
    correction: float,
    ema_weight: float,
) -> None:
    for j in range(partition.start * VECTOR_WIDTH, partition.stop * VECTOR_WIDTH, VECTOR_WIDTH):
        gradient = load(gradients, j) * gradient_scale
        exp_avg = ADAMW_BETAS[0] * load(exp_avgs, j) + (1 - ADAMW_BETAS[0]) * gradient
        exp_avg_sq = (
            ADAMW_BETAS[1] * load(exp_avg_sqs, j) + (1 - ADAMW_BETAS[1]) * gradient * gradient
        )
        weight = decay_factor * load(weights, j) - step_size * exp_avg / (
            sqrt(exp_avg_sq * correction) + ADAMW_EPSILON
        )
        # With zero gradients, both moments would decay into denormal numbers, which are slow.
        store(exp_avgs, j, exp_avg + 1e-30)
        store(exp_avg_sqs, j, maximum(exp_avg_sq, 1e-30))
        store(weights, j, weight)
        store(emas, j, load(emas, j) + ema_weight * (weight - load(emas, j)))
