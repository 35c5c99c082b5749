"""Expands an experiment into units: what is searched over the grid, then run with every seed."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from tercet.core.errors import InputError
from tercet.core.labelled import check_group_found
from tercet.modeling.corpus import Corpus
from tercet.modeling.experiments.design import Design, Entry
from tercet.modeling.joining import joined
from tercet.modeling.loading import load_corpus
from tercet.modeling.methods import METHODS, Method
from tercet.modeling.plans import Plan, plan_run

# Settings that change which rows a run has, or that are checked against them.
_SHAPING = (
    "max_train",
    "max_validation",
    "max_test",
    "neighbour_cap",
    "given_columns",
    "named_tasks",
)


@dataclass(frozen=True)
class Unit:
    """One method on one model, and on one task if the method learns each alone.

    Attributes:
        points: the grid's settings, one mapping for each point.
        searches: for each point, its run with the first seed and without the test split.
        finals: for each point, the run that is repeated with every seed if the point is chosen.
    """

    entry: Entry
    model: str
    points: list[dict[str, Any]]
    searches: list[Plan]
    finals: list[Plan]

    @property
    def data(self) -> str:
        """The target's path, which tells two data sets of one name apart."""
        return str(self.finals[0].corpus.about[0]["path"])

    @property
    def title(self) -> str:
        tasks = ", ".join(self.finals[0].scored)
        return " ".join(filter(None, [self.entry.title, Path(self.model).name, f"({tasks})"]))


def expand(design: Design) -> list[Unit]:
    """Read the data and check every setting, so that no mistake waits behind hours of training."""

    targets = {design.data, *(entry.data for entry in design.methods)} - set(design.also_targets)
    own: dict[str, Any] = {"scheme": design.scheme, "text": design.text, "tasks": design.tasks}

    @cache
    def read(name: str) -> Corpus:
        path = Path(design.data_folder) / name
        if not path.exists():
            raise InputError(
                "The experiment's data is not here.",
                "Give your own with --data, or the folder of the data sets with --data-folder.",
                path=path,
            )
        given = own if name in targets else {}
        return load_corpus(path, group=design.group, blanks=design.blank, **given)

    @cache
    def join(target: str, neighbours: tuple[str, ...], keep_overlap: bool) -> Corpus:
        zero_shot = read(design.zero_shot) if design.zero_shot and target == design.data else None
        parts = read(target), [read(name) for name in neighbours], zero_shot
        return joined(*parts, keep_overlap=keep_overlap or design.keep_overlap)

    units: list[Unit] = []
    for entry in _entries(design, lambda name: str(read(name).about[0]["name"])):
        corpus = join(entry.data or design.data, entry.neighbours or (), entry.keep_overlap)
        units += _units_of(design, entry, corpus)
    used = [about.get("group_column") for unit in units for about in unit.finals[0].corpus.about]
    check_group_found(design.group, used)
    return units


def _entries(design: Design, name_of: Callable[[str], str]) -> Iterator[Entry]:
    """Spell out `also_targets` and `each_neighbour`, with every entry's neighbours and rivals."""
    for target in (None, *design.also_targets):
        for entry in design.methods:
            if target and (entry.data or entry.keep_overlap):
                continue
            neighbours = [design.data if n == target else n for n in design.neighbours_of(entry)]
            whole = {"neighbours": tuple(neighbours), "against": design.baselines(entry)}
            spelt = entry.model_copy(
                update=whole | ({"data": target, "tasks": ()} if target else {})
            )
            if not entry.each_neighbour:
                yield spelt
                continue
            names = [name_of(one) for one in neighbours]
            for one, name in zip(neighbours, names, strict=True):
                title = f"{entry.title} with {name if names.count(name) == 1 else one}"
                alone = {"neighbours": (one,), "name": title}
                yield spelt.model_copy(update=alone)


def _units_of(design: Design, entry: Entry, corpus: Corpus) -> Iterator[Unit]:
    method = METHODS[entry.method]
    known = method.settings.model_fields
    shared = {name: value for name, value in design.settings.items() if name in known}
    grid = {n: v for n, v in design.grid.items() if n in known and n not in entry.settings}
    grid = grid if entry.grid is None else entry.grid
    points = [dict(zip(grid, pick, strict=True)) for pick in itertools.product(*grid.values())]
    models = (entry.models or design.models or [""]) if "model" in known else [""]
    fixed = shared | entry.settings
    tasks = design.tasks if entry.tasks is None else entry.tasks
    whole = plan_run(corpus, method, fixed | points[0], tasks=tasks, test=design.test)
    apart = method.per_task and len(whole.scored) > 1
    for names in [(name,) for name in whole.scored] if apart else [tasks]:
        planner = _Planner(corpus, method, names, design.seeds[0])
        for model in models:
            values = [fixed | ({"model": model} if model else {}) | point for point in points]
            searches = [planner.plan(one, test=False) for one in values]
            finals = [planner.plan(one, test=design.test) for one in values]
            name = "" if "model" in grid else getattr(finals[0].settings, "model", "")
            yield Unit(entry, name, points, searches, finals)


class _Planner:
    """Plans many runs on one corpus, and lets those with the same rows share them."""

    def __init__(self, corpus: Corpus, method: Method, tasks: tuple[str, ...], seed: int) -> None:
        self._corpus, self._method, self._tasks, self._seed = corpus, method, tasks, seed
        self._plans: dict[tuple[object, ...], Plan] = {}

    def plan(self, values: Mapping[str, object], *, test: bool) -> Plan:
        settings = self._method.check_settings(values)
        shape = (test, *(getattr(settings, name) for name in _SHAPING))
        if shape not in self._plans:
            self._plans[shape] = plan_run(
                self._corpus, self._method, values, tasks=self._tasks, seed=self._seed, test=test
            )
        return replace(self._plans[shape], settings=settings)
