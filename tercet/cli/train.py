"""``train`` and ``predict``."""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
    keep_beside_release([run])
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


def keep_beside_release(runs: list["Run"]) -> None:
    from tercet.workflows.release import keep_release_scores

    try:
        kept = keep_release_scores(runs)
    except InputError as error:  # a release on a read-only disk must not cost the result
        output.warn([f"The scores are not kept beside the release. {error}"])
    else:
        for folder in dict.fromkeys(path.parent for path in kept):
            output.tell(f"The scores are kept beside the release, in {folder}.")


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
