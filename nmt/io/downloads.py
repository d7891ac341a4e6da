"""Atomic, checksum-verified downloads of published files and archives."""

import logging
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePath

from nmt import __version__
from nmt.errors import NmtError
from nmt.io.temporary import create_temporary, lock_path

# Receives the file name, the downloaded byte count, and the total byte count (0 if unknown).
DownloadProgressCallback = Callable[[str, int, int], None]
MAX_UNPACKED_BYTES = 2**31
_ARCHIVE_ERRORS = zipfile.BadZipFile, tarfile.TarError, zlib.error


@dataclass(frozen=True)
class Download:
    path: Path
    url: str  # of the file, or of a zip or tar.gz archive that contains the file or directory
    sha256: str | None = None


def download_missing(
    downloads: list[Download], on_progress: DownloadProgressCallback | None = None
) -> None:
    """Download each of `downloads` whose path does not exist, reporting to `on_progress`."""
    for download in downloads:
        try:
            if not download.path.exists():
                _download_and_extract(download, on_progress)
        except (OSError, ValueError, *_ARCHIVE_ERRORS) as error:
            instructions = [
                _format_manual_download(other) for other in downloads if not other.path.exists()
            ]
            raise NmtError(
                f"Cannot download {download.path.name}: {_describe_error(error)}. Retry, set "
                "NMT_DATA to a directory that contains the corpus, or download it manually:\n  "
                + "\n  ".join(instructions)
            ) from None


def _download_and_extract(download: Download, on_progress: DownloadProgressCallback | None) -> None:
    directory, name = download.path.parent, download.url.rpartition("/")[2]
    with create_temporary(directory, is_directory=True) as scratch_directory:
        downloaded_path = directory / name  # The user may have downloaded the archive manually.
        if not downloaded_path.exists():
            downloaded_path = _retrieve(download, scratch_directory / name, on_progress)
        staged_path = scratch_directory / "staged"
        if name.endswith(".zip"):
            staged_path = _extract_zip(downloaded_path, download.path.name, staged_path)
        elif name.endswith(".tar.gz"):
            staged_path = _extract_tar(downloaded_path, download.path.name, staged_path)
        else:
            shutil.copyfile(downloaded_path, staged_path)  # pooch's file has mode 0600.
        with lock_path(directory):  # Another process may have finished the same download.
            if not download.path.exists():
                staged_path.replace(download.path)


def _retrieve(download: Download, path: Path, on_progress: DownloadProgressCallback | None) -> Path:
    import pooch

    downloader = pooch.HTTPDownloader(
        progressbar=_ProgressBar(path.name, on_progress) if on_progress else False,
        chunk_size=64 * 1024,
        headers={"User-Agent": f"nmt/{__version__}"},
    )
    logger = pooch.get_logger()
    previous_level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        pooch.retrieve(download.url, download.sha256, path.name, path.parent, downloader=downloader)
    finally:
        logger.setLevel(previous_level)
    return path


def _extract_zip(archive_path: Path, name: str, scratch_directory: Path) -> Path:
    """Extract the file or directory `name`. zipfile prevents path traversal by members."""
    with zipfile.ZipFile(archive_path) as archive:
        members = [info for info in archive.infolist() if info.filename.split("/")[0] == name]
        if not members:
            raise zipfile.BadZipFile(f"{archive_path.name} does not contain {name}")
        if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
            raise zipfile.BadZipFile(f"it would unpack to over {MAX_UNPACKED_BYTES >> 30} GB")
        archive.extractall(scratch_directory, members)
    return scratch_directory / name


def _extract_tar(archive_path: Path, name: str, scratch_directory: Path) -> Path:
    """Extract the regular files under the directory `name`, skipping paths that contain `..`."""
    size = 0
    with tarfile.open(archive_path, "r|gz") as archive:
        for member in archive:
            parts = PurePath(member.name).parts
            if member.isfile() and parts[:1] == (name,) and ".." not in parts:
                if (size := size + member.size) > MAX_UNPACKED_BYTES:
                    raise tarfile.TarError(f"it would unpack to over {MAX_UNPACKED_BYTES >> 30} GB")
                path, content = scratch_directory.joinpath(*parts), archive.extractfile(member)
                assert content
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as file:
                    shutil.copyfileobj(content, file)
    if not size:
        raise tarfile.TarError(f"{archive_path.name} does not contain {name}")
    return scratch_directory / name


def _describe_error(error: Exception) -> str:
    if (response := getattr(error, "response", None)) is not None:
        return f"the server returned {response.status_code} {response.reason}"
    if hasattr(error, "request"):
        return f"the connection failed ({type(error).__name__})"
    if isinstance(error, OSError):
        return f"{error.strerror} in its directory"
    if isinstance(error, ValueError):
        return "its SHA-256 checksum differs from the published one"
    return f"the archive is damaged ({error})"


def _format_manual_download(download: Download) -> str:
    if download.url.endswith((".zip", ".tar.gz")):
        return f"unpack {download.url} and put {download.path.name} at {download.path}"
    return f"save {download.url} as {download.path}"


@dataclass
class _ProgressBar:
    """The part of tqdm's interface that pooch calls."""

    name: str
    on_progress: DownloadProgressCallback
    total: int = 0
    completed: int = 0

    def update(self, byte_count: int) -> None:
        self.completed += byte_count
        self.on_progress(self.name, min(self.completed, self.total or self.completed), self.total)

    def reset(self) -> None:
        pass

    close = reset
