"""Joins training to releases, which the two stages cannot do themselves."""

from collections.abc import Iterable
from pathlib import Path

from tercet.core.labelled import is_release
from tercet.modeling.runs import Run
from tercet.release.scores import keep_scores


def keep_release_scores(runs: Iterable[Run]) -> list[Path]:
    """Keep the test scores of runs on a release beside it, where `publish` finds them.

    Runs on other data, and runs that were not tested, are passed over.

    Returns:
        The files written.
    """
    folders = [(Path(str(run.data[0]["path"])), run) for run in runs if run.scores]
    return [
        keep_scores(folder, run)
        for folder, run in folders
        if is_release(folder) and (folder / "manifest.json").is_file()
    ]
