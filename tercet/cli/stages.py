"""Lists the commands in ``tercet --help`` by the stage of a study that they serve."""

from copy import copy
from typing import Any

import typer
from typer.core import TyperGroup

STAGES = {
    "Start": ("demo", "init", "status", "items"),
    "Collect": ("collect", "import"),
    "Label": ("round", "serve", "studio", "annotator", "model", "adjudicate"),
    "Measure": ("agree", "aggregate", "audit"),
    "Release": ("release", "verify", "diff", "publish", "restore-text"),
    "Baselines": ("train", "predict", "score", "experiment", "agent"),
    "Maintain": ("correct", "retract", "withdraw", "backup", "restore", "merge"),
}


def narrowed(app: typer.Typer, arguments: list[str]) -> typer.Typer:
    """Keep the named command and its neighbours, as building them all slows every start."""
    words = arguments[2:] if arguments[:1] == ["--study"] else arguments
    name = words[0] if words else ""
    narrow = copy(app)
    narrow.registered_groups = [
        group for group in app.registered_groups if name in _names(group.typer_instance)
    ]
    return narrow if narrow.registered_groups else app


def _names(commands: Any) -> list[str]:
    named = [one.name or one.callback.__name__ for one in commands.registered_commands]
    return named + [one.name for one in commands.registered_groups]


class StagedCommands(TyperGroup):
    """The top command. Its types are ``Any`` because Typer keeps its copy of Click private."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        _describe_in_full(self)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for stage, names in STAGES.items():
            known = [name for name in names if name in self.commands]
            with formatter.section(stage):
                formatter.write_dl(
                    [(name.ljust(width), self.commands[name].short_help) for name in known]
                )


def _describe_in_full(group: Any) -> None:
    """Without a short description, Click cuts the long one off at the end of the line."""
    for command in getattr(group, "commands", {}).values():
        command.short_help = " ".join(command.help.split("\n\n")[0].split())
        _describe_in_full(command)
