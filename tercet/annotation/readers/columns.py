"""What a user can say about a vote file where its content does not settle the reading."""

from collections.abc import Sequence
from dataclasses import dataclass

from tercet.core.errors import InputError


class NoAnnotators(InputError):
    """A table shows no sign of who gave its labels. It may hold finished gold labels."""


@dataclass(frozen=True, kw_only=True)
class Columns:
    """The columns of a vote file. Whatever is left out is detected.

    Attributes:
        item: the column of item ids.
        text: the column of texts.
        annotator: the column that names the annotator, in a table with one row per vote.
        labels: the columns of answers in such a table, one for each question.
        annotators: the columns of a table with one column per annotator.
        question: the question that the file's only question stands for.
        by: who gave the labels, in files that name no annotator.
        sheet: the only worksheet to read.
        group: the column of groups, which intervals resample, or ``none``.
        blanks: values that mean "no answer", such as ``NA``. Otherwise only a blank does.
    """

    item: str | None = None
    text: str | None = None
    annotator: str | None = None
    labels: Sequence[str] = ()
    annotators: Sequence[str] = ()
    question: str | None = None
    by: str | None = None
    sheet: str | None = None
    group: str | None = None
    blanks: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in ("labels", "annotators", "blanks"):
            value = getattr(self, name)
            object.__setattr__(self, name, (value,) if isinstance(value, str) else tuple(value))
        if self.annotators and (self.annotator or self.labels or self.by):
            raise InputError(
                "--annotators does not go with --annotator, --label or --by.",
                "Use --annotators for one column per annotator, or --annotator and --label for "
                "one row per vote.",
            )
        if self.annotator and self.by:
            raise InputError("--annotator and --by both say who voted.", "Give one of them.")
