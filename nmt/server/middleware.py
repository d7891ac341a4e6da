"""ASGI middleware that rejects cross-site requests and keeps request text out of the error log."""

import ipaddress
import logging
import re
import traceback
from collections.abc import Mapping, Sequence

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_logger = logging.getLogger("uvicorn.error")


def build_error_response(
    status: int, message: str, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    """Return a response with the HTTP `status`, `headers` and the body `{"error": message}`."""
    return JSONResponse({"error": message}, status, headers)


def is_loopback(hostname: str) -> bool:
    """Return whether `hostname` is a loopback IP address or a localhost name."""
    try:
        return ipaddress.ip_address(hostname).is_loopback
    except ValueError:
        return hostname == "localhost" or hostname.endswith(".localhost")


class OriginCheckMiddleware:
    """Checks the Origin header against CSRF, and the Host header against DNS rebinding.

    Any page in the user's browser could otherwise reach a loopback server in either way.
    """

    def __init__(
        self, app: ASGIApp, allowed_origins: Sequence[str], local_hostname: str | None
    ) -> None:
        """`local_hostname` is the listening host, or None if other machines can reach it."""
        self._app = app
        self._allowed_origins = allowed_origins
        self._is_local = local_hostname is not None
        self._allowed_hostnames = {
            local_hostname,
            *(_parse_hostname(origin.partition("://")[2]) for origin in allowed_origins),
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if message := self._find_header_error(Headers(scope=scope)):
            await build_error_response(403, message)(scope, receive, send)
            return
        try:
            await self._app(scope, receive, send)
        except ClientDisconnect:
            pass
        except Exception as error:
            # The exception's message is omitted, because it may quote the request.
            frames = "".join(traceback.format_tb(error.__traceback__))
            _logger.error("A request failed with %s at:\n%s", type(error).__name__, frames)
            message = "Internal server error. The server's log has the traceback."
            await build_error_response(500, message)(scope, receive, send)

    def _find_header_error(self, headers: Headers) -> str | None:
        host, origin = headers.get("host", "localhost").lower(), headers.get("origin")
        hostname = _parse_hostname(host)
        if self._is_local and not (hostname in self._allowed_hostnames or is_loopback(hostname)):
            return (
                "The Host header is not allowed: this server accepts localhost only. Behind a "
                "proxy, start it with --allow-origin and the proxy's URL."
            )
        if origin and origin not in self._allowed_origins and origin.partition("://")[2] != host:
            return (
                "The Origin header is not allowed. To accept cross-origin requests, start the "
                "server with --allow-origin and the origin's URL."
            )
        return None


def _parse_hostname(host: str) -> str:
    return re.sub(r":\d+$", "", host).strip("[]")
