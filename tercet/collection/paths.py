"""The files that a collection is given."""

import os
from collections.abc import Iterable

from tercet.core.files import StrPath

Files = StrPath | Iterable[StrPath]


def file_list(files: Files) -> list[StrPath]:
    """Take one path or several, each once."""
    return [files] if isinstance(files, str | os.PathLike) else list(dict.fromkeys(files))
