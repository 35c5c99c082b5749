"""An experiment's figures: means over seeds, and comparisons corrected for their number."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tercet.modeling.evaluation import Score
from tercet.modeling.experiments.design import Design, Entry, Unit
from tercet.modeling.reports.significance import Comparison, compare_runs, holm, mean_interval
from tercet.modeling.runs import Run

LEVEL = 0.05
TESTS = ("bootstrap", "t_test", "mcnemar")
_PLACE = ["data", "method", "model", "task"]
_COUNTS = ["difference", "low", "high", "only_method", "only_baseline"]


@dataclass(frozen=True)
class Experiment:
    """The results of an experiment. Every frame starts with data, method, model and task.

    Attributes:
        split: ``test``, or ``validation`` for a search.
        scores: ``macro_f1`` (the mean over seeds), ``sd`` (missing for one seed), ``low`` and
            ``high`` (its 95% interval), ``by_seed``, the sizes ``train`` and ``items``, the grid's
            ``chosen`` settings, the ``runs`` behind it, and ``marks``: ↑ or ↓ where the paired
            bootstrap is significant after Holm's correction, and † where `paper_test` is,
            uncorrected.
        comparisons: ``against``, the fields of a `Comparison`, and ``holm_<test>`` for each test,
            corrected over all rows.
        differences: the items that one side gets right and the other wrong.
        search: every point of the grid with its ``validation_f1``, missing if it diverged.
        curves: ``seed``, ``epoch``, ``loss`` and ``validation_f1``.
        categories: the mean ``macro_f1`` and ``accuracy`` of each ``category``, with its ``items``.
        episodes: each ``seed``'s `Run.episodes`, for the runs that have an agent.
        runs: the runs behind the scores.
        folder: where the tables and curves are written.
    """

    title: str
    split: str
    seeds: tuple[int, ...]
    scores: pd.DataFrame
    comparisons: pd.DataFrame
    differences: pd.DataFrame = field(repr=False)
    search: pd.DataFrame = field(repr=False)
    curves: pd.DataFrame = field(repr=False)
    categories: pd.DataFrame = field(repr=False)
    episodes: pd.DataFrame = field(repr=False)
    runs: list[Run] = field(repr=False)
    folder: Path
    warnings: list[str]
    paper_test: str

    def to_dict(self) -> dict[str, Any]:
        """Return what ``results.json`` holds."""
        frames = {n: getattr(self, n) for n in ("scores", "comparisons", "categories", "search")}
        records = {
            name: frame.astype(object).where(frame.notna(), None).to_dict("records")
            for name, frame in frames.items()
        }
        return {
            "title": self.title,
            "split": self.split,
            "seeds": list(self.seeds),
            **records,
            "runs": [run.to_dict() for run in self.runs],
            "warnings": self.warnings,
        }


class Outcome(NamedTuple):
    """A unit's validation score at each point, the best point's position, and its runs."""

    unit: Unit
    search: list[float | None]
    chosen: int
    runs: list[Run]


class _Place(NamedTuple):
    data: str
    method: str
    model: str
    task: str


def summarise(design: Design, outcomes: Sequence[Outcome], folder: Path) -> Experiment:
    split = "test" if design.test else "validation"
    names = {outcome.unit.data: str(outcome.runs[0].data[0]["name"]) for outcome in outcomes}
    if len(set(names.values())) < len(names):
        names = _short_names(list(names))
    models = _short_names([outcome.unit.model for outcome in outcomes])
    cells: dict[_Place, Outcome] = {}
    search = []
    for outcome in outcomes:
        unit, first = outcome.unit, outcome.runs[0]
        row = names[unit.data], unit.entry.title, models[unit.model]
        scored = _scores(first, split)
        cells |= {_Place(*row, task): outcome for task in scored}
        tasks = ", ".join(first.tasks)
        search += [(*row, tasks, unit.points[n], score) for n, score in enumerate(outcome.search)]
    compared = [
        (place, other, compare_runs(cells[other].runs, outcome.runs, place.task, split=split))
        for place, outcome in cells.items()
        for other in _baselines(design, outcome.unit.entry, place, cells)
    ]
    comparisons = _comparison_frame(compared)
    marks: dict[_Place, str] = {}
    for (place, *_), figures in zip(compared, comparisons.to_dict("records"), strict=True):
        marks.setdefault(place, _marks(figures, design.paper_test))
    scores = [_score_row(p, outcome, split, marks.get(p, "")) for p, outcome in cells.items()]
    differences = [
        {**place._asdict(), "against": other.method, **item}
        for place, other, comparison in compared
        for item in comparison.items.to_dict("records")
    ]
    uneven = [
        f"{place.method} and {other.method} were scored on different items of {place.task!r}, and "
        f"are compared on the {comparison.compared:,} that they share."
        for place, other, comparison in compared
        if any(
            _scores(cells[p].runs[0], split)[p.task].items > comparison.compared
            for p in (place, other)
        )
    ]
    runs = list({run.key: run for outcome in outcomes for run in outcome.runs}.values())
    return Experiment(
        title=design.title,
        split=split,
        seeds=design.seeds,
        scores=pd.DataFrame(scores, columns=None if scores else _PLACE),
        comparisons=comparisons,
        differences=pd.DataFrame(differences, columns=None if differences else _PLACE),
        search=pd.DataFrame(search, columns=[*_PLACE, "settings", "validation_f1"]),
        curves=_by_seed(cells, "curve"),
        categories=_categories(cells, split),
        episodes=_by_seed(
            {p: o for p, o in cells.items() if o.runs[0].wanted is not None}, "episodes"
        ),
        paper_test=design.paper_test,
        runs=runs,
        folder=folder,
        warnings=list(dict.fromkeys([*(one for run in runs for one in run.warnings), *uneven])),
    )


def _scores(run: Run, split: str) -> dict[str, Score]:
    return run.scores if split == "test" else run.validation


def _by_seed(cells: dict[_Place, Outcome], log: str) -> pd.DataFrame:
    points = [
        {**place._asdict(), "seed": run.seed, **point}
        for place, outcome in cells.items()
        for run in outcome.runs
        for point in getattr(run, log)
        if point["task"] == place.task
    ]
    return pd.DataFrame(points, columns=None if points else _PLACE)


def _categories(cells: dict[_Place, Outcome], split: str) -> pd.DataFrame:
    rows = [
        (*place, name, one.items, one.macro_f1, one.accuracy)
        for place, outcome in cells.items()
        for run in outcome.runs
        for name, one in _scores(run, split)[place.task].categories.items()
    ]
    keys, figures = [*_PLACE, "category", "items"], ["macro_f1", "accuracy"]
    frame = pd.DataFrame(rows, columns=[*keys, *figures]).astype(dict.fromkeys(figures, float))
    return frame.groupby(keys, sort=False).mean().reset_index()


def _short_names(paths: Sequence[str]) -> dict[str, str]:
    """Call each path by its last part, or by as many as tell it from the others."""
    parts = {path: Path(path).parts for path in paths}
    length = 1
    while len({one[-length:] for one in parts.values()}) < len(set(parts.values())):
        length += 1
    return {path: "/".join(one[-length:]) for path, one in parts.items()}


def _baselines(
    design: Design, entry: Entry, place: _Place, cells: dict[_Place, Outcome]
) -> Iterator[_Place]:
    """Pair like models. A baseline that has only one, or none, stands against every model."""
    by_method = defaultdict(list)
    for other in cells:
        if (other.data, other.task) == (place.data, place.task):
            by_method[other.method].append(other)
    for name in design.baselines(entry):
        rivals = by_method[name]
        yield from rivals if len(rivals) == 1 else (r for r in rivals if r.model == place.model)


def _comparison_frame(compared: Sequence[tuple[_Place, _Place, Comparison]]) -> pd.DataFrame:
    rows = [
        (*place, other.method, c.difference, *c.ci, c.only_method, c.only_baseline)
        for place, other, c in compared
    ]
    frame = pd.DataFrame(rows, columns=[*_PLACE, "against", *_COUNTS])
    for test in TESTS:
        values = [getattr(comparison, f"p_{test}") for *_, comparison in compared]
        frame[f"p_{test}"], frame[f"holm_{test}"] = values, holm(values)
    return frame


def _marks(figures: dict[Any, Any], paper_test: str) -> str:
    arrow = "↑" if figures["difference"] > 0 else "↓"
    significant = {arrow: figures["holm_bootstrap"], "†": figures[f"p_{paper_test}"]}
    return "".join(mark for mark, p_value in significant.items() if p_value < LEVEL)


def _score_row(place: _Place, outcome: Outcome, split: str, marks: str) -> dict[str, Any]:
    runs = outcome.runs
    by_seed = [_scores(r, split)[place.task].macro_f1 for r in runs]
    low, high = mean_interval(runs, place.task, split)
    return {
        **place._asdict(),
        "macro_f1": float(np.mean(by_seed)),
        "sd": float(np.std(by_seed, ddof=1)) if len(runs) > 1 else np.nan,
        "low": low,
        "high": high,
        "marks": marks,
        "by_seed": by_seed,
        "train": runs[0].sizes[place.task]["train"],
        "items": _scores(runs[0], split)[place.task].items,
        "chosen": outcome.unit.points[outcome.chosen],
        "runs": [run.folder.name for run in runs if run.folder],
    }
