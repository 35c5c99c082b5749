"""Keeps two commands out of work that has no transaction: on servers, sheets and releases."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from tercet.core.errors import StudyError


@contextmanager
def one_command(
    lock_file: Path, doing: str, *, wait_seconds: float = 0, reentrant: bool = False
) -> Iterator[None]:
    """Hold the lock, or fail with what its holder is `doing`."""
    lock_file.parent.mkdir(exist_ok=True)
    lock = FileLock(lock_file, is_singleton=reentrant)
    try:
        lock.acquire(timeout=wait_seconds)
    except Timeout:
        raise StudyError(
            f"Another command is {doing}.", "Let it finish, then run this one again."
        ) from None
    try:
        yield
    finally:
        lock.release()
