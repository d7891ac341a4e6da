"""`nmt serve`: an HTTP server with a JSON API and a web page."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Option

from nmt.commands.common.console import write_stderr
from nmt.commands.common.options import DEFAULT_RUN_HELP, DeviceOption, PrecisionOption, resolve_run
from nmt.errors import UsageError, make_missing_extra_error
from nmt.server.settings import ServerSettings

RunsOption = Annotated[
    list[Path] | None,
    Option(
        "--model",
        "-m",
        metavar="RUN",
        help=f"A run directory; repeat it to serve several. {DEFAULT_RUN_HELP}",
    ),
]
HostOption = Annotated[
    str, Option("--host", help="The address to listen on; 0.0.0.0 accepts remote connections.")
]
PortOption = Annotated[
    int, Option("--port", min=0, max=65535, help="The port to listen on; 0 selects a free one.")
]
ApiKeyOption = Annotated[
    str | None,
    Option(
        "--api-key", envvar="NMT_API_KEY", metavar="KEY", help="Reject requests without this key."
    ),
]
OriginsOption = Annotated[
    list[str] | None,
    Option(
        "--allow-origin",
        metavar="URL",
        help="An origin whose pages may call the API, or a proxy's URL; repeat it for several.",
    ),
]
MaxCharactersOption = Annotated[
    int,
    Option("--max-characters", min=1, max=1_000_000, help="The maximum characters per request."),
]
MaxQueueOption = Annotated[
    int, Option("--max-queue", min=1, help="The maximum number of queued requests.")
]


def run_serve(
    run_directories: RunsOption = None,
    host: HostOption = ServerSettings.host,
    port: PortOption = ServerSettings.port,
    api_key: ApiKeyOption = None,
    allowed_origins: OriginsOption = None,
    max_characters: MaxCharactersOption = ServerSettings.max_characters,
    max_queue_size: MaxQueueOption = ServerSettings.max_queue_size,
    precision: PrecisionOption = None,
    device: DeviceOption = "auto",
) -> None:
    """Serve runs over HTTP, with a web page and a JSON API for LibreTranslate clients.

    \b
    Examples:
      nmt serve
      nmt serve -m runs/en-de -m runs/de-en -m runs/imdb --port 8080
      NMT_API_KEY=secret nmt serve --host 0.0.0.0
    """
    if api_key is not None and not re.fullmatch("[!-~]+", api_key):
        raise UsageError("The API key must be printable ASCII without spaces. Change --api-key.")
    if not host:
        raise UsageError("--host is empty. Pass an address, such as 127.0.0.1.")
    origins = tuple(map(_parse_origin, allowed_origins or ()))
    if not all(map(find_spec, ("fastapi", "uvicorn", "python_multipart"))):
        raise make_missing_extra_error("nmt serve", "serve")
    run_directories = run_directories or [resolve_run(None)]
    from nmt.server.lifecycle import run_server

    settings = ServerSettings(host, port, api_key, origins, max_characters, max_queue_size)
    run_server(run_directories, settings, write_stderr, device=device, precision=precision)


def _parse_origin(url: str) -> str:
    """Return `url` in the form of an Origin header: lowercase, without a trailing slash."""
    if not (match := re.fullmatch(r"([a-z][a-z-]*://[^/\s*]+)/?", url.lower())):
        raise UsageError(
            f"--allow-origin takes an origin, such as https://example.org, not {url!r}."
        )
    return match[1]
