"""What an import is asked to do, and what it did."""

from dataclasses import dataclass, field

from tercet.annotation.readers import Columns
from tercet.core.errors import counted
from tercet.study.appending import Appended


@dataclass(frozen=True)
class Options:
    """The arguments of `import_files`."""

    columns: Columns
    kind: str | None
    round: str | None
    revisit: bool
    source: str | None
    licence: str
    replace: bool
    again: bool


@dataclass
class Imported:
    """What an import added. Every count is of things that the study did not have.

    Attributes:
        kind: how the files were taken: ``votes``, ``gold``, ``weak``, ``controls``, or ``round``
            for a round's own files.
        repeated: these very files were imported before, so nothing was done.
        known: submissions that the study already had.
        non_votes: what the files hold that is no vote, by reason.
        splits: the files' rows in each split.
        flaws: counts of what is wrong in finished labels. `warnings` explains each.
        places: for a round, each person's files with work that is still owed.
        reading: how each file was read.
    """

    kind: str
    repeated: bool = False
    items: int = 0
    submissions: int = 0
    known: int = 0
    labels: int = 0
    non_votes: dict[str, int] = field(default_factory=dict)
    splits: dict[str, int] = field(default_factory=dict)
    flaws: dict[str, int] = field(default_factory=dict)
    places: dict[str, str] = field(default_factory=dict)
    reading: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def tally(outcome: Imported, appended: Appended) -> None:
    """Add one round's submissions to the outcome, and warn where they met earlier ones."""
    outcome.submissions += appended.new
    outcome.known += appended.known
    if appended.changed:
        outcome.warnings.append(
            f"{counted(appended.changed, 'submission')} changed what that person had said in the "
            "same round, so they count as corrections, in agreement too. Votes given after a "
            "discussion belong in a round of their own: `round open --disagreements`, or "
            "`import --round NAME --revisit`."
        )
    if appended.stale:
        outcome.warnings.append(
            f"Passed over: {counted(appended.stale, 'submission')} that the study has seen, and "
            "that were corrected or retracted since. To make them count, pass --again."
        )
