"""Request and response schemas. Field names are the HTTP fields; descriptions go into OpenAPI."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field

from nmt.server.settings import MAX_ATTENTION_CHARACTERS


def _decode_bytes(value: object) -> object:
    """Multipart fields arrive as bytes, which pydantic does not coerce to a `Literal`."""
    return value.decode() if isinstance(value, bytes) else value


Texts = Annotated[str | list[str], Field(description="A text, or a list of texts.")]


class BaseRequest(BaseModel):
    model: str | None = Field(None, description="A name from /models. Default: the first match.")
    api_key: str | None = Field(None, description="Or the header `Authorization: Bearer KEY`.")


class LanguagePairRequest(BaseRequest):
    source: str = Field("auto", description="A code from /languages, or `auto` to detect it.")
    target: str | None = Field(None, description="A code from /languages. Default: the only one.")


class TranslationRequest(LanguagePairRequest):
    q: Texts
    format: Annotated[Literal["text", "html"], BeforeValidator(_decode_bytes)] = Field(
        "text", description="In `html`, sentences may span lines, and code is not translated."
    )
    alternatives: int = Field(0, ge=0, description="The maximum number of other translations.")


class AttentionRequest(LanguagePairRequest):
    q: str = Field(description=f"A text of up to {MAX_ATTENTION_CHARACTERS:,} characters.")
    translation: str | None = Field(
        None,
        description="One sentence per line of `q`. Default: the model's translation.",
    )


class DetectionRequest(BaseRequest):
    q: str = Field(description="A text.")


class CaptionRequest(BaseRequest):
    image: bytes = Field(description="An image file.")
    attention: bool = Field(False, description="Also return each word's attention map.")


class ClassificationRequest(BaseRequest):
    q: Texts
    explain: bool = Field(
        False, description="Also return each word's attention weight, if the model has attention."
    )


class ErrorResponse(BaseModel):
    error: str = Field(description="The cause and the remedy.")


class DetectedLanguage(BaseModel):
    language: str = Field(description="A code from /languages.")
    confidence: float = Field(description="From 0 to 100. It is low for a short text.")


class TranslationResponse(BaseModel):
    translatedText: str | list[str] = Field(
        description="A list if `q` is a list, as are the other fields."
    )
    alternatives: list[str] | list[list[str]] | None = Field(None, description="Best first.")
    detectedLanguage: DetectedLanguage | list[DetectedLanguage] | None = Field(
        None, description="Present if `source` is `auto`."
    )
    notes: list[str] | list[list[str]] | None = Field(
        None, description="What was left untranslated, and why."
    )


class AttentionResponse(BaseModel):
    source: list[str] = Field(description="A line's words, with their leading spaces.")
    target: list[str] = Field(description="The words of its translation.")
    weights: list[list[float]] = Field(description="Indexed by target word, then source word.")


class CaptionResponse(BaseModel):
    caption: str
    score: float = Field(description="The log-probability, normalized for length.")
    words: list[str] | None = Field(None, description="The caption's words.")
    weights: list[list[list[float]]] | None = Field(
        None, description="Indexed by word, row and column, over the whole upright image."
    )


class ClassificationResponse(BaseModel):
    label: str = Field(description="Empty for a blank text.")
    probability: float
    probabilities: dict[str, float] = Field(description="Keyed by label.")
    words: list[str] | None = Field(None, description="The text's words.")
    weights: list[float] | None = Field(None, description="The attention weight of each word.")


class LanguageInfo(BaseModel):
    code: str
    name: str = Field(description="In English.")
    targets: list[str] = Field(description="The codes that it can be translated into.")


class ModelInfo(BaseModel):
    name: str = Field(description="The name of the run directory.")
    task: str = Field(description="`translation`, `captioning` or `classification`.")
    source: str | None = Field(default=None, description="A translator's source language.")
    target: str | None = Field(default=None, description="A translator's target language.")
    labels: list[str] | None = Field(default=None, description="A classifier's labels.")


class HealthResponse(BaseModel):
    status: Literal["ok"] = "ok"
    waiting: int = Field(description="The number of queued requests.")
