"""The errors for a file that could be read in several ways, and the flags that settle it."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tercet.core.errors import InputError
from tercet.formats.tables import Table

Changes = Mapping[str, str | Sequence[str]]

_FLAG_NAMES = {"labels": "label", "blanks": "blank", "models": "model", "persons": "person"}
_JOINED_BY_COMMAS = ("annotators", "item_columns", "counts", "rounds")


@dataclass(frozen=True)
class Choice:
    """One way to read a file.

    Attributes:
        meaning: when it is the right one, such as ``If they are annotators``.
        changes: the fields of `Columns` that ask for it.
    """

    meaning: str
    changes: Changes

    @property
    def flags(self) -> str:
        """The same on the command line."""
        words = []
        for name, value in self.changes.items():
            values = [value] if isinstance(value, str) else list(value)
            flag = "--" + _FLAG_NAMES.get(name, name).replace("_", "-")
            for one in [",".join(values)] if name in _JOINED_BY_COMMAS else values:
                words.append(f"{flag}{'=' if one.startswith('-') else ' '}{shlex.quote(one)}")
        return " ".join(words)


class Unclear(InputError):
    """A file has several plausible readings, or its one reading makes no sense.

    Attributes:
        choices: ways to settle it. `read_votes` tries each, and passes on those that work.
    """

    choices: Sequence[Choice] = ()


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
