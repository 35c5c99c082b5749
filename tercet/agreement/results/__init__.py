"""What `measure_agreement` returns."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pandas as pd

from tercet.agreement.kinds import TREATMENTS, Treatment
from tercet.agreement.results.cohorts import Cohort, DividingItem
from tercet.agreement.results.models import ModelAgreement
from tercet.core.estimates import Estimate
from tercet.core.scheme import Kind


@dataclass(frozen=True)
class LabelAgreement:
    """One label against all the others.

    Attributes:
        share: the share of the votes that chose it.
        agreement: given one vote for it, the chance that another vote on that item is for it.
    """

    label: str
    votes: int
    share: float
    agreement: Estimate
    fleiss_kappa: Estimate


@dataclass(frozen=True)
class SpanLabel:
    """One label of a question of spans.

    Attributes:
        votes: how many answers use it.
        share: the share of all the words that people saw to which they gave it.
        krippendorff_alpha: over words, each of which has this label or not.
    """

    label: str
    votes: int
    share: float
    krippendorff_alpha: Estimate


@dataclass(frozen=True)
class SpanFigures:
    """How much was marked.

    Attributes:
        words: how many words the texts have.
        share: the share of the words that people saw which they marked.
        empty: the answers that mark nothing.
        unspaced: the texts in which characters stand in for words, among those that are known.
    """

    words: int
    share: float
    empty: int
    unspaced: int
    labels: tuple[SpanLabel, ...]


@dataclass(frozen=True)
class WrittenAnswer:
    """An answer in its commonest spelling, how often it was given, and on how many items."""

    answer: str
    votes: int
    items: int


@dataclass(frozen=True)
class PairAgreement:
    """Two annotators, on the items that they share. Ordinal labels get quadratic weights."""

    first: str
    second: str
    items: int
    percent_agreement: float
    cohen_kappa: Estimate


@dataclass(frozen=True)
class Slice:
    """Agreement within a part of the votes, or on other votes than the headline's.

    Attributes:
        by: ``source``, ``category``, ``round``, ``guidelines`` or the name of a detail; or
            ``latest`` or ``exclusion``.
        first_pass: False where people had seen the items before, or somebody is left out.
        caution: why the intervals may not hold their 95%, if there is a reason.
    """

    by: str
    name: str
    items: int
    votes: int
    coefficients: dict[str, Estimate]
    first_pass: bool = True
    caution: str | None = None


@dataclass(frozen=True)
class Change:
    """How Fleiss' κ moved from one round to a later one."""

    earlier: str
    later: str
    fleiss_kappa: Estimate
    first_pass: bool


@dataclass(frozen=True)
class Dispute:
    """An item on which the votes differ.

    Attributes:
        disagreement: the mean distance between two of its votes, from 0 to 1.
        votes: who chose each label, the most voted label first. Spans are given as their words.
        settled_by: ``a ruling``, ``later votes``, or ``other answers`` that rule the question out.
            None while the dispute is open.
        context: what was shown with the text, by name.
        marked: for spans, the start and end in `text` of each marked word, and how many marked it.
    """

    item: str
    text: str | None
    source: str | None
    category: str | None
    disagreement: float
    tie: bool
    votes: dict[str, list[str]]
    settled_by: str | None = None
    context: dict[str, str] = field(default_factory=dict)
    marked: tuple[tuple[int, int, int], ...] = ()


@dataclass(frozen=True)
class Finding:
    """One thing that the figures show, in plain words, and what to do about it.

    Attributes:
        tone: ``good``, ``note`` or ``problem``.
    """

    question: str
    kind: str
    tone: str
    text: str
    advice: str = ""


@dataclass(frozen=True, eq=False)
class QuestionAgreement:
    """Agreement on one question. The fields from `labels` on are the details.

    Attributes:
        annotators: None where votes are anonymous.
        left_out: why the figures that need to know who voted are missing, if they are.
        compared: the items with two votes or more.
        unanimous: those of them on which all votes agree. Written answers are never at odds.
        ties: those on which the most votes are shared by two labels or more.
        groups: how many groups the intervals resample, or None if they resample items.
        caution: why the intervals may not hold their 95%, if there is a reason.
        confusion: ``first``, ``second`` and ``pairs``: how many pairs of votes on one item had
            those two labels. Each pair of labels has one row.
        pairs: the pairs that share an item; with over 30 annotators, among the 15 busiest.
        by_annotator: one row per annotator; docs/agreement.md describes the columns.
        annotator_confusion: ``annotator``, ``others``, ``label`` and ``votes``: what each person
            chose, by the majority of the others on that item (missing where they have none).
        apart: figures that are not the headline, on later votes or without excluded annotators.
        disputed: the 300 most disputed items, the open disputes first.
        further_ties: returns the ties that are not among those. There can be very many.
        settled: how many disputes are settled.
        settled_ties: how many of those were ties.
        spans: for a question of spans, how much was marked, and with which labels.
        commonest: for a written answer, the 50 that were given most.
        models: the verdict on each model. No other figure depends on a model's answers.
        cohorts: for each attribute that was compared, the figures of each of its values.
        dividing: for each of those attributes, the items on which its cohorts differ most.
    """

    kind: Kind
    items: int
    annotators: int | None
    votes: int
    coefficients: dict[str, Estimate]
    compared: int
    unanimous: int
    ties: int
    groups: int | None
    votes_per_item: tuple[int, int]
    prompt: str = ""
    conditional: bool = False
    caution: str | None = None
    left_out: str | None = None
    labels: tuple[LabelAgreement, ...] = field(default=(), repr=False)
    confusion: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    pairs: tuple[PairAgreement, ...] = field(default=(), repr=False)
    by_annotator: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    annotator_confusion: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    slices: tuple[Slice, ...] = field(default=(), repr=False)
    changes: tuple[Change, ...] = field(default=(), repr=False)
    apart: tuple[Slice, ...] = field(default=(), repr=False)
    disputed: tuple[Dispute, ...] = field(default=(), repr=False)
    further_ties: Callable[[], tuple[Dispute, ...]] = field(default=tuple, repr=False)
    settled: int = 0
    settled_ties: int = 0
    spans: SpanFigures | None = field(default=None, repr=False)
    commonest: tuple[WrittenAnswer, ...] = field(default=(), repr=False)
    models: dict[str, ModelAgreement] = field(default_factory=dict, repr=False)
    cohorts: dict[str, dict[str, Cohort]] = field(default_factory=dict, repr=False)
    dividing: dict[str, tuple[DividingItem, ...]] = field(default_factory=dict, repr=False)

    @property
    def treatment(self) -> Treatment:
        return TREATMENTS[self.kind]

    @property
    def headline(self) -> Estimate | None:
        """Fleiss' κ for a choice, α over words for spans, and None for a written answer."""
        return self.coefficients.get(self.treatment.headline)

    @property
    def open_disputes(self) -> int:
        return self.compared - self.unanimous - self.settled

    @property
    def open_ties(self) -> int:
        return self.ties - self.settled_ties


@dataclass(frozen=True, eq=False)
class Agreement:
    """Agreement on every question that has votes.

    Attributes:
        items, annotators, votes: totals over all questions. Anonymous voters cannot be counted.
        sliced_by: the details by which slices were asked for.
        findings: what the figures show, question by question.
    """

    questions: dict[str, QuestionAgreement]
    items: int
    annotators: int | None
    votes: int
    findings: tuple[Finding, ...] = ()
    warnings: tuple[str, ...] = ()
    sliced_by: tuple[str, ...] = ()
