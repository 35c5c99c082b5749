"""``tercet round``."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tercet.cli import output
from tercet.cli.options import BlankValues, Encoding, Json, Seed, Team, comma_list, current_study
from tercet.core.errors import counted, listing

if TYPE_CHECKING:
    from tercet.annotation.rounds.delivery import RoundUpdate
    from tercet.annotation.rounds.forecast import Forecast
    from tercet.annotation.rounds.progress import RoundStatus

commands = typer.Typer()
rounds = typer.Typer(help="Open, follow and close rounds of labelling.", no_args_is_help=True)
commands.add_typer(rounds, name="round")

RoundName = Annotated[
    str | None, typer.Argument(metavar="[ROUND]", help="The round. Default: the open one.")
]


@rounds.command("open")
def open_(
    context: typer.Context,
    team: Team = None,
    items: Annotated[
        int | None,
        typer.Option(metavar="N", help="How many items to take. Default: all that lack votes."),
    ] = None,
    via: Annotated[
        str | None,
        typer.Option(
            metavar="CHANNEL",
            help="Where people label: label-studio (the default), web, prolific or sheets.",
        ),
    ] = None,
    votes: Annotated[
        int | None, typer.Option(metavar="K", help="How many people label each item. Default: 3.")
    ] = None,
    stratify: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Keep the proportions of source, category or a detail."),
    ] = None,
    disagreements: Annotated[
        str | None,
        typer.Option(metavar="ROUND", help="Take the items on which that round's votes differ."),
    ] = None,
    labelled: Annotated[
        str | None,
        typer.Option(metavar="QUESTION=LABEL", help="Take the items that have this gold label."),
    ] = None,
    from_file: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE", help="Take the items that this file lists."),
    ] = None,
    uncertain: Annotated[
        str | None,
        typer.Option(metavar="TASK", help="With --from: take the least certain predictions."),
    ] = None,
    likely: Annotated[
        str | None,
        typer.Option(
            metavar="TASK[=LABEL]", help="With --from: take those likeliest to have this label."
        ),
    ] = None,
    ask: Annotated[
        list[str] | None,
        typer.Option(metavar="QUESTION", help="Ask only this question. It may be repeated."),
    ] = None,
    adaptive: Annotated[
        bool, typer.Option("--adaptive", help="Ask for the third vote only where two differ.")
    ] = False,
    full_share: Annotated[
        float,
        typer.Option(
            metavar="SHARE", help="With --adaptive: the share of items that get every vote."
        ),
    ] = 0.1,
    qualification: Annotated[
        bool, typer.Option("--qualification", help="Test the team on the study's controls.")
    ] = False,
    pass_mark: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="The share of controls to get right. Default: 0.8."),
    ] = None,
    control_share: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE", help="Hidden items with known answers, as a share of each load."
        ),
    ] = None,
    allow_unqualified: Annotated[
        bool, typer.Option("--allow-unqualified", help="Take people who failed to qualify.")
    ] = False,
    allow_peeking: Annotated[
        bool,
        typer.Option(
            "--allow-peeking", help="Accept a Label Studio where people can see others' answers."
        ),
    ] = False,
    name: Annotated[
        str | None, typer.Option(help="The round's name. Default: r1, r2 and so on.")
    ] = None,
    seed: Seed = None,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Show loads, cost and how sure κ will be. Change nothing."),
    ] = False,
    encoding: Encoding = None,
    blank: BlankValues = None,
    json: Json = False,
) -> None:
    """Choose items, assign them, and make each person's project or file."""
    from tercet.annotation.channels import DEFAULT_CHANNEL, channel_named
    from tercet.annotation.round_commands import open_round

    study, channel = current_study(context), channel_named(via or DEFAULT_CHANNEL)
    opened = open_round(
        study, team=comma_list(team), items=items, via=channel.name, votes_per_item=votes,
        stratify=stratify, disagreements=disagreements, from_file=from_file, uncertain=uncertain,
        likely=likely, adaptive=adaptive, full_share=full_share, qualification=qualification,
        pass_mark=pass_mark, control_share=control_share, allow_unqualified=allow_unqualified,
        seed=seed, name=name, ask=comma_list(ask), labelled=labelled, dry_run=dry_run,
        allow_peeking=allow_peeking, encoding=encoding, blanks=blank or [],
    )  # fmt: skip
    output.warn(opened.warnings)
    if json:
        return output.print_json(opened)
    state = "was already open, with" if opened.resumed else "would have" if dry_run else "has"
    size = counted(opened.items, "item")
    output.say(f"Round {opened.name} {state} {size}, under guidelines {opened.guidelines}.\n")
    output.frame(opened.loads.drop(columns="place"))
    total = f"{opened.loads['hours'].sum():,.1f} hours, {opened.loads['cost'].sum():,.2f}"
    extra = ", plus tie-breaks" if adaptive else ""
    output.say(f"\nIn all: {total} {opened.currency}{extra}.")
    if opened.forecast:
        _show_forecast(opened.forecast, opened.currency)
    if dry_run:
        return output.next_step("the same command without --dry-run")
    show_places(dict(zip(opened.loads["annotator"], opened.loads["place"], strict=True)))
    for note in channel.notes(study):
        output.say(note)
    if opened.resumed:
        output.tell("To open a second round like it, add --name NAME.")
    return output.next_step(channel.how_to_send)


