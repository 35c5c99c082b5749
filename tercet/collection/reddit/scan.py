"""Scans dumps in parallel, one job and one checkpoint a file."""

import codecs
import hashlib
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from tercet.collection.reddit.archives import ZSTD_WINDOW, Tally, is_compressed
from tercet.collection.reddit.checkpoints import Checkpoints
from tercet.collection.reddit.dumps import read_dump
from tercet.collection.reddit.filters import OTHER_SUBREDDIT
from tercet.collection.reddit.pipeline import BAD_LINE, POSTS, Pipeline
from tercet.collection.reddit.selection import Selection
from tercet.core.errors import InputError
from tercet.core.files import StrPath, existing_file
from tercet.core.parallel import run_jobs, usable_cores
from tercet.core.progress import progress_bar
from tercet.formats.tables.text_files import ReadOptions, read_options, reading_as


class ScanJob(NamedTuple):
    """One file to scan. A worker on this machine writes its position in the file to `gauge`."""

    path: Path
    selection: Selection
    gauge: Path | None = None
    options: ReadOptions = ReadOptions()


def scan_file(job: ScanJob) -> dict[str, Any]:
    """Put one file through the pipeline, and return its state with the reader's tally."""
    pipeline, tally = Pipeline(job.selection), Tally()
    subreddits, on_progress = job.selection.subreddits, gauge_writer(job.gauge)
    with reading_as(job.options.encoding, job.options.blanks):
        for post in read_dump(job.path, tally, subreddits=subreddits, on_progress=on_progress):
            pipeline.feed(post)
    pipeline.count_dropped(OTHER_SUBREDDIT, tally.passed_over)
    pipeline.count_dropped(BAD_LINE, tally.bad)
    return {"tally": asdict(tally), **pipeline.saved()}


def gauge_writer(gauge: Path | None) -> Callable[[int], None]:
    due = 0.0

    def write(position: int) -> None:
        nonlocal due
        if gauge and time.monotonic() >= due:
            due = time.monotonic() + 0.25
            with suppress(OSError):
                gauge.write_text(str(position))

    return write


_SUFFIXES = (".zst", ".gz", ".bz2", ".xz", ".ndjson", ".jsonl", ".json", ".csv", ".tsv", ".parquet")
_END_BYTES = 1 << 16
_WORKER_BYTES = ZSTD_WINDOW + 300_000_000


class Scanned(NamedTuple):
    """How the reading of one file went."""

    tally: Tally
    posts: int
    from_checkpoint: bool


def dump_files(named: Iterable[StrPath]) -> tuple[list[Path], list[Path]]:
    """Return each dump once, in order, and the other files in the folders that were named."""
    files: dict[Path, Path] = {}
    others: list[Path] = []
    for path in map(Path, named):
        is_dump = {one: _looks_like_a_dump(one) for one in _files_in(path)}
        if path.is_dir() and not any(is_dump.values()):
            raise InputError("The folder holds no dumps.", "Name the files themselves.", path=path)
        others += [one for one, wanted in is_dump.items() if not wanted]
        for file in [one for one, wanted in is_dump.items() if wanted] or [path]:
            files.setdefault(existing_file(file).resolve(), file)
    return sorted(files.values()), sorted(one for one in others if one.resolve() not in files)


def _files_in(folder: Path) -> Iterator[Path]:
    """Follow linked folders, each once, and pass over what is hidden."""
    entered = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in entered:
            folders.clear()
            continue
        entered.add(real)
        folders[:] = sorted(name for name in folders if name[0] != ".")
        yield from (Path(parent, name) for name in names if name[0] != ".")


def _looks_like_a_dump(path: Path) -> bool:
    if path.suffix.lower() in _SUFFIXES or not path.is_file():
        return path.suffix.lower() in _SUFFIXES
    with path.open("rb") as file:
        return is_compressed(file) or file.peek(8).lstrip(codecs.BOM_UTF8).startswith(b"{")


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
    options = read_options()
    names = {path: checkpoint_name(pipeline.selection, path) for path in paths}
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
    with progress_gauges("Scanning", waiting) as gauges:
        jobs = [
            ScanJob(path.resolve(), pipeline.selection, None if ray else gauges.get(path), options)
            for path in waiting
        ]
        for position, result in run_jobs(scan_file, jobs, workers=workers, ray=ray):
            path = waiting[position]
            if not result["tally"]["fault"]:
                checkpoints.save(names[path], result)
            merge(path, result, False)
            gauge_writer(gauges.get(path))(path.stat().st_size)
    return {path: scanned[path] for path in paths}


def checkpoint_name(selection: Selection, path: Path, *more: object) -> str:
    options = read_options()
    return selection.fingerprint(*_identity(path), options.encoding, sorted(options.blanks), *more)


def _identity(path: Path) -> tuple[str, int, int, str]:
    """A copy can keep another file's size and time, so both ends of the content count too."""
    status = path.stat()
    with path.open("rb") as file:
        ends = hashlib.sha256(file.read(_END_BYTES))
        file.seek(max(0, status.st_size - _END_BYTES))
        ends.update(file.read(_END_BYTES))
    return str(path.resolve()), status.st_size, status.st_mtime_ns, ends.hexdigest()


@contextmanager
def progress_gauges(title: str, paths: Sequence[Path]) -> Iterator[dict[Path, Path]]:
    """Yield a gauge for each file, and show the sum of them as one bar."""
    total = sum(path.stat().st_size for path in paths)
    finished = threading.Event()
    with (
        tempfile.TemporaryDirectory(prefix="tercet-") as folder,
        progress_bar(title, total, in_bytes=True) as advance,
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
