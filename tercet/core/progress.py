"""Progress bars on a terminal's standard error, and nothing anywhere else."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

Step = TypeVar("Step")

# The display that is being drawn. Nested bars share it, as two would draw over each other.
_drawn: list["Progress"] = []


@contextmanager
def progress_bar(
    title: str, total: int | None = None, *, in_bytes: bool = False
) -> Iterator[Callable[[int], None]]:
    """Yield a function that takes the amount done so far.

    With no total the bar only shows that work goes on, and can decorate a function.
    """
    if not _drawn and not sys.stderr.isatty():
        yield lambda done: None
        return
    with ExitStack() as stack:
        bars = _drawn[0] if _drawn else stack.enter_context(_display())
        task = bars.add_task(title, total=total, amount="")
        stack.callback(bars.remove_task, task)
        yield lambda done: bars.update(task, completed=done, amount=_amount(done, total, in_bytes))


def tracked(steps: Sequence[Step], description: str) -> Iterator[Step]:
    """Yield the steps, under a bar if there are several."""
    if len(steps) < 2:
        yield from steps
        return
    with progress_bar(description, len(steps)) as advance:
        for done, step in enumerate(steps):
            advance(done)
            yield step


def _amount(done: int, total: int | None, in_bytes: bool) -> str:
    from rich.filesize import decimal

    amounts = [done] if total is None else [done, total]
    return " of ".join(decimal(one) if in_bytes else f"{one:,}" for one in amounts)


@contextmanager
def _display() -> Iterator["Progress"]:
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[amount]}"),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        disable=not console.is_interactive,  # a dumb terminal would get a blank line for each
        transient=True,
        redirect_stdout=False,  # results stay on standard output
    )
    _drawn.append(bars)
    try:
        with bars:
            yield bars
    finally:
        _drawn.clear()
