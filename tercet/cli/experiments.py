"""``experiment`` and ``agent``."""

import textwrap
from pathlib import Path
from typing import Annotated, Any

import typer

from tercet.cli import options, output
from tercet.cli.train import Runs, TrustCode, keep_beside_release
from tercet.core.errors import counted

commands = typer.Typer()

_SHOWN = 3


@commands.command()
def experiment(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE.toml", help="The experiment's TOML file.")],
    data: Annotated[
        Path | None,
        typer.Option("--data", metavar="DATA", help="Use this data in place of the file's own."),
    ] = None,
    data_folder: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the data sets that it names are.")
    ] = None,
    out: Runs = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Count the runs, and time a small sample.")
    ] = False,
    workers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="How many runs to train at once.")
    ] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster, or `auto`.")
    ] = None,
    gpus: Annotated[
        float, typer.Option(min=0, metavar="N", help="How many GPUs each run gets on Ray.")
    ] = 0,
    trust_remote_code: TrustCode = False,
    as_json: options.Json = False,
) -> None:
    """Run models, methods and seeds, and write a paper's tables."""
    from tercet.modeling.experiments import running, tables

    shared: dict[str, Any] = {
        "out": out or options.study_folder(context) / "runs",
        "data": data,
        "data_folder": data_folder,
        "workers": workers,
        "ray": ray,
        "trust_remote_code": trust_remote_code,
    }
    if dry_run:
        estimate = running.estimate_experiment(file, **shared)
        output.print_json(estimate) if as_json else output.say(estimate.describe())
        output.next_step("run the same command without --dry-run")
        return
    result = running.run_experiment(
        file,
        gpus=gpus,
        on_progress=lambda progress: output.tell(progress.describe()),
        **shared,
    )
    output.warn(result.warnings)
    keep_beside_release(result.runs)
    if as_json:
        output.print_json({**result.to_dict(), "folder": result.folder})
    else:
        for caption, header, rows in (tables.score_table(result), tables.comparison_table(result)):
            if rows:
                output.table(header, rows)
                output.say(f"{textwrap.fill(caption, 100)}\n")
    output.next_step(f"read {result.folder / 'tables.md'}, with the LaTeX and the JSON beside it")


@commands.command()
def agent(
    run: Annotated[Path, typer.Argument(help="The folder of a run of rl-mtl.")],
    top: Annotated[
        int,
        typer.Option(
            min=1, max=500, metavar="N", help="How many examples to show of each neighbour task."
        ),
    ] = 100,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the examples that it most wants to keep."),
    ] = None,
    least: Annotated[
        bool, typer.Option("--least", help="With --out: write those that it least wants.")
    ] = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the keep rates and the reward.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Show what the agent of an RL-MTL run learnt."""
    from tercet.formats.tables import check_table, write_table
    from tercet.modeling.reports.agent_report import agent_report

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
