"""``tercet annotator``."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tercet.cli import options, output
from tercet.cli.options import Json, current_study
from tercet.cli.rounds import show_update
from tercet.core.errors import counted

if TYPE_CHECKING:
    from tercet.annotation.round_commands import Exclusion
    from tercet.workflows.attributes import ImportedAttributes
    from tercet.workflows.forget import Forgotten

commands = typer.Typer()
people = typer.Typer(
    help="List, join, describe, exclude and forget annotators.", no_args_is_help=True
)
commands.add_typer(people, name="annotator")

OneRound = Annotated[
    str | None, typer.Option("--round", metavar="NAME", help="Only their work in this round.")
]
Name = Annotated[str, typer.Argument(metavar="NAME")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why. It is kept in the study.")]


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
    from tercet.study.records.annotators import alias_annotator
    from tercet.study.records.submissions import study_votes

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
def exclude(context: typer.Context, name: Name, reason: Reason, round_: OneRound = None) -> None:
    """Take a person's votes out of gold, and reopen their items."""
    from tercet.annotation.round_commands import exclude_annotator

    _show(exclude_annotator(current_study(context), name, reason=reason, round=round_))
    output.next_step("tercet round open, which takes the reopened items first")


@people.command()
def include(
    context: typer.Context, name: Name, reason: Reason = "", round_: OneRound = None
) -> None:
    """Undo an exclusion."""
    from tercet.annotation.round_commands import include_annotator

    _show(include_annotator(current_study(context), name, reason=reason, round=round_))
    output.next_step("tercet status")


def _show(done: "Exclusion") -> None:
    now = "no longer count" if done.excluded else "count"
    output.say(f"The {counted(done.votes, 'vote')} of {done.annotator} {now} for gold.")
    for update in done.rounds:
        show_update(update)
    output.warn(done.warnings)


@people.command()
def kind(
    context: typer.Context,
    name: Name,
    is_a: Annotated[Literal["model", "person"], typer.Argument(metavar="model|person")],
) -> None:
    """Say whether an annotator is a model or a person. The other word undoes it."""
    from tercet.study.records.models import set_kind
    from tercet.study.records.submissions import study_votes

    study = current_study(context)
    before = len(study_votes(study))
    output.say(f"{set_kind(study, name, is_a)} is a {is_a}.")
    if (change := len(study_votes(study)) - before) < 0:
        output.say(f"Its {counted(-change, 'answer')} no longer count as votes.")
    elif change:
        output.say(f"{counted(change, 'vote')} count again.")
    output.next_step("tercet agree")


@people.command("import")
def import_(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    annotator: Annotated[
        str | None, typer.Option(metavar="COL", help="The column that names the annotators.")
    ] = None,
    attribute: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Keep only this column. May repeat.")
    ] = None,
    bands: options.BandCuts = None,
    sheet: options.Sheet = None,
    blank: options.BlankValues = None,
    encoding: options.Encoding = None,
    again: Annotated[
        bool, typer.Option("--again", help="Also store attributes that were erased.")
    ] = False,
    json: Json = False,
) -> None:
    """Store what annotators say of themselves, from a table or Prolific's export."""
    from tercet.workflows.attributes import import_attributes

    done = import_attributes(
        current_study(context), files, annotator=annotator, attributes=attribute or (),
        bands=options.given_bands(bands), sheet=sheet, encoding=encoding, blanks=blank or (),
        again=again,
    )  # fmt: skip
    for line in done.reading:
        output.tell(line)
    if json:
        return output.print_json(done)
    show_attributes(done)
    return output.next_step("tercet agree --compare ATTRIBUTE")


def show_attributes(done: "ImportedAttributes") -> None:
    changed = f" {counted(done.changed, 'value')} replaced earlier ones." if done.changed else ""
    output.say(f"Stored the attributes of {counted(done.annotators, 'annotator')}.{changed}")
    output.frame(done.attributes)


@people.command("erase-attributes")
def erase(context: typer.Context, name: Name) -> None:
    """Erase what a person said of themselves. Their votes stay."""
    from tercet.workflows.attributes import erase_attributes

    erased = erase_attributes(current_study(context), name)
    output.say(
        f"Erased {counted(erased, 'attribute')}, from backups too. Releases stay as they are."
    )
    output.next_step("tercet agree, to write the report anew")


@people.command()
def forget(
    context: typer.Context,
    name: Name,
    keep_votes: Annotated[
        bool, typer.Option("--keep-votes", help="Keep their votes, with no link to the person.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="At a terminal, do not ask first.")] = False,
    json: Json = False,
) -> None:
    """Erase a person for good: their name, votes, comments and attributes."""
    from tercet.workflows.forget import forget_annotator

    study = current_study(context)

    def show(plan: "Forgotten") -> None:
        if not json:
            _show_plan(plan, study.path)
        if not (yes or dry_run) and sys.stdin.isatty():
            typer.confirm("This cannot be undone. Erase them?", abort=True, err=True)

    done = forget_annotator(study, name, keep_votes=keep_votes, dry_run=dry_run, confirm=show)
    if json:
        output.print_json(done)
    elif dry_run:
        show(done)
    else:
        output.say("Done. No file can bring them back.")
    output.warn(done.warnings)
    if dry_run:
        return output.next_step("settle their pay, then the same command without --dry-run")
    reopened = "tercet round open, which takes their items first, and " * bool(done.items)
    return output.next_step(f"{reopened}delete your own copies of their work")


def _show_plan(plan: "Forgotten", folder: Path) -> None:
    counts = {"vote": plan.votes, "ruling": plan.rulings, "comment": plan.comments}
    going = [counted(n, noun) for noun, n in (counts | {"attribute": plan.attributes}).items()]
    output.say(f"To erase: {', '.join([*plan.names, *going])}.")
    if plan.items:
        output.say(f"{counted(plan.items, 'item')} will lose a vote.")
    for path in plan.files:
        output.say(f"To delete or edit: {path.relative_to(folder)}")
    if plan.agreement:
        output.table(
            ["first-pass agreement", "coefficient", "now", "without them"],
            [
                [name, key, *(None if value is None else f"{value:z.3f}" for value in values)]
                for name, (key, *values) in plan.agreement.items()
            ],
        )
