"""The errors that Tercet raises on purpose. Each has a cause and a mend."""

import difflib
import sys
from collections.abc import Iterable
from os import PathLike


class TercetError(Exception):
    """Base of every error that a user can act on.

    Attributes:
        cause: what is wrong.
        mend: what to do about it.
        path: the file at fault, if there is one.
        row: the place in that file: a line number, or words such as ``"row 4 of Sheet1"``.
    """

    exit_status = 2

    def __init__(
        self,
        cause: str,
        mend: str = "",
        *,
        path: str | PathLike[str] | None = None,
        row: int | str | None = None,
    ) -> None:
        super().__init__(cause, mend)
        self.cause = cause
        self.mend = mend
        self.path = path
        self.row = row

    def __str__(self) -> str:
        row = self.row if self.row is None or isinstance(self.row, str) else f"line {self.row}"
        place = ", ".join(str(part) for part in (self.path, row) if part is not None)
        return f"{place}{': ' if place else ''}{self.cause} {self.mend}".strip()


class InputError(TercetError):
    """A file or an argument cannot be used as it is."""


class StudyError(TercetError):
    """The study is missing, busy, damaged or of a newer format."""


class ServiceError(TercetError):
    """A server could not be reached, or refused the request."""


class CheckFailed(TercetError):
    """The input was understood, and it did not pass a check or a gate."""

    exit_status = 1


class MissingExtra(TercetError):
    """An optional part of Tercet is not installed."""

    @classmethod
    def named(cls, extra: str, purpose: str) -> "MissingExtra":
        if extra in ("server", "studio") and sys.version_info >= (3, 14):
            return cls(
                f"{purpose} needs the [{extra}] extra, which cannot be installed on this Python.",
                "Install Tercet with Python 3.11 to 3.13, or open the round with --via web.",
            )
        return cls(
            f"{purpose} needs the [{extra}] extra.",
            f'In your clone of Tercet, run: pip install ".[{extra}]"',
        )


def listing(values: Iterable[object], most: int = 8) -> str:
    """Quote the first few values for a message, and count the rest."""
    quoted = [repr(str(value)) for value in values]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def suggestion(name: str, choices: Iterable[str]) -> str:
    """Return ``"Did you mean 'x'? "`` for a near miss, and otherwise nothing."""
    close = difflib.get_close_matches(name, list(choices), n=1)
    return f"Did you mean {close[0]!r}? " if close else ""


def counted(number: int, noun: str) -> str:
    """Write ``1 vote`` or ``1,200 votes``."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
