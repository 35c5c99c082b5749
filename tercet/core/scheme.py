"""Schemes: the questions that annotators answer, and the rules that derive labels from them."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from tercet.core.errors import InputError, counted, listing, suggestion
from tercet.core.files import StrPath, shipped
from tercet.core.kinds import KINDS, SINGLE, QuestionKind
from tercet.core.kinds import Kind as Kind
from tercet.core.text import label_key, name_key
from tercet.core.toml import StrictModel, parse_toml, read_prose
from tercet.core.wording import Wording

Labels = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
]

NOT_APPLICABLE = "not_applicable"
RETIRED = " (retired)"  # ends a label that a release has only so that its number stays unused

# Questions become columns and Label Studio controls, beside these.
_RESERVED_NAMES = frozenset(
    {"annotator", "comment", "group", "id", "item", "licence", "round", "skip", "source", "split"}
    | {"text", "uid"}
)
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]*")


class _Labelled(StrictModel):
    """What a question and a rule share: a name, and labels with their other spellings."""

    name: str
    labels: Labels = Field(min_length=2)
    aliases: dict[str, Labels] = {}
    columns: Labels = ()

    @model_validator(mode="after")
    def _check_labels(self) -> Self:
        if not _NAME.fullmatch(self.name):
            raise ValueError(f"the name {self.name!r} may hold only letters, digits, _ and -")
        if self.name.lower() in _RESERVED_NAMES:
            raise ValueError(f"the name {self.name!r} is taken by a column of Tercet's own")
        if unknown := set(self.aliases) - set(self.labels):
            raise ValueError(f"aliases are given for {listing(sorted(unknown))}, not a label")
        owners: dict[str, int] = {}
        for number, label in enumerate(self.labels):
            for spelling in (label, *self.aliases.get(label, ())):
                key = label_key(spelling)
                if key in ("", NOT_APPLICABLE):
                    raise ValueError(f"{spelling!r} cannot be a label")
                if owners.setdefault(key, number) != number:
                    raise ValueError(f"{spelling!r} stands for two labels")
        return self

    @cached_property
    def _label_by_key(self) -> dict[str, str]:
        return {
            label_key(spelling): label
            for label in self.labels
            for spelling in (label, *self.aliases.get(label, ()))
        }

    def spelled(self, label: str) -> str | None:
        """Return the scheme's spelling of one label, or None if it is no label."""
        return self._label_by_key.get(label_key(label))

    def canonical(self, answer: str) -> str | None:
        """Return the scheme's spelling of an answer, or None if it is outside the scheme."""
        return self.spelled(answer)


class Condition(StrictModel):
    """Holds if one of the answers under `any` was given, and every one under `all`."""

    any: dict[str, Labels] = {}
    all: dict[str, Labels] = {}

    @model_validator(mode="after")
    def _check_not_empty(self) -> Self:
        if not self.any and not self.all:
            raise ValueError("a condition needs `any` or `all`")
        return self

    @property
    def questions(self) -> tuple[str, ...]:
        return tuple({**self.any, **self.all})


class Question(_Labelled):
    """One question. Ordinal labels stand in their order.

    Attributes:
        aliases: other spellings of each label, earlier names included.
        columns: other names of the question in files, earlier names included.
        hints: a few words on each label, shown to annotators.
        asked_when: the earlier answers on which the question depends.
    """

    labels: Labels = ()
    prompt: str = ""
    kind: Kind = SINGLE.name
    hints: dict[str, str] = {}
    asked_when: Condition | None = None

    @model_validator(mode="after")
    def _check_number_of_labels(self) -> Self:
        if len(self.labels) < (fewest := self.behaviour.fewest_labels):
            raise ValueError(f"{self.name!r} needs at least {counted(fewest, 'label')}")
        if self.labels and self.behaviour.is_written:
            raise ValueError(f"{self.name!r} takes a written answer, and so has no labels")
        return self

    @property
    def behaviour(self) -> QuestionKind:
        """The object behind the name in `kind`."""
        return KINDS[self.kind]

    def canonical(self, answer: str) -> str | None:
        return self.behaviour.parse(answer, self.spelled)

    def chosen(self, answer: str) -> list[str]:
        """Return the labels in an answer that is in the scheme's spelling."""
        return self.behaviour.chosen(answer)


class Case(StrictModel):
    """Gives `label` where every answer under `when` holds. With no `when` it always does."""

    label: str
    when: dict[str, Labels] = {}


class Rule(_Labelled):
    """Derives a label from an item's gold answers. The first case that holds decides.

    Attributes:
        assume: the answer to take for a question on which an item has no answer at all.
    """

    description: str = ""
    cases: tuple[Case, ...] = Field(min_length=1)
    assume: dict[str, str] = {}

    @model_validator(mode="after")
    def _check_cases(self) -> Self:
        if unknown := {case.label for case in self.cases} - set(self.labels):
            raise ValueError(f"a case gives {listing(sorted(unknown))}, which is not a label")
        if self.cases[-1].when:
            raise ValueError("the last case must have no `when`, so that every item gets a label")
        return self

    @property
    def kind(self) -> Kind:
        return SINGLE.name

    @property
    def behaviour(self) -> QuestionKind:
        return SINGLE

    @property
    def questions(self) -> tuple[str, ...]:
        return tuple({name: None for case in self.cases for name in case.when})


