"""The agreement report for files, a frame or a study.

`agree` reads the submissions, chooses the votes among them, measures those, and returns the
figures with what is needed to present them. No step goes back to an earlier one.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from tercet.agreement.cautions import failed_gate
from tercet.agreement.measure import measure_agreement
from tercet.agreement.models.alt_test import EPSILON
from tercet.agreement.report.comments import shown_comments
from tercet.agreement.report.data import as_data
from tercet.agreement.report.paper import render_latex, render_markdown
from tercet.agreement.results import Agreement
from tercet.agreement.wording import joined
from tercet.core.attributes import Bands
from tercet.core.errors import CheckFailed, InputError, listing, suggestion
from tercet.core.files import StrPath
from tercet.core.kinds import ORDINAL
from tercet.core.progress import progress_bar
from tercet.core.scheme import Scheme
from tercet.core.submissions import PLANNED, REVISIT, Submissions
from tercet.core.text import label_key, name_key
from tercet.core.votes import count_non_votes, count_votes, marked_votes
from tercet.formats.outputs import HTML_REPORT, write_output
from tercet.formats.votes import Columns
from tercet.workflows.agree_inputs import Inputs, VoteSource, gather, require_votes
from tercet.workflows.attributes import PeopleSource, with_people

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
        round: the one round that was measured, if one was named.
        not_first_pass: the questions on which that round's votes are no first pass.
        comments: item, text, annotator and comment. The page shows them, and the JSON does not.
    """

    title: str = "Agreement report"
    notice: str = ""
    content_warning: str = field(default="", repr=False)
    reading: tuple[str, ...] = ()
    unanswered: tuple[str, ...] = ()
    non_votes: dict[str, int] = field(default_factory=dict)
    round: str | None = None
    not_first_pass: tuple[str, ...] = ()
    comments: pd.DataFrame | None = field(default=None, repr=False, metadata={"page_only": True})

    def to_frame(self) -> pd.DataFrame:
        """Return one row per question and coefficient: value, low, high and reason."""
        rows = [
            (name, key, one.value, *(one.ci or (None, None)), one.reason)
            for name, question in self.questions.items()
            for key, one in question.coefficients.items()
        ]
        columns = ["question", "coefficient", "value", "low", "high", "reason"]
        return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(columns[2:5], float))

    def _repr_html_(self) -> str:
        """Show the figures as a table in a notebook."""
        return str(self.to_frame().round(3).fillna({"reason": ""}).to_html(index=False, na_rep=""))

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
            comments=self.comments,
        )

    def write_html(self, path: StrPath) -> Path:
        """Write the page of `to_html`, and return its path.

        Only an earlier report is replaced. The page names annotators, so only its owner can
        read it.
        """
        write_output(path, self.to_html(), HTML_REPORT, private=True)
        return Path(path)

    def check(self, *, min_kappa: float) -> None:
        """Raise `CheckFailed` if Fleiss' κ on any question is under the minimum.

        So does a κ that is undefined, rests on fewer than ten items, or is no first pass.
        """
        if not -1 <= min_kappa <= 1:
            raise InputError(f"A κ cannot be {min_kappa}.", "Give a minimum from -1 to 1.")
        failures = failed_gate(self, min_kappa)
        failures += [f"There are no votes on {name}." for name in self.unanswered]
        if self.not_first_pass:
            raise CheckFailed(
                f"The votes on {joined(self.not_first_pass)} in this round are no first pass.",
                "Leave out --round, or name a round of new items.",
            )
        if failures:
            raise CheckFailed(" ".join(failures), "The report's findings say what pulls it down.")


