"""Server startup and graceful shutdown."""

import gc
import signal
import socket
from collections.abc import Callable, Sequence
from pathlib import Path

import uvicorn

from nmt.errors import NmtError
from nmt.server.app import create_app
from nmt.server.middleware import is_loopback
from nmt.server.registry import ModelRegistry
from nmt.server.settings import ServerSettings

_SHUTDOWN_TIMEOUT_SECONDS = 30
_RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def run_server(
    run_directories: Sequence[Path],
    settings: ServerSettings,
    notify: Callable[[str], None],
    **load_options: str | None,
) -> None:
    """Serve `run_directories` until SIGINT or SIGTERM, then finish the in-flight requests.

    `notify` receives the startup messages, and `load_options` are passed to `nmt.load`.
    """
    # Bind first, so that a port conflict is reported before the slow model loading.
    with _open_listening_socket(settings.host, settings.port) as listener:
        registry = ModelRegistry(run_directories, **load_options)
        address, port = listener.getsockname()[:2]
        server = create_server(registry, settings, is_loopback(address))
        # uvicorn re-raises the signal after shutdown, which would give a nonzero exit status.
        for signal_number in signal.SIGINT, signal.SIGTERM:
            signal.signal(signal_number, server.handle_exit)
        # The loaded objects are permanent. Freezing them makes garbage collection cheap enough
        # to run frequently, which keeps memory usage constant.
        gc.freeze()
        gc.set_threshold(5_000, 10, 10)
        if not (is_loopback(address) or settings.api_key):
            notify(
                "Anyone who can reach this machine can use the server. "
                "Set NMT_API_KEY to require an API key."
            )
        names = ", ".join(entry.name for entry in registry.entries)
        host = f"[{address}]" if ":" in address else address
        notify(f"Serving {names} at http://{host}:{port} (Ctrl-C stops)")
        server.run([listener])


def create_server(
    registry: ModelRegistry, settings: ServerSettings, is_local: bool
) -> uvicorn.Server:
    """Return a uvicorn server, not yet started, for `create_app(registry, settings, is_local)`."""
    config = uvicorn.Config(
        create_app(registry, settings, is_local),
        lifespan="off",
        http="h11",  # httptools drops the body of a request that offers HTTP/2, as Java clients do
        ws="none",
        log_level="error",
        access_log=False,  # a URL may contain request text or the API key
        server_header=False,
        headers=list(_RESPONSE_HEADERS.items()),
        timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS,
    )
    return uvicorn.Server(config)


def _open_listening_socket(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise NmtError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host."
        ) from None
    # Accepted sockets inherit this. Otherwise Nagle's algorithm delays each response body by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