class Scheme(StrictModel):
    """The questions of a study and its rules. Make one with `load_scheme`."""

    name: str
    title: str = ""
    description: str = ""
    content_warning: str = ""
    questions: tuple[Question, ...] = Field(min_length=1)
    rules: tuple[Rule, ...] = ()
    wording: Wording = Wording()

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        owners: dict[str, int] = {}
        for number, target in enumerate(self.targets):
            for name in (target.name, *target.columns):
                if owners.setdefault(name_key(name), number) != number:
                    raise ValueError(f"{name!r} names two questions or rules")
        earlier: dict[str, Question] = {}
        for question in self.questions:
            if condition := question.asked_when:
                _check_answers(question.name, (condition.any, condition.all), earlier)
            earlier[question.name] = question
        for rule in self.rules:
            assumed = {name: (label,) for name, label in rule.assume.items()}
            _check_answers(rule.name, (assumed, *(case.when for case in rule.cases)), earlier)
        return self

    @model_validator(mode="after")
    def _check_headings(self) -> Self:
        """A sheet's answers are found by their headings, so no two may be alike."""
        words = self.wording
        headings = ["uid", words.sheet_text, words.sheet_skip, words.sheet_comment]
        headings += [words.name(question.name) for question in self.questions]
        if words.model_fields_set and len(set(map(name_key, headings))) < len(headings):
            raise ValueError(f"the wording gives two columns one heading: {listing(headings, 20)}")
        return self

    @property
    def targets(self) -> tuple[Question | Rule, ...]:
        """Everything that has a gold label: the questions, then the rules."""
        return (*self.questions, *self.rules)

    def asking(self, names: Iterable[str]) -> "Scheme":
        """Return the scheme with only these questions, and no condition that needs another."""
        names = set(names)
        questions = tuple(
            one.model_copy(update={"asked_when": None})
            if one.asked_when and not names.issuperset(one.asked_when.questions)
            else one
            for one in self.questions
            if one.name in names
        )
        return self.model_copy(update={"questions": questions, "rules": ()})

    def find(self, name: str) -> Question | Rule | None:
        """Return the question or rule that a column or control of this name holds."""
        key = name_key(name)
        for target in self.targets:
            if key in map(name_key, (target.name, *target.columns)):
                return target
        return None

    def question(self, name: str) -> Question:
        """Return the question of this name, or raise an error that lists the questions."""
        found = self.find(name)
        if not isinstance(found, Question):
            names = [question.name for question in self.questions]
            raise InputError(
                f"The scheme {self.name!r} has no question {name!r}.",
                f"{suggestion(name, names)}Its questions are {listing(names)}. If this is one "
                "of them under another name, add the name to its `columns` in the scheme.",
            )
        return found


def _check_answers(
    owner: str, clauses: Iterable[Mapping[str, tuple[str, ...]]], earlier: Mapping[str, Question]
) -> None:
    for clause in clauses:
        for name, labels in clause.items():
            if name not in earlier:
                raise ValueError(f"{owner!r} depends on {name!r}, which is no earlier question")
            if not earlier[name].behaviour.is_choice:
                raise ValueError(f"{owner!r} depends on {name!r}, which is no choice of labels")
            if unknown := set(labels) - set(earlier[name].labels):
                raise ValueError(
                    f"{owner!r} depends on {listing(sorted(unknown))}, no label of {name!r}"
                )


def built_in_schemes() -> list[str]:
    return sorted(path.parent.name for path in shipped("guidelines").glob("*/scheme.toml"))


def scheme_file(source: StrPath) -> Path:
    """Return the TOML file for a built-in name, a file, or a folder with ``scheme.toml``."""
    if isinstance(source, str) and source in built_in_schemes():
        return shipped("guidelines") / source / "scheme.toml"
    # These hold public sources' own labels. They have no guidelines, being for no new round.
    of_sources = {path.stem: path for path in shipped("data").glob("schemes/*.toml")}
    if isinstance(source, str) and source in of_sources:
        return of_sources[source]
    names = [*built_in_schemes(), *sorted(of_sources)]
    path = Path(source)
    if not path.exists():
        raise InputError(
            f"There is no scheme or file {str(source)!r}.",
            f"{suggestion(str(source), names)}Name a TOML file, or one of {listing(names)}.",
        )
    return path / "scheme.toml" if path.is_dir() else path


def load_scheme(source: StrPath | Scheme) -> Scheme:
    """Load a built-in scheme by name, or a scheme from a TOML file."""
    if isinstance(source, Scheme):
        return source
    path = scheme_file(source)
    return parse_toml(read_prose(path), Scheme, path)
