"""An audit of any labelled data set. A new check is a module in `audit` and a line in `CHECKS`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from tercet.audit.cells import balance, breaches, texts
from tercet.audit.duplicates import leaks, repeats
from tercet.audit.findings import EXAMPLES, Finding, Subject
from tercet.audit.shortcuts import shortcuts
from tercet.core.errors import InputError, counted, listing, suggestion
from tercet.core.files import StrPath
from tercet.core.scheme import Scheme
from tercet.core.text import name_key
from tercet.formats.labelled import Labelled, check_group_found, read_labelled
from tercet.formats.tables import check_table, reading_as, write_table
from tercet.modeling.linear.suspects import COLUMNS, Estimate, find_suspects
from tercet.release.contents.gold import split_sizes

CHECKS: Sequence[Callable[[Subject], Iterator[Finding]]] = (
    leaks,
    repeats,
    breaches,
    texts,
    balance,
    shortcuts,
)


@dataclass(frozen=True)
class Audit:
    """The outcome of `audit_data`.

    Attributes:
        splits: the number of rows in each.
        findings: one for each check that the data allows, with a count of 0 where it is clean.
        suspects: likely label errors, the likeliest first: ``id``, ``text``, ``question``,
            ``label``, ``suggested``, ``probability`` (of the label as given), ``confident``,
            ``split``, ``file`` and ``row``.
        estimates: for each question whose model clearly beats chance, how many of its suspects
            are real. The count of ``label_error`` is their sum.
        reading: how the files were read.
    """

    splits: dict[str, int]
    questions: list[str]
    scheme: str | None
    findings: list[Finding]
    suspects: pd.DataFrame = field(repr=False)
    estimates: list[Estimate]
    reading: list[str]
    warnings: list[str]

    def finding(self, check: str) -> Finding:
        """Return the result of the check of this name. One that did not run is a `KeyError`."""
        return {one.check: one for one in self.findings}[check]


def audit_data(
    data: StrPath | pd.DataFrame,
    *,
    scheme: StrPath | Scheme | None = None,
    text: str | None = None,
    context: Sequence[str] = (),
    tasks: Sequence[str] = (),
    group: str | None = None,
    blanks: Sequence[str] = (),
    label_errors: bool = True,
    out: StrPath | None = None,
    seed: int = 0,
    progress: Callable[[str], None] | None = None,
    encoding: str | None = None,
) -> Audit:
    """Look for leaks, duplicates, breaches of the scheme, shortcuts and likely label errors.

    Args:
        data: a release, a folder of train/val/test files, one file, or a frame.
        scheme: says which answers are allowed. A release has its own.
        text: the text column, where it cannot be detected.
        context: the columns that are shown with the text. Items are then compared whole.
        tasks: the label columns to check. By default, all that look like labels.
        group: the column that ties related rows together, or ``none``.
        blanks: values that mean no answer, such as ``n/a``.
        label_errors: False leaves out the one check that trains models.
        out: a table to write the suspects to, which ``round open --from`` takes.
        seed: decides the folds.
        progress: called with a few words as each step begins.
        encoding: that of text files which are not UTF-8 or UTF-16, such as ``cp1252``.
    """
    blanks = [blanks] if isinstance(blanks, str) else blanks
    tasks, step = [tasks] if isinstance(tasks, str) else tasks, progress or (lambda _: None)
    with reading_as(encoding):
        labelled = read_labelled(
            data, scheme=scheme, text=text, context=context, tasks=tasks, group=group, blanks=blanks
        )
    check_group_found(group, [labelled.group_column])
    if out is not None:
        _check_out(Path(out), labelled, label_errors)
    subject = Subject(labelled, _chosen_tasks(labelled, tasks), seed)
    if subject.rows.empty:
        mend = (
            "Restore it with `tercet restore-text`."
            if labelled.is_release
            else "Name the text column with --text."
        )
        raise InputError("No row has a text.", mend, path=labelled.path)
    step("Checking texts and labels")
    findings = [finding for check in CHECKS for finding in check(subject)]
    suspects, estimates = (
        find_suspects(subject, step) if label_errors else (pd.DataFrame(columns=COLUMNS), [])
    )
    if estimates:
        suspects["file"] = [Path(file).name for file in suspects["file"]]
        summary = f"wrong labels, by a rough estimate, among {counted(len(suspects), 'suspect')}"
        examples = suspects.head(EXAMPLES).to_dict("records")
        real = sum(one.real for one in estimates)
        findings.append(Finding("label_error", real, summary, examples))
    if out is not None:
        write_table(suspects, out)
    return Audit(
        splits=split_sizes(labelled.rows),
        questions=subject.tasks,
        scheme=labelled.scheme.name if labelled.scheme else None,
        findings=findings,
        suspects=suspects,
        estimates=estimates,
        reading=labelled.notes,
        warnings=[*labelled.passed_over, *_unchecked(subject), *subject.unchecked],
    )


def _check_out(out: Path, data: Labelled, label_errors: bool) -> None:
    if not label_errors:
        raise InputError("--out writes the likely label errors.", "Leave out --no-label-errors.")
    check_table(pd.DataFrame(columns=COLUMNS), out, inputs=data.rows["file"].unique())


def _chosen_tasks(data: Labelled, named: Sequence[str]) -> list[str]:
    known = {name_key(name): name for name in data.tasks}
    chosen = []
    for name in named:
        target = data.scheme.find(name) if data.scheme else None
        if (task := known.get(name_key(target.name if target else name))) is None:
            columns = [*data.tasks, *data.others]
            raise InputError(
                f"There is no label column {name!r}.",
                f"{suggestion(name, columns)}The others are {listing(columns) or 'none'}.",
                path=data.path,
            )
        chosen.append(task)
    return list(dict.fromkeys(chosen)) or [t for t in data.tasks if t not in _blank_tasks(data)]


def _blank_tasks(data: Labelled) -> list[str]:
    return [name for name in data.tasks if (data.raw[name] == "").all()]


def _unchecked(subject: Subject) -> Iterator[str]:
    """A check that could not be made must not pass for a clean one."""
    if not subject.tasks:
        yield "No column looks like labels, so only the texts were checked. Name one with --task."
    elif subject.data.scheme is None:
        yield "The answers were not checked against a scheme. Name one with --scheme."
    if blank := _blank_tasks(subject.data):
        yield f"No row has a label for {listing(blank)}."
    if "source" not in subject.rows:
        yield "The source shortcut was not checked: there is no column named source."
    if subject.data.is_release and len(subject.rows) < len(subject.data.rows):
        yield "Items whose text is withheld were not checked. `tercet restore-text` restores it."
