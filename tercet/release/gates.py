"""The checks that stop a release, unless the curator overrides them in the open."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import pandas as pd

from tercet.core.conditions import TIE, votes_needed
from tercet.core.errors import CheckFailed, InputError, counted, listing, suggestion
from tercet.core.scheme import Scheme
from tercet.core.split_files import SPLITS
from tercet.release.gold import FROM_VOTES, OWN, statuses, unanswered
from tercet.release.manifest import Agreed, Problem
from tercet.release.privacy import Masker
from tercet.release.splits import Placed

MENDS = {
    "ties": "Settle them with `tercet adjudicate`.",
    "votes": "Have them labelled again with `tercet round open`, or rule on them.",
    "agreement": "Read `tercet agree`, mend the guidelines and label more items. A second look "
    "at the same items does not change first-pass agreement.",
    "leakage": "Withdraw one side of each with `tercet withdraw`.",
    "personal": "Mask them with `tercet correct`, or remove them with `tercet withdraw`.",
}
GATES = tuple(MENDS)
ITEM_GATES = tuple(name for name in GATES if name != "agreement")
SHOWN = 10


@dataclass(frozen=True)
class Failure:
    """One gate's finding. `message` goes into the card, and so quotes no item."""

    gate: str
    message: str
    items: pd.Index

    def problem(self) -> Problem:
        return problem(self.gate, self.message, self.items)


def problem(check: str, message: str, items: Iterable[str]) -> Problem:
    ids = sorted(items)
    return Problem(check=check, count=len(ids), message=message, items=ids[:SHOWN])


def named_gates(names: Iterable[str], choices: tuple[str, ...], flag: str) -> list[str]:
    names = [names] if isinstance(names, str) else list(names)
    for name in names:
        if name not in choices:
            raise InputError(
                f"{flag} does not take {name!r}.",
                f"{suggestion(name, choices)}It takes {listing(choices)}.",
            )
    return [name for name in choices if name in names]


def ties(gold: pd.DataFrame, scheme: Scheme) -> Failure | None:
    tied = statuses(gold, scheme) == TIE
    return _by_question("ties", tied, "with an unresolved tie")


def too_few_votes(gold: pd.DataFrame, scheme: Scheme, least: int) -> Failure | None:
    short = {}
    for question in scheme.questions:
        needed = votes_needed(question, least)
        voted = gold[f"{question.name}_status"].isin(FROM_VOTES)
        short[question.name] = voted & (gold[f"{question.name}_votes"] < needed)
        # A question that no item has an answer to is not in use, which is a flaw and no gate.
        if gold[question.name].notna().any():
            short[question.name] |= unanswered(gold, scheme, question)
    return _by_question("votes", pd.DataFrame(short), f"with too few votes (min_votes is {least})")


def _by_question(gate: str, marks: pd.DataFrame, words: str) -> Failure | None:
    items = marks.index[marks.any(axis=1)]
    parts = ", ".join(f"{n:,} on {name}" for name, n in marks.sum().items() if n)
    message = f"{counted(len(items), 'item')} {words}: {parts}."
    return Failure(gate, message, items) if len(items) else None


def low_agreement(
    gold: pd.DataFrame, scheme: Scheme, agreement: Mapping[str, Agreed], least: float
) -> Failure | None:
    """Only the questions on which this study's own votes or rulings gave any gold are checked."""
    own = statuses(gold, scheme).isin(OWN).any()
    kappas = {
        name: one.coefficients["fleiss_kappa"] for name, one in agreement.items() if own[name]
    }
    low = [f"{n} {k}" for n, k in kappas.items() if k.value is not None and k.value < least]
    message = f"First-pass Fleiss’ κ is under the study's minimum of {least:g}: {', '.join(low)}."
    return Failure("agreement", message, gold.index[:0]) if low else None


def personal_details(texts: pd.Series, masker: Masker) -> Failure | None:
    items = texts.index[masker.holding_details(texts.tolist())]
    message = (
        f"{counted(len(items), 'item')} with an e-mail address, a phone number, a user name, an "
        "annotator's name, a token or a home folder in the text."
    )
    return Failure("personal", message, items) if len(items) else None


def leaked(placed: Placed, ids: pd.Index) -> pd.DataFrame:
    """Find the evaluation items whose group is in an earlier split too.

    Returns:
        Indexed by id, ``imported``: whether the item and one that it leaks from were both
        given their splits by the data's publisher.
    """
    rows = pd.DataFrame({"group": placed.group, "imported": placed.imported}).loc[ids]
    rows["rank"] = pd.Index(SPLITS).get_indexer(placed.split[ids])
    rows["given"] = rows["rank"].where(rows["imported"])
    lowest = rows.groupby("group")[["rank", "given"]].transform("min")
    theirs = rows["given"] > lowest["given"]
    return theirs[rows["rank"] > lowest["rank"]].to_frame("imported")


def leakage(leaks: pd.DataFrame) -> Failure | None:
    items = leaks.index[~leaks["imported"]]
    message = (
        f"{counted(len(items), 'validation or test item')} in the same group as an item of "
        "another split. They were joined after they had been given their splits."
    )
    return Failure("leakage", message, items) if len(items) else None


def stop(failures: list[Failure], texts: pd.Series, version: str) -> CheckFailed:
    """Return the error that lists what to mend, and the flags that get past it."""
    lines = [f"Release {version} was stopped by {counted(len(failures), 'gate')}."]
    for failure in failures:
        lines += ["", f"{failure.gate}: {failure.message}"]
        lines += [f"    {key}  {_short(texts[key])}" for key in failure.items[:SHOWN]]
        if len(failure.items) > SHOWN:
            lines.append(f"    and {len(failure.items) - SHOWN:,} more")
        lines.append(f"  {MENDS[failure.gate]}")
    names = [failure.gate for failure in failures]
    mend = f"To release all the same, add --allow {','.join(names)}. The card will say so."
    if by_item := [name for name in names if name in ITEM_GATES]:
        mend += f"\nTo release without these items, add --leave-out {','.join(by_item)}."
    return GatesFailed("\n".join(lines), mend, {one.gate: list(one.items) for one in failures})


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= 72 else text[:71] + "…"


class GatesFailed(CheckFailed):
    """A release was stopped.

    Attributes:
        items: for each gate that failed, the ids of all the items to mend.
    """

    def __init__(self, cause: str, mend: str, items: dict[str, list[str]]) -> None:
        super().__init__(cause, mend)
        self.items = items

    def __str__(self) -> str:
        return f"{self.cause}\n\n{self.mend}"
