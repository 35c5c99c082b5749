"""Turns cells of quoted words or of offsets into stored spans answers, whatever file held them.

A cell of offsets is a JSON list of ``[start, end]``, ``[start, end, label]``, or objects with
``start``, ``end`` and perhaps ``label`` (or ``labels``) and ``text``. Any other cell quotes words.
"""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import orjson
import pandas as pd
from numpy.typing import NDArray

from tercet.core.conditions import asked_rows
from tercet.core.errors import counted, listing
from tercet.core.kinds import KINDS, LONGEST_WRITTEN_ANSWER, SPANS, split_choices
from tercet.core.spans import LONGEST_MARKED_TEXT, Span, fault_of, mark, moved, spans_of_quotations
from tercet.core.submissions import ANSWERED, EMPTY
from tercet.core.text import label_key, name_key, normalise
from tercet.formats.votes.codes import coded, only, renamed

if TYPE_CHECKING:
    from tercet.core.scheme import Question
    from tercet.formats.votes.file_votes import FileVotes, Request

NOTHING_MARKED = "[]"
UNLABELLED = "marked"
_OFFSETS = re.compile(r"\[\s*([\[({]|\d+\s*[,\]])")
_NAMED = 10
_ENOUGH_TO_JUDGE = 10

_SPACES, _UTF_16, _ELSEWHERE, _LOST = "spaces", "utf-16", "elsewhere", "not its words"
_UNPLACED, _TOO_LONG = "unplaced", "too long"
# What each fault is, and what was done about it.
SPAN_FAULTS = {
    "empty": "Left out, as they are empty",
    "reversed": "Left out, as they end before they start",
    "out of range": "Cut at the end of the text, or left out if they start outside it",
    "overlapping": "Joined to a span of the same label that they overlap",
    _SPACES: "Kept, though their offsets give the words saved with them only apart from spaces",
    _UTF_16: "Recounted, as their offsets take an emoji for two characters",
    _ELSEWHERE: "Moved to the one place where the words saved with them stand",
    _LOST: "Left out, as their offsets do not give the words saved with them",
    _UNPLACED: "Left out until their quotations are mended (pick a place so: are [always] late)",
    _TOO_LONG: f"Left out, as their text has over {LONGEST_MARKED_TEXT:,} characters",
}


class Region(NamedTuple):
    """A span as a tool saved it, with the words that it was meant to cover if they are known."""

    start: int
    end: int
    label: str
    text: str | None = None


def offsets_cell(regions: Iterable[Region]) -> str:
    """Write regions as a cell that `read_spans` reads."""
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
    return None, _LOST


def read_spans(part: FileVotes, request: Request) -> None:
    """Store the answers of a file's spans questions, and name what is faulty in them.

    Call it once the questions have their names. Written answers past their limit are named too.
    """
    named = set(map(name_key, request.columns.spans))
    for name in list(part.answers):
        question = request.scheme.question(name) if request.scheme else None
        kind = question.behaviour if question else KINDS[part.kinds.get(name, "single")]
        if kind.marks_text or (not question and name_key(name) in named):
            part.answers[name] = _stored(part, name, _filled_in(part, name, request), question)
            part.kinds[name] = SPANS.name
        elif kind.is_written:
            _leave_out_long_answers(part, name)


def _filled_in(part: FileVotes, name: str, request: Request) -> pd.Categorical:
    """Tell "looked and marked nothing" from "did not look", and write the first as ``[]``."""
    blanks = set(map(label_key, request.columns.blanks))
    given = part.answers[name].array
    cells = renamed(given, [cell.strip() for cell in given.categories.tolist()])
    asked = _asked(part, name, request)
    blank = pd.isna(cells) & asked & part.rows["status"].isin([ANSWERED, EMPTY]).to_numpy()
    cells = renamed(cells, [c if label_key(c) not in blanks else "" for c in cells.categories])
    # A reader that knew the question's kind has told the two apart already.
    says_so = NOTHING_MARKED in cells.categories or name in part.kinds
    if blank.any() and not (says_so or "" in blanks or part.one_answer_a_row):
        others = part.answers.drop(columns=name).notna().any(axis=1).to_numpy()
        if not others.any():
            raise part.error(
                f"{counted(int(blank.sum()), 'cell')} under {name!r} may mean that nothing was "
                "marked, or that nobody looked.",
                f"Write {NOTHING_MARKED} where nothing was marked, or give --blank '' if a blank "
                "is no answer.",
                int(blank.argmax()),
            )
        cells = cells.add_categories([NOTHING_MARKED])
        cells[blank & others] = NOTHING_MARKED
        part.reading.append(
            f"a blank under {name!r} beside another answer says that nothing was marked (give "
            "--blank '' if it is no answer)"
        )
    return only(cells, asked | np.asarray(cells != NOTHING_MARKED))


def _asked(part: FileVotes, name: str, request: Request) -> NDArray[np.bool_]:
    if not (scheme := request.scheme):
        return np.ones(len(part.rows), dtype=bool)
    choices = {
        one.name: renamed(cells.array, list(map(one.canonical, cells.cat.categories)))
        for one in scheme.questions
        if one.behaviour.is_choice and (cells := part.answers.get(one.name)) is not None
    }
    return asked_rows(scheme, scheme.question(name), pd.DataFrame(choices, index=part.rows.index))


