"""``tercet serve`` and ``tercet round links``."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from tercet.cli import output
from tercet.cli.options import Json, comma_list, current_study
from tercet.cli.rounds import rounds, show_places

if TYPE_CHECKING:
    from tercet.annotation.channels.web.server import Serving
    from tercet.annotation.web_links import RoundLinks

commands = typer.Typer()


@commands.command()
def serve(
    context: typer.Context,
    port: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=65535, help="The port. Default: 8300.")
    ] = None,
    host: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Where to listen. Default: 127.0.0.1.")
    ] = None,
    public_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The HTTPS address at which people reach it.")
    ] = None,
) -> None:
    """Run Tercet's own page, for the rounds that were opened with --via web."""
    from tercet.annotation.channels.web import server
    from tercet.annotation.channels.web.links import DEFAULT_HOST, DEFAULT_PORT
    from tercet.annotation.web_links import round_links

    study = current_study(context)

    def started(serving: "Serving") -> None:
        output.warn(serving.warnings)
        output.say(f"Serving {', '.join(serving.rounds) or 'no round yet'} at {serving.url}")
        output.tell("Stop it with Ctrl+C. Other commands work while it runs.")
        if not serving.rounds:
            output.next_step("tercet round open --via web, in another terminal")
        elif sys.stdout.isatty():
            _show_links(round_links(study))
        else:  # a log must hold no secret
            output.next_step("tercet round links, for each person's link at this address")

    server.serve(
        study,
        port=DEFAULT_PORT if port is None else port,
        host=host or DEFAULT_HOST,
        public_url=public_url,
        on_start=started,
    )


@rounds.command()
def links(
    context: typer.Context,
    name: Annotated[
        str | None, typer.Argument(metavar="[ROUND]", help="The round. Default: all open ones.")
    ] = None,
    revoke: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="End this person's link.")
    ] = None,
    replace: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="End this person's link, and make a new one."),
    ] = None,
    replace_curator: Annotated[
        bool, typer.Option("--replace-curator", help="Make a new link to the curator's page.")
    ] = False,
    json: Json = False,
) -> None:
    """List, revoke or replace the private links to Tercet's own page."""
    from tercet.annotation.web_links import round_links

    found = round_links(
        current_study(context),
        name,
        revoke=comma_list(revoke),
        replace=comma_list(replace),
        replace_curator=replace_curator,
    )
    if json:
        return output.print_json(found)
    _show_links(found)
    if revoke:
        return output.next_step("tercet round reassign --remove NAME, to move what they owe")
    return output.next_step("send each person their own link")


def _show_links(found: "RoundLinks") -> None:
    for name, places in found.rounds.items():
        output.say(f"Round {name}:")
        show_places(places)
        output.say()
    output.say(f"The curator's page, which is not for annotators: {found.curator}")
