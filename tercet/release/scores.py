"""Scores of training runs. Those made after a release are kept beside it, never in it."""

import re
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from tercet.core.errors import InputError
from tercet.core.files import StrPath, write_text
from tercet.formats.release.layout import scores_folder
from tercet.formats.release.manifest import Baseline, TaskScore, read_manifest
from tercet.modeling.runs import Run

_HUB_NAME = re.compile(r"[A-Za-z0-9][\w.-]*(?:/[\w.-]+)?")
_PATH = re.compile(r"[/\\~]|\.\.?[/\\]|[A-Za-z]:[/\\]")


def _without_paths(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _without_paths(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_without_paths(part) for part in value]
    return PureWindowsPath(value).name if isinstance(value, str) and _PATH.match(value) else value


def baseline_of(run: Run) -> Baseline:
    """Keep a run's scores and settings, with a local model or data set under its name alone."""
    model = run.model
    if model and (Path(model).exists() or not _HUB_NAME.fullmatch(model)):
        model = PureWindowsPath(model).name
    return Baseline(
        method=run.method,
        model=model,
        seed=run.seed,
        data_checksum=run.data_checksum,
        scores={
            t: TaskScore.model_validate(s, from_attributes=True) for t, s in run.scores.items()
        },
        unscored=run.unscored,
        neighbours=[PureWindowsPath(str(one["name"])).name for one in run.data[1:]],
        settings=_without_paths({**run.settings, **({"model": model} if model else {})}),
        chosen=_without_paths(run.chosen),
        versions=run.versions,
        context=run.context,
    )


def keep_scores(release: StrPath, run: Run) -> Path:
    """Keep a run's test scores beside the release that it was trained on, for `publish`.

    Returns:
        The file that holds them. The same run again replaces it.
    """
    folder = Path(release)
    if run.data_checksum != read_manifest(folder).data_checksum:
        raise InputError(
            "The run was trained on other data than this release holds.",
            "Check the release with `tercet verify`, and train on it again.",
            path=folder,
        )
    path = scores_folder(folder) / f"{run.method}-{run.key[:12]}.json"
    write_text(path, baseline_of(run).model_dump_json(indent=2) + "\n")
    return path


def later_scores(release: Path) -> tuple[list[Baseline], list[str]]:
    """Return the scores kept beside a release, and a warning for each file that is not used."""
    manifest = read_manifest(release)
    kept, warnings = [], []
    for path in sorted(scores_folder(release).glob("[!.]*.json")):
        try:
            one = Baseline.model_validate_json(path.read_bytes())
        except ValueError:
            warnings.append(f"{path} is damaged, and is left out. Train that run again.")
            continue
        if one.data_checksum != manifest.data_checksum:
            warnings.append(f"{path} holds scores on other data, and is left out.")
        elif one.scores and not any(_same_run(one, other) for other in manifest.baselines):
            kept.append(one)
    return sorted(kept, key=lambda one: (one.method, one.model or "", one.seed)), warnings


def _same_run(one: Baseline, other: Baseline) -> bool:
    """Compare the settings that both record: a later version of Tercet may have more options."""
    decisive = {"method", "model", "seed", "neighbours", "scores"}
    return one.model_dump(include=decisive) == other.model_dump(include=decisive) and all(
        one.settings[name] == other.settings[name] for name in one.settings.keys() & other.settings
    )
