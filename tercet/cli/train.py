"""``train``, ``experiment`` and ``predict``."""

import shlex
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tercet.cli import options, output
from tercet.core.errors import InputError

if TYPE_CHECKING:
    from tercet.modeling.runs import Run

commands = typer.Typer()

TrustCode = Annotated[
    bool, typer.Option("--trust-remote-code", help="Run code that comes with the model.")
]


@commands.command()
def train(
    context: typer.Context,
    data: Annotated[Path, typer.Argument(help="A release, or a folder of train/val/test files.")],
    method: Annotated[
        str, typer.Option(metavar="NAME", help="linear, stl, shared-mtl, full-mtl or prompt.")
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
    train_layers: Annotated[
        int | None, typer.Option(metavar="N", help="Train only the top N layers. 0 is a probe.")
    ] = None,
    epochs: Annotated[int | None, typer.Option(metavar="N", help="Passes over train.")] = None,
    learning_rate: Annotated[float | None, typer.Option(metavar="RATE", help="The peak.")] = None,
    batch_size: Annotated[int | None, typer.Option(metavar="N", help="Texts in a step.")] = None,
    adapter: Annotated[str | None, typer.Option(metavar="KIND", help="lora or qlora.")] = None,
    shots: Annotated[int | None, typer.Option(metavar="N", help="Examples in a prompt.")] = None,
    setting: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Any other setting. Repeatable."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Random seed.")] = 0,
    scheme: options.SchemeName = None,
    text: options.TextColumn = None,
    no_test: Annotated[bool, typer.Option("--no-test", help="Score on validation only.")] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder of runs. Default: runs.")
    ] = None,
    cache: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the output of frozen layers here.")
    ] = None,
    trust_remote_code: TrustCode = False,
    as_json: options.Json = False,
) -> None:
    """Train a baseline, and score it on the test split."""
    from tercet.modeling.training import leads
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
        train_layers=train_layers,
        settings=settings | {name: value for name, value in flags.items() if value is not None},
        seed=seed,
        scheme=scheme,
        text=text,
        test=not no_test,
        out=out or options.study_folder(context) / "runs",
        cache=cache,
        trust_remote_code=trust_remote_code,
    )
    if not leads():
        return
    output.warn(run.warnings)
    if as_json:
        output.print_json({**run.to_dict(), "folder": run.folder})
    else:
        _print_run(run)
    output.next_step(f"tercet predict {shlex.quote(str(run.folder))} FILE")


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
    rows = [
        (name, split, s.items, f"{s.macro_f1:.3f}", f"{s.ci[0]:.3f} to {s.ci[1]:.3f}")
        + (f"{s.accuracy:.3f}", f"{s.majority_f1:.3f}")
        for split, scores in (("validation", run.validation), ("test", run.scores))
        for name, s in scores.items()
    ]
    header = ["task", "split", "items", "macro-F1", "95% interval", "accuracy", "majority F1"]
    output.table(header, rows)
    output.say(f"\nSaved in {run.folder}. Its run.json has the scores per class and category.")
