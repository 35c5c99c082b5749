"""Stops at a label that may mean no answer, or may be another label spelled differently."""

import difflib
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from tercet.core.errors import counted, listing
from tercet.core.kinds import QuestionKind
from tercet.core.text import letters_key
from tercet.formats.votes.codes import answer_key, is_number, tally
from tercet.formats.votes.file_votes import Request, Stack
from tercet.formats.votes.unclear import Choice, offering

_NO_ANSWER = re.compile(r"n/?a|nan|null|<na>|--?|[?.]|skip(ped)?|#(n/a|[a-z/0]+[!?])")
_CODE = re.compile(r"-\d+|9|9[789]+|[78]{2,}")
_MOST_LABELS = 40
_ENOUGH_VOTES = 5
_SHOWN = 5


def check_labels(
    stack: Stack, request: Request, question: str, kind: QuestionKind, votes: pd.DataFrame
) -> None:
    """Check the labels of one question. `votes` has the columns item, annotator and label."""
    if all(part.server_ids for part in stack.parts):
        return  # they were picked from a list
    cells = votes["label"].array
    members = [kind.chosen(cell) for cell in cells.categories.tolist()]
    totals: Counter[str] = Counter()
    for labels, count in zip(members, tally(cells).tolist(), strict=True):
        totals.update(dict.fromkeys(labels if count else (), count))
    ranked = [label for label, _ in totals.most_common(10 * _MOST_LABELS)]

    def first_row(label: str) -> int:
        codes = [code for code, labels in enumerate(members) if label in labels]
        return int(np.isin(cells.codes, codes).argmax())

    doubtful = [label for label in ranked if not request.is_meant(label)]
    if codes := [label for label in doubtful if _may_be_no_answer(label, ranked)]:
        given = counted(sum(totals[label] for label in codes), "cell")
        cause = f"Under {question!r}, {listing(codes)} ({given}) may mean no answer."
        raise offering(
            stack.error(cause, "Say whether it does.", first_row(codes[0])),
            Choice("If it means no answer", {"blanks": codes}),
            Choice("If it is a label", {"as_is": codes}),
        )
    same = {label: _twin(label, ranked[: ranked.index(label)], totals) for label in doubtful}
    twins = {label: other for label, other in same.items() if other}
    if twins := twins or {k: v for k, v in _own_words(votes).items() if k in doubtful}:
        pairs = ", ".join(f"{old!r} may be {new!r}" for old, new in list(twins.items())[:_SHOWN])
        cause = f"Under {question!r}, {pairs}, spelled another way."
        raise offering(
            stack.error(cause, "Mend the file, or say which.", first_row(next(iter(twins)))),
            Choice("If they are the same", {"same": list(map("=".join, twins.items()))}),
            Choice("If they are different labels", {"as_is": list(twins)}),
        )
    if not kind.is_set and (rare := [label for label in doubtful if _is_stray(label, totals)]):
        shown = "; ".join(
            f"{label!r} ({counted(totals[label], 'vote')}, first in "
            f"{stack.where(first_row(label))})"
            for label in rare[:_SHOWN]
        )
        more = f"; and {len(rare) - _SHOWN} more" if rare[_SHOWN:] else ""
        stack.warnings.append(f"Under {question!r}, these labels are rare: {shown}{more}.")


def _may_be_no_answer(label: str, labels: Sequence[str]) -> bool:
    """Know ``NA`` and its like, and a number such as -99 that stands far from the scale."""
    if not _CODE.fullmatch(label):
        return bool(_NO_ANSWER.fullmatch(answer_key(label))) and (label != "-" or "+" not in labels)
    others = [one for one in labels if one != label and not re.fullmatch(r"-?9[789]+", one)]
    scale = [float(one) for one in others if is_number(one)]
    if len(scale) < 2:
        return len(others) > 1 or (bool(others) and abs(float(label)) > 90)
    value, low, high = float(label), min(scale), max(scale)
    if value < 0:
        return value < low - 1 and -value != high and (low >= 0 or low - value > high - low)
    return value - high > high - low


def _twin(label: str, commoner: Sequence[str], totals: Counter[str]) -> str | None:
    """Return the commoner label of which this one looks like another spelling."""
    key = letters_key(label)
    for other in [] if is_number(label) else commoner[:_MOST_LABELS]:
        rival = letters_key(other)
        if key == rival and not re.search(r"[+<>#\d]|-$", f"{label}\n{other}", re.M):
            return other
        if 5 * totals[label] <= totals[other] and not re.search(r"\d", key + rival):
            short, long = sorted((key, rival), key=len)
            negated = long.endswith(short) and len(long) > len(short) + 1
            ratio = difflib.SequenceMatcher(None, key, rival).ratio()
            similar = ratio >= max(0.8, 1 - 2.5 / len(key + rival)) and not negated
            shuffled = len(key) > 2 and sorted(key) == sorted(rival)
            initial = len(short) == 1 and short.isascii() and long.startswith(short)
            if key != rival and (similar or shuffled or initial):
                return other
    return None


def _own_words(votes: pd.DataFrame) -> dict[str, str]:
    """Find people who write Y and N where the others write yes and no. Pair their labels up."""
    labels, people = votes["label"].array, votes["annotator"].array
    width, given = len(labels.categories), labels.codes >= 0
    if not 2 < width <= _MOST_LABELS:
        return {}
    pairs = people.codes[given].astype(np.int64) * width + labels.codes[given]
    uses = np.bincount(pairs, minlength=len(people.categories) * width).reshape(-1, width)
    # Start from the commonest label, and take in the labels of everybody who uses one of them.
    common = np.arange(width) == uses.sum(axis=0).argmax()
    for _ in range(width):
        common = common | uses[uses[:, common].any(axis=1)].any(axis=0)
    apart = ~common & uses.any(axis=0)
    if (uses[:, apart] > 0).sum(axis=1).max() < 2 or uses[:, apart].sum() < _ENOUGH_VOTES:
        return {}
    cast = pd.DataFrame({"item": votes["item"].array.codes, "label": labels.codes})[given]
    own = apart[cast["label"]]
    met = cast[own].merge(cast[~own], on="item", suffixes=("", "_others"))
    if met.empty:
        return {}
    # How much more often two labels meet on an item than they would by chance.
    table = pd.crosstab(met["label"], met["label_others"])
    lift = table - np.outer(table.sum(axis=1), table.sum()) / len(met)
    names: list[str] = labels.categories.tolist()
    found = {}
    for code, partner in lift.idxmax(axis=1).items():
        initial = [
            names[c] for c in table if names[c].casefold().startswith(names[code].casefold())
        ]
        found[names[code]] = initial[0] if len(initial) == 1 else names[partner]
    return found


def _is_stray(label: str, totals: Counter[str]) -> bool:
    votes = totals.total()
    if not 2 < len(totals) <= _MOST_LABELS:
        return False
    odd_one_out = sum(is_number(one) == is_number(label) for one in totals) == 1
    return odd_one_out or (votes >= 4 * len(totals) and totals[label] <= max(1, votes // 200))
