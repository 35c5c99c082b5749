"""A release read back from its folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa

from tercet.core.errors import InputError
from tercet.core.files import StrPath
from tercet.core.scheme import Scheme, load_scheme
from tercet.release.layout import SCHEME
from tercet.release.manifest import Manifest, read_manifest
from tercet.release.tables import read_record, read_rows


@dataclass(frozen=True)
class Opened:
    """`rows` is indexed by id, and has ``split`` and the labels as names."""

    path: Path
    manifest: Manifest
    scheme: Scheme
    rows: pd.DataFrame

    def record(self, name: str) -> pd.DataFrame:
        with _reading(self.path):
            return read_record(self.path, name)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, LookupError) as error:
        raise InputError(
            "The release's tables cannot be read.",
            "`tercet verify` names the damaged files. Restore them from a copy.",
            path=path,
        ) from error


def open_release(release: StrPath) -> Opened:
    path = Path(release)
    manifest, scheme = read_manifest(path), load_scheme(path / SCHEME)
    with _reading(path):
        return Opened(path, manifest, scheme, read_rows(path, scheme))
