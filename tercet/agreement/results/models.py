"""What the report says of one model on one question."""

from dataclasses import dataclass, field
from typing import Literal

from tercet.core.estimates import Estimate

Verdict = Literal["pass", "fail", "inconclusive"]


@dataclass(frozen=True)
class Contest:
    """The model against one person, on the items that both answered and somebody else did too.

    Attributes:
        advantage: the share of them on which the model is at least as close to the others.
        p: that of the one-sided t-test, before any correction.
        won: whether the test rejects after the correction.
    """

    annotator: str
    items: int
    advantage: float
    p: float
    won: bool


@dataclass(frozen=True)
class Beside:
    """One figure between the model and people, and the same among people, on the same items."""

    model: Estimate
    people: Estimate


@dataclass(frozen=True)
class LabelErrors:
    """One label, on the items where people have a majority.

    Attributes:
        items: those to which people gave it.
        given: those to which the model gave it.
        both: those to which both did.
        instead: what the model said most often where it missed the label.
    """

    label: str
    items: int
    given: int
    both: int
    instead: str | None


@dataclass(frozen=True)
class CategoryErrors:
    """Observed agreement within one category of items.

    Attributes:
        items: those that are compared.
        unanswered: further ones, on which the model gave no label.
    """

    category: str
    items: int
    unanswered: int
    model: float | None
    people: float | None


@dataclass(frozen=True)
class ModelAgreement:
    """The Alternative Annotator Test (Calderon, Reichart and Dror 2025), and where a model errs.

    Attributes:
        winning_rate: the share of the tested people against whom the model wins.
        advantage: the mean of `Contest.advantage`. Both are None where nobody can be tested.
        sentence: the verdict and its grounds, for a paper.
        reason: why the verdict is inconclusive.
        items: those with a label from the model and two votes or more.
        unanswered: the other items with two votes or more that it was asked, counted by status.
        trained_on: items that are left out, because a saved run may have learnt from them.
        untested: how many people share too few items with the model to be tested.
        constant: the best answer to give to every item, and `constant_winning_rate` its result.
        observed: how often two answers match; for spans, pairwise F1.
        kappa: Cohen's κ over all pairs of the model and a person, beside people's Fleiss' κ.
    """

    winning_rate: float | None
    advantage: float | None
    verdict: Verdict
    epsilon: float
    items: int
    sentence: str = ""
    reason: str | None = None
    unanswered: dict[str, int] = field(default_factory=dict)
    trained_on: int = 0
    untested: int = 0
    constant: str | None = None
    constant_winning_rate: float | None = None
    observed: Beside | None = None
    kappa: Beside | None = None
    contests: tuple[Contest, ...] = field(default=(), repr=False)
    labels: tuple[LabelErrors, ...] = field(default=(), repr=False)
    categories: tuple[CategoryErrors, ...] = field(default=(), repr=False)
