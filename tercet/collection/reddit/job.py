"""What a worker does with one dump. It needs the file alone, and no access to the study."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from tercet.collection.reddit.dumps import read_dump
from tercet.collection.reddit.filters import OTHER_SUBREDDIT
from tercet.collection.reddit.lines import Tally
from tercet.collection.reddit.pipeline import BAD_LINE, Pipeline
from tercet.collection.reddit.selection import Selection


class ScanJob(NamedTuple):
    """One file to scan. A worker on this machine writes its position in the file to `gauge`."""

    path: Path
    selection: Selection
    gauge: Path | None = None


def scan_file(job: ScanJob) -> dict[str, Any]:
    """Put one file through the pipeline, and return its state with the reader's tally."""
    pipeline, tally = Pipeline(job.selection), Tally()
    subreddits, on_progress = job.selection.subreddits, gauge_writer(job.gauge)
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
