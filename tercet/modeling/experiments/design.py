"""The experiment file, and the units of work that it expands to."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, model_validator

from tercet.core.errors import InputError, listing
from tercet.core.files import StrPath
from tercet.core.scheme import Labels as Names
from tercet.core.toml import StrictModel, parse_toml, read_prose
from tercet.formats.labelled import check_group_found
from tercet.modeling.corpus import Corpus
from tercet.modeling.data.joining import joined
from tercet.modeling.data.loading import load_corpus
from tercet.modeling.methods import METHODS, Method
from tercet.modeling.plans import Plan, plan_run

Grid = dict[str, Annotated[list[Any], Field(min_length=1)]]


class Entry(StrictModel):
    """One method of an experiment. What it leaves out is taken from the top of the file.

    Attributes:
        name: what the tables call it.
        against: the entries that it is compared with, on the same data and model. The first
            gives its marks. By default that is the first entry on the same data.
        each_neighbour: run it once with each neighbour alone.
    """

    method: str
    name: str = ""
    data: str | None = None
    neighbours: Names | None = None
    each_neighbour: bool = False
    keep_overlap: bool = False
    tasks: Names | None = None
    models: Names | None = None
    settings: dict[str, Any] = {}
    grid: Grid | None = None
    against: Names | None = None

    @model_validator(mode="after")
    def _check_method(self) -> Self:
        if self.method not in METHODS:
            raise ValueError(f"there is no method {self.method!r}, only {listing(METHODS)}")
        return self

    @property
    def title(self) -> str:
        return self.name or METHODS[self.method].title


class Design(StrictModel):
    """What an experiment file holds.

    Attributes:
        data_folder: where relative paths of data start, itself relative to the file.
        neighbours: for the methods that learn from neighbours.
        also_targets: neighbours that each take a turn as the target, with `data` in their place.
        zero_shot: a data set on which the models of `data` are scored too.
        paper_test: the test whose uncorrected result earns a †.
        test: False scores on validation alone, for a search.
        keep_models: save the chosen runs' weights, for `predict`.
    """

    title: str = ""
    data_folder: str = "."
    data: str
    neighbours: Names = ()
    also_targets: Names = ()
    zero_shot: str | None = None
    paper_test: Literal["t_test", "mcnemar"] = "t_test"
    scheme: str | None = None
    text: str | None = None
    context: Names = ()
    group: str | None = None
    blank: Names = ()
    encoding: str | None = None
    keep_overlap: bool = False
    tasks: Names = ()
    models: Names = ()
    seeds: tuple[Annotated[NonNegativeInt, Field(lt=2**32)], ...] = Field((0, 1, 2), min_length=1)
    test: bool = True
    keep_models: bool = False
    settings: dict[str, Any] = {}
    grid: Grid = {}
    methods: tuple[
        Annotated[Entry, BeforeValidator(lambda v: {"method": v} if isinstance(v, str) else v)], ...
    ] = Field(min_length=1)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("a seed is given twice")
        taken = [(entry.data or self.data, entry.title) for entry in self.methods]
        if repeated := sorted({one[1] for one in taken if taken.count(one) > 1}):
            raise ValueError(f"two methods are called {listing(repeated)}: give each a name")
        for entry, (data, title) in zip(self.methods, taken, strict=True):
            for other in entry.against or ():
                if other == title or (data, other) not in taken:
                    raise ValueError(f"{title!r} is against {other!r}, no other method on its data")
        if strangers := [name for name in self.also_targets if name not in self.neighbours]:
            raise ValueError(f"also_targets has {listing(strangers)}, which neighbours lacks")
        for entry in self.methods:
            if entry.each_neighbour and not self.neighbours_of(entry):
                raise ValueError(f"{entry.title!r} has each_neighbour, and no neighbours")
            if entry.each_neighbour and any(entry.title in self.baselines(e) for e in self.methods):
                raise ValueError(f"{entry.title!r} has each_neighbour, so it can be no baseline")
        known = {name for e in self.methods for name in METHODS[e.method].settings.model_fields}
        if unknown := (set(self.settings) | set(self.grid)) - known:
            raise ValueError(f"none of the methods has the setting {listing(sorted(unknown))}")
        return self

    def neighbours_of(self, entry: Entry) -> tuple[str, ...]:
        usual = self.neighbours if METHODS[entry.method].with_neighbours else ()
        return usual if entry.neighbours is None else entry.neighbours

    def baselines(self, entry: Entry) -> tuple[str, ...]:
        if entry.against is not None:
            return entry.against
        first = next(e for e in self.methods if (e.data or self.data) == (entry.data or self.data))
        return () if first is entry else (first.title,)


def read_design(
    file: StrPath, *, data: StrPath | None = None, data_folder: StrPath | None = None
) -> Design:
    """Read an experiment file. `data` and `data_folder` take the place of the file's own."""
    design = parse_toml(read_prose(file), Design, file)
    beside = Path(file).resolve().parent
    folder = beside / design.data_folder if data_folder is None else Path(data_folder)

    def located(name: str) -> str:
        return str(beside / name) if (beside / name).exists() else name

    changes = {
        "data_folder": str(folder.resolve()),
        "data": design.data if data is None else str(Path(data).resolve()),
        "title": design.title or Path(file).stem,
        "scheme": design.scheme and located(design.scheme),
        "models": tuple(map(located, design.models)),
        "methods": tuple(
            entry.model_copy(update={"models": entry.models and tuple(map(located, entry.models))})
            for entry in design.methods
        ),
    }
    return design.model_copy(update=changes)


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
    own["context"] = design.context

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
        return load_corpus(
            path, group=design.group, blanks=design.blank, encoding=design.encoding, **given
        )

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
