"""Joins training to releases, which the two stages cannot do themselves."""

from collections.abc import Iterable
from pathlib import Path

from tercet.core.labelled import is_release
from tercet.modeling.runs import Run
from tercet.release.scores import keep_scores


def keep_release_scores(runs: Iterable[Run]) -> list[Path]:
    """Keep the test scores of runs on a release beside it, where `publish` finds them.

    Passed over are runs on other data, and those that are no plain baseline: not tested, tested
    on a sample, shown a gold label, cross-validated, aimed at another target, cut down for a
    zero-shot set, trained on what they are scored on, read by another scheme, or a control of
    RL-MTL.

    Returns:
        The files written.
    """
    folders = [(Path(str(run.data[0]["path"])), run) for run in runs if _is_plain(run)]
    return [
        keep_scores(folder, run)
        for folder, run in folders
        if is_release(folder) and (folder / "manifest.json").is_file()
    ]


def _is_plain(run: Run) -> bool:
    settings = run.settings
    special = run.given or run.folds or settings.get("max_test") or settings.get("target")
    is_control = settings.get("select", "agent") != "agent"
    other_data = any({"overlap", "overlap_kept", "scheme"} & about.keys() for about in run.data)
    return bool(run.scores) and not (special or is_control or other_data)
