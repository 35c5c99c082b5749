"""A progress bar on a terminal's standard error, and nothing anywhere else."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

Step = TypeVar("Step")


def tracked(steps: Sequence[Step], description: str) -> Iterator[Step]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import track

    console = Console(stderr=True)
    if not console.is_terminal or len(steps) < 2:
        return iter(steps)
    return iter(track(steps, escape(description), console=console, transient=True))
