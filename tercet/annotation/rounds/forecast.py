"""What a planned round can be expected to give: how sure its κ will be, and its tie-breaks.

The round is played through with answers drawn from the study's own first-pass votes, at a size
large enough for chance not to matter, and the result is scaled to the round's size.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.agreement.measure import measure_agreement
from tercet.annotation.rounds.ledger import compared_questions
from tercet.annotation.rounds.request import Request
from tercet.core.scheme import Scheme
from tercet.core.submissions import CONTROL, PLANNED
from tercet.core.votes import without_leftovers
from tercet.study.folder import Study
from tercet.study.records.items import read_items
from tercet.study.records.rounds import Assignment, Plan
from tercet.study.records.submissions import study_votes

ASSUMED_KAPPA = 0.5
WANTED_WIDTH = 0.1
_PLAYED_ITEMS = 10_000
_FEWEST_ITEMS = 10


@dataclass(frozen=True)
class Forecast:
    """What to expect of a round.

    Attributes:
        based_on: the earlier items whose votes it rests on. With 0, it assumes a κ of 0.5 and
            labels that are equally common.
        agreement: per ``question``, the expected ``fleiss_kappa``, the ``width`` of its 95%
            interval, and the ``items_needed`` for a width of 0.1.
        tie_breaks: the further votes that an adaptive round will ask for.
        hours, cost: of the whole round, with those.
    """

    based_on: int
    agreement: pd.DataFrame
    tie_breaks: int
    hours: float
    cost: float


def forecast(
    study: Study, request: Request, plans: Sequence[Plan | Assignment], loads: pd.DataFrame
) -> Forecast | None:
    """Return None for a round that gives no first-pass agreement."""
    planned = Counter(plan.item for plan in plans if plan.reason == PLANNED)
    sizes = np.array([size for size in planned.values() if size > 1])
    scheme = study.scheme.asking(request.ask) if request.ask else study.scheme
    if not len(sizes) or not (names := compared_questions(scheme)):
        return None
    random = np.random.default_rng(0)
    with study.store.reading():
        votes, items = study_votes(study, which="first-pass"), read_items(study)[["id", "group"]]
    begun = set(votes["item"].unique())
    votes = votes[votes["question"].isin(names)]
    earlier = (
        votes.astype({"question": object, "label": object})
        .pivot(index=["item", "annotator"], columns="question", values="label")
        .sort_index()
    )
    earlier = earlier[earlier.index.get_level_values("item").duplicated(keep=False)]
    based_on = earlier.index.get_level_values("item").nunique()
    always = {one.name for one in scheme.questions if not one.asked_when} & set(names)
    if based_on < _FEWEST_ITEMS or not always <= set(earlier):
        based_on, earlier = 0, _assumed(scheme, request.votes_per_item, random)

    played = _drawn(earlier, random.choice(sizes, _PLAYED_ITEMS), random)
    effects = _group_effects(votes, items, list(planned), scheme) if based_on else {}
    rows = []
    for name, (kappa, width) in _kappas(_as_votes(played), scheme).items():
        width *= math.sqrt(_PLAYED_ITEMS / len(sizes) * effects.get(name, 1))
        rows.append((name, kappa, width, math.ceil(len(sizes) * (width / WANTED_WIDTH) ** 2)))

    first = _drawn(earlier, np.full(_PLAYED_ITEMS, request.first_votes), random)
    chance = (first.reset_index().drop_duplicates()["item"].value_counts() > 1).mean()
    waiting = sum(request.votes_per_item - n for key, n in planned.items() if key not in begun)
    tie_breaks = round(chance * waiting) if request.adaptive else 0
    # Further work takes as long as the planned, and brings the same share of controls.
    growth = 1 + tie_breaks / sum(plan.reason != CONTROL for plan in plans)
    return Forecast(
        based_on,
        pd.DataFrame(rows, columns=["question", "fleiss_kappa", "width", "items_needed"]),
        tie_breaks,
        float(loads["hours"].sum() * growth),
        float(loads["cost"].sum() * growth),
    )


def _assumed(scheme: Scheme, people: int, random: np.random.Generator) -> pd.DataFrame:
    """Each answer is the item's own with the chance √κ, and otherwise a random one."""
    index = pd.MultiIndex.from_product([range(_PLAYED_ITEMS), range(people)])
    answers = pd.DataFrame(index=index.set_names(["item", "annotator"]))
    for question in (one for one in scheme.questions if one.behaviour.is_choice):
        labels = [question.behaviour.store([label]) for label in question.labels]
        own = random.integers(len(labels), size=_PLAYED_ITEMS).repeat(people)
        knows = random.random(len(own)) < math.sqrt(ASSUMED_KAPPA)
        said = np.where(knows, own, random.integers(len(labels), size=len(own)))
        answers[question.name] = np.array(labels, dtype=object)[said]
    return without_leftovers(answers, scheme)


