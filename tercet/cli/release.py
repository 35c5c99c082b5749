"""Commands that make, check, compare and publish releases."""

import os
from typing import Annotated

import typer

from tercet.cli import output
from tercet.cli.options import Json, comma_list, current_study
from tercet.core.errors import counted

commands = typer.Typer()


@commands.command()
def release(
    context: typer.Context,
    version: Annotated[str, typer.Argument(help="A semantic version, such as 1.0.0.")],
    allow: Annotated[
        list[str] | None,
        typer.Option(
            metavar="GATE,...",
            help="Override gates, and say so in the card: ties, votes, agreement, leakage, personal.",
        ),
    ] = None,
    leave_out: Annotated[
        list[str] | None,
        typer.Option(metavar="GATE,...", help="Leave out the items that fail these gates."),
    ] = None,
    layout: Annotated[
        list[str] | None,
        typer.Option(metavar="PAPER", help="Add a paper's CSV files: stereobias or fine-grained."),
    ] = None,
    evaluation_only: Annotated[
        bool,
        typer.Option("--evaluation-only", help="No train split. New items go to test, for good."),
    ] = False,
    reddit_ids: Annotated[
        bool, typer.Option("--reddit-ids", help="Release Reddit ids in place of the text.")
    ] = False,
    baselines: Annotated[bool, typer.Option(help="Score the linear baseline.")] = True,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the gates and the splits, and write nothing.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write an immutable, checksummed release of the study, with its card and baseline."""
    from tercet.workflows.release import release as make_release

    made = make_release(
        current_study(context),
        version,
        allow=comma_list(allow),
        leave_out=comma_list(leave_out),
        layouts=comma_list(layout),
        evaluation_only=evaluation_only,
        reddit_ids=reddit_ids,
        baselines=baselines,
        dry_run=dry_run,
        progress=lambda step: output.tell(f"{step}..."),
    )
    contents, shown = made.manifest, os.path.relpath(made.path)
    shown = str(made.path) if shown.startswith("..") else shown
    if as_json:
        told = {"path": made.path, "created": made.created, "warnings": made.warnings}
        output.print_json(told | contents.model_dump(mode="json"))
    else:
        sizes = ", ".join(f"{n:,} {split}" for split, n in contents.splits.items())
        held = f"{counted(sum(contents.splits.values()), 'item')} ({sizes})"
        if made.created:
            output.say(f"Released {held} to {shown}.")
        elif made.path.exists():
            output.say(f"{shown} already holds this release, {held}. Nothing was changed.")
        else:
            output.say(f"The gates pass. {shown} would hold {held}.")
        if waiting := contents.left_out.get("unlabelled"):
            output.say(f"Left out: {counted(waiting, 'item')} with no gold label yet.")
        kappas = {n: str(one.coefficients["fleiss_kappa"]) for n, one in contents.agreement.items()}
        scores = {
            task: f"{one.macro_f1:.3f} [{one.ci[0]:.3f}, {one.ci[1]:.3f}]"
            for run in made.baselines
            for task, one in run.scores.items()
        }
        if kappas or scores:
            output.say()
            output.table(
                ["question", "first-pass Fleiss’ κ", "linear macro-F1"],
                [[name, kappas.get(name), scores.get(name)] for name in contents.labels],
            )
    output.warn(made.warnings)
    if made.path.exists():
        output.next_step(f"read {shown}/README.md, then `tercet publish {shown} OWNER/NAME`.")
    else:
        output.next_step("run the command again without --dry-run.")
