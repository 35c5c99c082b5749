"""What an import is asked to do, and what it did."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tercet.core.errors import InputError, counted
from tercet.formats.votes import Columns
from tercet.study.records.appending import Appended


@dataclass(frozen=True)
class Options:
    """The arguments of `import_files`, and what the study knows of the files.

    Attributes:
        imported_before: by name, as `known_files` gives it.
    """

    columns: Columns
    kind: str | None
    round: str | None
    revisit: bool
    source: str | None
    licence: str
    replace: bool
    again: bool
    imported_before: dict[str, bool | None]

    @property
    def old_files(self) -> set[str]:
        """Format 1 kept no checksums, so a file of an unknown name may be an old one too."""
        return {name for name, known in self.imported_before.items() if known is not False}


@dataclass
class Imported:
    """What an import added. Every count is of things that the study did not have.

    Attributes:
        kind: how the files were taken: ``votes``, ``gold``, ``weak``, ``controls``, or ``round``
            for a round's own files.
        repeated: the files hold nothing that is new to the study.
        submissions: all that were stored.
        counting: those of them that give votes.
        not_counting: the rest of them, by reason.
        known: submissions that the study already had.
        non_votes: what the files hold that is no vote, by reason.
        model_answers: the new answers of each model, which are no votes.
        splits: the files' rows in each split.
        flaws: counts of what is wrong in finished labels. `warnings` explains each.
        places: for a round, each person's files with work that is still owed.
        reading: how each file was read.
        report: for a crowd platform's export, what it says and what to do next.
    """

    kind: str
    repeated: bool = False
    items: int = 0
    submissions: int = 0
    counting: int = 0
    not_counting: dict[str, int] = field(default_factory=dict)
    known: int = 0
    labels: int = 0
    non_votes: dict[str, int] = field(default_factory=dict)
    model_answers: dict[str, int] = field(default_factory=dict)
    splits: dict[str, int] = field(default_factory=dict)
    flaws: dict[str, int] = field(default_factory=dict)
    places: dict[str, str] = field(default_factory=dict)
    reading: list[str] = field(default_factory=list)
    report: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def store_submissions(
    outcome: Imported, options: Options, append: Callable[..., Appended]
) -> Appended:
    """Append one round's submissions, and stop where they would rewrite first answers unasked."""
    change = "second look" if options.revisit else "corrects"
    done = append(change=change, again=options.again, old_files=options.old_files)
    if done.changed and not (options.replace or options.revisit or done.rivals):
        raise InputError(
            f"{counted(done.changed, 'submission')} would change answers that the study already "
            "has from the same people. Is this a correction, or a revisit?",
            "If they changed their minds after a discussion or after seeing others' answers, pass "
            "--revisit: gold then takes the new answers, and agreement keeps the first. If the "
            "earlier answers were entered wrongly, pass --replace.",
        )
    if done.reclassed and not options.again:
        was, now = ("first votes", "revisits") if options.revisit else ("revisits", "first votes")
        raise InputError(
            f"The study has {done.reclassed:,} of these submissions as {was}.",
            f"To turn them into {now}, which changes agreement, pass --again.",
        )
    outcome.submissions += done.new
    outcome.known += done.known
    notes = {
        "corrected earlier answers, in agreement too": done.corrected,
        "replaced answers that the same person gave under another name": done.under_alias,
        "changed earlier answers for gold. Agreement keeps the first ones": done.second_looks,
        "moved between the first pass and the revisits": done.reclassed,
    }
    outcome.reading += [f"{counted(n, 'submission')} {what}." for what, n in notes.items() if n]
    if done.forgotten:
        outcome.warnings.append(
            f"Passed over: {counted(done.forgotten, 'submission')} by somebody whom the study has "
            "forgotten. Take their rows out of your own files too."
        )
    if done.stale:
        outcome.warnings.append(
            f"Passed over: {counted(done.stale, 'submission')} that the study has seen, and "
            "that were corrected or retracted since. To make them count, pass --again."
        )
    return done
