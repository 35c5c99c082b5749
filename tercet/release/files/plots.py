"""The card's plots."""

import logging
import warnings
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from tercet.core.scheme import Scheme
from tercet.formats.release.kinds import GOLD_COLUMNS

_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999", "#f0e442")
_MOST_BARS, _MOST_PANELS, _LONGEST_NAME = 15, 8, 28


def draw_plots(
    folder: Path, rows: pd.DataFrame, scheme: Scheme, counts: Mapping[str, pd.DataFrame]
) -> dict[str, str]:
    """Draw the labels by split and by category. Returns each file's name with its title.

    Args:
        counts: for each question and rule, a frame of labels × splits.
    """
    plots = {"plots/labels.png": ("Labels by split", dict(counts))}
    asked = scheme.find("category")
    asked = asked if asked and GOLD_COLUMNS[asked.kind].numbers_labels else None
    column = asked.name if asked else "source_category"
    category = rows[column].replace("", None)
    plots["plots/categories.png"] = (
        "Labels by category" if asked else "Labels by the source's category",
        {
            one.name: _by_category(category, rows[one.name], one.labels)
            for one in scheme.targets
            if one is not asked
            and GOLD_COLUMNS[one.kind].holds_one_label
            and len(one.labels) <= len(_COLOURS)
        },
    )
    drawn = {}
    for name, (title, panels) in plots.items():
        if held := {key: table for key, table in panels.items() if table.to_numpy().any()}:
            _draw(folder / name, title, dict(list(held.items())[:_MOST_PANELS]))
            drawn[name] = title
    return drawn


def _by_category(category: pd.Series, label: pd.Series, labels: tuple[str, ...]) -> pd.DataFrame:
    pairs = pd.DataFrame({"category": category, "label": label}).value_counts()
    table = pairs.unstack(fill_value=0).reindex(columns=labels, fill_value=0).sort_index()
    return table.loc[table.sum(axis=1).sort_values(ascending=False, kind="stable").index]


def _shortened(name: object) -> str:
    text = "".join(char if char.isprintable() else " " for char in str(name))
    return text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…"


def _fewer_bars(table: pd.DataFrame) -> pd.DataFrame:
    if len(table) <= _MOST_BARS:
        return table
    largest = table.sum(axis=1).nlargest(_MOST_BARS - 1).index
    rest = table.drop(largest)
    return pd.concat([table.loc[largest], rest.sum().to_frame(f"{len(rest):,} more").T])


def _draw(path: Path, title: str, panels: dict[str, pd.DataFrame]) -> None:
    """Draw one panel of stacked bars for each table: a bar a row, a colour a column."""
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    tables = {name: _fewer_bars(table) for name, table in panels.items()}
    heights = [len(table) + 0.6 for table in tables.values()]
    style = {"text.parse_math": False, "text.usetex": False, "font.size": 9}
    with rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")  # the tables have the names
        size = (7.5, 0.24 * sum(heights) + 0.4 * len(tables) + 0.3)
        figure = Figure(figsize=size, dpi=130, layout="constrained")
        figure.suptitle(title, x=0.01, ha="left", fontweight="bold")
        column = figure.subplots(len(tables), squeeze=False, height_ratios=heights)[:, 0]
        for axes, (name, table) in zip(column, tables.items(), strict=True):
            places, ends = range(len(table)), table.cumsum(axis=1)
            bars = [
                axes.barh(places, table[part], 0.72, ends[part] - table[part], color=colour)
                for part, colour in zip(table, _COLOURS, strict=False)
            ]
            axes.bar_label(bars[-1], [f"{n:,}" for n in ends.iloc[:, -1]], padding=3)
            axes.set(
                xticks=[], xlim=(0, 1.1 * ends.to_numpy().max()), ylim=(len(table) - 0.4, -0.6)
            )
            axes.set_yticks(places, map(_shortened, table.index))
            axes.set_title(name, loc="left", fontsize=10)
            axes.tick_params(length=0)
            axes.spines[["top", "right", "bottom"]].set_visible(False)
            names = [f" {_shortened(part)}" for part in table]  # a leading _ would hide it
            axes.legend(bars, names, loc="upper left", bbox_to_anchor=(1, 1.05), frameon=False)
        path.parent.mkdir(exist_ok=True)
        figure.savefig(path, facecolor="white", metadata={"Software": None})
