"""Learning curves, and what an agent did over its episodes."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from tercet.core.files import replacing
from tercet.formats.outputs import PLOT_TITLE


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
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    blocks = points.groupby(list(rows), sort=False)
    colours = {name: f"C{number}" for number, name in enumerate(points[lines].unique())}
    with rc_context({"text.parse_math": False, "text.usetex": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
        figure = Figure(figsize=(9, 2.8 * blocks.ngroups), layout="constrained")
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
        with replacing(path) as scratch:
            figure.savefig(scratch, dpi=120, format=path.suffix[1:], metadata={"Title": PLOT_TITLE})
