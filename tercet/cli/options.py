"""Options and arguments that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tercet.core.errors import InputError

if TYPE_CHECKING:
    from tercet.formats.votes import Columns
    from tercet.study.folder import Study

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int | None, typer.Option(min=0, help="Random seed. Default: the study's.")]
SchemeName = Annotated[
    str | None, typer.Option("--scheme", metavar="S", help="A built-in scheme, or a TOML file.")
]
TextColumn = Annotated[
    str | None, typer.Option("--text", metavar="COL", help="The column that holds the text.")
]
Team = Annotated[
    list[str] | None,
    typer.Option(metavar="EMAIL,EMAIL,…", help="The annotators. Default: the study's team."),
]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="Read only this worksheet.")]


def study_folder(context: typer.Context) -> Path:
    folder: Path = context.find_root().obj
    return folder


def current_study(context: typer.Context) -> "Study":
    """Open the study named by ``--study``, or the one in the current folder."""
    from tercet.study.folder import open_study

    return open_study(study_folder(context))


def comma_list(values: str | list[str] | None) -> list[str]:
    """Read ``a,b`` or a repeated option as one list."""
    joined = values if isinstance(values, str) else ",".join(values or [])
    return [part.strip() for part in joined.split(",") if part.strip()]


ItemColumn = Annotated[
    list[str] | None,
    typer.Option("--item", metavar="COL", help="The column of item ids. Several name it together."),
]
Context = Annotated[
    list[str] | None,
    typer.Option(
        "--context", metavar="COL", help="A column that is shown with the text. May repeat."
    ),
]
AnnotatorColumn = Annotated[
    str | None,
    typer.Option("--annotator", metavar="COL", help="One row per vote: who gave it."),
]
LabelColumns = Annotated[
    list[str] | None,
    typer.Option("--label", metavar="COL", help="A column of labels. Repeat it for each question."),
]
SpanColumns = Annotated[
    list[str] | None,
    typer.Option("--spans", metavar="COL", help="A column of marked words: quoted, or offsets."),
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
Models = Annotated[
    list[str] | None,
    typer.Option("--model", metavar="NAME", help="This annotator is a model. May repeat."),
]
Persons = Annotated[
    list[str] | None,
    typer.Option("--person", metavar="NAME", help="This annotator only sounds like a model."),
]
People = Annotated[
    list[Path] | None,
    typer.Option("--people", metavar="FILE", help="The annotators' attributes, one row each."),
]
BandCuts = Annotated[
    list[str] | None,
    typer.Option(
        "--bands", metavar="ATTRIBUTE=N,N", help="Cut an attribute's numbers, as in age=30,45."
    ),
]
Encoding = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="For text that is not UTF-8 or UTF-16, such as cp1252."),
]


def given_columns(
    *,
    item: list[str] | None = None,
    text: str | None = None,
    context: list[str] | None = None,
    spans: list[str] | None = None,
    annotator: str | None = None,
    labels: list[str] | None = None,
    annotators: str | list[str] | None = None,
    question: str | None = None,
    by: str | None = None,
    sheet: str | None = None,
    group: str | None = None,
    blanks: list[str] | None = None,
    encoding: str | None = None,
    models: list[str] | None = None,
    persons: list[str] | None = None,
) -> "Columns":
    from tercet.formats.votes import Columns

    return Columns(
        item=item or (),
        text=text,
        context=context or (),
        spans=spans or (),
        annotator=annotator,
        labels=labels or (),
        annotators=comma_list(annotators),
        question=question,
        by=by,
        sheet=sheet,
        group=group,
        blanks=blanks or (),
        encoding=encoding,
        models=models or (),
        persons=persons or (),
    )


def given_bands(values: list[str] | None) -> dict[str, list[float]]:
    """Read each ``age=30,45``."""
    try:
        parts = [value.replace("−", "-").rsplit("=", 1) for value in values or ()]
        return {name: list(map(float, comma_list(cuts))) for name, cuts in parts}
    except ValueError:
        raise InputError("--bands needs a name and numbers.", "Write --bands age=30,45.") from None
