"""``score``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tercet.cli import options, output
from tercet.core.errors import InputError

if TYPE_CHECKING:
    from tercet.modeling.scoring import Entry, Scored

commands = typer.Typer()


@commands.command()
def score(
    data: Annotated[Path, typer.Argument(help="A release, or other labelled data.")],
    predictions: Annotated[
        list[Path],
        typer.Argument(help="Saved runs, or tables with id or text and a column for each task."),
    ],
    task: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Score only this task. Repeatable.")
    ] = None,
    split: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="train, validation, test or all. Default: test."),
    ] = None,
    column: Annotated[
        str | None, typer.Option(metavar="COL", help="The column of predictions, for one task.")
    ] = None,
    written_as: Annotated[
        Literal["names", "numbers"] | None,
        typer.Option(help="Whether a 1 is a label's name or its number."),
    ] = None,
    ignore_extra: Annotated[
        bool, typer.Option("--ignore-extra", help="Pass over rows about items that DATA lacks.")
    ] = False,
    keep: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="File the result beside the release, for its card."),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the ranking, as PNG, SVG or PDF.")
    ] = None,
    scheme: options.SchemeName = None,
    text: options.TextColumn = None,
    context: options.Context = None,
    group: options.GroupColumn = None,
    blank: options.BlankValues = None,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Score any model's predictions, and rank several with paired tests."""
    from tercet.modeling.scoring import score_predictions
    from tercet.release.scores import keep_entry

    if keep is not None and (scheme or len(predictions) > 1):
        raise InputError(
            "--keep files one set of predictions, scored by the release's own scheme.",
            "Give one file at a time, and no --scheme.",
        )
    scored = score_predictions(
        data,
        predictions,
        tasks=options.comma_list(task),
        split=split,
        column=column,
        written_as=written_as,
        ignore_extra=ignore_extra,
        scheme=scheme,
        text=text,
        context=context or [],
        group=group,
        blanks=blank or [],
        encoding=encoding,
    )
    if plot:
        scored.draw(plot)
    kept = None if keep is None else keep_entry(scored, keep)
    output.warn(scored.warnings)
    if as_json:
        output.print_json(scored.to_dict())
    elif len(scored.entries) == 1:
        _print_entry(scored.entries[0], scored.split)
    else:
        _print_ranking(scored)
    if kept:
        output.tell(f"The scores are kept beside the release, in {kept}.")
        output.next_step(f"tercet publish {output.quoted(data)} OWNER/NAME, to show them")
    elif len(scored.entries) > 1:
        output.next_step(f"look at {plot}" if plot else "add --plot ranking.png to draw it")
    else:
        output.next_step("name more files to rank them, or file this one with --keep NAME")


def _figures(*values: float | None) -> list[str | None]:
    return [None if value is None else f"{value:z.3f}" for value in values]


def _interval(low: float, high: float) -> str:
    return f"{low:z.3f} to {high:z.3f}"


def _print_entry(entry: "Entry", split: str) -> None:
    totals, classes, parts = [], [], []
    for task, one in entry.scores.items():
        rest = _figures(one.accuracy, one.majority_f1)
        totals.append([task, split, one.items, *_figures(one.macro_f1), _interval(*one.ci), *rest])
        for label, c in one.classes.items():
            classes.append([task, label, c.items, *_figures(c.precision, c.recall, c.f1)])
        for by, scores in (("category", one.categories), ("source", one.sources)):
            for name, part in scores.items() if len(scores) > 1 else ():
                parts.append([task, by, name, part.items, *_figures(part.macro_f1, part.accuracy)])
    output.table(
        ["task", "split", "items", "macro-F1", "95% interval", "accuracy", "majority F1"], totals
    )
    output.say()
    output.table(["task", "class", "items", "precision", "recall", "F1"], classes)
    voted = {task: one for task, one in entry.scores.items() if one.votes}
    if voted:
        output.say()
        output.table(
            ["against the votes", "cross-entropy", "Manhattan"],
            [[task, *_figures(one.cross_entropy, one.manhattan)] for task, one in voted.items()],
        )
    if parts:
        output.say()
        output.table(["task", "by", "", "items", "macro-F1", "accuracy"], parts)


def _print_ranking(scored: "Scored") -> None:
    output.table(
        ["task", "rank", "entry", "items", "macro-F1", "95% interval", "accuracy"],
        (
            [task, rank, name, items, *_figures(f1), _interval(low, high), *_figures(accuracy)]
            for task, rank, name, items, f1, low, high, accuracy, _ in scored.ranking.to_numpy()
        ),
    )
    if scored.comparisons.empty:
        return
    output.say()
    output.table(
        ["task", "better", "worse", "difference", "95% interval", "p"],
        (
            [*names, *_figures(gain), _interval(low, high), "<0.001" if p < 0.001 else f"{p:.3f}"]
            for *names, gain, low, high, p, _ in scored.comparisons.to_numpy()
        ),
    )
    output.say("\np is from a paired bootstrap, with Holm's correction for a task's pairs.")
