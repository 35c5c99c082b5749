"""Undoes the ways in which MTurk layouts spread answers over a batch's columns."""

import re

import orjson
import pandas as pd

from tercet.core.kinds import encode_choices
from tercet.core.tables import Table
from tercet.core.tables.cells import cell_text

INPUT = re.compile(r"input[. _]", re.IGNORECASE)
ANSWER = re.compile(r"answer[. _]", re.IGNORECASE)

_NUMBERED = re.compile(r"(.+?)[_-]?(\d+)(\.labels?)?")


def with_plain_answers(table: Table) -> pd.DataFrame:
    """Give each question one column, however the layout's form stored it."""
    frame = table.frame
    if packed := table.find("Answer.taskAnswers"):
        forms = [_form(cell, table, row) for row, cell in frame[packed].items()]
        unpacked = pd.DataFrame(forms, index=frame.index, dtype=object).fillna("")
        frame = frame.drop(columns=[packed, *frame.columns.intersection(unpacked.columns)])
        frame = pd.concat([frame, unpacked], axis=1)
    # Radio buttons and check boxes come as a true or false column for each option.
    options: dict[str, dict[str, str]] = {}
    for column in filter(ANSWER.match, frame.columns):
        question, _, option = column[len("Answer.") :].partition(".")
        if option and frame[column].str.lower().isin(["true", "false", ""]).all():
            options.setdefault(f"Answer.{question}", {})[option] = column
    for question, columns in options.items():
        cells = frame[list(columns.values())].map(str.lower).to_numpy()
        ticked = [
            [name for name, cell in zip(columns, row, strict=True) if cell == "true"]
            for row in cells
        ]
        shown = (cells != "").any(axis=1)
        if max(map(len, ticked)) > 1:
            answers = [
                encode_choices(one) if any_ else "" for one, any_ in zip(ticked, shown, strict=True)
            ]
        elif len(columns) == 1:
            answers = cells[:, 0].tolist()
        else:
            answers = ["".join(one) for one in ticked]
        frame = frame.drop(columns=list(columns.values())).assign(**{question: answers})
    return frame


def _form(cell: str, table: Table, row: int) -> dict[str, str]:
    fields = {}
    try:
        for form in orjson.loads(cell or "[]"):
            for name, value in form.items():
                for option, answer in value.items() if isinstance(value, dict) else [("", value)]:
                    fields[f"Answer.{name}.{option}".rstrip(".")] = cell_text(answer)
    except (ValueError, TypeError, AttributeError):
        cause = "The cell under Answer.taskAnswers is not the JSON that MTurk writes."
        raise table.error(cause, "Download the batch again.", row) from None
    return fields


def one_item_a_row(frame: pd.DataFrame, hit: str | None) -> tuple[pd.DataFrame, int]:
    """Split HITs with Input.text1, Input.text2... and an answer to each. Also count the items."""
    by_number: dict[int, dict[str, str]] = {}
    for column in frame.columns:
        if (INPUT.match(column) or ANSWER.match(column)) and (match := _NUMBERED.fullmatch(column)):
            by_number.setdefault(int(match[2]), {})[column] = match[1] + (match[3] or "")
    shapes = {frozenset(columns.values()) for columns in by_number.values()}
    names = shapes.pop() if len(shapes) == 1 else frozenset()
    if len(by_number) < 2 or not (any(map(INPUT.match, names)) and any(map(ANSWER.match, names))):
        return frame, 1
    if any(name in frame for name in names):
        return frame, 1
    shared = frame.drop(columns=[column for columns in by_number.values() for column in columns])
    pieces = []
    for number, columns in sorted(by_number.items()):
        piece = pd.concat([shared, frame[list(columns)].rename(columns=columns)], axis=1)
        if hit:
            piece[hit] += f"#{number}"
        pieces.append(piece[piece[list(filter(INPUT.match, names))].ne("").any(axis=1)])
    return pd.concat(pieces).sort_index(kind="stable"), len(by_number)
