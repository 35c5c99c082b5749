"""Reads the marked words among finished labels, written in any of a vote file's ways."""

from collections.abc import Callable

import pandas as pd

from tercet.core.errors import InputError
from tercet.core.scheme import Question
from tercet.core.wording import Wording
from tercet.formats.tables.span_cells import (
    MENDED_FAULTS,
    NOTHING_MARKED,
    WRITE_OFFSETS,
    is_stored,
    other_labels,
    read_cell,
    says_nothing,
)


def stored_spans(
    cells: "pd.Series[str]",
    texts: "pd.Series[str]",
    question: Question,
    wording: Wording,
    error: Callable[[str, str, int], InputError],
) -> "pd.Series[str]":
    """Return each cell as a stored answer. Gold is whole, so a span that would be lost stops it.

    Args:
        error: makes the error for a cause, a remedy and a row.
    """
    name, answers = question.name, cells.str.strip()
    for row, cell, text in zip(cells.index, answers.tolist(), texts.tolist(), strict=True):
        if not cell or is_stored(cell):
            continue
        if not text:
            cause = f"The spans under {name!r} point into a text, and this row has none."
            raise error(cause, "Add a column of texts.", row)
        try:
            typed = NOTHING_MARKED if says_nothing(cell, wording) else cell
            answer, faults = read_cell(typed, text, question.labels)
        except ValueError:
            cause = f"{cell[:60]!r} under {name!r} is neither quoted words nor offsets."
            raise error(cause, WRITE_OFFSETS, row) from None
        if lost := [f"{what} ({fault})" for fault, what in faults if fault not in MENDED_FAULTS]:
            cause = f"A span under {name!r} does not fit its text: {lost[0]}."
            raise error(cause, "Mend the cell. Write [] where nothing is marked.", row)
        if question.canonical(str(answer)) is None:
            raise error(*other_labels(str(answer), question), row)
        answers.loc[row] = answer
    return answers
