"""The API's request handlers. The public methods' docstrings are its OpenAPI descriptions."""

import asyncio
import hmac
from collections.abc import Callable
from typing import Any, TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from nmt.server import batch_functions, schemas
from nmt.server.batching import BatchQueue, Job, QueueFullError
from nmt.server.plain_text import split_lines
from nmt.server.registry import ModelRegistry
from nmt.server.request_parsing import MULTIPART, Schema, read_fields, validate_fields
from nmt.server.settings import MAX_ATTENTION_CHARACTERS, MAX_IMAGE_BYTES, ServerSettings

Result = TypeVar("Result")
# In characters. Larger jobs have a separate queue, so that they delay only each other.
_MAX_SMALL_JOB_SIZE = 1_000
_IMAGE_JOB_SIZE = _MAX_SMALL_JOB_SIZE + 1
_QUEUE_CAPACITY_RATIO = 16  # of the small-job queue to the large-job queue


class RequestHandlers:
    """One method per endpoint, serving the models of `registry` under `settings`."""

    def __init__(self, registry: ModelRegistry, settings: ServerSettings) -> None:
        self._registry = registry
        self._settings = settings
        self._small_job_queue = BatchQueue(settings.max_queue_size)
        self._large_job_queue = BatchQueue(max(1, settings.max_queue_size // _QUEUE_CAPACITY_RATIO))

    async def translate_texts(self, request: Request) -> schemas.TranslationResponse:
        """Translate `q`, following LibreTranslate's protocol. Line breaks are preserved."""
        body = await self._parse_request(request, schemas.TranslationRequest)
        texts, size = _validate_texts(body.q, self._settings.max_characters)
        routes = await _offload_if_large(size, self._registry.find_translators, body, texts)
        models = [model for model, _ in routes]
        results = await self._translate_by_model(request, body, texts, models)
        fields: dict[str, list[Any]] = {"translatedText": [result.texts[0] for result in results]}
        if body.alternatives:
            fields["alternatives"] = [result.texts[1:] for result in results]
        if body.source == "auto":
            fields["detectedLanguage"] = [
                detection._asdict() for _, detection in routes if detection
            ]
        if any(result.notes for result in results):
            fields["notes"] = [result.notes for result in results]
        return schemas.TranslationResponse(
            **{name: _match_input_shape(body.q, values) for name, values in fields.items()}
        )

    async def detect_language(self, request: Request) -> list[schemas.DetectedLanguage]:
        """List the served languages that `q` may be in, following LibreTranslate's protocol."""
        body = await self._parse_request(request, schemas.DetectionRequest)
        _, size = _validate_texts(body.q, self._settings.max_characters)
        detections = await _offload_if_large(size, self._registry.detect_language, body.q)
        return [schemas.DetectedLanguage(**detection._asdict()) for detection in detections]

    async def compute_attention(self, request: Request) -> list[schemas.AttentionResponse]:
        """Return the word-level attention weights of a translation, one entry per line of `q`."""
        body = await self._parse_request(request, schemas.AttentionRequest)
        max_characters = min(self._settings.max_characters, MAX_ATTENTION_CHARACTERS)
        _, source_size = _validate_texts(body.q, max_characters)
        _, target_size = _validate_texts(body.translation or "", 2 * max_characters)
        ((translator, _),) = self._registry.find_translators(body, [body.q])
        sources = split_lines(body.q)[::2]
        targets = split_lines(body.translation)[::2] if body.translation else [""] * len(sources)
        if len(targets) != len(sources):
            message = (
                f"translation must have as many lines as q ({len(sources)}), not {len(targets)}."
            )
            raise HTTPException(400, message)
        pairs = list(zip(sources, targets, strict=True))
        options = translator, bool(body.translation)
        job = Job(
            batch_functions.compute_attention_batch, pairs, options, source_size + target_size
        )
        return await self._run_job(request, job)

    async def caption_image(self, request: Request) -> schemas.CaptionResponse:
        """Generate a caption for `image`."""
        if not request.headers.get("content-type", "").lower().startswith(MULTIPART):
            raise HTTPException(415, f"Send the file as the field image of a {MULTIPART} body.")
        body = await self._parse_request(request, schemas.CaptionRequest, MAX_IMAGE_BYTES)
        options = self._registry.find_model("captioning", body.model), body.attention
        job = Job(batch_functions.caption_batch, [body.image], options, _IMAGE_JOB_SIZE)
        results: list[schemas.CaptionResponse] = await self._run_job(request, job)
        return results[0]

    async def classify_texts(
        self, request: Request
    ) -> schemas.ClassificationResponse | list[schemas.ClassificationResponse]:
        """Predict the label of `q`. The response is a list if `q` is a list."""
        body = await self._parse_request(request, schemas.ClassificationRequest)
        classifier = self._registry.find_model("classification", body.model)
        texts, size = _validate_texts(body.q, self._settings.max_characters)
        job = Job(batch_functions.classify_batch, texts, (classifier, body.explain), size)
        results: list[schemas.ClassificationResponse] = await self._run_job(request, job)
        return results[0] if isinstance(body.q, str) else results

    async def list_languages(self) -> list[schemas.LanguageInfo]:
        """List the served languages, following LibreTranslate's protocol. Needs no API key."""
        return self._registry.list_languages()

    async def list_models(self, request: Request) -> list[schemas.ModelInfo]:
        """List the loaded runs."""
        await self._parse_request(request, schemas.BaseRequest)
        return self._registry.entries

    async def get_health(self) -> schemas.HealthResponse:
        """Health check. Responds once the runs are loaded, under any load. Needs no API key."""
        pending_count = len(self._small_job_queue) + len(self._large_job_queue)
        return schemas.HealthResponse(waiting=pending_count)

    async def _parse_request(
        self, request: Request, schema: type[Schema], max_bytes: int = 0
    ) -> Schema:
        """Read the fields of `request`, check its API key, and validate them against `schema`."""
        fields = await read_fields(request, max_bytes or self._settings.max_text_bytes)
        if api_key := self._settings.api_key:
            scheme, _, token = request.headers.get("authorization", "").partition(" ")
            provided_keys = fields.get("api_key"), token if scheme.lower() == "bearer" else None
            if not any(_is_valid_api_key(provided, api_key) for provided in provided_keys):
                message = "The API key is missing or invalid. Send it as api_key or a bearer token."
                raise HTTPException(403, message)
        return validate_fields(schema, fields)

    async def _translate_by_model(
        self,
        request: Request,
        body: schemas.TranslationRequest,
        texts: list[str],
        models: list[Any],
    ) -> list[batch_functions.NBestList]:
        """Translate each of `texts` with its entry of `models`, in one job per model."""
        results = {}
        for model in dict.fromkeys(models):
            group = [text for text, other in zip(texts, models, strict=True) if other is model]
            n_best = min(body.alternatives + 1, model.recipe.decoding.beam)
            options = model, body.format == "html", n_best
            job = Job(batch_functions.translate_batch, group, options, len("\n".join(group)))
            results[model] = iter(await self._run_job(request, job))
        return [next(results[model]) for model in models]

    async def _run_job(self, request: Request, job: Job) -> list[Any]:
        """Return the results of `job`, or cancel it if the client of `request` disconnects."""
        queue = self._small_job_queue if job.size <= _MAX_SMALL_JOB_SIZE else self._large_job_queue
        try:
            future = queue.submit(job)
        except QueueFullError:
            message = "The request queue is full. Retry after 1 second."
            raise HTTPException(503, message, {"Retry-After": "1"}) from None
        # Once the body has been read, the only remaining ASGI message is http.disconnect.
        disconnect: asyncio.Future[Any] = asyncio.ensure_future(request.receive())
        try:
            await asyncio.wait([future, disconnect], return_when=asyncio.FIRST_COMPLETED)
            if not future.done():
                raise ClientDisconnect
            return future.result()
        finally:
            disconnect.cancel()
            future.cancel()


async def _offload_if_large(
    size: int, function: Callable[..., Result], *arguments: object
) -> Result:
    """Call `function`, in a thread if a request of this `size` could block the event loop."""
    if size <= _MAX_SMALL_JOB_SIZE:
        return function(*arguments)
    return await asyncio.to_thread(function, *arguments)


def _is_valid_api_key(provided: object, expected: str) -> bool:
    encoded = provided.encode() if isinstance(provided, str) else provided
    return isinstance(encoded, bytes) and hmac.compare_digest(encoded, expected.encode())


def _validate_texts(q: str | list[str], max_characters: int) -> tuple[list[str], int]:
    """Return `q` as a list, and its length in characters when joined with newlines."""
    texts = [q] if isinstance(q, str) else q
    size = len("\n".join(texts))
    if size > max_characters:
        message = f"The text has {size:,} characters. Send up to {max_characters:,} per request."
        raise HTTPException(413, message)
    return texts, size


def _match_input_shape(q: str | list[str], values: list[Any]) -> Any:
    return values[0] if isinstance(q, str) else values
