"""Options and arguments that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tercet.core.errors import InputError

if TYPE_CHECKING:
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


Context = Annotated[
    list[str] | None,
    typer.Option(
        "--context", metavar="COL", help="A column that is shown with the text. May repeat."
    ),
]
GroupColumn = Annotated[
    str | None,
    typer.Option("--group", metavar="COL", help="The column that ties related items, or none."),
]
BlankValues = Annotated[
    list[str] | None,
    typer.Option("--blank", metavar="VALUE", help="A value that means no answer, such as NA."),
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


def given_bands(values: list[str] | None) -> dict[str, list[float]]:
    """Read each ``age=30,45``."""
    try:
        parts = [value.replace("−", "-").rsplit("=", 1) for value in values or ()]
        return {name: list(map(float, comma_list(cuts))) for name, cuts in parts}
    except ValueError:
        raise InputError("--bands needs a name and numbers.", "Write --bands age=30,45.") from None
