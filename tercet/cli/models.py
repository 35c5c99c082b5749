"""``tercet model``."""

import json as json_text
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tercet.cli import output
from tercet.cli.options import Json, current_study
from tercet.core.errors import InputError, counted

if TYPE_CHECKING:
    from tercet.workflows.models.labelling import Labelling

commands = typer.Typer()
models = typer.Typer(help="Let a model label. Its answers are never votes.", no_args_is_help=True)
commands.add_typer(models, name="model")

Name = Annotated[str, typer.Argument(metavar="NAME", help="The study's name for the model.")]


def _settings(pairs: list[str]) -> dict[str, object]:
    settings: dict[str, object] = {}
    for name, sign, value in (pair.partition("=") for pair in pairs):
        if not name or not sign:
            raise InputError("--set needs a name and a value.", "Write --set temperature=0.7.")
        settings[name] = value
        with suppress(ValueError):
            settings[name] = json_text.loads(value)
    return settings


@models.command()
def add(
    context: typer.Context,
    name: Name,
    endpoint: Annotated[
        str | None, typer.Option(metavar="URL", help="A server with OpenAI's chat API, to its /v1.")
    ] = None,
    model_id: Annotated[
        str | None, typer.Option("--id", metavar="MODEL", help="The model's id on that server.")
    ] = None,
    run: Annotated[
        Path | None,
        typer.Option(
            "--run", metavar="RUN", help="A folder from tercet train, in place of an endpoint."
        ),
    ] = None,
    prompt: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your own prompt, with {guidelines} and {questions}."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="NAME=VALUE", help="A setting for each call, such as temperature=0."
        ),
    ] = None,
    key_variable: Annotated[
        str, typer.Option(metavar="NAME", help="The environment variable that holds the key.")
    ] = "",
) -> None:
    """Say how to ask a model: at an endpoint, or as a saved run."""
    from tercet.workflows.models.adding import add_model

    name = add_model(
        current_study(context), name, endpoint=endpoint, model_id=model_id, run=run, prompt=prompt,
        settings=_settings(settings or []), key_variable=key_variable,
    )  # fmt: skip
    output.say(f"Added the model {name}. Nothing has been sent.")
    output.next_step(f"tercet model label {output.quoted(name)}{'' if run else ' --dry-run'}")


@models.command()
def label(
    context: typer.Context,
    name: Name,
    items: Annotated[
        int | None, typer.Option(metavar="N", help="Stop when it has answered N items in all.")
    ] = None,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Show the prompt, calls, tokens and host. Send nothing."),
    ] = False,
    again: Annotated[
        bool, typer.Option("--again", help="After a change of prompt or settings, ask anew.")
    ] = False,
    parallel: Annotated[int, typer.Option(metavar="N", help="How many calls run at once.")] = 4,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="How long to wait for one reply.")
    ] = 120,
    json: Json = False,
) -> None:
    """Have a model answer the items that it has not answered yet."""
    from tercet.workflows.models.labelling import label_with_model

    done = label_with_model(
        current_study(context), name, items=items, dry_run=dry_run, again=again, parallel=parallel,
        timeout=timeout,
    )  # fmt: skip
    output.warn(done.warnings)
    if json:
        return output.print_json(done)
    _show(done)
    return output.next_step("the same without --dry-run" if dry_run else "tercet agree")


def _show(done: "Labelling") -> None:
    if not done.dry_run:
        output.say(f"{done.model} answered {counted(done.calls, 'item')}.")
        if done.answers:
            output.say(f"Answers: {output.tally(done.answers)}")
        if done.tokens:
            output.say(f"{done.host} counted {counted(done.tokens, 'token')}.")
        if done.unread:
            output.say(f"A reply that gave no label: {done.unread[:200]!r}")
    elif not done.host:
        output.say(f"The run would answer {counted(done.calls, 'item')}, on this machine.")
    else:
        output.say(f"Prompt {done.prompt_version}:\n\n{done.prompt}\n")
        output.say(f"The first item:\n\n{done.example}\n")
        most = done.most_reply_tokens
        output.say(
            f"{counted(done.calls, 'call')} would send about {counted(done.tokens, 'token')} to "
            f"{done.host}.{f' The replies can add up to {most:,}.' if most else ''}"
        )
    if done.known:
        output.say(f"It had answered {counted(done.known, 'item')} before.")
    if done.held_back:
        output.say(
            f"Not sent: {counted(len(done.held_back), 'item')} with a personal detail, such as "
            f"{done.held_back[0]}. `tercet correct` masks one."
        )


@models.command("list")
def list_(context: typer.Context, json: Json = False) -> None:
    """Show each model, and count its answers."""
    from tercet.workflows.models.adding import study_models

    frame = study_models(current_study(context))
    if json:
        return output.print_json({"models": frame})
    output.frame(frame)
    return output.next_step("tercet agree, for the verdicts" if len(frame) else "tercet model add")


@models.command()
def answers(
    context: typer.Context,
    name: Name,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="Where to write: csv, tsv, xlsx, jsonl or parquet.")
    ],
    disagreeing: Annotated[
        bool, typer.Option("--disagreeing", help="Only the items on which it differs from gold.")
    ] = False,
) -> None:
    """Write a model's answers, to score them or to have people look again."""
    from tercet.formats.tables import write_table
    from tercet.workflows.models.answers import model_predictions

    table = model_predictions(current_study(context), name, disagreeing=disagreeing)
    write_table(table, out)
    output.say(f"Wrote {counted(len(table), 'item')} to {out}")
    step = "round open --from" if disagreeing else "score RELEASE"
    output.next_step(f"tercet {step} {output.quoted(out)}")


@models.command()
def remove(context: typer.Context, name: Name) -> None:
    """Erase a model's answers. No vote and no gold label changes."""
    from tercet.study.records.models import remove_model

    output.say(f"Erased {counted(remove_model(current_study(context), name), 'answer')}.")
    output.next_step("tercet model list")
