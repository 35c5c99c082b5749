"""A scheme's conditions and rules, applied to submissions and again to gold."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.core.scheme import NOT_APPLICABLE, Question, Rule, Scheme

Answers = Mapping[str, str | None]
Outcome = TypeVar("Outcome")

# How a gold label can be reached, from the most direct evidence to the least.
VOTED = ("unanimous", "majority")
REACHED = (*VOTED, "ruling", "imported", "weak")
TIE = "tie"
WAITING = "waiting"  # it depends on an answer that is tied
MISSING = "missing"


def _given(scheme: Scheme, answers: Answers, name: str, labels: Sequence[str]) -> bool:
    answer = answers.get(name)
    return answer is not None and not set(labels).isdisjoint(scheme.question(name).chosen(answer))


def is_asked(scheme: Scheme, question: Question, answers: Answers) -> bool:
    """Say whether one person's earlier answers call for this question."""
    condition = question.asked_when
    if condition is None:
        return True
    given = partial(_given, scheme, answers)
    return all(itertools.starmap(given, condition.all.items())) and (
        not condition.any or any(itertools.starmap(given, condition.any.items()))
    )


def votes_needed(question: Question, min_votes: int) -> int:
    """Only those who gave the answer that it depends on see a conditional question."""
    return min_votes // 2 + 1 if question.asked_when else min_votes


def derive(scheme: Scheme, rule: Rule, answers: Answers) -> str:
    """Return the label that a rule gives for these answers."""
    given = partial(_given, scheme, answers)
    return next(
        case.label for case in rule.cases if all(itertools.starmap(given, case.when.items()))
    )


def _per_pattern(
    frame: pd.DataFrame, decide: Callable[[dict[str, str | None]], object]
) -> NDArray[np.object_]:
    """Call `decide` once for each distinct row, and spread its results over all rows."""
    codes = np.zeros(len(frame), dtype=np.int64)
    for column in frame:
        values, distinct = pd.factorize(frame[column])
        codes = pd.factorize(codes * (len(distinct) + 1) + values + 1)[0]
    first_rows = frame.iloc[np.unique(codes, return_index=True)[1]]
    results = np.empty(len(first_rows), dtype=object)
    for position, row in enumerate(first_rows.to_dict("index").values()):
        results[position] = decide(
            {key: None if pd.isna(cell) else cell for key, cell in row.items()}
        )
    return results[codes]


def asked_rows(scheme: Scheme, question: Question, answers: pd.DataFrame) -> NDArray[np.bool_]:
    """Mark the rows of an answers frame in which the question was to be asked.

    A row that answers only conditional questions says nothing against them, and is marked.
    """
    depends_on = question.asked_when.questions if question.asked_when else ()
    parents = [name for name in depends_on if name in answers]
    if not parents:
        return np.ones(len(answers), dtype=bool)
    rows = answers[parents].reset_index(drop=True)
    always = [one.name for one in scheme.questions if not one.asked_when and one.name in answers]
    silent: NDArray[np.bool_] = answers[always].isna().all(axis=1).to_numpy() & bool(always)
    asked: NDArray[np.bool_] = _per_pattern(rows, partial(is_asked, scheme, question)).astype(bool)
    return asked | silent


def _certain(
    scheme: Scheme, outcome: Callable[[Answers], Outcome], known: Answers
) -> Outcome | None:
    """Return the outcome if it is the same however the open answers are settled."""
    options: list[Sequence[str | None]] = [
        scheme.question(name).behaviour.telling_answers(scheme.question(name).labels)
        if label is None
        else [None if label == NOT_APPLICABLE else label]
        for name, label in known.items()
    ]
    outcomes = {
        outcome(dict(zip(known, pick, strict=True))) for pick in itertools.product(*options)
    }
    return outcomes.pop() if len(outcomes) == 1 else None


