"""Turns a cell of quoted words or of offsets into a stored answer of spans.

A cell of offsets is a JSON list of ``[start, end]``, ``[start, end, label]``, or objects with
``start``, ``end`` and perhaps ``label`` (or ``labels``) and ``text``. Any other cell quotes words,
unless it is a stored answer already.
"""

import ast
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import orjson

from tercet.core.errors import listing
from tercet.core.kinds import split_choices
from tercet.core.scheme import Question
from tercet.core.spans import (
    LONGEST_MARKED_TEXT,
    Span,
    fault_of,
    mark,
    read_marking,
    spans_of_quotations,
)
from tercet.core.text import label_key
from tercet.core.wording import Wording

NOTHING_MARKED = "[]"
UNLABELLED = "marked"
_USUAL_WORDING = Wording()
WRITE_OFFSETS = 'Write offsets as [[0, 3], [8, 12, "label"]], each with its start and end.'
_OFFSETS = re.compile(r"\[\s*([\[({]|\d+\s*[,\]])")

_SPACES, _UTF_16, _ELSEWHERE, LOST = "spaces", "utf-16", "elsewhere", "not its words"
UNPLACED, TOO_LONG = "unplaced", "too long"
# What each fault is, and what was done about it.
SPAN_FAULTS = {
    "empty": "Left out, as they are empty",
    "reversed": "Left out, as they end before they start",
    "out of range": "Cut at the end of the text, or left out if they start outside it",
    "overlapping": "Joined to a span of the same label that they overlap",
    _SPACES: "Kept, though their offsets give the words saved with them only apart from spaces",
    _UTF_16: "Recounted, as their offsets take an emoji for two characters",
    _ELSEWHERE: "Moved to the one place where the words saved with them stand",
    LOST: "Left out, as their offsets do not give the words saved with them",
    UNPLACED: "Left out until their quotations are mended (pick a place so: are [always] late)",
    TOO_LONG: f"Left out, as their text has over {LONGEST_MARKED_TEXT:,} characters",
}
# With these faults, an answer still marks all that was meant.
MENDED_FAULTS = ("overlapping", _SPACES, _UTF_16, _ELSEWHERE)


class Region(NamedTuple):
    """A span as a tool saved it, with the words that it was meant to cover if they are known."""

    start: int
    end: int
    label: str
    text: str | None = None


def offsets_cell(regions: Iterable[Region]) -> str:
    """Write regions as a cell that `read_cell` reads."""
    return orjson.dumps([tuple(region) for region in regions]).decode()


def placed(regions: Iterable[Region], text: str) -> tuple[str, list[tuple[Span, str]]]:
    """Check regions against their saved words, then store them as `core.spans.mark` does.

    A region that only runs on past the end of the text is cut there, and keeps its words.
    """
    spans, faults = [], []
    for region in regions:
        span = Span(region.start, region.end, region.label)
        # Label Studio saves a line break as a backslash and an n.
        saved, given = region.text or "", text[region.start : region.end]
        if not saved.strip() or given == saved or given == (saved := saved.replace("\\n", "\n")):
            if 0 <= span.start < len(text) < span.end:
                faults.append((span, "out of range"))
                span = span._replace(end=len(text))
            spans.append(span)
            continue
        found, fault = _found_again(span, saved, text)
        faults.append((span, fault))
        spans += [found] if found else []
    answer, more = mark(text, spans)
    return answer, faults + more


def _found_again(span: Span, saved: str, text: str) -> tuple[Span | None, str]:
    # Label Studio counts code points, but its early versions counted UTF-16 units as browsers do.
    units = text.encode("utf-16-le", "surrogatepass")
    start, end = (len(units[: 2 * at].decode("utf-16-le", "ignore")) for at in span[:2])
    recounted = Span(start, end, span.label)
    if text[start:end] == saved and not fault_of(recounted, text):
        return recounted, _UTF_16
    for one, fault in ((span, _SPACES), (recounted, _UTF_16)):
        if not fault_of(one, text) and text[one.start : one.end].split() == saved.split():
            return one, fault
    if text.count(words := saved.strip()) == 1:
        return Span(text.index(words), text.index(words) + len(words), span.label), _ELSEWHERE
    return None, LOST


def says_nothing(cell: str, wording: Wording | None) -> bool:
    """Know ``[]``, and the words that a sheet offers in its place."""
    phrases = (
        NOTHING_MARKED,
        _USUAL_WORDING.nothing_marked,
        (wording or _USUAL_WORDING).nothing_marked,
    )
    return label_key(cell) in map(label_key, phrases)


def other_labels(answer: str, question: Question) -> tuple[str, str]:
    """Return the cause and the remedy for an answer with a label that the question lacks."""
    return (
        f"The spans here are labelled {listing(question.chosen(answer))}, and the labels of "
        f"{question.name!r} are {listing(question.labels, 20)}.",
        "Give each span one of those, or add its label to the scheme's aliases.",
    )


def is_stored(cell: str) -> bool:
    """Know an answer as a study or a release holds it, which needs no text."""
    try:
        return cell.startswith("{") and read_marking(cell) is not None
    except ValueError:
        return False


def fits(answer: str, text: str) -> bool:
    """Say whether a stored answer's words stand in this text where it says that they do."""
    marking = read_marking(answer)
    return mark(text, [Span(*one[:3]) for one in marking.spans])[0] == marking.stored()


def read_cell(
    cell: str, text: str, labels: tuple[str, ...]
) -> tuple[str | None, list[tuple[str, str]]]:
    """Return one cell's stored answer, if it gives one, and each fault with what has it.

    Raises:
        ValueError: the cell begins as offsets do, and holds none.
    """
    if len(text) > LONGEST_MARKED_TEXT:
        return None, [(TOO_LONG, f"{len(text):,} characters")]
    label = labels[0] if len(labels) == 1 else UNLABELLED
    if cell == NOTHING_MARKED or _OFFSETS.match(cell):
        try:
            answer, faults = placed(_regions(cell, label), text)
        except (ValueError, TypeError, LookupError, SyntaxError, RecursionError) as error:
            raise ValueError("these are no offsets") from error
    else:
        try:
            spans = spans_of_quotations(dict.fromkeys(_quotations(cell, label, labels)), text)
        except ValueError as error:
            # Without that quotation the answer would say that the person left its words unmarked.
            return None, [(UNPLACED, str(error).removesuffix("."))]
        answer, faults = mark(text, spans)
    return answer, [(fault, f"{span.start} to {span.end}") for span, fault in faults]


def _regions(cell: str, label: str) -> Iterator[Region]:
    try:
        listed: Any = orjson.loads(cell)
    except orjson.JSONDecodeError:
        listed = ast.literal_eval(cell)  # as pandas writes a list
    for one in listed:
        if isinstance(one, dict):
            start, end, saved = one["start"], one["end"], one.get("text")
            given = one.get("labels") or [one.get("label")]
        else:
            padded = [*one, None, None]
            start, end, own, saved = padded[:4]
            given = [own]
        if not (isinstance(start, int) and isinstance(end, int) and isinstance(saved, str | None)):
            raise TypeError("not a span")
        for own in [given] if isinstance(given, str) else given:
            yield Region(start, end, label if own in (None, "") else str(own), saved)


def _quotations(cell: str, label: str, labels: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Where a question has labels, a quotation may begin with its own: ``group: the young``."""
    keys = set(map(label_key, labels))
    for line in cell.splitlines():
        for quotation in split_choices(line):
            own, colon, words = quotation.partition(":")
            if colon and label_key(own) in keys:
                yield words.strip(), own.strip()
            elif quotation.strip():
                yield quotation, label
