"""Commands that make a study, show it, change its items and back it up."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tercet.cli import output
from tercet.cli.options import Json, SchemeName, current_study
from tercet.cli.output import quoted
from tercet.core.errors import InputError, counted

if TYPE_CHECKING:
    from tercet.workflows.status import StudyStatus

commands = typer.Typer()

Folder = Annotated[Path, typer.Argument(metavar="DIR")]
File = Annotated[Path, typer.Argument(metavar="FILE")]

_MOST_ROWS = 5


@commands.command()
def demo(folder: Folder = Path("tercet-demo")) -> None:
    """Run the whole path offline on an example study."""
    from tercet.workflows.demo import NOTICE, run_demo

    done = run_demo(folder, progress=output.tell)
    output.say(f"\n{NOTICE}\n")
    scores = done.release.baselines[0].scores
    output.table(
        ["question", "agreement", "simulated model", "baseline score"],
        [
            (
                name,
                f"{question.treatment.symbol} {question.headline}",
                ", ".join(model.verdict for model in question.models.values()),
                f"{scores[name].macro_f1:.3f}",
            )
            for name, question in done.agreement.questions.items()
        ],
    )
    output.say(f"\nReport:  {done.report}\nRelease: {done.release.path}")
    output.next_step("for real data, tercet init my-study")


@commands.command()
def init(folder: Folder, scheme: SchemeName = None) -> None:
    """Start a study. The default scheme is stereobias."""
    from tercet.study.folder import GUIDELINES_FILE, init_study

    study = init_study(folder, scheme=scheme)
    output.say(f"The study in {study.path} uses the scheme {study.scheme.name}.")
    output.say(f"Add your support contacts to its {GUIDELINES_FILE} before anyone labels.")
    output.next_step(f"cd {quoted(folder)} && tercet collect stereoset")


@commands.command()
def status(context: typer.Context, json: Json = False) -> None:
    """Count the study's items, votes, gold, rounds and releases."""
    from tercet.workflows.status import study_status

    now = study_status(current_study(context))
    output.warn(now.warnings)
    if json:
        return output.print_json(now)
    output.say(f"{now.name}, under the scheme {now.scheme}. {now.notice}".strip())
    voters = f" by {counted(now.annotators, 'annotator')}" if now.annotators else ""
    lines = {
        "Items": f"{now.items:,} in {counted(now.groups, 'group')}, {now.unlabelled:,} unlabelled",
        "Context": output.tally(now.context),
        "Details": output.tally(now.details),
        "Sources": output.tally(now.sources),
        "Set apart": output.tally({"controls": now.controls, "withdrawn": now.withdrawn}),
        "Votes": f"{now.votes:,}{voters}",
        "Splits": output.tally(now.splits),
        "Rounds": ", ".join(f"{one.name} ({one.state})" for one in now.rounds.itertuples()),
        "Releases": ", ".join(now.releases),
    }
    for title, line in lines.items():
        if line:
            output.say(f"{title + ':':<11}{line}")
    for version, held in now.to_take_down.items():
        output.say(f"Release {version} still holds {held}.")
    if len(now.withdrawals):
        more = f" (the last {_MOST_ROWS}; --json has all)" * (len(now.withdrawals) > _MOST_ROWS)
        output.say(f"\nWithdrawn{more}")
        output.frame(now.withdrawals.tail(_MOST_ROWS))
    for name, labels in now.labels.items():
        if labels or now.gold[name]:
            lines_of_gold = (output.tally(counts) for counts in (labels, now.gold[name]) if counts)
            output.say(f"\n{name}: " + "\n  ".join(lines_of_gold))
    return output.next_step(_what_next(now))


def _what_next(now: "StudyStatus") -> str:
    steps = {
        "tercet collect stereoset, or another source": not now.items,
        "tercet round status": (now.rounds["state"] == "open").any(),
        "tercet adjudicate, to settle the ties": now.ties,
        "tercet round open --team EMAIL,EMAIL,EMAIL, or tercet import FILE": now.unlabelled,
    }
    return next((step for step, due in steps.items() if due), "tercet release VERSION")


@commands.command()
def items(
    context: typer.Context,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="Where to write: csv, tsv, xlsx, jsonl or parquet.")
    ],
) -> None:
    """Write the items, with their origins, splits and gold."""
    from tercet.formats.tables import write_table
    from tercet.workflows.status import study_items

    frame = study_items(current_study(context))
    write_table(frame, out)
    output.say(f"Wrote {counted(len(frame), 'item')} to {out}.")
    output.next_step("tercet status")


