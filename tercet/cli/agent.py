"""``agent``."""

import textwrap
from pathlib import Path
from typing import Annotated

import typer

from tercet.cli import options, output
from tercet.core.errors import counted

commands = typer.Typer()

_SHOWN = 3


@commands.command()
def agent(
    run: Annotated[Path, typer.Argument(help="The folder of a run of rl-mtl.")],
    top: Annotated[
        int, typer.Option(min=1, max=500, metavar="N", help="Examples of each neighbour.")
    ] = 100,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the most wanted as candidates.")
    ] = None,
    least: Annotated[bool, typer.Option("--least", help="Write the least wanted instead.")] = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the keep rates and the reward.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Show what the agent of an RL-MTL run learnt."""
    from tercet.core.tables import check_table, write_table
    from tercet.modeling.agent_report import agent_report

    report = agent_report(run, top=top)
    candidates = report.least_wanted if least else report.most_wanted
    if out:
        check_table(candidates, out)
    output.warn(report.warnings)
    if as_json:
        output.print_json(report)
    else:
        by_neighbour = ["task", "neighbour"]
        rewards = report.episodes.groupby(by_neighbour, sort=False)["reward"].agg(["first", "last"])
        rows = [
            [task, name, f"{rate:.0%}", f"{first:.3f} to {last:.3f}", f"{confirmation:.1f}"]
            for task, name, rate, confirmation, first, last in report.neighbours.join(
                rewards, on=by_neighbour
            ).to_numpy()
        ]
        output.table([*by_neighbour, "kept at the end", "reward", "confirmation (z)"], rows)
        for title, frame in (("most", report.most_wanted), ("least", report.least_wanted)):
            shown = frame.groupby(by_neighbour).head(_SHOWN).to_dict("records")
            output.say()
            output.table(
                ["neighbour", "chance", "label", f"{title} wanted"],
                (
                    [
                        r["neighbour"],
                        f"{r['keep_chance']:.2f}",
                        r["label"],
                        textwrap.shorten(r["text"], 70),
                    ]
                    for r in shown
                ),
            )
    if plot:
        report.draw(plot)
        output.tell(f"Drew the episodes in {plot}.")
    if not out:
        output.next_step("add --out FILE to save the most wanted as candidates for a round")
        return
    write_table(candidates, out)
    output.tell(f"Wrote {counted(len(candidates), 'candidate')} to {out}.")
    saved = output.quoted(out)
    output.next_step(f"tercet collect file {saved}, then tercet round open --from {saved}")
