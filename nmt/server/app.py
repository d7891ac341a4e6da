"""Builds the FastAPI application from the routes, static pages and middleware."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from nmt import __version__
from nmt.errors import NmtError
from nmt.server import schemas
from nmt.server.middleware import OriginCheckMiddleware, build_error_response
from nmt.server.registry import ModelRegistry
from nmt.server.request_parsing import FORM, JSON, MULTIPART
from nmt.server.routes import RequestHandlers
from nmt.server.settings import ServerSettings

_STATIC_DIRECTORY = Path(__file__).with_name("static")
_ERROR_DESCRIPTIONS = {
    400: "A field is missing or invalid, or no run matches the request.",
    403: "The API key is missing or invalid, or the request's origin is not allowed.",
    413: "The request exceeds a size limit.",
    415: "The body's Content-Type is not one of the listed media types.",
    503: "The queue is full. `Retry-After` gives the seconds to wait before retrying.",
}


def create_app(registry: ModelRegistry, settings: ServerSettings, is_local: bool) -> FastAPI:
    """Return the application that serves the models of `registry` under `settings`.

    `is_local` means that the server listens on loopback only, and enables the Host header check.
    """
    # FastAPI's own documentation pages load their scripts from other hosts.
    app = FastAPI(title="nmt", version=__version__, docs_url=None, redoc_url=None)
    handlers = RequestHandlers(registry, settings)
    _add_post_route(app, "/translate", handlers.translate_texts, schemas.TranslationRequest)
    _add_post_route(app, "/detect", handlers.detect_language, schemas.DetectionRequest)
    _add_route(app, "GET", "/languages", handlers.list_languages)
    _add_post_route(app, "/attention", handlers.compute_attention, schemas.AttentionRequest)
    _add_post_route(app, "/caption", handlers.caption_image, schemas.CaptionRequest, (MULTIPART,))
    _add_post_route(app, "/classify", handlers.classify_texts, schemas.ClassificationRequest)
    _add_route(app, "GET", "/models", handlers.list_models)
    _add_route(app, "GET", "/health", handlers.get_health)
    app.add_route("/", lambda _: FileResponse(_STATIC_DIRECTORY / "index.html"))
    app.add_route("/docs", lambda _: FileResponse(_STATIC_DIRECTORY / "docs.html"))
    app.mount("/static", StaticFiles(directory=_STATIC_DIRECTORY))
    for error_type in NmtError, HTTPException:
        app.add_exception_handler(error_type, _handle_error)
    if origins := settings.allowed_origins:
        app.add_middleware(
            CORSMiddleware, allow_origins=origins, allow_methods=["*"], allow_headers=["*"]
        )
    app.add_middleware(OriginCheckMiddleware, origins, settings.host.lower() if is_local else None)
    return app


def _add_route(
    app: FastAPI, method: str, path: str, handler: Callable[..., Any], **route_options: Any
) -> None:
    name = path.removeprefix("/")
    app.add_api_route(
        path,
        handler,
        methods=[method],
        name=name,
        operation_id=name,
        response_model_exclude_none=True,
        **route_options,
    )


def _add_post_route(
    app: FastAPI,
    path: str,
    handler: Callable[..., Any],
    schema: type[schemas.BaseRequest],
    media_types: tuple[str, ...] = (JSON, FORM, MULTIPART),
) -> None:
    """Add a route whose request body is declared to OpenAPI explicitly.

    FastAPI parses only one media type per route, so the handlers parse their own bodies.
    """
    content = {media_type: {"schema": schema.model_json_schema()} for media_type in media_types}
    responses = {
        status: {"model": schemas.ErrorResponse, "description": description}
        for status, description in _ERROR_DESCRIPTIONS.items()
    }
    openapi_extra = {"requestBody": {"required": True, "content": content}}
    _add_route(app, "POST", path, handler, openapi_extra=openapi_extra, responses=responses)


async def _handle_error(request: Request, error: Exception) -> Response:
    if not isinstance(error, HTTPException):
        return build_error_response(400, str(error))
    hint = ". /docs lists the endpoints and their methods." * (error.status_code in (404, 405))
    return build_error_response(error.status_code, error.detail + hint, error.headers)
