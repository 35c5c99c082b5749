"""The ``audit`` command."""

from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tercet.cli import output
from tercet.cli.options import (
    BlankValues,
    Context,
    Encoding,
    GroupColumn,
    Json,
    SchemeName,
    TextColumn,
    comma_list,
)
from tercet.cli.output import quoted
from tercet.core.errors import counted

if TYPE_CHECKING:
    from tercet.audit.findings import Finding
    from tercet.workflows.audit import Audit

commands = typer.Typer()


@commands.command()
def audit(
    data: Annotated[
        Path, typer.Argument(help="A release, a folder of train/val/test files, or one file.")
    ],
    scheme: SchemeName = None,
    text: TextColumn = None,
    context: Context = None,
    task: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Check only these label columns.")
    ] = None,
    group: GroupColumn = None,
    blank: BlankValues = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the likely label errors, the likeliest first."),
    ] = None,
    label_errors: Annotated[bool, typer.Option(help="Train models to find label errors.")] = True,
    examples: Annotated[int, typer.Option(min=0, max=20, help="Rows to show for each check.")] = 3,
    seed: Annotated[int, typer.Option(min=0, help="Random seed.")] = 0,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Find leaks, duplicates, shortcuts and likely label errors in any labelled data set."""
    from tercet.workflows.audit import audit_data

    found = audit_data(
        data,
        scheme=scheme,
        text=text,
        context=context or [],
        tasks=comma_list(task),
        group=group,
        blanks=blank or [],
        encoding=encoding,
        label_errors=label_errors,
        out=out,
        seed=seed,
        progress=lambda step: output.tell(f"{step}..."),
    )
    for note in found.reading:
        output.tell(note)
    if as_json:
        output.print_json(found)
    else:
        _print_audit(found, examples)
    output.warn(found.warnings)
    if out:
        output.tell(f"Wrote {counted(len(found.suspects), 'suspect')} to {out}.")
    if found.suspects.empty:
        output.next_step(f"tercet train {quoted(data)} --method linear")
    elif out:
        output.next_step(
            f"in a study of these texts, tercet round open --from {quoted(out)} --items 100"
        )
    else:
        output.next_step("add --out suspects.csv, to have the likely errors labelled again")


def _print_audit(found: "Audit", most: int) -> None:
    sizes = ", ".join(f"{n:,} {split}" for split, n in found.splits.items())
    output.say(f"{counted(sum(found.splits.values()), 'row')} ({sizes}).")
    output.say(f"Labels: {', '.join(found.questions) or 'none'}.\n")
    output.table(["check", "count", "of"], [[f.check, f.count, f.summary] for f in found.findings])
    for finding in found.findings:
        if finding.check == "label_balance":
            _print_balance(finding, list(found.splits))
        elif finding.check.endswith("_shortcut"):
            _print_shortcuts(finding)
        elif finding.examples and most:
            output.say(f"\n{finding.check}")
            for example in finding.examples[:most]:
                output.say(f"  {_described(example)}")
                for other in example.get("others", [])[:3]:
                    output.say(f"    and {_described(other)}")
    if found.estimates:
        output.say("\nsuspects")
        output.table(
            ["question", "balanced accuracy", "chance", "suspects", "real, roughly"],
            [list(astuple(one)) for one in found.estimates],
        )


def _described(example: dict[str, Any]) -> str:
    labels = ", ".join(f"{k} {v}" for k, v in example.get("labels", {}).items() if v)
    if "suggested" in example:
        labels = "{question} is {label}, and looks like {suggested}".format_map(example)
    text = example["text"] if len(example["text"]) <= 100 else example["text"][:99] + "…"
    if shown := " / ".join(example.get("context", {}).values()):
        text = f"({shown if len(shown) <= 60 else '…' + shown[-59:]}) {text}"
    line = f"{example['file']}:{example['row']}: {text}{f' [{labels}]' if labels else ''}"
    return " ".join(line.split())


def _print_balance(finding: "Finding", splits: list[str]) -> None:
    if finding.examples:
        output.say("\nlabel_balance, in per cent")
        output.table(
            ["question", "label", *splits, "uneven"],
            [
                [one["question"], one["label"]]
                + [100 * one["shares"].get(split, 0.0) for split in splits]
                + [one["uneven"]]
                for one in finding.examples
            ],
        )


def _print_shortcuts(finding: "Finding") -> None:
    def rule(parts: list[dict[str, Any]]) -> str:
        best = {part["label"]: part for part in sorted(parts, key=lambda part: part["right"])}
        most = sorted(best.values(), key=lambda part: -part["right"])[:3]
        return "; ".join("{when}: {label} in {right:,} of {rows:,}".format_map(p) for p in most)

    if finding.examples:
        output.say(f"\n{finding.check}")
        output.table(
            ["question", "balanced accuracy", "chance", "shortcut", ""],
            [
                [one[key] for key in ("question", "balanced_accuracy", "chance", "shortcut")]
                + [rule(one["rule"]) if one["shortcut"] else ""]
                for one in finding.examples
            ],
        )
