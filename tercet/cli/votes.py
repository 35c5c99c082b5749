"""``tercet import``, ``retract`` and ``annotator``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tercet.cli import columns, output
from tercet.cli.options import Json, Sheet, TextColumn, current_study
from tercet.cli.rounds import show_places, show_update
from tercet.core.errors import counted

if TYPE_CHECKING:
    from tercet.annotation.round_commands import Exclusion

commands = typer.Typer()
people = typer.Typer(help="List, join, exclude and include annotators.", no_args_is_help=True)
commands.add_typer(people, name="annotator")

Name = Annotated[str, typer.Argument(metavar="NAME")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why. It is kept in the study.")]


@commands.command("import")
def import_(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    item: columns.ItemColumn = None,
    text: TextColumn = None,
    annotator: columns.AnnotatorColumn = None,
    labels: columns.LabelColumns = None,
    annotators: columns.AnnotatorColumns = None,
    question: columns.QuestionName = None,
    by: columns.By = None,
    group: columns.GroupColumn = None,
    blanks: columns.BlankValues = None,
    sheet: Sheet = None,
    kind: Annotated[
        Literal["votes", "gold", "weak", "controls"] | None,
        typer.Option("--as", help="Default: votes if annotators are named, or else gold."),
    ] = None,
    round_: Annotated[
        str | None, typer.Option("--round", metavar="NAME", help="The round of these votes.")
    ] = None,
    revisit: Annotated[
        bool, typer.Option("--revisit", help="Second votes: for gold, not headline agreement.")
    ] = False,
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="Where new texts come from.")
    ] = None,
    licence: Annotated[str, typer.Option(metavar="SPDX", help="The new texts' licence.")] = "",
    replace: Annotated[
        bool, typer.Option("--replace", help="Correct or displace what the study holds.")
    ] = False,
    again: Annotated[
        bool, typer.Option("--again", help="Let old rows undo what corrected them since.")
    ] = False,
    json: Json = False,
) -> None:
    """Import votes, finished labels, or a round's filled-in files."""
    from tercet.annotation.importing.files import import_files

    given = columns.given_columns(
        item=item, text=text, annotator=annotator, labels=labels, annotators=annotators,
        question=question, by=by, sheet=sheet, group=group, blanks=blanks,
    )  # fmt: skip
    done = import_files(
        current_study(context), files, columns=given, kind=kind, round=round_, revisit=revisit,
        source=source, licence=licence, replace=replace, again=again,
    )  # fmt: skip
    for line in done.reading:
        output.tell(line)
    output.warn(done.warnings)
    if json:
        return output.print_json(done)
    if done.repeated:
        output.say("All that these files hold was imported before, so nothing changed.")
    elif done.kind in ("votes", "round"):
        known = f" {done.known:,} were there already." if done.known else ""
        new = f"{counted(done.submissions, 'submission')} and {counted(done.items, 'new item')}"
        output.say(f"Imported {new}.{known}")
        if done.not_counting:
            rest = output.tally(done.not_counting)
            output.say(f"Of the new submissions, {done.counting:,} count. The rest: {rest}")
    else:
        output.say(
            f"Imported {counted(done.labels, 'label')} and {counted(done.items, 'new item')}."
        )
    if done.splits:
        output.say(f"Rows by split: {output.tally(done.splits)}")
    if done.non_votes and done.non_votes != done.not_counting:
        output.say(f"Not votes: {output.tally(done.non_votes)}")
    if done.places:
        output.say("Work is still owed in:")
        show_places(done.places)
        return output.next_step("send out any of these that are new, then tercet round status")
    steps = {"votes": "agree", "round": "round status", "controls": "round open --qualification"}
    return output.next_step(f"tercet {steps.get(done.kind, 'status')}")


@commands.command()
def retract(
    context: typer.Context,
    item: Annotated[str, typer.Argument(help="The item's id or text.")],
    annotator: Name,
    reason: Reason,
) -> None:
    """Take back one person's answers on one item."""
    from tercet.study.submissions import retract_votes

    votes = retract_votes(current_study(context), item, annotator, reason=reason)
    output.say(f"Retracted {counted(votes, 'vote')}. They stay on record, and count nowhere.")
    output.next_step("tercet status")


@people.command("list")
def list_(context: typer.Context, json: Json = False) -> None:
    """Show each annotator's work, aliases and standing."""
    from tercet.workflows.status import study_annotators

    frame = study_annotators(current_study(context))
    if json:
        return output.print_json({"annotators": frame})
    output.frame(frame)
    return output.next_step("tercet agree, for how each one compares with the others")


@people.command()
def alias(
    context: typer.Context, other: Annotated[str, typer.Argument(metavar="ALIAS")], name: Name
) -> None:
    """Say that ALIAS is the same person as NAME. The same word twice undoes it."""
    from tercet.study.annotators import alias_annotator
    from tercet.study.submissions import study_votes

    study = current_study(context)
    before = len(study_votes(study))
    alias_annotator(study, other, name)
    output.say(f"{other} counts as {name}.")
    if (change := len(study_votes(study)) - before) < 0:
        undo = f"tercet annotator alias {output.quoted(other)} {output.quoted(other)}"
        output.say(
            f"Both names voted on the same items, so {counted(-change, 'vote')} no longer count. "
            f"If they are two people, this brings all of them back: {undo}"
        )
    elif change:
        output.say(f"{counted(change, 'vote')} count again.")
    output.next_step("tercet annotator list")


@people.command()
def exclude(context: typer.Context, name: Name, reason: Reason) -> None:
    """Take a person's votes out of gold, and reopen their items."""
    from tercet.annotation.round_commands import exclude_annotator

    _show(exclude_annotator(current_study(context), name, reason=reason))
    output.next_step("tercet round open, which takes the reopened items first")


@people.command()
def include(context: typer.Context, name: Name, reason: Reason = "") -> None:
    """Undo an exclusion."""
    from tercet.annotation.round_commands import include_annotator

    _show(include_annotator(current_study(context), name, reason=reason))
    output.next_step("tercet status")


def _show(done: "Exclusion") -> None:
    now = "no longer count" if done.excluded else "count"
    output.say(f"The {counted(done.votes, 'vote')} of {done.annotator} {now} for gold.")
    for update in done.rounds:
        show_update(update)
    output.warn(done.warnings)