@progress_bar("Measuring agreement")
def agree(
    source: VoteSource,
    *,
    columns: Columns | None = None,
    scheme: StrPath | Scheme | None = None,
    ordinal: Sequence[str] = (),
    round: str | None = None,
    slice_by: Sequence[str] = (),
    people: PeopleSource | None = None,
    compare: Sequence[str] = (),
    bands: Bands | None = None,
    epsilon: float = EPSILON,
) -> AgreementReport:
    """Measure how well annotators agree, and find who and what pulls the figure down.

    The headline figures are for first-pass votes, those of excluded annotators included.
    Controls are never among them. Nothing is written, and the same votes give the same figures.

    Args:
        source: a study, a frame of votes, or one or several files in any format that Tercet reads.
        columns: which column is which, where that cannot be detected.
        scheme: a built-in scheme's name or a TOML file, for conditions, aliases and label order.
        ordinal: without a scheme, the questions whose labels are numbers on a scale.
        round: measure this round alone: one of a study's, or a value of a ``round`` column. If
            its votes are second looks, every form of the report says so.
        slice_by: details of the items, for each value of which agreement is given too.
        people: a table of the annotators' attributes. A study has its own.
        compare: the attributes whose cohorts to compare.
        bands: where to cut attributes that are numbers, as in ``{"age": [30, 45]}``.
        epsilon: how far a model may trail a person in the Alternative Annotator Test: 0.1 for a
            crowd, 0.15 for skilled annotators and 0.2 for experts. ``columns.models`` names the
            models in files.
    """
    inputs = gather(source, columns, scheme, "first-pass")
    inputs, compare = with_people(inputs, people, compare, bands or {}, columns)
    kinds = _kinds(inputs, ordinal)
    chosen = _choose_votes(inputs, round)
    non_votes = count_non_votes(chosen.submissions, inputs.scheme)
    comments = shown_comments(chosen.submissions, inputs.items)
    figures = measure_agreement(
        require_votes(chosen.votes),
        scheme=inputs.scheme,
        items=inputs.items,
        kinds=kinds,
        latest=chosen.latest,
        second_looks=chosen.second_looks,
        controls=chosen.controls,
        gold=_gold_of_disputes(inputs, chosen),
        excluded=inputs.excluded,
        slice_by=[slice_by] if isinstance(slice_by, str) else slice_by,
        model_answers=inputs.model_answers,
        epsilon=epsilon,
        people=inputs.people,
        compare=compare,
    )
    questions = figures.questions
    if chosen.not_first_pass:  # there is no headline for other figures to stand apart from
        questions = {name: replace(one, apart=()) for name, one in questions.items()}
    # A conditional question may rightly never come up, and one round may ask only some.
    scheme_questions = inputs.scheme.questions if inputs.scheme else ()
    optional = {question.name for question in scheme_questions if question.asked_when}
    asked = inputs.submissions.answers if round is None else ()
    missing = tuple(name for name in asked if name not in {*questions, *optional})
    warnings = [*inputs.warnings, *figures.warnings]
    warnings += [f"{name}: there are no votes, so agreement is undefined." for name in missing]
    return AgreementReport(
        **vars(replace(figures, questions=questions, warnings=tuple(warnings))),
        title=f"Agreement report: {inputs.name}".removesuffix(": "),
        notice=f"{inputs.notice} {_round_notice(chosen)}".strip(),
        content_warning=inputs.scheme.content_warning if inputs.scheme else "",
        reading=tuple(inputs.reading),
        unanswered=missing,
        non_votes=non_votes,
        round=chosen.round,
        not_first_pass=chosen.not_first_pass,
        comments=comments,
    )


def report_path(study: Study) -> Path:
    return study.reports / "agreement.html"


def save_report(study: Study, report: AgreementReport) -> Path:
    """Write the report into the study's ``reports`` folder, and return its path."""
    return report.write_html(report_path(study))


@dataclass(frozen=True)
class _Chosen:
    """The tables that `measure_agreement` takes, for all rounds or for one.

    Attributes:
        submissions: what was handed in, in those rounds.
        not_first_pass: the questions on which the one round has no first pass to measure.
    """

    submissions: Submissions
    votes: pd.DataFrame
    controls: pd.DataFrame | None
    latest: pd.DataFrame | None = None
    second_looks: pd.DataFrame | None = None
    round: str | None = None
    not_first_pass: tuple[str, ...] = ()


