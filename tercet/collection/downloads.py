"""Downloads a published data set's pinned original, checks its digest and caches it."""

import hashlib
import io
import os
from pathlib import Path, PurePosixPath
from typing import Any

from tercet.core.errors import ServiceError
from tercet.core.files import replacing
from tercet.core.progress import progress_bar
from tercet.formats.sources.registry import PublicSource

MOST_BYTES = 200_000_000


def cache_folder() -> Path:
    import platformdirs

    return Path(os.environ.get("TERCET_CACHE") or platformdirs.user_cache_dir("tercet"))


def pinned_original(source: PublicSource, *, address: str | None = None) -> Path:
    """Return the cached original, after downloading it if it is absent or damaged.

    Args:
        address: where to find the same file, in place of the registry's address.
    """
    kind, _, expected = source.digest.partition(":")
    path = cache_folder() / "sources" / expected[:16] / PurePosixPath(source.address).name
    if path.is_file() and _digest(kind, path.read_bytes()) == expected:
        return path
    address = address or source.address
    mend = f"Try again, or get the file from {source.homepage} and name it on the command line."
    content = _fetch(address, source.title, mend)
    if (found := _digest(kind, content)) != expected:
        raise ServiceError(
            f"{address} did not give the pinned {source.title}: its {kind} is {found}, not "
            f"{expected}. Nothing was kept.",
            mend,
        )
    with replacing(path) as scratch:
        scratch.write_bytes(content)
    return path


def _digest(kind: str, content: bytes) -> str:
    if kind == "git-blob-sha1":
        return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()
    return hashlib.new(kind, content).hexdigest()


def _fetch(address: str, title: str, mend: str) -> bytes:
    """Download a file. pooch's own cache is not used, as it cannot check a git blob's digest."""
    import pooch

    class Received(io.BytesIO):
        def write(self, chunk: Any) -> int:
            if self.tell() + len(chunk) > MOST_BYTES:
                raise ServiceError(f"{address} sends far more than {title} holds.", mend)
            advance(self.tell())
            return super().write(chunk)

    with progress_bar(f"Downloading {title}", in_bytes=True) as advance, Received() as content:
        try:
            pooch.HTTPDownloader(timeout=30, chunk_size=1 << 16)(address, content, None)
        except (OSError, ValueError) as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            why = f"status {status}" if status else type(error).__name__
            cause = f"{title} could not be downloaded from {address} ({why})."
            raise ServiceError(cause, mend) from error
        return content.getvalue()
