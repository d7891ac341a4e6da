"""The recipe schema of the classification task."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from nmt.config.data import (
    Columns,
    Encoding,
    Paths,
    ReaderOptions,
    TableFormat,
    TestSetName,
    make_test_set_validator,
)
from nmt.config.schema import CellType, LayerSize, Rate, Recipe, TokenizerConfig, TrainingConfig
from nmt.config.section import ConfigSection


class LabeledFilesConfig(ReaderOptions):
    short_form_types = ("string", "array")

    path: Annotated[Paths, Field(min_length=1)]
    """Tables of texts and labels, or directories with one subdirectory of texts per label."""
    format: TableFormat | None = None
    """The table format. Default: inferred from the file name."""
    columns: Columns | None = None
    """The text and label columns, by name or by 1-based index."""
    extra_cells: Literal["refuse", "drop", "ignore", "join"] = "refuse"  # type: ignore[assignment]
    """For a row with extra cells; `join` extends an unquoted text to the end of its line."""

    @model_validator(mode="before")
    @classmethod
    def _expand_short_form(cls, value: object) -> object:
        return {"path": value} if isinstance(value, str | Path | list | tuple) else value


def _parse_label_mapping(value: object) -> object:
    """Convert labels to strings (YAML parses 1 as an int), and a list to an identity mapping."""
    if isinstance(value, list | tuple):
        value = {label: label for label in value}
    if not isinstance(value, Mapping):
        return value
    return {str(old): str(old if new is None else new) for old, new in value.items()}


class ClassificationDataConfig(ConfigSection):
    corpus: Literal["imdb", "weibo2018"] | None = None
    """A published corpus. It is read from `$NMT_DATA`, and downloaded if it is missing."""
    train: LabeledFilesConfig | None = None
    """The training data."""
    valid: LabeledFilesConfig | None = None
    """The validation data, which selects the best weights. Default: held out from `train`."""
    test: Annotated[
        dict[TestSetName, LabeledFilesConfig], make_test_set_validator(LabeledFilesConfig)
    ] = Field(default_factory=dict)
    """The test sets for `nmt score`: one, or several by name. Default: held out from `train`."""
    encoding: Encoding | None = None
    """The text encoding of files that do not set their own `encoding`."""
    labels: Annotated[dict[str, str], BeforeValidator(_parse_label_mapping)] = Field(
        default_factory=dict
    )
    """The labels to keep: a list, or a mapping to new names, `{1: bad, 2: bad, 5: good}`."""

    @model_validator(mode="after")
    def _validate_training_data(self) -> Self:
        if bool(self.train) == bool(self.corpus):
            raise ValueError(
                "set exactly one of train (your files) and corpus (a published corpus)"
            )
        if self.corpus and self.labels:
            raise ValueError("labels cannot be combined with corpus, which defines its own labels")
        return self


class ClassificationTokenizerConfig(TokenizerConfig):
    lowercase: bool = True
    """Whether to lowercase the model's input."""


class ClassificationModelConfig(ConfigSection):
    cell: CellType = "lstm"
    """The recurrent cell of the bidirectional encoder."""
    pooling: Literal["attention", "last"] = "attention"
    """The pooling of the encoder states: `attention`, or the `last` state of each direction."""
    self_attention: bool = False
    """Whether to add an additive self-attention layer before pooling."""
    layers: Annotated[int, Field(ge=1, le=16)] = 1
    """The number of stacked recurrent layers."""
    embedding_size: LayerSize = 128
    """The dimension of the token embeddings."""
    hidden_size: LayerSize = 48
    """The dimension of the hidden state, per direction."""
    word_vectors: Path | None = None
    """A file of pretrained word vectors that initialize the embeddings."""
    dropout: Rate = 0.4
    """The dropout rate of the embeddings and the pooled vector. The states use half of it."""
    word_dropout: Rate | None = None
    """The probability of zeroing a token's embedding. Default: derived from the text length."""


class ClassificationTrainingConfig(TrainingConfig):
    adversarial: Annotated[float, Field(ge=0, le=10)] | None = None
    """The adversarial perturbation's norm per text, in embedding norms. Default: derived."""
    learning_rate: Annotated[float, Field(gt=0)] = 0.002
    """The peak learning rate of AdamW. A higher rate overfits rare words."""
    window: Annotated[int, Field(ge=1)] = 64
    """With attention pooling, training resets the state every `window` tokens, for speed."""
    label_smoothing: Rate = 0.0
    """The probability mass of each target that is distributed over all labels."""
    dropout_ramp: Annotated[float, Field(ge=0)] = 0
    """The number of epochs over which dropout increases to its full rate."""


class ClassificationRecipe(Recipe):
    task: Literal["classification"]
    data: ClassificationDataConfig
    tokenizer: ClassificationTokenizerConfig = ClassificationTokenizerConfig()
    model: ClassificationModelConfig = ClassificationModelConfig()
    training: ClassificationTrainingConfig = ClassificationTrainingConfig()