def _choose_votes(inputs: Inputs, round_name: str | None) -> _Chosen:
    submissions = inputs.submissions
    if round_name is not None:
        return _one_round(inputs, _find_round(submissions, round_name))
    if "round" not in submissions.records:  # every vote is both the first pass and the latest
        votes = count_votes(submissions, inputs.scheme, "first-pass")
        return _Chosen(submissions, votes, inputs.controls)
    votes = marked_votes(submissions, inputs.scheme)
    again = ~votes["first_pass"]
    if "reason" in votes:  # a tie-break is a single vote, and shows no agreement within its round
        again &= votes["reason"].isin([PLANNED, REVISIT])
    first_pass = _rows(votes, votes["first_pass"])
    latest = _latest(votes, inputs)
    return _Chosen(submissions, first_pass, inputs.controls, latest, _rows(votes, again))


def _rows(votes: pd.DataFrame, wanted: pd.Series[bool]) -> pd.DataFrame:
    return votes[wanted].reset_index(drop=True)


def _latest(votes: pd.DataFrame, inputs: Inputs) -> pd.DataFrame:
    return _rows(votes, votes["latest"] & ~votes["annotator"].isin(inputs.excluded))


def _find_round(submissions: Submissions, name: str) -> str:
    if "round" not in submissions.records:
        raise InputError(
            "These votes do not say which round they are from.",
            "Leave out --round, or add a column named round.",
        )
    names = list(submissions.records["round"].cat.remove_unused_categories().cat.categories)
    for same in (str, label_key):
        for found in names:
            if same(found) == same(str(name)):
                return str(found)
    raise InputError(
        f"There are no votes from a round {name!r}.",
        f"{suggestion(str(name), names)}The rounds with votes are {listing(names, 30)}.",
    )


def _one_round(inputs: Inputs, name: str) -> _Chosen:
    """Take a round's first pass. On a question where it has none to compare, take all its votes."""
    every = marked_votes(inputs.submissions, inputs.scheme)
    votes = require_votes(_rows(every, every["round"] == name))
    first_pass = votes[votes["first_pass"]]
    comparable = first_pass["question"][first_pass.duplicated(["item", "question"])].unique()
    votes = _rows(votes, votes["first_pass"] | ~votes["question"].isin(comparable))
    # An answer that was changed within the round is there twice.
    votes = _rows(votes, ~votes.duplicated(["item", "annotator", "question"]))
    controls = inputs.controls
    return _Chosen(
        inputs.submissions.take(inputs.submissions.records["round"] == name),
        votes,
        None if controls is None else controls[controls["round"] == name],
        latest=_latest(every[every["item"].isin(votes["item"])], inputs),
        round=name,
        not_first_pass=tuple(votes["question"][~votes["first_pass"]].unique()),
    )


def _gold_of_disputes(inputs: Inputs, chosen: _Chosen) -> pd.DataFrame | None:
    """Settle the items on which a ruling or other answers may have ended a dispute."""
    if inputs.scheme is None or (latest := chosen.latest) is None:
        return None
    from tercet.annotation.gold import settle_gold

    nothing = pd.DataFrame(columns=["item", "question", "label", "kind"])
    rulings = nothing if inputs.rulings is None else inputs.rulings
    changed = {*rulings["item"], *latest["item"][~latest["first_pass"]].unique()}
    conditional = [one.name for one in inputs.scheme.questions if one.asked_when]
    answers = latest[latest["question"].isin(conditional)]
    answers = answers.drop_duplicates(["item", "question", "label"])
    changed.update(answers["item"][answers.duplicated(["item", "question"])])
    return settle_gold(_rows(latest, latest["item"].isin(changed)), rulings, nothing, inputs.scheme)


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
        kinds[questions[name_key(name)]] = ORDINAL.name
    return kinds


def _round_notice(chosen: _Chosen) -> str:
    if chosen.round is None:
        return ""
    notice = f"These figures are for round “{chosen.round}” alone."
    if chosen.not_first_pass:
        notice += (
            f" Its votes on {joined(chosen.not_first_pass)} are on items that had been voted on "
            "before, so they are not first-pass agreement."
        )
    return notice
