"""The recipe sections common to all tasks. A `None` default is derived from the corpus."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from nmt.config.section import ConfigSection

MAX_BEAM_SIZE = 100

CellType = Literal["gru", "lstm"]
Device = Literal["auto", "cpu", "cuda", "mps"]
DecodingPrecision = Literal["auto", "fp32", "int8"]
LayerSize = Annotated[int, Field(ge=2, le=8192)]
Rate = Annotated[float, Field(ge=0, lt=1)]
Language = Annotated[str, Field(min_length=1, max_length=64)]


class TokenizerConfig(ConfigSection):
    type: Literal["bpe", "unigram", "char"] = "bpe"
    """The SentencePiece model type."""
    vocab_size: Annotated[int, Field(ge=1, le=256_000)] | None = None
    """The maximum vocabulary size. Default: derived from the corpus."""
    model: Path | None = None
    """A tokenizer model to reuse, from `nmt tokenizer train` or from another run."""


class TrainingConfig(ConfigSection):
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 1
    """The random seed for weight initialization, batch order and dropout."""
    max_steps: Annotated[int, Field(ge=1)] | None = None
    """The training budget in optimizer steps. The first `max_*` limit reached ends training."""
    max_epochs: Annotated[int, Field(ge=1)] | None = None
    """The training budget in epochs. Default: derived from the corpus, if no limit is set."""
    max_minutes: Annotated[float, Field(gt=0)] | None = None
    """The training budget in wall-clock minutes, for the whole command."""
    batch_tokens: Annotated[int, Field(ge=1, le=200_000)] | None = None
    """Non-padding tokens per step, over all processes. Default: derived from the corpus."""
    micro_batches: Annotated[int, Field(ge=1, le=1024)] = 1
    """Gradient accumulation: the number of micro-batches per step in each process."""
    optimizer: Literal["muon", "adamw"] = "muon"
    """`muon` uses Muon for hidden matrices and AdamW for the rest; `adamw` uses only AdamW."""
    learning_rate: Annotated[float, Field(gt=0)] = 0.004
    """The peak learning rate of AdamW, whose betas are 0.9 and 0.98."""
    muon_learning_rate: Annotated[float, Field(gt=0)] = 0.01
    """The peak learning rate of Muon."""
    weight_decay: Annotated[float, Field(ge=0)] = 0.1
    """The weight decay of matrices and embeddings. Gains and biases are excluded."""
    warmup_steps: Annotated[int, Field(ge=0)] = 40
    """The number of steps over which the learning rates increase from zero."""
    decay_share: Annotated[float, Field(ge=0, le=1)] = 0.7
    """The final fraction of the budget, over which the learning rates decay to zero."""
    clip_norm: Annotated[float, Field(gt=0)] = 1.0
    """The maximum gradient norm; larger gradients are clipped."""
    label_smoothing: Rate = 0.1
    """The probability mass of each target that is distributed over the vocabulary."""
    dropout_ramp: Annotated[float, Field(ge=0)] = 6
    """The epochs over which dropout increases from zero; a short run uses less dropout."""
    average_decay: Rate = 0.997
    """The decay of the weights' exponential moving average, which is saved. 0 disables it."""
    validate_every: Annotated[int, Field(ge=1)] | None = None
    """The validation interval in steps. Default: one eighth of the budget."""
    patience: Annotated[int, Field(ge=1)] = 4
    """Early stopping: the number of validations without improvement that ends training."""
    save_every: Annotated[int, Field(ge=1)] = 500
    """The checkpoint interval in steps. Every validation also saves a checkpoint."""
    tensorboard: bool = False
    """Whether to also log to the run's `tensorboard` directory. Requires that extra."""
    device: Device = "auto"
    """The training device. `auto` selects CUDA if available, otherwise the CPU."""
    precision: Literal["auto", "fp32", "bf16", "int16", "int8"] = "auto"
    """The matrix multiplication precision. `auto` selects the fastest native one."""
    threads: Annotated[int, Field(ge=1, le=1024)] | None = None
    """The number of threads per process. Default: the cores divided among the processes."""

    def compute_dropout_scale(self, epochs_done: float) -> float:
        """Return the multiplier in [0, 1] of the dropout rates after `epochs_done` epochs.

        It increases linearly, because a model cannot overfit examples before they repeat.
        """
        return min(1.0, epochs_done / self.dropout_ramp) if self.dropout_ramp else 1.0


class DecodingConfig(ConfigSection):
    beam: Annotated[int, Field(ge=1, le=MAX_BEAM_SIZE)] = 5
    """The beam size. 1 is greedy decoding."""
    length_penalty: Annotated[float, Field(ge=0, le=4)] = 1.0
    """The exponent in `score = log_probability / length ** length_penalty`."""
    precision: DecodingPrecision = "auto"
    """`auto` selects `int8` if the CPU supports it natively; `fp32` disables quantization."""


class Recipe(ConfigSection):
    task: str
    """The task to train: `translation`, `captioning` or `classification`."""
    training: TrainingConfig = TrainingConfig()

    def to_flat_dict(self) -> dict[str, Any]:
        """Return the recipe's values by dotted key, such as `training.seed`."""
        values: dict[str, Any] = {}
        for name, field_value in self:
            if isinstance(field_value, ConfigSection):
                values |= {f"{name}.{key}": value for key, value in field_value}
            else:
                values[name] = field_value
        return values

    def replace_values(self, values: Mapping[str, Any]) -> Self:
        """Return a copy with `values`, keyed by `section.key`, set without validation."""
        recipe = self
        for dotted_key, value in values.items():
            name, key = dotted_key.split(".")
            section = getattr(recipe, name).model_copy(update={key: value})
            recipe = recipe.model_copy(update={name: section})
        return recipe
