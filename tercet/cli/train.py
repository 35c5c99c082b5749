"""``train``, ``experiment``, ``predict`` and ``agent``."""

import textwrap
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tercet.cli import options, output
from tercet.core.errors import InputError, counted

if TYPE_CHECKING:
    from tercet.modeling.runs import Run

commands = typer.Typer()

Runs = Annotated[
    Path | None, typer.Option("--out", metavar="DIR", help="The folder of runs. Default: runs.")
]
TrustCode = Annotated[
    bool, typer.Option("--trust-remote-code", help="Run code that comes with the model.")
]


@commands.command()
def train(
    context: typer.Context,
    data: Annotated[Path, typer.Argument(help="A release, or a folder of train/val/test files.")],
    method: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="linear, stl, shared-mtl, full-mtl, prompt, frozen, mtl or rl-mtl."
        ),
    ] = "linear",
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="A model on the Hub, or a folder.")
    ] = None,
    task: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Learn only this task. Repeatable.")
    ] = None,
    neighbour: Annotated[
        list[Path] | None, typer.Option(metavar="DATA", help="Learn this data set too. Repeatable.")
    ] = None,
    zero_shot: Annotated[
        Path | None, typer.Option(metavar="DATA", help="Also score on all of this data set.")
    ] = None,
    keep_overlap: Annotated[
        bool, typer.Option("--keep-overlap", help="Train on texts that are scored on too.")
    ] = False,
    folds: Annotated[
        int | None, typer.Option(metavar="N", help="Cross-validate, whatever the splits.")
    ] = None,
    train_layers: Annotated[
        int | None,
        typer.Option(metavar="N", help="Train only the top N layers. 0 trains only the head."),
    ] = None,
    labels: Annotated[
        str | None,
        typer.Option(metavar="KIND", help="Learn gold labels, or soft ones: the votes' shares."),
    ] = None,
    ensemble: Annotated[
        int | None,
        typer.Option(metavar="N", help="Train N seeds, and average their probabilities."),
    ] = None,
    epochs: Annotated[
        int | None, typer.Option(metavar="N", help="Passes over the training data.")
    ] = None,
    learning_rate: Annotated[
        float | None, typer.Option(metavar="RATE", help="The highest learning rate.")
    ] = None,
    batch_size: Annotated[int | None, typer.Option(metavar="N", help="Texts in a step.")] = None,
    adapter: Annotated[
        str | None, typer.Option(metavar="KIND", help="Train a small adapter: lora or qlora.")
    ] = None,
    shots: Annotated[int | None, typer.Option(metavar="N", help="Examples in a prompt.")] = None,
    setting: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="NAME=VALUE", help="Any other setting, such as seed=1. Repeatable."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Random seed.")] = 0,
    scheme: options.SchemeName = None,
    text: options.TextColumn = None,
    shown_with: options.Context = None,
    no_context: Annotated[
        bool, typer.Option("--no-context", help="Hide the context, to show what it adds.")
    ] = False,
    group: options.GroupColumn = None,
    blank: options.BlankValues = None,
    no_test: Annotated[bool, typer.Option("--no-test", help="Score on validation only.")] = False,
    out: Runs = None,
    cache: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the output of frozen layers here.")
    ] = None,
    trust_remote_code: TrustCode = False,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Train a baseline, and score it on the test split."""
    from tercet.modeling.execution import leads
    from tercet.modeling.training import train as train_baseline

    flags = {
        "epochs": epochs,
        "learning_rate": learning_rate,
        "batch_size": batch_size,
        "adapter": adapter,
        "shots": shots,
    }
    settings = dict(map(_setting, setting or []))
    run = train_baseline(
        data,
        method=method,
        model=model,
        tasks=options.comma_list(task),
        neighbours=neighbour or [],
        zero_shot=zero_shot,
        keep_overlap=keep_overlap,
        folds=folds,
        train_layers=train_layers,
        labels=labels,
        ensemble=ensemble,
        settings=settings | {name: value for name, value in flags.items() if value is not None},
        seed=seed,
        scheme=scheme,
        text=text,
        context=shown_with or [],
        without_context=no_context,
        group=group,
        blanks=blank or [],
        encoding=encoding,
        test=not no_test,
        out=out or options.study_folder(context) / "runs",
        cache=cache,
        trust_remote_code=trust_remote_code,
    )
    if not leads():
        return
    output.warn(run.warnings)
    _keep_beside_release([run])
    if as_json:
        output.print_json({**run.to_dict(), "folder": run.folder})
    else:
        _print_run(run)
    folder = output.quoted(run.folder)
    if run.folds:
        output.next_step(f"read {run.folder}/predictions.parquet, which has every item")
    elif run.wanted is not None:
        output.next_step(f"tercet agent {folder}, or tercet predict {folder} FILE")
    else:
        output.next_step(f"tercet predict {folder} FILE")


def _setting(assignment: str) -> tuple[str, object]:
    """Read ``name=value``. The value is TOML where it can be, and plain text otherwise."""
    name, equals, value = assignment.partition("=")
    if not equals:
        raise InputError(f"--set {assignment} has no value.", "Write it as NAME=VALUE.")
    name = name.strip().replace("-", "_")
    try:
        return name, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return name, None if value.lower() == "none" else value


def _print_run(run: "Run") -> None:
    from tercet.modeling.reports.run_tables import score_tables

    for title, rows in score_tables(run):
        if title:
            output.say(f"\n{title}")
        output.table(list(rows[0]), (list(row.values()) for row in rows))
    for name in (name for name, task in run.tasks.items() if task.behaviour.marks_text):
        output.say(f"{name} is scored over words, and its majority F1 is for marking every word.")
    output.say(f"\nSaved in {run.folder}. Its run.json has the scores per class and category.")


def _keep_beside_release(runs: list["Run"]) -> None:
    from tercet.workflows.release import keep_release_scores

    try:
        kept = keep_release_scores(runs)
    except InputError as error:  # a release on a read-only disk must not cost the result
        output.warn([f"The scores are not kept beside the release. {error}"])
    else:
        for folder in dict.fromkeys(path.parent for path in kept):
            output.tell(f"The scores are kept beside the release, in {folder}.")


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
    _keep_beside_release(result.runs)
    if as_json:
        output.print_json({**result.to_dict(), "folder": result.folder})
    else:
        for caption, header, rows in (tables.score_table(result), tables.comparison_table(result)):
            if rows:
                output.table(header, rows)
                output.say(f"{textwrap.fill(caption, 100)}\n")
    output.next_step(f"read {result.folder / 'tables.md'}, with the LaTeX and the JSON beside it")


@commands.command()
def predict(
    run: Annotated[Path, typer.Argument(help="The folder of a saved run.")],
    file: Annotated[Path, typer.Argument(help="A table, or a .txt file with one text a line.")],
    text: options.TextColumn = None,
    context: options.Context = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a table. Default: print CSV.")
    ] = None,
    trust_remote_code: TrustCode = False,
    encoding: options.Encoding = None,
    blank: options.BlankValues = None,
    as_json: options.Json = False,
) -> None:
    """Label texts with a saved run, with probabilities."""
    from tercet.formats.tables import write_table
    from tercet.formats.tables.cells import guard
    from tercet.modeling.prediction import predict as predict_texts

    result = predict_texts(
        run,
        file,
        text=text,
        context=context or [],
        encoding=encoding,
        blanks=blank or [],
        trust_remote_code=trust_remote_code,
    )
    output.warn(result.warnings)
    if out:
        write_table(result.frame, out, inputs=[file])
    if as_json:
        output.print_json({"predictions": result.frame, "warnings": result.warnings})
    elif out:
        output.say(f"Wrote {counted(len(result.frame), 'prediction')} to {out}.")
    else:
        cells = result.frame.map(lambda cell: guard(cell) if isinstance(cell, str) else cell)
        output.say(cells.to_csv(index=False, float_format="%.6g", lineterminator="\n").rstrip())
    saved = output.quoted(out) if out else "FILE"
    step = f"tercet round open --from {saved} --uncertain TASK, to have the doubtful items labelled"
    output.next_step(step if out else f"save these with --out FILE, then {step}")


_SHOWN = 3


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
