"""``tercet collect``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tercet.cli import output
from tercet.cli.options import (
    BlankValues,
    Context,
    Encoding,
    Json,
    Sheet,
    TextColumn,
    current_study,
)
from tercet.core.errors import InputError, counted

if TYPE_CHECKING:
    from tercet.collection.intake import Collected

commands = typer.Typer()
sources = typer.Typer(help="Bring texts from a source into the study.", no_args_is_help=True)
commands.add_typer(sources, name="collect")

SourceFiles = Annotated[
    list[Path] | None,
    typer.Argument(metavar="FILE", help="Default: download the pinned original."),
]
Votes = Annotated[bool, typer.Option("--votes", help="Store the source's own validators' votes.")]
OptionLabels = Annotated[
    bool, typer.Option("--weak-labels", help="Label each item with what it was written as.")
]
Address = Annotated[
    str | None, typer.Option(metavar="URL", help="Download the pinned file from here instead.")
]
OwnSource = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="The name of other data in this format, such as a translation."
    ),
]
Licence = Annotated[
    str,
    typer.Option(
        "--licence", "--license", metavar="ID", help="The licence of your files, such as CC0-1.0."
    ),
]
WeakLabels = Annotated[
    list[str] | None,
    typer.Option("--weak-label", metavar="QUESTION=LABEL", help="Give every item this label."),
]


@sources.command()
def stereoset(
    context: typer.Context,
    files: SourceFiles = None,
    neutral: Annotated[
        bool, typer.Option("--neutral", help="Also take the sentences that are unrelated.")
    ] = False,
    context_apart: Annotated[
        bool, typer.Option("--context-apart", help="Keep a first sentence as the item's context.")
    ] = False,
    anti_stereotype: Annotated[
        bool, typer.Option("--anti-stereotype", help="Also take the anti-stereotypes.")
    ] = False,
    votes: Votes = False,
    weak_labels: OptionLabels = False,
    address: Address = None,
    source: OwnSource = None,
    licence: Licence = "",
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Collect StereoSet's stereotypes, from its JSON or the Hub's files."""
    from tercet.collection.published import collect_stereoset

    collected = collect_stereoset(
        current_study(context),
        files or (),
        neutral=neutral,
        context_apart=context_apart,
        anti_stereotype=anti_stereotype,
        votes=votes,
        weak_labels=weak_labels,
        address=address,
        source=source,
        licence=licence,
        encoding=encoding,
    )
    show(collected, json, has_votes=votes, has_labels=weak_labels)


@sources.command("crows-pairs")
def crows_pairs(
    context: typer.Context,
    files: SourceFiles = None,
    more: Annotated[
        str | None,
        typer.Option(metavar="COL", help="The column of the more stereotypical sentence."),
    ] = None,
    less: Annotated[
        str | None,
        typer.Option(metavar="COL", help="The column of the less stereotypical sentence."),
    ] = None,
    anti_stereotype: Annotated[
        bool, typer.Option("--anti-stereotype", help="Also take the less stereotypical sentences.")
    ] = False,
    votes: Votes = False,
    weak_labels: OptionLabels = False,
    address: Address = None,
    source: OwnSource = None,
    licence: Licence = "",
    encoding: Encoding = None,
    blank: BlankValues = None,
    json: Json = False,
) -> None:
    """Collect the more stereotypical sentence of each CrowS pair."""
    from tercet.collection.published import collect_crows_pairs

    collected = collect_crows_pairs(
        current_study(context),
        files or (),
        more=more,
        less=less,
        anti_stereotype=anti_stereotype,
        votes=votes,
        weak_labels=weak_labels,
        address=address,
        source=source,
        licence=licence,
        encoding=encoding,
        blanks=blank or [],
    )
    show(collected, json, has_votes=votes, has_labels=weak_labels)


@sources.command()
def file(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(metavar="FILE")],
    text: TextColumn = None,
    shown: Context = None,
    detail: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="A column to keep, hidden from annotators. May repeat."),
    ] = None,
    splits: Annotated[bool, typer.Option(help="Keep the splits that the files give.")] = True,
    group: Annotated[
        str | None,
        typer.Option(metavar="COL", help="The column whose equal values share a split, or none."),
    ] = None,
    sheet: Sheet = None,
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="The source's name. Default: the file's.")
    ] = None,
    licence: Licence = "",
    mask: Annotated[
        bool,
        typer.Option(help="Mask personal details, such as e-mail addresses and phone numbers."),
    ] = True,
    weak_label: WeakLabels = None,
    encoding: Encoding = None,
    blank: BlankValues = None,
    json: Json = False,
) -> None:
    """Collect your own texts, from a table or a text file with one on each line."""
    from tercet.collection.own_files import collect_file

    collected = collect_file(
        current_study(context),
        files,
        text=text,
        context=shown or [],
        details=detail or [],
        splits=splits,
        group=group,
        sheet=sheet,
        source=source,
        licence=licence,
        encoding=encoding,
        blanks=blank or [],
        mask=mask,
        weak_labels=labels_by_question(weak_label),
    )
    show(collected, json, has_labels=bool(weak_label))


def labels_by_question(pairs: list[str] | None) -> dict[str, str]:
    labels: dict[str, str] = {}
    for pair in pairs or ():
        if "=" not in pair:
            raise InputError(f"{pair!r} names no question.", "Write it as in stereotype=no.")
        question, label = pair.split("=", 1)
        if labels.setdefault(question, label) != label:
            raise InputError(f"--weak-label gives {question!r} two labels.", "Give it one.")
    return labels


def show(
    collected: "Collected", json: bool, *, has_votes: bool = False, has_labels: bool = False
) -> None:
    if json:
        output.print_json(collected)
    else:
        for line in collected.reading:
            output.tell(f"Read {line}")
        rows = [
            (f"{unit} {step}", "", left) if step == "read" else (f"  {step}", dropped, left)
            for unit, step, dropped, left in collected.funnel.itertuples(index=False)
        ]
        output.table(("", "dropped", "left"), rows)
        parts = [counted(collected.new, "new item")]
        parts += [counted(collected.weak_labels, "new weak label")] * has_labels
        output.say(f"Collected {', '.join(parts)}; {collected.known:,} already in the study.")
        if has_votes:
            output.say(f"They have {counted(collected.votes, 'vote')} by the source's validators.")
    output.warn(collected.warnings)
    if has_votes:
        output.next_step("tercet agree")
    elif has_labels:
        output.next_step("collect more, or tercet release VERSION")
    else:
        output.next_step("read them with tercet items --out items.csv, then tercet round open")
