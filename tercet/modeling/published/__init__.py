"""Readers for data sets in the form in which their authors published them."""

from collections.abc import Callable
from pathlib import Path

from tercet.core.labelled import Labelled

# Each returns None for data that is not its own.
READERS: dict[str, Callable[[Path], Labelled | None]] = {}


def read_published(path: Path) -> Labelled | None:
    """Read the data set at this path, if it is one that a reader recognises."""
    return next((found for read in READERS.values() if (found := read(path))), None)
