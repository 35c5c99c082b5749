"""Writes an experiment's tables, its differing items and its learning curves."""

import json
import warnings
from pathlib import Path

import pandas as pd

from tercet.core.files import replacing, write_text
from tercet.core.tables import write_table
from tercet.modeling.experiments.results import Experiment
from tercet.modeling.experiments.tables import as_latex, as_markdown

_PANELS = {"loss": "training loss", "validation_f1": "validation macro-F1"}


def write_report(experiment: Experiment) -> None:
    folder = experiment.folder
    write_text(folder / "tables.md", as_markdown(experiment))
    write_text(folder / "tables.tex", as_latex(experiment))
    write_text(folder / "results.json", json.dumps(experiment.to_dict(), indent=2, allow_nan=False))
    write_table(experiment.differences, folder / "differences.csv")
    if len(experiment.curves):
        _draw_curves(experiment.curves, folder / "curves.png")
    else:
        (folder / "curves.png").unlink(missing_ok=True)


def _draw_curves(curves: pd.DataFrame, path: Path) -> None:
    """Draw a row for each data set, model and task: the mean over seeds, in their range."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    blocks = curves.groupby(["data", "model", "task"], sort=False)
    colours = {name: f"C{number}" for number, name in enumerate(curves["method"].unique())}
    with rc_context({"text.parse_math": False, "text.usetex": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
        figure = Figure(figsize=(9, 2.8 * blocks.ngroups), layout="constrained")
        grid = figure.subplots(blocks.ngroups, len(_PANELS), squeeze=False)
        for row, ((data, model, task), block) in zip(grid, blocks, strict=True):
            for axes, (column, title) in zip(row, _PANELS.items(), strict=True):
                for method, points in block.groupby("method", sort=False):
                    values = points[column].astype(float).groupby(points["epoch"])
                    mean, colour = values.mean(), colours[method]
                    axes.plot(
                        mean.index, mean, "o-", color=colour, markersize=4, label=f" {method}"
                    )
                    axes.fill_between(
                        mean.index, values.min(), values.max(), color=colour, alpha=0.15, lw=0
                    )
                axes.set(xlabel="epoch", ylabel=title)
                axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
                axes.spines[["top", "right"]].set_visible(False)
            row[0].set_title(f"{task}: {model} on {data}", loc="left", fontsize=10)
            row[-1].legend(frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
        with replacing(path) as scratch:
            figure.savefig(scratch, dpi=120)
