"""The details of a question of spans: its labels, its annotators and its disputed texts."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from tercet.agreement.annotators import by_name, pace
from tercet.agreement.coded import Floats, Tally, add_up
from tercet.agreement.coefficients import NO_PAIRS, f1_shortfall, word_alpha, word_counts
from tercet.agreement.estimates import Sample
from tercet.agreement.items import ItemFacts
from tercet.agreement.labels import MOST_LABELS_SHOWN
from tercet.agreement.markings import markings_of, sizes
from tercet.agreement.results import Dispute, SpanFigures, SpanLabel
from tercet.core.estimates import Estimate
from tercet.core.spans import Marked, read_marking
from tercet.core.text import word_bounds

NOTHING_MARKED = "(nothing)"


def _is_unspaced(text: str | None) -> bool:
    """Words touch each other only where characters stand in for them."""
    if not text or text.isascii():
        return False
    starts, ends = word_bounds(text)
    return not set(starts).isdisjoint(ends)


def span_figures(tally: Tally, facts: ItemFacts) -> SpanFigures:
    markings, choices = markings_of(tally.votes.labels), tally.votes.choices
    votes = tally.per_label(tally.cell_count)
    seen = max(float(votes @ markings.word_count), 1)
    sample = Sample.of(tally.items, tally.pattern, tally.weight, facts.groups)
    used = {}
    for label in choices if len(choices) > 1 else ():
        words = sizes(markings.with_label(label))
        used[label] = int(votes @ (words > 0)), float(votes @ words) / seen
    shown = sorted(used, key=lambda label: -used[label][0])[:MOST_LABELS_SHOWN]

    def alpha(label: str) -> Estimate:
        if not tally.paired.any():
            return Estimate(None, reason=NO_PAIRS)
        return sample.estimate(partial(word_alpha, tally, label))

    return SpanFigures(
        words=int(tally.weight @ word_counts(tally)),
        share=float(votes @ sizes(markings.words)) / seen,
        empty=int(votes @ ~markings.characters.astype(bool)),
        unspaced=sum(map(_is_unspaced, facts.cells("text", tally.items))),
        labels=tuple(SpanLabel(one, *used[one], alpha(one)) for one in choices if one in shown),
    )


def markers(tally: Tally, frame: pd.DataFrame, excluded: Collection[str]) -> pd.DataFrame:
    """Return one row per annotator: how much they mark, and their mean F1 with the others."""
    names, annotator = by_name(tally)
    markings, answer = markings_of(tally.votes.labels), tally.votes.label
    others = tally.size[tally.cell_pattern] - 1
    f1 = (others - f1_shortfall(tally)) / np.maximum(others, 1)
    total = partial(add_up, annotator, size=len(names))

    def share(part: Floats, whole: Floats) -> Floats:
        return np.asarray(part / np.where(whole > 0, whole, np.nan))

    votes, compared = np.bincount(annotator), total(others[tally.vote_cell] > 0)
    columns = {
        "annotator": names,
        "excluded": [name in excluded for name in names],
        "votes": votes,
        "marked": share(total(sizes(markings.words)[answer]), total(markings.word_count[answer])),
        "empty": total(~markings.characters.astype(bool)[answer]) / votes,
        "compared": compared.astype(int),
        "span_f1": share(total(f1[tally.vote_cell]), compared),
        **pace(frame, tally.votes.rows, annotator),
    }
    return pd.DataFrame(columns).round(10)


def in_words(dispute: Dispute, labelled: bool) -> Dispute:
    """Put the marked words in place of the stored answers, and count who marked each word.

    Words are found by their numbers, so a text that is spaced otherwise is still shaded rightly.
    One that is withheld, or has other words, is not quoted.
    """
    text = dispute.text or ""
    starts, ends = word_bounds(text)
    markings = {answer: read_marking(answer) for answer in dispute.votes}
    known = all(marking.word_count == len(starts) for marking in markings.values())

    def quoted(span: Marked) -> str:
        first, last = span.first_word, span.first_word + len(span.words) - 1
        if not span.words:
            words = "no word"
        elif known:
            words = f"“{text[starts[first] : ends[last]]}”"
        else:
            words = f"words {first + 1} to {last + 1}" if last > first else f"word {first + 1}"
        return f"{words} ({span.label})" if labelled else words

    votes: dict[str, list[str]] = {}
    people: Counter[int] = Counter()
    for answer, who in dispute.votes.items():
        said = "; ".join(map(quoted, markings[answer].spans)) or NOTHING_MARKED
        votes[said] = sorted([*votes.get(said, ()), *who])
        people.update(dict.fromkeys(markings[answer].marked_words() if known else (), len(who)))
    return replace(
        dispute,
        votes=dict(sorted(votes.items(), key=lambda entry: -len(entry[1]))),
        marked=tuple((starts[word], ends[word], people[word]) for word in sorted(people)),
    )