def apply_scheme(gold: pd.DataFrame, scheme: Scheme) -> pd.DataFrame:
    """Apply conditions to settled labels, and add the labels that rules derive.

    Args:
        gold: one row per item and question, with the columns ``item``, ``question``, ``label``
            (missing for a tie) and ``status``. Further columns are kept, and emptied on rows
            whose label is taken away.

    Returns:
        A row for every item and every question and rule, in the scheme's order. A question
        whose condition fails has no label and the status ``not_applicable``. One that depends
        on a tie is ``waiting``, and one that nobody answered is ``missing``. A derived label
        takes the status of the least direct answer behind it.
    """
    gold = gold.astype(dict.fromkeys(("item", "question", "label", "status"), object))
    items = pd.Index(gold["item"].unique(), name="item", dtype=object)
    settled: dict[str, pd.DataFrame] = {}
    for target in scheme.targets:
        rows = gold[gold["question"] == target.name].set_index("item").reindex(items)
        rows["question"] = target.name
        rows["status"] = rows["status"].where(rows["status"].notna(), MISSING)
        if isinstance(target, Rule):
            _derive_rows(scheme, target, rows, settled)
        elif target.asked_when:
            _condition_rows(scheme, target, target.asked_when.questions, rows, settled)
        settled[target.name] = rows
    together = pd.concat(settled.values()).reset_index()
    by_item = np.arange(len(together)).reshape(len(settled), len(items)).T.ravel()
    return together.iloc[by_item].reset_index(drop=True)


def _parents(
    names: Sequence[str], settled: Mapping[str, pd.DataFrame]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    status = pd.DataFrame({name: settled[name]["status"] for name in names})
    labels = pd.DataFrame({name: settled[name]["label"] for name in names})
    return labels.mask(status == NOT_APPLICABLE, NOT_APPLICABLE), status


def _condition_rows(
    scheme: Scheme,
    question: Question,
    depends_on: Sequence[str],
    rows: pd.DataFrame,
    settled: Mapping[str, pd.DataFrame],
) -> None:
    labels, status = _parents(depends_on, settled)
    asked = _per_pattern(labels, partial(_certain, scheme, partial(is_asked, scheme, question)))
    unknown = pd.isna(asked)
    waiting = unknown & status.isin([TIE, WAITING]).any(axis=1).to_numpy()
    not_asked = ~unknown & ~asked.astype(bool)
    for column in rows.columns.difference(["question", "status"]):
        rows[column] = rows[column].mask(waiting | not_asked)
    rows.loc[waiting, "status"] = WAITING
    rows.loc[not_asked, "status"] = NOT_APPLICABLE


def _derive_rows(
    scheme: Scheme, rule: Rule, rows: pd.DataFrame, settled: Mapping[str, pd.DataFrame]
) -> None:
    if not rule.questions:
        return
    labels, status = _parents(rule.questions, settled)
    answered = (status != MISSING).any(axis=1).to_numpy()
    for name in labels.columns.intersection(list(rule.assume)):
        assumed = scheme.question(name).canonical(rule.assume[name])
        labels[name] = labels[name].mask(status[name] == MISSING, assumed)
    derived = _per_pattern(labels, partial(_certain, scheme, partial(derive, scheme, rule)))
    how = _per_pattern(status, _least_direct)
    tied = status.isin([TIE, WAITING]).any(axis=1).to_numpy()
    decided = answered & pd.notna(derived) & (how != MISSING)
    # A label imported for the rule itself yields to answers, but not to weak ones or one vote.
    thin = how == "weak"
    if "votes" in rows:
        votes = pd.DataFrame({name: settled[name]["votes"] for name in rule.questions})
        fewest = votes.astype(float).where(status.isin(VOTED)).min(axis=1)
        thin |= (fewest == 1).to_numpy()
    decided &= ~(thin & (rows["status"] == "imported").to_numpy())
    if "votes" in rows:
        rows["votes"] = rows["votes"].mask(decided, fewest)
    rows.loc[decided, "label"] = derived[decided]
    rows.loc[decided, "status"] = how[decided]
    rows.loc[~decided & tied & rows["label"].isna().to_numpy(), "status"] = WAITING


def _least_direct(statuses: Answers) -> str:
    return next((how for how in reversed(REACHED) if how in statuses.values()), MISSING)
