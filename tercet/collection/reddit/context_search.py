"""Looks for the posts that a sample needs as context, in the dumps again or on the live API."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from tercet.collection.reddit.archives import Tally
from tercet.collection.reddit.checkpoints import Checkpoints
from tercet.collection.reddit.context import DELETED, Found, as_context, without_withdrawn
from tercet.collection.reddit.dumps import read_dump
from tercet.collection.reddit.live import PAGE, Client
from tercet.collection.reddit.posts import Post, Stub, post_from, records_in
from tercet.collection.reddit.scan import (
    ScanJob,
    checkpoint_name,
    gauge_writer,
    progress_gauges,
    workers_that_fit,
)
from tercet.collection.reddit.selection import Selection
from tercet.core.parallel import run_jobs
from tercet.core.progress import progress_bar
from tercet.core.text import digest
from tercet.formats.tables.text_files import read_options, reading_as
from tercet.study.folder import Study


def _search(task: tuple[ScanJob, frozenset[str]]) -> tuple[dict[str, Found], bool]:
    """Return the wanted posts in one file, and whether it could be read to its end."""
    job, wanted = task
    found: dict[str, Found] = {}
    tally, subreddits, on_progress = Tally(), job.selection.subreddits, gauge_writer(job.gauge)
    with reading_as(job.options.encoding, job.options.blanks):
        for post in read_dump(job.path, tally, subreddits=subreddits, on_progress=on_progress):
            if isinstance(post, Post) and post.id in wanted:
                _keep(found, post.id, as_context(post))
    return found, not tally.fault


def _keep(posts: dict[str, Found], post: str, found: Found) -> None:
    """Of a post's records the first stands, unless another says that it is gone."""
    if post not in posts or DELETED in found.reasons.values():
        posts[post] = found


def in_dumps(
    study: Study,
    selection: Selection,
    paths: Sequence[Path],
    wanted: Collection[str],
    *,
    workers: int | None,
    ray: str | None,
) -> dict[str, Found]:
    """Read each file once more. As in the first scan, a whole file gets a checkpoint."""
    checkpoints, sought = Checkpoints(study), digest(" ".join(sorted(wanted)), 32)
    names = {path: checkpoint_name(selection, path, "context", sought) for path in paths}
    by_file: dict[Path, Any] = {path: checkpoints.load(names[path]) for path in paths}
    waiting = [path for path in paths if by_file[path] is None]
    if workers is None and ray is None and len(waiting) > 1:
        workers = workers_that_fit()
    with progress_gauges("Finding parents and titles", waiting) as gauges:
        jobs = [
            ScanJob(path.resolve(), selection, None if ray else gauges[path], read_options())
            for path in waiting
        ]
        tasks = [(job, frozenset(wanted)) for job in jobs]
        for position, (found, is_whole) in run_jobs(_search, tasks, workers=workers, ray=ray):
            path = waiting[position]
            kept = without_withdrawn(study, found)
            by_file[path] = {post: list(one) for post, one in kept.items()}
            if is_whole:
                checkpoints.save(names[path], by_file[path])
            gauge_writer(gauges[path])(path.stat().st_size)
    posts: dict[str, Found] = {}
    for path in paths:
        for post, saved in by_file[path].items():
            _keep(posts, post, Found(*saved))
    return posts


def on_reddit(study: Study, client: Client, wanted: Collection[str]) -> dict[str, Found]:
    """Ask for the posts by name, a hundred at a time."""
    names, posts = sorted(wanted), {}
    with progress_bar("Finding parents and titles", len(names)) as advance:
        for start in range(0, len(names), PAGE):
            asked = {"id": ",".join(names[start : start + PAGE])}
            for record in records_in(client.get("api/info/", asked, "the comments' parents")):
                with suppress(ValueError):  # a record that is no post is one that is not found
                    if not isinstance(record, Stub):
                        post = post_from(record)
                        posts[post.id] = as_context(post)
            advance(start)
    return without_withdrawn(study, posts)
