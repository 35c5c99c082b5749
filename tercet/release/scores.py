"""Scores of runs and of submitted predictions. Later ones are kept beside a release, not in it."""

import re
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from tercet.core.errors import InputError
from tercet.core.files import StrPath, replacing, write_text
from tercet.core.text import digest, normalise
from tercet.formats.release.layout import BASELINE_PREDICTIONS, scores_folder
from tercet.formats.release.manifest import Baseline, Manifest, TaskScore, read_manifest
from tercet.formats.release.reading import read_stored
from tercet.formats.release.tables import write_parquet
from tercet.modeling.evaluation import Score
from tercet.modeling.runs import Run, versions
from tercet.modeling.scoring import Scored

_HUB_NAME = re.compile(r"[A-Za-z0-9][\w.-]*(?:/[\w.-]+)?")
_PATH = re.compile(r"[/\\~]|\.\.?[/\\]|[A-Za-z]:[/\\]")
_PREDICTED = ["id", "task", "predicted"]
_LONGEST_NAME = 80


class Result(NamedTuple):
    """A run's scores, and its ``id``, ``task`` and ``predicted`` on the test split, if kept."""

    baseline: Baseline
    predictions: pd.DataFrame | None

    def write_predictions(self, path: Path) -> None:
        if self.predictions is not None:
            columns = self.predictions.astype(object).to_dict("list")
            write_parquet(pa.table(columns), path)


def _without_paths(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _without_paths(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_without_paths(part) for part in value]
    return PureWindowsPath(value).name if isinstance(value, str) and _PATH.match(value) else value


def _task_scores(scores: Mapping[str, Score]) -> dict[str, TaskScore]:
    return {t: TaskScore.model_validate(one, from_attributes=True) for t, one in scores.items()}


def tested(run: Run) -> pd.DataFrame:
    """Return a run's test predictions, with no text."""
    return run.predictions.loc[run.predictions["split"] == "test", _PREDICTED]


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
        scores=_task_scores(run.scores),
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
    return _keep(path, Result(baseline_of(run), tested(run)))


def keep_entry(scored: Scored, name: str) -> Path:
    """Keep what `score_predictions` gave for one file beside its release, marked as submitted.

    Returns:
        The file that holds the scores. Delete it to take the entry back.
    """
    release, name = scored.data, normalise(name)
    checksum = read_manifest(release).data_checksum
    if len(scored.entries) > 1 or scored.split != "test" or scored.data_checksum != checksum:
        raise InputError(
            "Only one file's scores on the release's test split can be kept.",
            "Score one file, and leave out --split.",
        )
    if not 0 < len(name) <= _LONGEST_NAME:
        mend = f"Give --keep a name of 1 to {_LONGEST_NAME} characters."
        raise InputError("This is no name for an entry.", mend)
    entry = scored.entries[0]
    baseline = Baseline(
        method=name,
        model=None,
        seed=0,
        data_checksum=checksum,
        scores=_task_scores(entry.scores),
        unscored=entry.unscored,
        neighbours=[],
        settings={},
        chosen={},
        versions=versions(torch=False),
        submitted=True,
    )
    path = scores_folder(release) / f"submitted-{digest(name.casefold(), 12)}.json"
    if path.exists() and (earlier := _read(path)) and earlier.scores != baseline.scores:
        raise InputError(
            f"There is already an entry {earlier.method!r}, with other scores.",
            "Choose another name, or delete this file to replace it.",
            path=path,
        )
    return _keep(path, Result(baseline, entry.predictions[_PREDICTED]))


def _keep(path: Path, result: Result) -> Path:
    """The scores come last: they are what is looked for."""
    with replacing(path.with_suffix(".parquet")) as scratch:
        result.write_predictions(scratch)
    write_text(path, result.baseline.model_dump_json(indent=2) + "\n")
    return path


def _read(path: Path) -> Baseline | None:
    try:
        return Baseline.model_validate_json(path.read_bytes())
    except ValueError:
        return None


def _kept(release: Path, manifest: Manifest) -> tuple[dict[Path, Baseline], list[str]]:
    kept, warnings = {}, []
    for path in sorted(scores_folder(release).glob("[!.]*.json")):
        if (one := _read(path)) is None:
            warnings.append(f"{path} is damaged, and is left out. Train or score it again.")
        elif one.data_checksum != manifest.data_checksum:
            warnings.append(f"{path} holds scores on other data, and is left out.")
        elif one.scores:
            kept[path] = one
    return kept, warnings


def later_scores(release: Path) -> tuple[list[Baseline], list[str]]:
    """Return the scores kept beside a release, and a warning for each file that is not used."""
    manifest = read_manifest(release)
    kept, warnings = _kept(release, manifest)
    later = [one for one in kept.values() if not any(_same_run(one, b) for b in manifest.baselines)]
    return sorted(later, key=lambda one: (one.method, one.model or "", one.seed)), warnings


def read_results(release: Path) -> list[Result]:
    """Return the release's own baselines and the later runs, with any test predictions."""
    manifest = read_manifest(release)
    kept = _kept(release, manifest)[0]
    places = [(one, release / BASELINE_PREDICTIONS) for one in manifest.baselines]
    for path, one in kept.items():
        same = [at for at, (other, _) in enumerate(places) if _same_run(one, other)]
        if not same:
            places.append((one, path.with_suffix(".parquet")))
        elif not places[same[0]][1].is_file():  # an earlier Tercet kept no predictions
            places[same[0]] = (one, path.with_suffix(".parquet"))
    return [
        Result(one, read_stored(path.parent, path.name).to_pandas() if path.is_file() else None)
        for one, path in places
    ]


def _same_run(one: Baseline, other: Baseline) -> bool:
    """Compare the settings that both record: a later version of Tercet may have more options."""
    decisive = {"method", "model", "seed", "neighbours", "scores", "submitted"}
    return one.model_dump(include=decisive) == other.model_dump(include=decisive) and all(
        one.settings[name] == other.settings[name] for name in one.settings.keys() & other.settings
    )
