"""Scans dumps in parallel, one job and one checkpoint a file."""

import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from tercet.collection.progress import progress_bar
from tercet.collection.reddit.archives import ZSTD_WINDOW
from tercet.collection.reddit.checkpoints import Checkpoints
from tercet.collection.reddit.job import ScanJob, gauge_writer, scan_file
from tercet.collection.reddit.lines import Tally
from tercet.collection.reddit.pipeline import POSTS, Pipeline
from tercet.core.errors import InputError
from tercet.core.files import StrPath, existing_file
from tercet.core.parallel import run_jobs, usable_cores

_SUFFIXES = (".zst", ".gz", ".bz2", ".xz", ".ndjson", ".jsonl", ".json", ".csv", ".tsv", ".parquet")
_WORKER_BYTES = ZSTD_WINDOW + 300_000_000


class Scanned(NamedTuple):
    """How the reading of one file went."""

    tally: Tally
    posts: int
    from_checkpoint: bool


def dump_files(named: Iterable[StrPath]) -> list[Path]:
    """Return each file once, in order. A folder stands for the dumps in and below it."""
    files: dict[Path, Path] = {}
    for path in map(Path, named):
        found = [one for one in path.rglob("[!.]*") if one.suffix in _SUFFIXES and one.is_file()]
        if path.is_dir() and not found:
            raise InputError("The folder holds no dumps.", "Name the files themselves.", path=path)
        for file in found or [path]:
            files.setdefault(existing_file(file).resolve(), file)
    return sorted(files.values())


def workers_that_fit() -> int:
    """One worker a core, as far as there is memory for each one's zstd window."""
    import psutil

    return max(1, min(usable_cores(), psutil.virtual_memory().available // _WORKER_BYTES))


def scan_dumps(
    pipeline: Pipeline,
    paths: Sequence[Path],
    checkpoints: Checkpoints,
    *,
    workers: int | None,
    ray: str | None,
) -> dict[Path, Scanned]:
    """Merge every file's sample into the pipeline. Only a whole file gets a checkpoint."""
    names = {path: pipeline.selection.fingerprint(*_identity(path)) for path in paths}
    scanned: dict[Path, Scanned] = {}

    def merge(path: Path, result: dict[str, Any], from_checkpoint: bool) -> None:
        pipeline.merge(result)
        posts = result["counts"].get(POSTS, 0)
        scanned[path] = Scanned(Tally(**result["tally"]), posts, from_checkpoint)

    for path in paths:
        if saved := checkpoints.load(names[path]):
            merge(path, saved, True)
    # The largest start first, so that no worker is left alone with one at the end.
    waiting = sorted(set(paths) - set(scanned), key=lambda path: (-path.stat().st_size, path))
    if workers is None and ray is None and len(waiting) > 1:
        workers = workers_that_fit()
    with _gauges(waiting) as gauges:
        jobs = [
            ScanJob(path.resolve(), pipeline.selection, None if ray else gauges.get(path))
            for path in waiting
        ]
        for position, result in run_jobs(scan_file, jobs, workers=workers, ray=ray):
            path = waiting[position]
            if not result["tally"]["fault"]:
                checkpoints.save(names[path], result)
            merge(path, result, False)
            gauge_writer(gauges.get(path))(path.stat().st_size)
    return {path: scanned[path] for path in paths}


def _identity(path: Path) -> tuple[str, int, int]:
    status = path.stat()
    return str(path.resolve()), status.st_size, status.st_mtime_ns


@contextmanager
def _gauges(paths: Sequence[Path]) -> Iterator[dict[Path, Path]]:
    """Yield a gauge for each file, and show the sum of them as one bar."""
    total = sum(path.stat().st_size for path in paths)
    finished = threading.Event()
    with (
        tempfile.TemporaryDirectory(prefix="tercet-") as folder,
        progress_bar("Scanning", total, in_bytes=True) as advance,
    ):
        gauges = {path: Path(folder, str(number)) for number, path in enumerate(paths)}

        def watch() -> None:
            positions: dict[Path, int] = {}
            while not finished.wait(0.5):
                for gauge in Path(folder).iterdir():
                    with suppress(OSError, ValueError):
                        positions[gauge] = int(gauge.read_text())
                advance(sum(positions.values()))

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield gauges
        finally:
            finished.set()
            watcher.join()
