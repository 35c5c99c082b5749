"""The ``tercet`` command. Command modules import the library inside their functions, so that
``--help`` loads none of it."""

import atexit
import gc
import io
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

import tercet
from tercet.cli import (
    agree,
    annotators,
    collect,
    collect_reddit,
    experiments,
    models,
    output,
    release,
    rounds,
    score,
    serve,
    studio,
    study,
    train,
    votes,
)
from tercet.cli.stages import StagedCommands, narrowed
from tercet.core.errors import TercetError

app = typer.Typer(
    help="Collect sentences, have them labelled, measure agreement, and release a scored data set.",
    no_args_is_help=True,
    cls=StagedCommands,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        output.say(f"tercet {tercet.__version__}")
        raise typer.Exit


@app.callback()
def _common_options(
    context: typer.Context,
    folder: Annotated[
        Path, typer.Option("--study", metavar="DIR", help="The study's folder.")
    ] = Path(),
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    context.obj = folder


collect.sources.command()(collect_reddit.reddit)
for _module in (
    studio,
    experiments,
    study,
    collect,
    rounds,
    serve,
    votes,
    annotators,
    models,
    agree,
    release,
    train,
    score,
):
    app.add_typer(_module.commands)


def main(arguments: list[str] | None = None) -> None:
    """Run a command, and turn the errors that a user can mend into one message."""
    if arguments is None:
        # Importing pandas makes many objects and no garbage: collecting costs a quarter second.
        gc.set_threshold(200_000, 50, 50)
        atexit.register(gc.freeze)
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # a pipe on Windows has no κ
                stream.reconfigure(errors="backslashreplace")
    try:
        words = sys.argv[1:] if arguments is None else arguments
        narrowed(app, words)(arguments, prog_name="tercet")
    except TercetError as error:
        output.tell(f"{'Failed' if error.exit_status == 1 else 'Error'}: {error}")
        sys.exit(error.exit_status)
    except OSError as error:
        place = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        mend = "Check the path, its permissions and the free space."
        output.tell(f"Error: {place}{error.strerror or error}. {mend}")
        sys.exit(2)
