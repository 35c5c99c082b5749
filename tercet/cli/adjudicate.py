"""``tercet adjudicate``."""

from typing import TYPE_CHECKING, Annotated

import typer

from tercet.cli import output
from tercet.cli.options import Json, current_study
from tercet.core.errors import InputError, counted

if TYPE_CHECKING:
    from tercet.study.folder import Study

commands = typer.Typer()
_HERE = "terminal"


@commands.command()
def adjudicate(
    context: typer.Context,
    by: Annotated[
        str | None, typer.Option(metavar="NAME", help="The adjudicator. Without it: only list.")
    ] = None,
    via: Annotated[
        str, typer.Option(metavar="CHANNEL", help="terminal, label-studio or sheets.")
    ] = _HERE,
    split_votes: Annotated[
        bool, typer.Option("--split-votes", help="Also take majorities that were not unanimous.")
    ] = False,
    item: Annotated[
        str | None, typer.Option(metavar="ID", help="Rule on this one item, with --ruling.")
    ] = None,
    ruling: Annotated[
        list[str] | None,
        typer.Option(metavar="QUESTION=LABEL", help="QUESTION= alone takes a ruling back."),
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
            back = "round pull" if channel_named(via).is_pulled else "import the filled-in file"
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
    return output.next_step("tercet adjudicate --by NAME [--via label-studio|sheets]")


def _ask(study: "Study", by: str, split_votes: bool) -> int:
    """Each ruling is saved at once. One ruling can settle or raise another dispute."""
    from tercet.annotation.adjudication import add_ruling, disputes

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
                output.say(f"\n{row.text}\n\nVotes on {row.question}: {row.votes}")
                if (label := _ask_label(study, row.question)) is None:
                    continue
                while not (reason := input("Reason: ").strip()):
                    output.say("A ruling needs a reason.")
                added += add_ruling(study, row.item, {row.question: label}, by=by, reason=reason)
                if row.question in parents:
                    break
    except (EOFError, KeyboardInterrupt):
        pass
    return added


def _ask_label(study: "Study", name: str) -> str | None:
    question = study.scheme.question(name)
    output.say(f"{question.prompt} ({', '.join(question.labels)})".strip())
    while answer := input("Ruling: ").strip():
        if answer == "q" and not question.canonical(answer):
            raise EOFError
        begun = [one for one in question.labels if one.casefold().startswith(answer.casefold())]
        if label := question.canonical(answer) or (
            len(begun) == 1 and question.canonical(begun[0])
        ):
            return label
        output.say(f"Give one of: {', '.join(question.labels)}.")
    return None
