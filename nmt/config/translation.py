"""The recipe schema of the translation task."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from nmt.config.data import ParallelDataConfig, Paths
from nmt.config.schema import (
    CellType,
    DecodingConfig,
    Language,
    LayerSize,
    Rate,
    Recipe,
    TokenizerConfig,
    TrainingConfig,
)
from nmt.config.section import ConfigSection

AttentionScoreType = Literal["additive", "concat", "dot", "general", "cosine"]
AttentionWindowType = Literal["global", "local-m", "local-p"]


class TranslationTokenizerConfig(TokenizerConfig):
    joint: bool = True
    """Whether the source and target share one tokenizer and one embedding matrix."""
    source_model: Path | None = None
    """With `joint: false`: a tokenizer model to reuse for the source."""
    target_model: Path | None = None
    """With `joint: false`: a tokenizer model to reuse for the target."""

    @model_validator(mode="after")
    def _validate_model_paths(self) -> Self:
        if self.model and (self.source_model or self.target_model or not self.joint):
            raise ValueError(
                "model sets a joint tokenizer; for separate tokenizers, set joint: false "
                "with source_model and target_model"
            )
        if self.joint and (self.source_model or self.target_model):
            raise ValueError("source_model and target_model require joint: false")
        return self


class TranslationModelConfig(ConfigSection):
    cell: CellType = "gru"
    """The recurrent cell of the encoder and the decoder."""
    attention: Literal["conditional", "bahdanau", "luong", "none"] = "conditional"
    """The attention architecture of the decoder; see [models.md](models.md)."""
    score: AttentionScoreType | None = None
    """The attention score function. Default: `general`, or `additive` for `bahdanau`."""
    window: AttentionWindowType = "global"
    """The attention window over the source positions."""
    window_radius: Annotated[int, Field(ge=1, le=1000)] = 10
    """The radius of a local attention window, in tokens."""
    input_feeding: bool = True
    """For `luong`: whether the previous attentional vector is an input to each step."""
    layers: Annotated[int, Field(ge=1, le=16)] = 1
    """The number of layers in the encoder, and in the decoder."""
    bidirectional: bool = True
    """Whether the encoder is bidirectional."""
    embedding_size: LayerSize = 256
    """The dimension of the token embeddings."""
    hidden_size: LayerSize = 256
    """The dimension of the decoder's hidden state."""
    encoder_size: LayerSize | None = None
    """The encoder's size per direction. Default: `hidden_size`; half for `dot` and `cosine`."""
    encoder_shortcut: bool = True
    """Whether to add a projection of the source embeddings to the encoder output."""
    tied_embeddings: bool = True
    """Whether the output layer shares its weights with the target embedding."""
    layer_norm: bool = True
    """Whether to apply layer normalization to the encoder output and the readout."""
    cell_norm: bool = False
    """Whether to apply layer normalization inside the cells and additive attention."""
    dropout: Rate | None = None
    """The dropout rate. Default: derived from the corpus."""
    word_dropout: Rate = 0.1
    """The probability of zeroing a token's embedding in training."""
    word_vectors: Paths = ()
    """Pretrained vectors that initialize the embeddings, as word2vec or fastText text files."""

    @model_validator(mode="after")
    def _validate_attention(self) -> Self:
        if self.attention == "none" and self.score:
            raise ValueError("attention: none has no score; remove model.score")
        if self.attention == "bahdanau" and self.score not in (None, "additive", "concat"):
            raise ValueError(
                f"attention: bahdanau is additive; score: {self.score} requires "
                "attention: luong or conditional"
            )
        if self.window != "global" and self.attention in ("bahdanau", "none"):
            raise ValueError(f"window: {self.window} requires attention: luong or conditional")
        if not self.input_feeding and self.attention != "luong":
            raise ValueError("input_feeding: false requires attention: luong")
        if self.has_parameter_free_score and self.memory_size != self.hidden_size:
            raise ValueError(
                f"score: {self.score} compares the decoder state (size {self.hidden_size}) with the"
                f" encoder output (size {self.memory_size}, all directions); make them equal with "
                "hidden_size and encoder_size, or use score: general"
            )
        return self

    @property
    def has_parameter_free_score(self) -> bool:
        """Whether the score has no projection, so that queries and keys must have equal sizes."""
        return self.score in ("dot", "cosine")

    @property
    def direction_count(self) -> int:
        return 2 if self.bidirectional else 1

    @property
    def encoder_hidden_size(self) -> int:
        """The encoder's hidden size per direction: `encoder_size`, or its default."""
        divisor = self.direction_count if self.has_parameter_free_score else 1
        return self.encoder_size or self.hidden_size // divisor

    @property
    def memory_size(self) -> int:
        """The size of the encoder output, with all directions concatenated."""
        return self.encoder_hidden_size * self.direction_count


class TranslationTrainingConfig(TrainingConfig):
    init_from: Path | None = None
    """A run to fine-tune. Keeps its tokenizer and model; divides default learning rates by 4."""
    consistency: Rate = 0.0
    """R-Drop: the weight of a second forward pass's prediction in each target distribution."""


class TranslationRecipe(Recipe):
    task: Literal["translation"] = "translation"
    source_lang: Language
    """The source language: a code such as `en` or `pt-BR`, or any name."""
    target_lang: Language
    """The target language. It also selects the BLEU tokenizer."""
    data: ParallelDataConfig
    tokenizer: TranslationTokenizerConfig = TranslationTokenizerConfig()
    model: TranslationModelConfig = TranslationModelConfig()
    training: TranslationTrainingConfig = TranslationTrainingConfig()
    decoding: DecodingConfig = DecodingConfig()

    @property
    def direction(self) -> str:
        """The translation direction for messages, such as "en to de"."""
        return f"{self.source_lang} to {self.target_lang}"

    @model_validator(mode="after")
    def _validate_initialization(self) -> Self:
        has_tokenizer_model = any(isinstance(value, Path) for _, value in self.tokenizer)
        if self.training.init_from and (has_tokenizer_model or self.model.word_vectors):
            raise ValueError(
                "training.init_from reuses that run's tokenizer and embeddings; remove "
                + ("the tokenizer's model path" if has_tokenizer_model else "model.word_vectors")
            )
        return self
