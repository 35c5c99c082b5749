"""The checks that stop a release, unless the curator overrides them in the open."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import pandas as pd

from tercet.agreement.coefficients import NO_PAIRS
from tercet.annotation.gold import short_of_votes
from tercet.core.conditions import TIE, VOTED
from tercet.core.errors import CheckFailed, InputError, counted, listing, suggestion
from tercet.core.estimates import Estimate
from tercet.core.scheme import Scheme
from tercet.formats.release.layout import SPLITS
from tercet.formats.release.manifest import Agreed, Problem
from tercet.release.contents.gold import OWN, settled_rows, statuses
from tercet.release.contents.privacy import Masker
from tercet.release.contents.splits import Placed

MENDS = {
    "ties": "Settle them with `tercet adjudicate`.",
    "votes": "Have them labelled again with `tercet round open`, or rule on them.",
    "agreement": "Read `tercet agree`, mend the guidelines and label more items. A second look "
    "at the same items does not change first-pass agreement.",
    "leakage": "Withdraw each with `tercet withdraw ITEM --item-only`.",
    "personal": "Mask each with `tercet correct ITEM TEXT`, writing [email], [phone], [user], "
    "[name], [token] or [path] in its place, which keeps the votes. Or remove it with "
    "`tercet withdraw`. A context is masked with `correct --context NAME=TEXT`, a written answer "
    "is replaced with `adjudicate --by NAME --item ITEM --ruling QUESTION=TEXT --reason WHY`, and "
    "a detail stays out unless --detail names it.",
    "attributes": "Name fewer attributes with --attribute.",
}
GATES = tuple(MENDS)
ITEM_GATES = tuple(name for name in GATES if name not in ("agreement", "attributes"))
SHOWN = 10


@dataclass(frozen=True)
class Failure:
    """One gate's finding. `message` goes into the card, and so quotes no item.

    Attributes:
        mend: what to do, where the gate's usual remedy and ``--leave-out`` would not help.
    """

    gate: str
    message: str
    items: pd.Index
    mend: str = ""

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
    rows = settled_rows(gold, scheme)
    marked = rows.assign(short=short_of_votes(rows, scheme, least))
    short = marked.pivot(index="item", columns="question", values="short")
    in_order = short[[question.name for question in scheme.questions]]
    return _by_question("votes", in_order, f"with too few votes (min_votes is {least})")


def _by_question(gate: str, marks: pd.DataFrame, words: str) -> Failure | None:
    items = marks.index[marks.any(axis=1)]
    parts = ", ".join(f"{n:,} on {name}" for name, n in marks.sum().items() if n)
    message = f"{counted(len(items), 'item')} {words}: {parts}."
    return Failure(gate, message, items) if len(items) else None


def kappas_of(agreement: Mapping[str, Agreed]) -> dict[str, Estimate]:
    """Return Fleiss’ κ of the questions that have one. Spans and written answers have none."""
    found = {name: one.coefficients.get("fleiss_kappa") for name, one in agreement.items()}
    return {name: kappa for name, kappa in found.items() if kappa}


def low_agreement(
    gold: pd.DataFrame, scheme: Scheme, agreement: Mapping[str, Agreed], least: float
) -> Failure | None:
    """Only the questions on which this study's own votes or rulings gave any gold are checked."""
    own = statuses(gold, scheme).isin(OWN).any()
    kappas = {name: kappa for name, kappa in kappas_of(agreement).items() if own[name]}
    low = [f"{n} {k}" for n, k in kappas.items() if k.value is not None and k.value < least]
    message = f"First-pass Fleiss’ κ is under the study's minimum of {least:g}: {', '.join(low)}."
    if low:
        return Failure("agreement", message, gold.index[:0])
    # Later votes can give gold a majority whose agreement nobody ever measured.
    unmeasured = [
        one.name
        for one in scheme.questions
        if one.behaviour.is_choice
        and not one.asked_when
        and (gold[f"{one.name}_status"].isin(VOTED) & (gold[f"{one.name}_votes"] > 1)).any()
        and (one.name not in kappas or kappas[one.name].reason == NO_PAIRS)
    ]
    message = (
        f"Agreement on {', '.join(unmeasured)} is unknown: no item has first-pass votes from two "
        "people."
    )
    mend = "Have some new items labelled by two people or more, with `tercet round open`."
    return Failure("agreement", message, gold.index[:0], mend) if unmeasured else None


def personal_details(
    places: Mapping[str, pd.Series], naming: pd.Index, masker: Masker
) -> Failure | None:
    """`places` is as `words_by_place` gives it, and `naming` as `naming_answers` does."""
    found = {
        place: ids
        for place, texts in places.items()
        if len(ids := texts.index[masker.holding_details(texts.tolist())])
    }
    items = pd.Index(sorted(set().union(*found.values())), dtype=object)
    said = [
        f"{counted(len(items), 'item')} with an e-mail address, a phone number, a user name, an "
        f"annotator's name, a token or a home folder in {' or '.join(found)}."
    ] * bool(found)
    if number := len(naming.difference(items)):
        said.append(
            f"{counted(number, 'item')} with a word of an annotator's name in a written answer."
        )
    return Failure("personal", " ".join(said), items.union(naming)) if said else None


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


def leakage(leaks: pd.DataFrame, in_chains: pd.DataFrame, released: pd.Series) -> Failure | None:
    """`leaks` and `in_chains` are as `leaked` finds them, by group and by whole template.

    `released` holds an item's id once for each split in which earlier releases have it.
    """
    moved = pd.Index(released[released.duplicated()].unique())
    joined = leaks.index[~leaks["imported"]].difference(moved)
    templated = in_chains.index[~in_chains["imported"]].difference(leaks.index)
    findings = [
        (
            joined,
            f"{counted(len(joined), 'validation or test item')} in the same group as an item of "
            "another split. They were joined after they had been given their splits.",
        ),
        (
            templated,
            f"{counted(len(templated), 'validation or test item')} from the same template as an "
            "item of another split. Their chain of near duplicates is too large for any one split.",
        ),
        (moved, f"{counted(len(moved), 'item')} that earlier releases have in different splits."),
    ]
    items = joined.union(templated).union(moved)
    message = " ".join(words for found, words in findings if len(found))
    mend = ""
    if len(templated) and not templated.isin(released).any():
        mend = (
            "A model would be tested on what it had learnt by heart. Label more texts that follow "
            "other patterns, or release them all as a test set with --evaluation-only."
        )
    return Failure("leakage", message, items, mend) if len(items) else None


def stop(failures: list[Failure], texts: pd.Series, version: str) -> CheckFailed:
    """Return the error that lists what to mend, and the flags that get past it."""
    lines = [f"Release {version} was stopped by {counted(len(failures), 'gate')}."]
    for failure in failures:
        lines += ["", f"{failure.gate}: {failure.message}"]
        lines += [f"    {key}  {_short(texts[key])}" for key in failure.items[:SHOWN]]
        if len(failure.items) > SHOWN:
            lines.append(f"    and {len(failure.items) - SHOWN:,} more")
        lines.append(f"  {failure.mend or MENDS[failure.gate]}")
    names = [failure.gate for failure in failures]
    mend = f"To release all the same, add --allow {','.join(names)}. The card will say so."
    if by_item := [one.gate for one in failures if one.gate in ITEM_GATES and not one.mend]:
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
