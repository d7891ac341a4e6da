"""Server settings and limits. The CLI reads its defaults here, without importing FastAPI."""

from dataclasses import dataclass, field

MAX_IMAGE_BYTES = 20_000_000
MAX_ATTENTION_CHARACTERS = 2_000  # the response size is quadratic in this


@dataclass(frozen=True)
class ServerSettings:
    host: str = "127.0.0.1"
    port: int = 5000
    api_key: str | None = field(default=None, repr=False)
    allowed_origins: tuple[str, ...] = ()  # CORS origins, and the URLs of reverse proxies
    max_characters: int = 50_000
    max_queue_size: int = 512

    @property
    def max_text_bytes(self) -> int:
        """Body size limit: an emoji takes 12 bytes in JSON or a form, plus the other fields."""
        return 12 * self.max_characters + 50_000
