"""Learning curves, what an agent did over its episodes, and rankings."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from tercet.core.errors import InputError
from tercet.core.files import replacing
from tercet.formats.outputs import PLOT, PLOT_TITLE, check_output

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@contextmanager
def _figure(path: Path, height: float) -> Iterator["Figure"]:
    """Yield a figure on which names stay plain text, and save it."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"text.parse_math": False, "text.usetex": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
        yield (figure := Figure(figsize=(9, height), layout="constrained"))
        with replacing(path) as scratch:
            figure.savefig(scratch, dpi=120, format=path.suffix[1:], metadata={"Title": PLOT_TITLE})


def check_picture(path: Path) -> Path:
    """Stop unless a plot may be written at a path that the user chose."""
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError("This is no picture's name.", "End it in .png, .svg or .pdf.", path=path)
    check_output(path, PLOT)
    return path


def draw_ranking(ranking: pd.DataFrame, path: Path) -> None:
    """Draw a panel for each task, with each entry's macro-F1 and its interval, best at the top."""
    tasks = ranking.groupby("task", sort=False)
    heights = (1 + 0.3 * tasks.size()).tolist()
    with _figure(path, sum(heights)) as figure:
        grid = figure.subplots(len(heights), squeeze=False, height_ratios=heights)
        for axes, (task, rows) in zip(grid[:, 0], tasks, strict=True):
            places = range(len(rows))
            axes.hlines(places, rows["low"], rows["high"])
            axes.plot(rows["macro_f1"], places, "o")
            axes.axvline(rows["majority_f1"].iloc[0], color="grey", linestyle=":")
            axes.set_yticks(places, rows["entry"].tolist())
            axes.set_ylim(len(rows) - 0.5, -0.5)
            axes.set_title(str(task), loc="left", fontsize=10)
            axes.spines[["top", "right"]].set_visible(False)
        axes.set_xlabel("macro-F1 with its 95% interval. Dotted: always the commonest label")


def draw_curves(curves: pd.DataFrame, path: Path) -> None:
    panels = {"loss": "training loss", "validation_f1": "validation macro-F1"}
    _draw(curves, ["task", "model", "data"], "method", "epoch", panels, path)


def draw_episodes(episodes: pd.DataFrame, path: Path) -> None:
    panels = {"keep_rate": "share of examples kept", "reward": "reward (macro-F1)"}
    rows = [column for column in ("task", "method", "model") if column in episodes]
    _draw(episodes, rows, "neighbour", "episode", panels, path)


def _draw(
    points: pd.DataFrame,
    rows: Sequence[str],
    lines: str,
    step: str,
    panels: Mapping[str, str],
    path: Path,
) -> None:
    """Draw a row of panels for each value of `rows`: the mean over seeds, in their range."""
    from matplotlib.ticker import MaxNLocator

    blocks = points.groupby(list(rows), sort=False)
    colours = {name: f"C{number}" for number, name in enumerate(points[lines].unique())}
    with _figure(path, 2.8 * blocks.ngroups) as figure:
        grid = figure.subplots(blocks.ngroups, len(panels), squeeze=False)
        for row, (names, block) in zip(grid, blocks, strict=True):
            for axes, (column, title) in zip(row, panels.items(), strict=True):
                for name, line in block.groupby(lines, sort=False):
                    values = line[column].astype(float).groupby(line[step])
                    mean, colour = values.mean(), colours[name]
                    axes.plot(mean.index, mean, "o-", color=colour, markersize=3, label=f" {name}")
                    axes.fill_between(
                        mean.index, values.min(), values.max(), color=colour, alpha=0.15, lw=0
                    )
                axes.set(
                    xlabel=step, ylabel=title, ylim=(0, 1.02) if column == "keep_rate" else None
                )
                axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
                axes.spines[["top", "right"]].set_visible(False)
            row[0].set_title(", ".join(filter(None, map(str, names))), loc="left", fontsize=10)
            row[-1].legend(frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
