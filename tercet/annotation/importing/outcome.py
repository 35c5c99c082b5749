"""What an import is asked to do, and what it did."""

from dataclasses import dataclass, field

from tercet.annotation.readers import Columns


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