@commands.command()
def correct(
    context: typer.Context,
    item: Annotated[str, typer.Argument(help="The item's id or text.")],
    text: Annotated[str | None, typer.Argument(help="The corrected text.")] = None,
    fields: Annotated[
        list[str] | None,
        typer.Option("--context", metavar="NAME=TEXT", help="A corrected context. Repeatable."),
    ] = None,
    keep_votes: Annotated[
        bool | None,
        typer.Option(
            "--keep-votes/--drop-votes",
            help="Whether its votes, rulings and labels hold for the new text. Masking keeps them.",
        ),
    ] = None,
) -> None:
    """Correct an item's text or context. It keeps its origins, group and split."""
    from tercet.study.records.lineage import find_item
    from tercet.study.records.revisions import correct_item, corrected_form, work_in_words, work_on

    if (text is None and not fields) or not all("=" in one for one in fields or ()):
        raise InputError("No correction is given.", "Give the text, or --context NAME=TEXT.")
    given = {name: value for name, _, value in (one.partition("=") for one in fields or ())}
    study = current_study(context)
    with study.store.writing():
        old = find_item(study, item)
        before = work_on(study, [old, corrected_form(study, old, text, given).id])
        new = correct_item(study, old, text, context=given, keep_votes=keep_votes)
        kept = work_on(study, [new])
    output.say(f"The item is now {new}, with {work_in_words(kept) or 'no votes'}.")
    if lost := before - kept:
        output.say(f"{work_in_words(lost)} stopped counting.")
    output.next_step("tercet status")


@commands.command()
def withdraw(
    context: typer.Context,
    items: Annotated[
        list[str],
        typer.Argument(
            metavar="ITEM",
            help="An item's id, a whole text or context, or a Reddit post's name or address.",
        ),
    ],
    everywhere: Annotated[
        bool | None,
        typer.Option(
            "--everywhere/--item-only",
            help="Also withdraw every item that quotes it, or let its words stay in other places.",
        ),
    ] = None,
    reason: Annotated[
        str, typer.Option(metavar="TEXT", help="Why. It is kept in the register that status shows.")
    ] = "",
    json: Json = False,
) -> None:
    """Erase items' texts for good, and keep them from being collected again."""
    from tercet.workflows.withdraw import withdraw

    done = withdraw(current_study(context), items, everywhere=everywhere, reason=reason)
    if json:
        output.print_json(done)
    else:
        output.say(f"Withdrew {counted(len(done.items), 'item')}: {', '.join(done.items)}")
        if done.votes:
            output.say(f"{counted(done.votes, 'vote')} stopped counting.")
        for path in done.files:
            output.say(f"Taken out of {path}")
        output.say(f"Earlier releases that hold it: {', '.join(done.releases) or 'none'}")
    output.warn(done.warnings)
    again = "tercet release VERSION, then " if done.releases else ""
    output.next_step(f"{again}delete exports, and any copies that you made of backups")


@commands.command()
def backup(context: typer.Context, file: File) -> None:
    """Copy the study to one file. Safe while it is in use."""
    from tercet.study.backup import backup_study

    path = backup_study(current_study(context), file)
    output.say(f"Backed up to {path}. It holds annotators' names, so keep it private.")
    output.next_step(f"if you ever need it, tercet restore {quoted(path)} DIR")


@commands.command()
def restore(file: File, folder: Folder) -> None:
    """Make a study in a new folder from a backup."""
    from tercet.study.backup import restore_study

    output.say(f"Restored to {restore_study(file, folder).path}.")
    output.next_step(f"copy releases/ into it, then tercet --study {quoted(folder)} status")


@commands.command()
def merge(
    context: typer.Context,
    backup: Annotated[Path, typer.Argument(help="A backup of another copy of this study.")],
    json: Json = False,
) -> None:
    """Take in the work of another copy of this study."""
    from tercet.workflows.merge import merge_study

    done = merge_study(current_study(context), backup)
    output.warn(done.warnings)
    if json:
        return output.print_json(done)
    erased = {"withdrawn items": len(done.withdrawn), "forgotten people": done.forgotten}
    output.say(f"Merged: {output.tally(done.added | erased) or 'no new items or answers'}.")
    for theirs, ours in done.rounds.items():
        output.say(f"New round: {ours}" + f", which they call {theirs}" * (ours != theirs))
    output.say(f"Votes behind gold: {done.votes_before:,} before, and {done.votes_after:,} now.")
    if done.votes_ended:
        output.say(f"{counted(done.votes_ended, 'earlier vote')} changed or stopped counting.")
    return output.next_step("tercet status, then tercet backup FILE for the other copy to merge")
