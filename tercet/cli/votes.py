"""``tercet import``, ``retract`` and ``adjudicate``."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tercet.cli import options, output
from tercet.cli.annotators import Name, Reason, show_attributes
from tercet.cli.options import Json, current_study
from tercet.cli.rounds import show_places
from tercet.cli.vote_options import with_vote_options
from tercet.core.errors import InputError, counted

if TYPE_CHECKING:
    from tercet.formats.votes import Columns
    from tercet.study.folder import Study

commands = typer.Typer()


@commands.command("import")
@with_vote_options
def import_(
    context: typer.Context,
    columns: "Columns",
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    people: options.People = None,
    kind: Annotated[
        Literal["votes", "gold", "weak", "controls"] | None,
        typer.Option(
            "--as", help="What the files hold. Default: votes if they name annotators, or gold."
        ),
    ] = None,
    round_: Annotated[
        str | None, typer.Option("--round", metavar="NAME", help="The round of these votes.")
    ] = None,
    revisit: Annotated[
        bool,
        typer.Option("--revisit", help="Votes given after a discussion. They count for gold only."),
    ] = False,
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="Where new texts come from.")
    ] = None,
    licence: Annotated[str, typer.Option(metavar="SPDX", help="The new texts' licence.")] = "",
    replace: Annotated[
        bool, typer.Option("--replace", help="Correct or displace what the study holds.")
    ] = False,
    again: Annotated[
        bool,
        typer.Option("--again", help="Count an old file's rows again, over later corrections."),
    ] = False,
    json: Json = False,
) -> None:
    """Import votes, finished labels, or a round's filled-in files."""
    from tercet.annotation.importing.files import import_files
    from tercet.workflows.attributes import import_attributes

    study = current_study(context)
    with study.store.writing() if people else nullcontext():  # both are stored, or neither
        done = import_files(
            study, files, columns=columns, kind=kind, round=round_, revisit=revisit, source=source,
            licence=licence, replace=replace, again=again,
        )  # fmt: skip
        about = people and import_attributes(
            study, people, encoding=columns.encoding, blanks=columns.blanks
        )
    for line in (*done.reading, *(about.reading if about else ())):
        output.tell(line)
    output.warn(done.warnings)
    if json:
        return output.print_json(done)
    if done.report:
        output.say("\n".join(done.report))
    elif done.repeated:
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
    if done.model_answers:
        output.say(f"Models' answers, which are no votes: {output.tally(done.model_answers)}")
    if about:
        show_attributes(about)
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
    from tercet.study.records.submissions import retract_votes

    votes = retract_votes(current_study(context), item, annotator, reason=reason)
    output.say(f"Retracted {counted(votes, 'vote')}. They stay on record, and count nowhere.")
    output.next_step("tercet status")


_HERE = "terminal"


@commands.command()
def adjudicate(
    context: typer.Context,
    by: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Who rules. Without it, the ties are only listed."),
    ] = None,
    via: Annotated[
        str,
        typer.Option(
            metavar="CHANNEL", help="Where to rule: terminal, label-studio, web or sheets."
        ),
    ] = _HERE,
    split_votes: Annotated[
        bool, typer.Option("--split-votes", help="Also take majorities that were not unanimous.")
    ] = False,
    item: Annotated[
        str | None, typer.Option(metavar="ID", help="Rule on this one item, with --ruling.")
    ] = None,
    ruling: Annotated[
        list[str] | None,
        typer.Option(
            metavar="QUESTION=LABEL", help="The label for --item. QUESTION= takes a ruling back."
        ),
    ] = None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="The reason for --ruling.")] = "",
    json: Json = False,
) -> None:
    """Have a senior annotator rule on ties."""
    from tercet.annotation.adjudication import add_ruling, disputes, open_adjudication
    from tercet.annotation.channels import channel_named

    study = current_study(context)
    if item or ruling:
        if not item or not ruling or not all("=" in one for one in ruling):
            raise InputError("This is no whole ruling.", "Give --item ID --ruling QUESTION=LABEL.")
        answers = {name: label or None for name, label in (one.split("=", 1) for one in ruling)}
        added = add_ruling(study, item, answers, by=by or "", reason=reason)
        if json:
            return output.print_json({"rulings": added})
        output.say(f"Recorded {counted(added, 'ruling')}.")
        return output.next_step("tercet adjudicate, for what is left")
    if via != _HERE:
        sent = open_adjudication(study, by=by or "", via=via, split_votes=split_votes)
        output.warn(sent.warnings)
        if json:
            return output.print_json(sent)
        if sent.name:
            output.say(
                f"Round {sent.name} has {counted(sent.items, 'item')} to rule on: {sent.place}"
            )
            channel = channel_named(via)
            back = "round pull" if channel.is_pulled else "import the filled-in file"
            back = "serve" if channel.is_live else back
            return output.next_step(f"send it to {by}, then tercet {back}")
    elif by:
        output.say(f"\nRecorded {counted(_ask(study, by, split_votes), 'ruling')}.")
    waiting = disputes(study, split_votes=split_votes)
    if json:
        return output.print_json({"disputes": waiting})
    if waiting.empty:
        output.say("Nothing awaits a ruling.")
        return output.next_step("tercet release VERSION")
    if not by:
        output.frame(waiting[["item", "question", "votes", "text"]].head(20))
    output.say(f"Awaiting a ruling: {counted(len(waiting), 'answer')}.")
    return output.next_step("tercet adjudicate --by NAME [--via label-studio|web|sheets]")


def _ask(study: "Study", by: str, split_votes: bool) -> int:
    """Each ruling is saved at once. One ruling can settle or raise another dispute."""
    from tercet.annotation.adjudication import add_ruling, disputes
    from tercet.core.items import read_fields

    parents = {
        name for q in study.scheme.questions if q.asked_when for name in q.asked_when.questions
    }
    shown: set[tuple[str, str]] = set()
    added = 0
    output.say("Give a label or its first letters. Enter passes over an item, and q stops.")
    try:
        while rows := [
            row
            for row in disputes(study, split_votes=split_votes).itertuples()
            if (row.item, row.question) not in shown
        ]:
            for row in rows:
                shown.add((row.item, row.question))
                for name, text in read_fields(getattr(row, "context", "")).items():
                    output.say(f"\n{study.scheme.wording.context_heading(name)}\n  {text}")
                output.say(f"\n{row.text}\n\nVotes on {row.question}: {row.votes}")
                if (label := _ask_label(study, row.item, row.question)) is None:
                    continue
                while not (reason := input("Reason: ").strip()):
                    output.say("A ruling needs a reason.")
                added += add_ruling(study, row.item, {row.question: label}, by=by, reason=reason)
                if row.question in parents:
                    break
    except (EOFError, KeyboardInterrupt):
        pass
    return added


def _ask_label(study: "Study", item: str, name: str) -> str | None:
    from tercet.annotation.adjudication import read_ruling

    question = study.scheme.question(name)
    output.say(f"{question.prompt} ({', '.join(question.labels)})".strip())
    if question.behaviour.marks_text:
        output.say("Quote the words, with ; between stretches.")
    while answer := input("Ruling: ").strip():
        if answer == "q" and not question.canonical(answer):
            raise EOFError
        if question.behaviour.marks_text:
            try:
                return read_ruling(study, item, question, answer)
            except InputError as error:
                output.say(str(error))
                continue
        begun = [one for one in question.labels if one.casefold().startswith(answer.casefold())]
        if label := question.canonical(answer) or (
            len(begun) == 1 and question.canonical(begun[0])
        ):
            return label
        output.say(f"Give one of: {', '.join(question.labels)}.")
    return None
