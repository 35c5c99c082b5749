"""Makes a folder appear whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from tercet.core.errors import InputError
from tercet.study.folder import Study
from tercet.study.locks import one_command

_PARTIAL = ".release.partial"


def only_release(study: Study) -> AbstractContextManager[None]:
    """Keep other releases of this study out: two at once could give an item two splits."""
    return one_command(study.path / ".release.lock", "releasing this study")


def partial_folder(study: Study) -> Path:
    """Return where a release is built: outside ``releases``, unless that is on another disk."""
    study.releases.mkdir(exist_ok=True)
    same_disk = study.path.stat().st_dev == study.releases.stat().st_dev
    return (study.path if same_disk else study.releases) / _PARTIAL


@contextmanager
def staged(scratch: Path, target: Path) -> Iterator[Path]:
    """Yield the empty folder `scratch`, which becomes `target` if the block ends well."""
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        scratch.mkdir(parents=True)
        yield scratch
        for path in [*scratch.rglob("*"), scratch]:
            _flush(path)
        scratch.rename(target)  # fails where the target holds anything
        _flush(target.parent)
    except OSError as error:
        raise InputError(
            f"The folder could not be written: {error.strerror or error}.",
            "Check the free space and the permissions, then run the command again.",
            path=target,
        ) from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _flush(path: Path) -> None:
    if path.is_dir() and os.name == "nt":  # Windows cannot open a folder
        return
    handle = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