def _drawn(
    earlier: pd.DataFrame, sizes: NDArray[np.int_], random: np.random.Generator
) -> pd.DataFrame:
    """Give each new item so many people's answers to one earlier item, or as many as ten have.

    The rows of an earlier item stand together.
    """
    item = pd.factorize(earlier.index.get_level_values("item"))[0]
    counts = np.bincount(item)
    starts, rows, new_items = np.cumsum(counts) - counts, [], []
    sizes = np.minimum(sizes, np.sort(counts)[-_FEWEST_ITEMS])
    for size in np.unique(sizes):
        new = np.flatnonzero(sizes == size)
        # Each earlier item in turn, which varies less than drawing them at random.
        source = np.resize(random.permutation(np.flatnonzero(counts >= size)), len(new))
        lots = random.random((len(new), counts.max()))
        lots[np.arange(counts.max()) >= counts[source, None]] = np.inf
        rows.append((starts[source, None] + lots.argsort()[:, :size]).ravel())
        new_items.append(new.repeat(size))
    played = earlier.iloc[np.concatenate(rows)].reset_index(drop=True)
    return played.set_axis(pd.Index(np.concatenate(new_items), name="item"))


def _as_votes(played: pd.DataFrame) -> pd.DataFrame:
    rows = played.reset_index().assign(annotator=played.groupby("item").cumcount().to_numpy())
    votes = rows.melt(["item", "annotator"], var_name="question", value_name="label").dropna()
    return votes.astype(str)


def _kappas(
    votes: pd.DataFrame, scheme: Scheme, items: pd.DataFrame | None = None
) -> dict[str, tuple[float, float]]:
    """Return κ and the width of its interval, for the questions that have them."""
    choices = [one.name for one in scheme.questions if one.behaviour.is_choice]
    votes = votes[votes["question"].isin(choices)]
    questions = measure_agreement(votes, scheme=scheme, items=items, details=False).questions
    found = {name: one.coefficients["fleiss_kappa"] for name, one in questions.items()}
    # Votes that never differ say nothing of how far κ may vary.
    return {
        name: (one.value, one.ci[1] - one.ci[0])
        for name, one in found.items()
        if one.ci and one.value is not None and one.value < 1
    }


def _group_effects(
    votes: pd.DataFrame, items: pd.DataFrame, planned: list[str], scheme: Scheme
) -> dict[str, float]:
    """Related items tell less than unrelated ones. Return by what factor κ's variance grows."""

    def companions(ids: "Sequence[str] | pd.Series") -> float:
        sizes = items["group"][items["id"].isin(ids)].value_counts()
        return float((sizes**2).sum() / sizes.sum()) - 1

    before, now = companions(votes["item"].unique()), companions(planned)
    if not before or not now:
        return {}
    apart, together = _kappas(votes, scheme), _kappas(votes, scheme, items)
    likeness = {
        name: ((width / apart[name][1]) ** 2 - 1) / before
        for name, (_, width) in together.items()
        if name in apart
    }
    return {name: 1 + min(max(one, 0), 1) * now for name, one in likeness.items()}
