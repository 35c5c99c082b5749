"""Joins training to releases, which the two stages cannot do themselves."""

from collections.abc import Iterable
from pathlib import Path

from tercet.core.labelled import is_release
from tercet.modeling.runs import Run
from tercet.release.scores import keep_scores


def keep_release_scores(runs: Iterable[Run]) -> list[Path]:
    """Keep the test scores of runs on a release beside it, where `publish` finds them.

    Passed over are runs on other data, and those that are no plain baseline: not tested, tested
    on a sample, shown a gold label, cross-validated, or with a zero-shot set.

    Returns:
        The files written.
    """
    tested = (run for run in runs if run.scores and not run.settings.get("max_test"))
    plain = [run for run in tested if not (run.given or run.folds or run.zero_shot)]
    folders = [(Path(str(run.data[0]["path"])), run) for run in plain]
    return [
        keep_scores(folder, run)
        for folder, run in folders
        if is_release(folder) and (folder / "manifest.json").is_file()
    ]
