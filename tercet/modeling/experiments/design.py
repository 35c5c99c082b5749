"""The experiment file."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, model_validator

from tercet.core.errors import listing
from tercet.core.files import StrPath
from tercet.core.scheme import Labels as Names
from tercet.core.toml import StrictModel, parse_toml, read_prose
from tercet.modeling.methods import METHODS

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
    group: str | None = None
    blank: Names = ()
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
