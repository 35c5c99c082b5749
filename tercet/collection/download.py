"""Downloads a source's pinned original, checks its digest, and caches it."""

import hashlib
import os
from pathlib import Path, PurePosixPath

from tercet.core.errors import ServiceError
from tercet.core.files import replacing
from tercet.core.progress import progress_bar
from tercet.core.sources.registry import PublicSource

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
    import httpx

    content = bytearray()
    try:
        with httpx.stream("GET", address, follow_redirects=True, timeout=30) as response:
            if not response.is_success:
                raise ServiceError(f"{address} answered with status {response.status_code}.", mend)
            with progress_bar(f"Downloading {title}", in_bytes=True) as advance:
                for chunk in response.iter_bytes():
                    content += chunk
                    advance(len(content))
                    if len(content) > MOST_BYTES:
                        raise ServiceError(f"{address} sends far more than {title} holds.", mend)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = f"{title} could not be downloaded from {address}: {str(error).rstrip('.')}."
        raise ServiceError(cause, mend) from error
    return bytes(content)
