"""Marked stretches of a text, and how one person's marks are stored as one answer.

Offsets count code points, as Python does. A word is marked if a span touches it. An answer also
holds the number of words in its text and the words that each span touches, so agreement and gold
can be worked out from the votes alone, as `verify` must for a text that is withheld.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

import orjson

from tercet.core.text import word_bounds, words_in

LONGEST_MARKED_TEXT = 20_000


class Span(NamedTuple):
    """The stretch ``text[start:end]``, with its label."""

    start: int
    end: int
    label: str


class Marked(NamedTuple):
    """A span with the words that it touches.

    Attributes:
        first_word: the number of the first of them in the text, from 0.
        words: the offsets at which each of them starts and ends.
    """

    start: int
    end: int
    label: str
    first_word: int
    words: tuple[tuple[int, int], ...]


class Marking(NamedTuple):
    """One answer. With no spans it says "I looked, and marked nothing"."""

    word_count: int
    spans: tuple[Marked, ...]

    def marked_words(self, label: str | None = None) -> dict[int, tuple[int, int]]:
        """Return the offsets of the words that have this label, or any, by the words' numbers."""
        chosen = (one for one in self.spans if label in (None, one.label))
        return {n: word for one in chosen for n, word in enumerate(one.words, one.first_word)}

    def stored(self) -> str:
        spans = [
            {"start": start, "end": end, "label": label, "first_word": first, "words": words}
            for start, end, label, first, words in sorted(self.spans)
        ]
        return orjson.dumps({"word_count": self.word_count, "spans": spans}).decode()


@lru_cache(maxsize=1 << 16)
def read_marking(answer: str) -> Marking:
    """Read a stored answer. Raises ValueError for any other text."""
    try:
        held = orjson.loads(answer)
        spans = (
            Marked(**{**one, "words": tuple(map(tuple, one["words"]))}) for one in held["spans"]
        )
        return Marking(int(held["word_count"]), tuple(spans))
    except (LookupError, TypeError) as error:
        raise ValueError("this is no stored answer of spans") from error


def fault_of(span: Span, text: str) -> str | None:
    """Name what is wrong with a span's offsets, if anything is."""
    if span.start == span.end:
        return "empty"
    if span.start > span.end:
        return "reversed"
    return "out of range" if span.start < 0 or span.end > len(text) else None


def mark(text: str, spans: Iterable[Span]) -> tuple[str, list[tuple[Span, str]]]:
    """Make one person's spans on a text into a stored answer.

    Returns:
        The answer, and each span that is not in it as given, with the reason. One that is
        ``empty``, ``reversed`` or ``out of range`` is left out. One that is ``overlapping``
        another of its label is joined to it.
    """
    kept: list[Span] = []
    faults = []
    for span in sorted(spans, key=lambda span: (span.label, span.start, span.end)):
        if fault := fault_of(span, text):
            faults.append((span, fault))
        elif kept and kept[-1].label == span.label and span.start < kept[-1].end:
            faults.append((span, "overlapping"))
            kept[-1] = kept[-1]._replace(end=max(kept[-1].end, span.end))
        else:
            kept.append(span)
    starts, ends = word_bounds(text)
    marked = []
    for span in kept:
        first, last = bisect_right(ends, span.start), bisect_left(starts, span.end)
        words = tuple(zip(starts[first:last], ends[first:last], strict=True))
        marked.append(Marked(*span, first, words))
    return Marking(len(starts), tuple(marked)).stored(), faults


def relabelled(answer: str, spell: Callable[[str], str | None]) -> str | None:
    """Return the answer with its labels in the scheme's spelling, or None if one has none."""
    marking = read_marking(answer)
    labels = {one.label: spell(one.label) for one in marking.spans}
    if all(old == new for old, new in labels.items()):
        return answer
    if None in labels.values():
        return None
    spans = (one._replace(label=str(labels[one.label])) for one in marking.spans)
    return Marking(marking.word_count, tuple(spans)).stored()


def moved(answer: str, old_text: str, new_text: str) -> str:
    """Carry an answer to another form of its text: corrected, masked or spaced otherwise.

    A span keeps whatever stands where its characters stood. One that was deleted is dropped.
    """
    if old_text == new_text:
        return answer
    steps = SequenceMatcher(None, old_text, new_text, autojunk=False).get_opcodes()
    spans = []
    for span in read_marking(answer).spans:
        reached = []
        for change, start, end, new_start, new_end in steps:
            if start < span.end and span.start < end:
                if change == "equal":
                    new_end -= max(end - span.end, 0)
                    new_start += max(span.start - start, 0)
                reached += [new_start, new_end]
        spans += [Span(min(reached), max(reached), span.label)] if reached else []
    return mark(new_text, spans)[0]


def majority(answers: Sequence[str]) -> str:
    """Return the whole words that more than half of the answers mark, as one answer.

    A word takes the label that most of those people gave it, or each of those that tie.
    """
    markings = list(map(read_marking, answers))
    offsets = {n: word for marking in markings for n, word in marking.marked_words().items()}
    marked = Counter(number for marking in markings for number in marking.marked_words())
    by_label = {
        label: Counter(number for marking in markings for number in marking.marked_words(label))
        for label in {one.label for marking in markings for one in marking.spans}
    }
    gold = []
    for label, counts in by_label.items():
        won = sorted(
            number
            for number, votes in counts.items()
            if 2 * marked[number] > len(markings)
            and votes == max(other[number] for other in by_label.values())
        )
        for first, last in _runs(won):
            words = tuple(offsets[number] for number in range(first, last))
            gold.append(Marked(words[0][0], words[-1][1], label, first, words))
    return Marking(markings[0].word_count, tuple(gold)).stored()


def marks_match(first: str, second: str) -> bool:
    """Tell whether each answer marks at least half of every span of the other, with its label.

    So an edge may differ by a little, and a span that is missing or extra makes them differ.
    """
    one, other = read_marking(first), read_marking(second)
    for own, theirs in ((one, other), (other, one)):
        for span in own.spans:
            numbers = range(span.first_word, span.first_word + len(span.words))
            if 2 * len(theirs.marked_words(span.label).keys() & numbers) < len(numbers):
                return False
    return True


def spans_of_quotations(quoted: Iterable[tuple[str, str]], text: str) -> list[Span]:
    """Find quotations, each given with its label, as whole words in the text.

    Case and punctuation are ignored. To pick one of several places, a quotation may have words
    around it, with the marked ones in square brackets: ``are [always] late``.

    Raises:
        ValueError: a quotation is absent or ambiguous. The message names it.
    """
    words = list(words_in(text))
    keys = [word.key for word in words]
    spans = []
    for quotation, label in quoted:
        wanted = list(words_in(quotation))
        left, right = quotation.find("["), quotation.rfind("]")
        inner = [n for n, word in enumerate(wanted) if left < word.start < right and left >= 0]
        first, last = (inner[0], inner[-1]) if inner else (0, len(wanted) - 1)
        sought = [word.key for word in wanted]
        places = [at for at in range(len(keys)) if sought and keys[at : at + len(sought)] == sought]
        if not places:
            raise ValueError(f"The words {quotation!r} are not in the text.")
        if len(places) > 1:
            raise ValueError(f"The words {quotation!r} are in the text {len(places)} times.")
        spans.append(Span(words[places[0] + first].start, words[places[0] + last].end, label))
    return spans


def _runs(numbers: Sequence[int]) -> Iterable[tuple[int, int]]:
    held = set(numbers)
    starts = [number for number in numbers if number - 1 not in held]
    return zip(starts, [number + 1 for number in numbers if number + 1 not in held], strict=True)