def _stored(
    part: FileVotes, name: str, cells: pd.Categorical, question: Question | None
) -> pd.Categorical:
    if "text" not in part.rows:
        cause = f"The spans under {name!r} point into a text, and no column holds it."
        raise part.error(cause, "Name the text's column with --text COL.")
    texts = part.rows["text"].astype(object).fillna("").tolist()
    values = cells.categories.tolist()
    labels = question.labels if question else ()
    answers: list[str | None] = [None] * len(cells)
    faults: dict[str, list[tuple[int, str]]] = defaultdict(list)
    known: dict[tuple[int, str], tuple[str | None, list[tuple[str, str]]]] = {}
    for row, (code, text) in enumerate(zip(cells.codes.tolist(), texts, strict=True)):
        if code < 0:
            continue
        if (code, text) not in known:
            try:
                known[code, text] = _answer(values[code], text, labels)
            except (ValueError, TypeError, LookupError, SyntaxError, RecursionError):
                raise part.error(
                    f"{values[code][:60]!r} under {name!r} is neither quoted words nor offsets.",
                    'Write offsets as [[0, 3], [8, 12, "label"]], each with its start and end.',
                    row,
                ) from None
        answers[row], found = known[code, text]
        for fault, what in found:
            faults[fault].append((row, what))
    _refuse_another_text(part, name, cells, faults)
    stored = coded(answers)
    if question:
        _refuse_other_labels(part, stored, question)
    for fault, places in faults.items():
        count = counted(len(places), "answer" if fault in (_UNPLACED, _TOO_LONG) else "span")
        shown = "; ".join(f"{what} ({part.where(row)})" for row, what in places[:_NAMED])
        more = f"; and {len(places) - _NAMED:,} more" if places[_NAMED:] else ""
        part.warnings.append(f"{SPAN_FAULTS[fault]}: {count} under {name!r}. {shown}{more}.")
    return stored


def _answer(
    cell: str, text: str, labels: tuple[str, ...]
) -> tuple[str | None, list[tuple[str, str]]]:
    """Return one cell's stored answer, if it gives one, and each fault with what has it."""
    if len(text) > LONGEST_MARKED_TEXT:
        return None, [(_TOO_LONG, f"{len(text):,} characters")]
    label = labels[0] if len(labels) == 1 else UNLABELLED
    if cell == NOTHING_MARKED or _OFFSETS.match(cell):
        answer, faults = placed(_regions(cell, label), text)
    else:
        try:
            spans = spans_of_quotations(dict.fromkeys(_quotations(cell, label, labels)), text)
        except ValueError as error:
            # Without that quotation the answer would say that the person left its words unmarked.
            return None, [(_UNPLACED, str(error).removesuffix("."))]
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


def _refuse_another_text(
    part: FileVotes, name: str, cells: pd.Categorical, faults: dict[str, list[tuple[int, str]]]
) -> None:
    failed = {row for why in (_LOST, _UNPLACED, "out of range") for row, _ in faults.get(why, ())}
    marked = int((pd.notna(cells) & (cells != NOTHING_MARKED)).sum())
    if marked >= _ENOUGH_TO_JUDGE and 2 * len(failed) > marked:
        raise part.error(
            f"{len(failed):,} of the {marked:,} answers under {name!r} do not fit their text.",
            "Name the text that they mark with --text COL, or the other questions with --label.",
            min(failed),
        )


def _refuse_other_labels(part: FileVotes, answers: pd.Categorical, question: Question) -> None:
    votes = only(answers, (part.rows["status"] == ANSWERED).to_numpy())
    for answer in votes.remove_unused_categories().categories.tolist():
        if question.canonical(answer) is None:
            raise part.error(
                f"The spans here are labelled {listing(SPANS.chosen(answer))}, and the labels of "
                f"{question.name!r} are {listing(question.labels, 20)}.",
                "Give each span one of those, or add its label to the scheme's aliases.",
                int((votes == answer).argmax()),
            )


def _leave_out_long_answers(part: FileVotes, name: str) -> None:
    cells = part.answers[name].array
    too_long = [c for c in cells.categories if len(normalise(c)) > LONGEST_WRITTEN_ANSWER]
    if (rows := np.flatnonzero(cells.isin(too_long))).size:
        part.answers[name] = cells.remove_categories(too_long)
        part.warnings.append(
            f"Left out, as they have over {LONGEST_WRITTEN_ANSWER:,} characters: "
            f"{counted(rows.size, 'answer')} under {name!r} "
            f"({'; '.join(map(part.where, rows[:_NAMED]))})."
        )


def on_item_texts(answers: pd.Categorical, texts: Any, item_texts: Any) -> pd.Categorical:
    """Carry each row's answer from the text in that row to its item's form of the text."""
    old, new = np.asarray(texts, dtype=object), np.asarray(item_texts, dtype=object)
    rows = np.flatnonzero(pd.notna(answers) & pd.notna(new) & (old != new))
    if not rows.size:
        return answers
    cells = np.asarray(answers, dtype=object).copy()
    cells[rows] = [moved(cells[row], old[row], new[row]) for row in rows]
    return coded(pd.Series(cells).fillna(""))
