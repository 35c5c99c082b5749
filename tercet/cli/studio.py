"""``tercet studio``."""

from typing import Annotated

import typer

from tercet.cli import output
from tercet.cli.options import Team, comma_list, current_study

commands = typer.Typer()
studio = typer.Typer(help="Run the study's own Label Studio server.", no_args_is_help=True)
commands.add_typer(studio, name="studio")


@studio.command()
def start(
    context: typer.Context,
    team: Team = None,
    host: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Where to listen. Default: 127.0.0.1.")
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, help="The port. Default: the last one used, or 8080."),
    ] = None,
    public_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The HTTPS address at which people reach it.")
    ] = None,
) -> None:
    """Start the server in the background, and make the team's accounts."""
    from tercet.annotation.channels.label_studio.server import start_studio

    study = current_study(context)
    output.tell("Starting Label Studio. The first start takes a minute or two.")
    started = start_studio(
        study, team=comma_list(team), host=host, port=port, public_url=public_url
    )
    output.warn(started.warnings)
    output.say(f"Label Studio is running at {started.url}")
    if started.new_accounts:
        output.say(f"New accounts: {', '.join(started.new_accounts)}")
    output.say(f"Passwords are in {started.secrets_file}. Give each person their own.")
    first = "tercet round open --team EMAIL,EMAIL,EMAIL"
    output.next_step("tercet round pull" if started.open_rounds else first)


@studio.command()
def stop(context: typer.Context) -> None:
    """Stop the server. Its projects and answers stay."""
    from tercet.annotation.channels.label_studio.server import stop_studio

    stopped = stop_studio(current_study(context))
    output.say("Label Studio has stopped." if stopped else "Label Studio was not running.")
    output.next_step("tercet studio start, to go on labelling")
