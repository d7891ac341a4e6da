"""The learning-rate schedule: linear warm-up, constant, linear decay (warmup-stable-decay)."""

from nmt.config.schema import TrainingConfig
from nmt.training.state import TrainerState


def compute_lr_factor(config: TrainingConfig, state: TrainerState) -> float:
    """Return the multiplier of the peak learning rates for the step after `state`.

    It rises to 1 over `config.warmup_steps`, and falls to 0 over the last `config.decay_share`
    of the budget.
    """
    warmup_factor = (state.step + 1) / max(1, config.warmup_steps)
    decay_factor = (1 - state.progress) / config.decay_share if config.decay_share else 1.0
    return min(1.0, warmup_factor) * min(1.0, decay_factor)