def _show_forecast(expected: "Forecast", currency: str) -> None:
    basis = f"going by the votes on {counted(expected.based_on, 'item')}"
    basis = basis if expected.based_on else "assuming a κ of 0.5 and equally common labels"
    if expected.tie_breaks:
        output.say(
            f"Expect about {expected.tie_breaks:,} tie-breaks, and so {expected.hours:,.1f} hours, "
            f"{expected.cost:,.2f} {currency}."
        )
    if len(expected.agreement):
        output.say(f"\nWhat to expect of κ, {basis}:")
        header = ["question", "κ", "width of its 95% interval", "items for a width of 0.1"]
        output.table(header, expected.agreement.to_numpy(dtype=object).tolist())


def show_places(places: Mapping[str, str]) -> None:
    for annotator, place in places.items():
        if place:
            output.say(f"{annotator}: {place}")


@rounds.command()
def status(context: typer.Context, name: RoundName = None, json: Json = False) -> None:
    """Show who owes what, their pace, and agreement so far."""
    from tercet.annotation.channels import channel_named
    from tercet.annotation.round_commands import round_status

    found = round_status(current_study(context), name)
    if json:
        return output.print_json({"rounds": found})
    for one in found:
        _show_status(one)
        if one.is_open:
            show_places(
                {row.annotator: row.place for row in one.annotators.itertuples() if row.owed}
            )
    last = found[-1]
    if not last.is_open:
        return output.next_step("tercet agree")
    if not last.owed:
        return output.next_step("tercet round close")
    channel = channel_named(last.via)
    if channel.is_live:
        return output.next_step("keep tercet serve running")
    fetch = "tercet round pull" if channel.is_pulled else "tercet import FILE"
    return output.next_step(f"{fetch}, for newer work")


def _show_status(one: "RoundStatus") -> None:
    output.say(
        f"Round {one.name} ({one.kind}, {one.via}) is {'open' if one.is_open else 'closed'}: "
        f"{counted(one.items, 'item')}, {counted(one.owed, 'submission')} owed.\n"
    )
    idle = [] if one.annotators["controls"].any() else ["controls", "controls_right"]
    output.frame(one.annotators.drop(columns=["place", *idle]))
    if len(one.agreement):
        basis = "on a second look, so no headline figure" if one.second_look else "first pass"
        output.say(f"\nAgreement in this round ({basis}), with 95% intervals:")
        output.frame(one.agreement)
    output.say()
    lines = {
        "Not votes": output.tally(one.non_votes),
        "Also": output.tally({"incomplete": one.incomplete, "with a comment": one.comments}),
        "Votes saved by asking adaptively": f"{one.votes_saved:,}" if one.votes_saved else "",
        "Short of votes": listing(one.unfilled, 5),
    }
    for title, line in lines.items():
        if line:
            output.say(f"{title}: {line}")
    for note in one.notes:
        output.say(note)
    for flag in one.flags:
        output.say(f"Check: {flag}")


