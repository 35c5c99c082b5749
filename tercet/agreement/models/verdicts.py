"""The verdict on each model for one question, and the sentence that gives it."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from tercet.agreement.coded import CodedVotes, Codes, tally_votes
from tercet.agreement.items import Topics
from tercet.agreement.kinds import as_numbers
from tercet.agreement.models import alt_test
from tercet.agreement.models.alt_test import PASSING_RATE, AltTest, winning_rate
from tercet.agreement.models.errors import Pairs
from tercet.agreement.results.models import ModelAgreement
from tercet.agreement.wording import ANONYMOUS, joined, on
from tercet.core.annotators import LABELLED, OUTSIDE
from tercet.core.errors import InputError, counted
from tercet.core.spans import Marking

_NOTHING_MARKED = Marking(0, ()).stored()
_MOST_CONSTANTS = 20


def judge_models(
    votes: CodedVotes,
    answers: pd.DataFrame,
    epsilon: float,
    groups: Codes | None,
    topics: Topics | None,
    excluded: Collection[str],
) -> dict[str, ModelAgreement]:
    """Judge each model that was asked this question, against the first-pass votes.

    Excluded annotators are left out, because a model gains nothing by beating a spammer.
    """
    if not 0 <= epsilon < 1:
        raise InputError(
            f"ε cannot be {epsilon}.",
            "Give 0.1 for a crowd, 0.15 for skilled annotators, or 0.2 for experts.",
        )
    if votes.treatment.answers.is_written:
        return {}
    votes = votes.take(~votes.annotators.astype(str).isin(list(excluded))[votes.annotator])
    votes = votes.take(np.bincount(votes.item)[votes.item] >= 2)
    judged = {}
    for name, own in answers[answers["question"] == votes.question].groupby("model", observed=True):
        figures = _judge(votes, own, epsilon, groups, topics)
        judged[str(name)] = replace(figures, sentence=_sentence(str(name), votes, figures))
    return judged


def _judge(
    votes: CodedVotes,
    own: pd.DataFrame,
    epsilon: float,
    groups: Codes | None,
    topics: Topics | None,
) -> ModelAgreement:
    own = own.assign(item=votes.items.get_indexer(own["item"]))
    own = own[own["item"].isin(votes.item)].astype({"label": object, "status": object})
    trained = own.get("trained_on", pd.Series(False, own.index)).to_numpy(dtype=bool)
    own = own[~trained]
    if votes.treatment.answers.is_ordered and as_numbers(votes.labels):
        words = [one for one in own["label"].dropna().unique() if not as_numbers([one])]
        own.loc[own["label"].isin(words), "status"] = OUTSIDE
    labelled, unanswered = own[own["status"] == LABELLED], own[own["status"] != LABELLED]
    figures = ModelAgreement(
        None,
        None,
        "inconclusive",
        epsilon,
        items=len(labelled),
        unanswered={str(why): len(rows) for why, rows in unanswered.groupby("status")},
        trained_on=int(trained.sum()),
    )
    if labelled.empty:
        return replace(figures, reason=_too_few(figures))

    votes = _with_labels(votes.take(np.isin(votes.item, labelled["item"])), labelled["label"])
    given = np.zeros(len(votes.items), dtype=np.intp)
    given[labelled["item"]] = pd.Index(votes.labels).get_indexer(labelled["label"])
    pairs = Pairs(tally_votes(votes), given, groups)
    observed, kappa = pairs.agreement()
    by_category = pairs.by_category(topics, unanswered["item"].to_numpy()) if topics else ()
    figures = replace(
        figures,
        observed=observed,
        kappa=kappa,
        labels=tuple(pairs.by_label()),
        categories=tuple(by_category),
    )
    if votes.anonymous:
        return replace(figures, reason=ANONYMOUS)
    return _tested(figures, AltTest(pairs.tally, alt_test.gap_between(votes), epsilon), given)


def _with_labels(votes: CodedVotes, given: "pd.Series[str]") -> CodedVotes:
    """Add the answers that only the model gave, so that its answers and the votes share codes."""
    kind = votes.treatment.answers
    extra = sorted({*given, *([_NOTHING_MARKED] if kind.marks_text else ())} - set(votes.labels))
    chosen = [choice for label in extra for choice in kind.chosen(label)]
    choices = tuple(dict.fromkeys([*votes.choices, *chosen]))
    return replace(votes, labels=(*votes.labels, *extra), choices=choices)


def _tested(figures: ModelAgreement, test: AltTest, given: Codes) -> ModelAgreement:
    votes, contests = test.tally.votes, test.contests(given)
    untested = len(np.unique(votes.annotator)) - len(contests)
    figures = replace(figures, contests=contests, untested=untested)
    if not contests:
        return replace(figures, reason=_too_few(figures))
    # Ties count for the model, so where one label is rare, never giving it can pass.
    constants = {
        label: test.contests(np.full(len(given), label)) for label in _constants(votes, given)
    }
    best = max(
        constants,
        key=lambda one: (winning_rate(constants[one]), alt_test.advantage(constants[one])),
    )
    answer, rate = votes.labels[best], winning_rate(contests)
    figures = replace(
        figures,
        winning_rate=rate,
        advantage=alt_test.advantage(contests),
        constant="nothing" if answer == _NOTHING_MARKED else votes.treatment.spelled(answer),
        constant_winning_rate=winning_rate(constants[best]),
    )
    if reason := _too_few(figures):
        return replace(figures, reason=reason)
    if rate < PASSING_RATE:
        return replace(figures, verdict="fail")
    if winning_rate(constants[best]) >= PASSING_RATE:
        marking = answer == _NOTHING_MARKED
        always = "never marking anything" if marking else f"always answering “{figures.constant}”"
        return replace(figures, reason=f"{always} passes too")
    return replace(figures, verdict="pass")


def _constants(votes: CodedVotes, given: Codes) -> list[int]:
    """Return the answers worth giving to every item: people's commonest, and the model's."""
    if votes.treatment.answers.marks_text:
        return [votes.labels.index(_NOTHING_MARKED)]
    counts = np.bincount(votes.label, minlength=len(votes.labels))
    commonest = np.argsort(-counts, kind="stable")[:_MOST_CONSTANTS].tolist()
    return [*commonest, int(np.bincount(given[votes.item]).argmax())]


def _too_few(figures: ModelAgreement) -> str | None:
    if figures.items < alt_test.FEWEST_ITEMS:
        unseen = " that it was not trained on" if figures.trained_on else ""
        return (
            f"it labelled {counted(figures.items, 'item')} with two votes or more{unseen}, and "
            f"the test needs {alt_test.FEWEST_ITEMS}"
        )
    if len(figures.contests) < alt_test.FEWEST_PEOPLE:
        return (
            f"it shares {alt_test.FEWEST_ITEMS_EACH} items or more with "
            f"{counted(len(figures.contests), 'annotator')}, and the test needs "
            f"{alt_test.FEWEST_PEOPLE}"
        )
    return None


def _sentence(name: str, votes: CodedVotes, figures: ModelAgreement) -> str:
    test = f"Alternative Annotator Test (Calderon et al. 2025){on(votes.question)}"
    outcome = {
        "pass": f"The model {name} passed the {test}.",
        "fail": f"The model {name} failed the {test}.",
        "inconclusive": f"For the model {name}, the {test} was inconclusive: {figures.reason}.",
    }
    return " ".join([outcome[figures.verdict], *_grounds(figures)])


def _grounds(figures: ModelAgreement) -> Iterator[str]:
    if contests := figures.contests:
        yield (
            f"At ε = {figures.epsilon:g}, on {counted(figures.items, 'item')}, it won against "
            f"{sum(one.won for one in contests):,} of {counted(len(contests), 'annotator')} "
            f"(winning rate {figures.winning_rate:.2f}, advantage {figures.advantage:.2f})."
        )
    if figures.verdict == "pass":
        yield "No constant answer passed."
    whys = ", ".join(f"{count:,} {why}" for why, count in figures.unanswered.items())
    unanswered = sum(figures.unanswered.values())
    left_out = [
        unanswered and f"{counted(unanswered, 'item')} to which it gave no label ({whys})",
        figures.trained_on
        and f"{counted(figures.trained_on, 'item')} that it may have learnt from",
        contests
        and figures.untested
        and f"{counted(figures.untested, 'annotator')} with under "
        f"{alt_test.FEWEST_ITEMS_EACH} items",
    ]
    if parts := [str(part) for part in left_out if part]:
        yield f"The test leaves out {joined(parts)}."
