"""How to read a file of votes: the options that `agree`, `aggregate` and `import` share."""

import csv
import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, Literal

import typer

_LAYOUT, _DOUBTS = "Which column is which", "When the reading stops"
_ONE, _MANY = str | None, list[str] | None
_JOINED_BY_COMMAS = ("annotators", "item_columns", "counts", "round_order")

# For each field of `Columns`: its type on the command line, flag, value and help.
_OPTIONS: dict[str, dict[str, tuple[Any, str, str | None, str]]] = {
    _LAYOUT: {
        "item": (_MANY, "--item", "COL", "The column of item ids. Several name it together."),
        "text": (_ONE, "--text", "COL", "The column that holds the text."),
        "context": (_MANY, "--context", "COL", "A column shown with the text. May repeat."),
        "annotator": (_ONE, "--annotator", "COL", "One row per vote: who gave it."),
        "labels": (_MANY, "--label", "COL", "A column of labels. Repeat it for each question."),
        "spans": (_MANY, "--spans", "COL", "A column of marked words: quoted, or offsets."),
        "annotators": (_ONE, "--annotators", "COL,COL", "One column per annotator: the columns."),
        "item_columns": (_ONE, "--item-columns", "COL,COL", "One column per item, as in a survey."),
        "counts": (_ONE, "--counts", "COL,COL", "One column per label, with its number of votes."),
        "question": (_ONE, "--question", "NAME", "The question that a file's labels answer."),
        "by": (_ONE, "--by", "NAME", "Who gave the labels, in one person's file."),
        "group": (_ONE, "--group", "COL", "The column that ties related items, or none."),
        "sheet": (_ONE, "--sheet", "NAME", "Read only this worksheet."),
    },
    _DOUBTS: {
        "encoding": (_ONE, "--encoding", "NAME", "For text that is not UTF-8, such as cp1252."),
        "blanks": (_MANY, "--blank", "VALUE", "A value that means no answer, such as NA."),
        "same": (_MANY, "--same", "A=B", "Read the label, name or text A as B."),
        "as_is": (_MANY, "--as-is", "VALUE", "This label or name is no mistake."),
        "ignore": (_MANY, "--ignore", "NAME", "The rows under this name are no votes."),
        "models": (_MANY, "--model", "NAME", "This annotator is a model. May repeat."),
        "persons": (_MANY, "--person", "NAME", "This annotator only sounds like a model."),
        "keep_latest": (bool, "--keep-latest", None, "Count a person's latest row only."),
        "round_order": (_ONE, "--round-order", "NAME,NAME", "The rounds, earliest first."),
        "dates": (
            Literal["day-first", "month-first"] | None, "--dates", None, "How to read 05/03/2025.",
        ),
        "lists": (
            Literal["sets", "positions"] | None, "--lists", None,
            "Whether '1, 2' is a set of labels, or one label for each sentence.",
        ),
    },
}  # fmt: skip


def with_vote_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command these options, and pass them to it together, as its argument ``columns``."""
    added = [
        inspect.Parameter(
            f"column_{name}",
            inspect.Parameter.KEYWORD_ONLY,
            default=False if kind is bool else None,
            annotation=Annotated[
                kind, typer.Option(flag, metavar=value, help=words, rich_help_panel=panel)
            ],
        )
        for panel, options in _OPTIONS.items()
        for name, (kind, flag, value, words) in options.items()
    ]

    @wraps(command)
    def run(**arguments: Any) -> None:
        from tercet.formats.votes import Columns

        given = {one.name.removeprefix("column_"): arguments.pop(one.name) for one in added}
        for name in _JOINED_BY_COMMAS:  # a name that holds a comma stands in quotation marks
            cells = next(csv.reader([given[name] or ""], skipinitialspace=True), [])
            given[name] = list(filter(None, map(str.strip, cells)))
        command(columns=Columns(**given), **arguments)

    own = [one for one in inspect.signature(command).parameters.values() if one.name != "columns"]
    run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    run.__annotations__ = {one.name: one.annotation for one in (*own, *added)}
    return run
