"""The agreement report for files, a frame or a study."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tercet.agreement.gate import failed_gate
from tercet.agreement.measure import measure_agreement
from tercet.agreement.report.data import as_data
from tercet.agreement.report.paper import render_latex, render_markdown
from tercet.agreement.results import Agreement
from tercet.annotation.readers import Columns
from tercet.core.errors import CheckFailed, InputError, listing, suggestion
from tercet.core.files import StrPath
from tercet.core.outputs import HTML_REPORT, write_output
from tercet.core.progress import progress_bar
from tercet.core.scheme import Scheme
from tercet.core.submissions import (
    PLANNED,
    REVISIT,
    count_non_votes,
    count_votes,
    standing_rows,
)
from tercet.core.text import name_key
from tercet.workflows.agree_inputs import Inputs, VoteSource, gather, require_votes

if TYPE_CHECKING:
    from tercet.study.folder import Study


@dataclass(frozen=True, eq=False)
class AgreementReport(Agreement):
    """The figures of `agree`, with what is needed to present them.

    Attributes:
        notice: the study's statement for the top of every report.
        reading: how each file was read.
        unanswered: the questions that everyone is asked and that have no votes.
        non_votes: what was handed in and is no vote, counted by reason.
    """

    title: str = "Agreement report"
    notice: str = ""
    content_warning: str = field(default="", repr=False)
    reading: tuple[str, ...] = ()
    unanswered: tuple[str, ...] = ()
    non_votes: dict[str, int] = field(default_factory=dict)

    def to_frame(self) -> pd.DataFrame:
        """Return one row per question and coefficient: value, low, high and reason."""
        rows = [
            (name, key, one.value, *(one.ci or (None, None)), one.reason)
            for name, question in self.questions.items()
            for key, one in question.coefficients.items()
        ]
        columns = ["question", "coefficient", "value", "low", "high", "reason"]
        return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(columns[2:5], float))

    def to_dict(self) -> dict[str, Any]:
        """Return what ``tercet agree --json`` prints."""
        return as_data(self)

    def to_markdown(self) -> str:
        """Return a table and a methods paragraph for a paper."""
        return render_markdown(self, notice=self.notice)

    def to_latex(self) -> str:
        """Return a ``booktabs`` table and a methods paragraph for a paper."""
        return render_latex(self, notice=self.notice)

    def to_html(self) -> str:
        """Return the whole report as one page that works offline."""
        from tercet.agreement.report.html import render_html

        return render_html(
            self,
            title=self.title,
            notice=self.notice,
            content_warning=self.content_warning,
            reading=self.reading,
            non_votes=self.non_votes,
        )

    def write_html(self, path: StrPath) -> Path:
        """Write the page of `to_html`, and return its path.

        Only an earlier report is replaced. The page names annotators, so only its owner can
        read it.
        """
        write_output(path, self.to_html(), HTML_REPORT, private=True)
        return Path(path)

    def check(self, *, min_kappa: float) -> None:
        """Raise `CheckFailed` if Fleiss' κ on any question is under the minimum, or undefined."""
        if not -1 <= min_kappa <= 1:
            raise InputError(f"A κ cannot be {min_kappa}.", "Give a minimum from -1 to 1.")
        failures = failed_gate(self, min_kappa)
        if failures := failures + [f"There are no votes on {name}." for name in self.unanswered]:
            raise CheckFailed(" ".join(failures), "The report's findings say what pulls it down.")


def _second_looks(inputs: Inputs) -> pd.DataFrame | None:
    """Return the votes of rounds in which people were given items that had been voted on."""
    records = inputs.submissions.records
    if "round" not in records:
        return None
    rows = np.setdiff1d(standing_rows(records, "every-round"), standing_rows(records, "first-pass"))
    if "reason" in records:
        rows = rows[records["reason"].isin([PLANNED, REVISIT]).to_numpy()[rows]]
    return count_votes(inputs.submissions.take(rows), inputs.scheme, "every-round")


def _kinds(inputs: Inputs, ordinal: Sequence[str]) -> dict[str, str]:
    if ordinal and inputs.scheme:
        raise InputError(
            "The scheme says which questions are ordinal.",
            'Leave out --ordinal, and set kind = "ordinal" there.',
        )
    kinds = dict(inputs.kinds)
    questions = {name_key(name): name for name in inputs.submissions.answers}
    for name in [ordinal] if isinstance(ordinal, str) else ordinal:
        if name_key(name) not in questions:
            names = list(questions.values())
            raise InputError(
                f"There is no question {name!r} to treat as ordinal.",
                f"{suggestion(name, names)}The questions are {listing(names)}.",
            )
        kinds[questions[name_key(name)]] = "ordinal"
    return kinds


@progress_bar("Measuring agreement")
def agree(
    source: VoteSource,
    *,
    columns: Columns | None = None,
    scheme: StrPath | Scheme | None = None,
    ordinal: Sequence[str] = (),
) -> AgreementReport:
    """Measure how well annotators agree, and find who and what pulls the figure down.

    The headline figures are for first-pass votes, those of excluded annotators included.
    Controls are never among them. Nothing is written, and nothing is random.

    Args:
        source: a study, a frame of votes, or one or several files in any format that Tercet reads.
        columns: which column is which, where that cannot be detected.
        scheme: a built-in scheme's name or a TOML file, for conditions, aliases and label order.
        ordinal: without a scheme, the questions whose labels are numbers on a scale.
    """
    inputs = gather(source, columns, scheme)
    submissions = inputs.submissions
    may_differ = inputs.excluded or not {"round", "reason"}.isdisjoint(submissions.records)
    figures = measure_agreement(
        require_votes(count_votes(submissions, inputs.scheme, "first-pass")),
        scheme=inputs.scheme,
        items=inputs.items,
        kinds=_kinds(inputs, ordinal),
        latest=inputs.latest_votes() if may_differ else None,
        second_looks=_second_looks(inputs),
        controls=inputs.controls,
        excluded=inputs.excluded,
    )
    unanswered = [name for name in submissions.answers if name not in figures.questions]
    warnings = [*inputs.warnings, *figures.warnings]
    # A conditional question may rightly never come up.
    scheme_questions = inputs.scheme.questions if inputs.scheme else ()
    optional = {question.name for question in scheme_questions if question.asked_when}
    missing = tuple(name for name in unanswered if name not in optional)
    warnings += [f"{name}: there are no votes, so agreement is undefined." for name in missing]
    return AgreementReport(
        **vars(replace(figures, warnings=tuple(warnings))),
        title=f"Agreement report: {inputs.name}".removesuffix(": "),
        notice=inputs.notice,
        content_warning=inputs.scheme.content_warning if inputs.scheme else "",
        reading=tuple(inputs.reading),
        unanswered=missing,
        non_votes=count_non_votes(submissions, inputs.scheme),
    )


def report_path(study: Study) -> Path:
    return study.reports / "agreement.html"


def save_report(study: Study, report: AgreementReport) -> Path:
    """Write the report into the study's ``reports`` folder, and return its path."""
    return report.write_html(report_path(study))
