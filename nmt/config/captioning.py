"""The recipe schema of the captioning task."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from nmt.config.data import Columns, Encoding, TableOptions
from nmt.config.schema import (
    DecodingConfig,
    LayerSize,
    Rate,
    Recipe,
    TokenizerConfig,
    TrainingConfig,
)
from nmt.config.section import ConfigSection

LossWeight = Annotated[float, Field(ge=0, le=100)]


def _parse_backbone(value: object) -> object:
    """Convert a local path to `Path`. Any other string is a Hugging Face Hub name."""
    if isinstance(value, str) and (value.startswith((".", "~")) or Path(value).is_absolute()):
        return Path(value)
    return value


class CaptionFilesConfig(TableOptions):
    """A caption file and the images that it references."""

    short_form_types = ("string",)

    path: Path
    """The caption file: a Flickr8k token file, COCO JSON, CSV, TSV, JSON Lines or xlsx."""
    images: Path | None = None
    """The directory that image names are relative to. Default: the directory of `path`."""
    only: Path | None = None
    """A file that lists the images to include, one name per line. Default: all images."""
    columns: Columns | None = None
    """The image and caption columns, by name or 1-based index. Default: detected by content."""
    encoding: Encoding | None = None
    """The text encoding of the files. Default: UTF-8."""

    @model_validator(mode="before")
    @classmethod
    def _expand_short_form(cls, value: object) -> object:
        return {"path": value} if isinstance(value, str | Path) else value


class CaptioningDataConfig(ConfigSection):
    corpus: Literal["flickr8k"] | None = None
    """A published corpus, which supplies each of `train`, `valid` and `test` that is unset."""
    train: CaptionFilesConfig | None = None
    """The training data. Images that are also in `valid` or `test` are excluded."""
    valid: CaptionFilesConfig | None = None
    """The validation data, which selects the best weights. Default: held out from `train`."""
    test: CaptionFilesConfig | None = None
    """The test set for `nmt score`. Default: held out from `train`."""

    @model_validator(mode="after")
    def _validate_training_data(self) -> Self:
        if not self.train and not self.corpus:
            raise ValueError("set train to your caption file, or corpus to a published corpus")
        return self


class CaptioningModelConfig(ConfigSection):
    backbone: Annotated[str | Path, BeforeValidator(_parse_backbone)] = "facebook/dinov2-small"
    """A vision model's Hugging Face Hub name, or its directory, starting with `./` or `/`."""
    image_size: Annotated[int, Field(ge=8, le=2048)] = 224
    """The side length in pixels of the square that each image is resized to, uncropped."""
    grid: Annotated[int, Field(ge=1, le=64)] = 8
    """The maximum number of regions per side. A larger feature map is average-pooled to it."""
    attention: Literal["soft", "hard"] = "soft"
    """`soft` uses a weighted mean of all regions; `hard` selects one region per token."""
    embedding_size: LayerSize = 256
    """The dimension of the token embeddings and of the output layer's input."""
    hidden_size: LayerSize = 256
    """The dimension of the LSTM's hidden state."""
    region_size: LayerSize = 256
    """The dimension that region features are projected to."""
    dropout: Rate = 0.4
    """The dropout rate."""
    word_dropout: Rate = 0.1
    """The probability of dropping a previous token in training."""


class CaptioningTrainingConfig(TrainingConfig):
    dropout_ramp: Annotated[float, Field(ge=0)] = 2
    """The number of epochs over which dropout increases to its full rate."""
    coverage_weight: LossWeight = 0.1
    """Soft attention: the weight of the doubly stochastic penalty."""
    reinforce_weight: LossWeight = 0.1
    """Hard attention: the weight of the REINFORCE term."""
    discount: Annotated[float, Field(ge=0, le=1)] = 0.5
    """Hard attention: the per-step discount factor of later tokens in a sample's reward."""
    entropy_weight: LossWeight = 0.002
    """Hard attention: the weight of the entropy bonus."""
    expected_share: Annotated[float, Field(ge=0, le=1)] = 0.5
    """Hard attention: the fraction of captions that use the expected context, not a sample."""


class CaptioningRecipe(Recipe):
    task: Literal["captioning"]
    data: CaptioningDataConfig
    tokenizer: TokenizerConfig = TokenizerConfig()
    model: CaptioningModelConfig = CaptioningModelConfig()
    training: CaptioningTrainingConfig = CaptioningTrainingConfig()
    decoding: DecodingConfig = DecodingConfig()
