"""The COLUMNS options of the commands that read vote files."""

from typing import TYPE_CHECKING, Annotated

import typer

from tercet.cli.options import comma_list

if TYPE_CHECKING:
    from tercet.annotation.readers import Columns

ItemColumn = Annotated[
    str | None, typer.Option("--item", metavar="COL", help="The column of item ids.")
]
AnnotatorColumn = Annotated[
    str | None,
    typer.Option("--annotator", metavar="COL", help="One row per vote: who gave it."),
]
LabelColumns = Annotated[
    list[str] | None,
    typer.Option("--label", metavar="COL", help="A column of labels. Repeat it for each question."),
]
AnnotatorColumns = Annotated[
    str | None,
    typer.Option("--annotators", metavar="COL,COL", help="One column per annotator: the columns."),
]
QuestionName = Annotated[
    str | None,
    typer.Option("--question", metavar="NAME", help="The question that a file's labels answer."),
]
By = Annotated[
    str | None,
    typer.Option("--by", metavar="NAME", help="Who gave the labels, in one person's file."),
]
GroupColumn = Annotated[
    str | None,
    typer.Option("--group", metavar="COL", help="The column that ties related items, or none."),
]
BlankValues = Annotated[
    list[str] | None,
    typer.Option("--blank", metavar="VALUE", help="A value that means no answer, such as NA."),
]


def given_columns(
    *,
    item: str | None = None,
    text: str | None = None,
    annotator: str | None = None,
    labels: list[str] | None = None,
    annotators: str | list[str] | None = None,
    question: str | None = None,
    by: str | None = None,
    sheet: str | None = None,
    group: str | None = None,
    blanks: list[str] | None = None,
) -> "Columns":
    from tercet.annotation.readers import Columns

    return Columns(
        item=item,
        text=text,
        annotator=annotator,
        labels=labels or (),
        annotators=comma_list(annotators),
        question=question,
        by=by,
        sheet=sheet,
        group=group,
        blanks=blanks or (),
    )
