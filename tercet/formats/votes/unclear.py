"""The errors for a file that could be read in several ways, and the flags that settle it."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tercet.core.errors import InputError
from tercet.formats.tables import Table
from tercet.formats.votes.file_votes import Columns

Changes = Mapping[str, bool | str | Sequence[str]]

_FLAG_NAMES = {"labels": "label", "blanks": "blank", "models": "model", "persons": "person"}
_ADD_UP = ("blanks", "same", "as_is", "ignore")
_JOINED_BY_COMMAS = ("annotators", "item_columns", "counts", "round_order")
_LAYOUT = {"item", "annotator", "annotators", "item_columns", "counts", "labels"}


@dataclass(frozen=True)
class Choice:
    """One way to read a file.

    Attributes:
        meaning: when it is the right one, such as ``If they are annotators``.
        changes: the fields of `Columns` that ask for it.
        kappa: the rough agreement that it gives, once it has been tried.
    """

    meaning: str
    changes: Changes
    kappa: float = field(default=float("nan"), compare=False)

    @property
    def flags(self) -> str:
        """The same on the command line."""
        words = []
        for name, value in self.changes.items():
            flag = "--" + _FLAG_NAMES.get(name, name).replace("_", "-")
            if isinstance(value, bool):
                words.append(flag)
                continue
            values = [value] if isinstance(value, str) else list(value)
            for one in [_comma_list(values)] if name in _JOINED_BY_COMMAS else values:
                words.append(f"{flag} {shlex.quote(one)}")
        return " ".join(words)

    @property
    def sets_layout(self) -> bool:
        return not _LAYOUT.isdisjoint(self.changes)

    def then(self, other: "Choice") -> "Choice":
        """Join this with a choice that settles the next doubt."""
        meaning = f"{self.meaning}, and {other.meaning[0].lower()}{other.meaning[1:]}"
        return Choice(meaning, _merged(self.changes, other.changes), other.kappa)

    def applied_to(self, columns: Columns) -> Columns:
        return Columns(**_merged(vars(columns), self.changes))


def _merged(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    """Values such as blanks add up. Any other field of the second replaces the first's."""
    added = {name: [*first.get(name, ()), *second[name]] for name in _ADD_UP if name in second}
    return {**first, **second, **added}


def _comma_list(values: Sequence[str]) -> str:
    return ",".join('"' + one.replace('"', '""') + '"' if "," in one else one for one in values)


def flag_lines(choices: Sequence[Choice]) -> str:
    return "".join(f"\n  {one.meaning}: {one.flags}" for one in choices)


class Unclear(InputError):
    """A file has several plausible readings, or its one reading makes no sense.

    Attributes:
        choices: ways to settle it. `read_votes` tries each, and passes on those that work.
    """

    choices: Sequence[Choice] = ()

    def offer(self, choices: Sequence[Choice]) -> None:
        """Keep these choices alone, and end the message with their flags."""
        self.choices = choices
        self.mend += flag_lines(choices)


class NoAnnotators(Unclear):
    """A table shows no sign of who gave its labels. It may hold finished gold labels."""


def offering(error: InputError, *choices: Choice, kind: type[Unclear] = Unclear) -> Unclear:
    """Return the error with ways to settle it."""
    found = kind(error.cause, error.mend, path=error.path, row=error.row)
    found.choices = choices
    return found


def unclear(table: Table, cause: str, flags: str, *choices: Choice) -> Unclear:
    """Return an error that names the kind of flag that settles a table's layout."""
    mend = f"Settle it with {flags}. The columns are {table.column_list}."
    return offering(table.error(cause, mend), *choices)