@rounds.command()
def pull(
    context: typer.Context,
    name: RoundName = None,
    full: Annotated[
        bool, typer.Option("--full", help="Fetch every answer again, and not only new ones.")
    ] = False,
    json: Json = False,
) -> None:
    """Fetch new answers, and reassign skipped items. Safe at any time."""
    from tercet.annotation.round_commands import pull_round

    updates = pull_round(current_study(context), name, full=full)
    if json:
        output.warn(warning for update in updates for warning in update.warnings)
        return output.print_json({"rounds": updates})
    for update in updates:
        show_update(update)
    if not updates:
        output.say("No round is open.")
    return output.next_step("tercet round status")


def show_update(update: "RoundUpdate") -> None:
    output.say(f"Round {update.name}: {counted(update.new, 'new submission')}.")
    if update.non_votes:
        output.say(f"Not votes, in the whole round: {output.tally(update.non_votes)}")
    if more := output.tally({"reassigned": update.reassigned, "tie-breaks": update.tie_breaks}):
        output.say(f"Newly assigned: {more}")
        show_places(update.places)
    output.warn(update.warnings)


@rounds.command()
def reassign(
    context: typer.Context,
    name: RoundName = None,
    remove: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A person who leaves the round.")
    ] = None,
    add: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A person who joins the round.")
    ] = None,
) -> None:
    """Change the team, and move the work that is left."""
    from tercet.annotation.round_commands import reassign_round

    study = current_study(context)
    show_update(reassign_round(study, name, remove=comma_list(remove), add=comma_list(add)))
    output.next_step("tercet round status")


@rounds.command()
def rebuild(context: typer.Context, name: RoundName = None) -> None:
    """Make deleted projects or files again, with the work that is still owed."""
    from tercet.annotation.round_commands import rebuild_round

    update = rebuild_round(current_study(context), name)
    show_update(update)
    if not update.reassigned + update.tie_breaks:
        show_places(update.places)
    output.next_step("send out the links that changed")


@rounds.command()
def close(
    context: typer.Context,
    name: RoundName = None,
    force: Annotated[bool, typer.Option("--force", help="Close although work is owed.")] = False,
    no_pull: Annotated[
        bool, typer.Option("--no-pull", help="Close without fetching, if the server is gone.")
    ] = False,
    json: Json = False,
) -> None:
    """Pull once more, freeze the round, and write its pay sheet."""
    from tercet.annotation.round_commands import close_round
    from tercet.study.records.rounds import ROUND_KINDS

    closed = close_round(current_study(context), name, force=force, pull=not no_pull)
    output.warn(closed.warnings)
    if json:
        return output.print_json(closed)
    _show_status(closed.status)
    output.say(f"Pay sheet: {closed.pay_sheet}")
    # To two decimals, the rate would not multiply to the pay.
    output.frame(closed.pay.assign(rate=closed.pay["rate"].map("{:g}".format)))
    return output.next_step(ROUND_KINDS[closed.status.kind].next_step)


@rounds.command()
def reopen(context: typer.Context, name: Annotated[str, typer.Argument(metavar="ROUND")]) -> None:
    """Let a closed round take late work."""
    from tercet.annotation.round_commands import reopen_round

    output.say(f"Round {reopen_round(current_study(context), name).name} is open.")
    output.next_step("tercet round pull or tercet import FILE, then tercet round close")
