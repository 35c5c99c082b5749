"""Options and arguments that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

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
