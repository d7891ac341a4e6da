"""Parses request fields, which LibreTranslate clients send as JSON, a form or a query string.

Starlette's form parser silently decodes anything other than percent-encoded UTF-8 as Latin-1.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from typing import Any, BinaryIO, TypeVar
from urllib.parse import parse_qsl

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json
from python_multipart import FormParser
from python_multipart.multipart import parse_options_header
from starlette.exceptions import HTTPException
from starlette.requests import Request

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
_MAX_INLINE_PARSE_BYTES = 20_000  # a larger body would block the event loop

Schema = TypeVar("Schema", bound=BaseModel)

# python_multipart logs the request content that it cannot parse.
logging.getLogger("python_multipart").setLevel(logging.CRITICAL)


async def read_fields(request: Request, max_bytes: int) -> dict[str, Any]:
    """Return the fields of `request`'s query string and of its body of at most `max_bytes`."""
    body = await _read_body(request, max_bytes)
    parse = partial(_parse_body, body, request.headers.get("content-type", ""))
    try:
        fields = await asyncio.to_thread(parse) if len(body) > _MAX_INLINE_PARSE_BYTES else parse()
        return _parse_form(request.scope["query_string"]) | fields
    except UnicodeError:
        raise HTTPException(400, "The request is not UTF-8 text. Send it as UTF-8.") from None
    except ValueError as error:
        raise HTTPException(400, f"The request body cannot be parsed: {error}.") from None


def validate_fields(schema: type[Schema], fields: dict[str, Any]) -> Schema:
    """Return `fields` as an instance of `schema`, or raise an HTTP 400 error.

    Clients send null or an empty string for an unset field. Only `q` may be empty.
    """
    provided_fields = {
        name: value
        for name, value in fields.items()
        if value is not None and (name == "q" or value not in ("", b""))
    }
    try:
        return schema.model_validate(provided_fields)
    except ValidationError as error:
        first_error = error.errors()[0]
    name = first_error["loc"][0]
    if first_error["type"] == "string_unicode":
        raise HTTPException(400, f"{name} is not UTF-8 text. Send it as UTF-8.")
    if first_error["type"] != "missing":
        raise HTTPException(400, f"{name}: {first_error['msg']}. /docs describes the fields.")
    hint = f" JSON needs Content-Type: {JSON}." * any(key.startswith("{") for key in fields)
    raise HTTPException(400, f"The field {name} is missing.{hint}")


async def _read_body(request: Request, max_bytes: int) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > max_bytes:
            message = f"The request body exceeds {max_bytes:,} bytes. Send a smaller request."
            raise HTTPException(413, message)
    return bytes(body)


def _parse_body(body: bytes, content_type: str) -> dict[str, Any]:
    if not body:
        return {}
    raw_media_type, parameters = parse_options_header(content_type)
    media_type = raw_media_type.decode("latin-1").lower()
    if media_type == FORM:
        return _parse_form(body)
    if media_type == MULTIPART:
        return _parse_multipart(body, parameters.get(b"boundary"))
    if media_type != JSON:
        raise HTTPException(415, f"Content-Type must be {JSON}, {FORM} or {MULTIPART}.")
    if not isinstance(fields := from_json(body.decode("utf-8-sig")), dict):
        raise ValueError("it is not a JSON object")
    return fields


def _parse_form(encoded: bytes) -> dict[str, Any]:
    return _group_fields(parse_qsl(encoded.decode(), keep_blank_values=True, errors="strict"))


def _parse_multipart(body: bytes, boundary: bytes | None) -> dict[str, Any]:
    parts: list[tuple[bytes | None, bytes]] = []
    end_events: list[bool] = []
    parser = FormParser(
        MULTIPART,
        on_field=lambda field: parts.append((field.field_name, field.value or b"")),
        on_file=lambda file: parts.append((file.field_name, _read_file(file.file_object))),
        on_end=lambda: end_events.append(True),
        boundary=boundary,
        config={"MAX_MEMORY_FILE_SIZE": len(body)},  # never spool user data to disk
    )
    parser.write(body)
    if not end_events:
        raise ValueError("the multipart data is truncated")
    return _group_fields(((name or b"").decode(), value) for name, value in parts)


def _read_file(file: BinaryIO) -> bytes:
    file.seek(0)
    return file.read()


def _group_fields(pairs: Iterable[tuple[str, object]]) -> dict[str, Any]:
    """Return `pairs` as a dictionary, with a list of values for a repeated name."""
    values_by_name = defaultdict(list)
    for name, value in pairs:
        values_by_name[name].append(value)
    return {name: values if values[1:] else values[0] for name, values in values_by_name.items()}
