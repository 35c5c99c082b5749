"""An experiment's tables, as plain cells, Markdown or LaTeX, and the files that hold them."""

import json
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from tercet.core.errors import counted
from tercet.core.files import write_text
from tercet.core.text import in_latex, in_markdown
from tercet.formats.outputs import EXPERIMENT_RESULTS, OutputKind, check_output
from tercet.formats.tables import write_table
from tercet.modeling.experiments.results import LEVEL, Experiment
from tercet.modeling.reports.agent_report import CONFIRMED, sum_up
from tercet.modeling.reports.plots import draw_curves, draw_episodes

_LATEX_SIGNS = {"↑": r"$\uparrow$", "↓": r"$\downarrow$", "†": r"$^\dagger$", "±": r"$\pm$"}
_TEST_NAMES = {"t_test": "the paired t-test", "mcnemar": "McNemar's test"}


class Cells(NamedTuple):
    caption: str
    header: list[str]
    rows: list[list[str]]


def _naming_columns(frame: pd.DataFrame) -> list[str]:
    """The data goes without saying where each task comes from only one."""
    several = bool((frame.groupby("task")["data"].nunique() > 1).any())
    return [*["data"] * several, "method", *["model"] * bool((frame["model"] != "").any())]


def _score(row: dict[Any, Any]) -> str:
    spread = "" if pd.isna(row["sd"]) else f" ± {row['sd']:.3f}"
    interval = f"({row['low']:.3f} to {row['high']:.3f})"
    return f"{row['macro_f1']:.3f}{spread} {interval} {row['marks']}".strip()


def score_table(experiment: Experiment) -> Cells:
    """One row per method and model, and one column per task, as in the paper."""
    scores = experiment.scores
    names, tasks = _naming_columns(scores), list(scores["task"].unique())
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    for row in scores.to_dict("records"):
        rows.setdefault(tuple(row[name] for name in names), {})[row["task"]] = _score(row)
    spread = "mean ± standard deviation over" if len(experiment.seeds) > 1 else "from"
    caption = (
        f"Macro-F1 on the {experiment.split} split: {spread} "
        f"{counted(len(experiment.seeds), 'seed')}, with its 95% interval."
    )
    if len(experiment.comparisons):
        caption += (
            f" ↑ and ↓: better or worse than its baseline by the paired bootstrap, at {LEVEL} "
            "after Holm's correction. †: differs in accuracy by "
            f"{_TEST_NAMES[experiment.paper_test]}, uncorrected."
        )
    body = [[*key, *(held.get(task, "") for task in tasks)] for key, held in rows.items()]
    return Cells(caption, [*names, *tasks], body)


def _p_value(row: dict[Any, Any], test: str) -> str:
    raw, corrected = (
        "<0.001" if row[name] < 0.001 else f"{row[name]:.3f}"
        for name in (f"p_{test}", f"holm_{test}")
    )
    return f"{raw} ({corrected})"


def comparison_table(experiment: Experiment) -> Cells:
    names = [*_naming_columns(experiment.scores), "against", "task"]
    rows = [
        [
            *(row[name] for name in names),
            f"{row['difference']:+z.3f} ({row['low']:+z.3f} to {row['high']:+z.3f})",
            *(_p_value(row, test) for test in ("bootstrap", "t_test", "mcnemar")),
            f"{row['only_method']} / {row['only_baseline']}",
        ]
        for row in experiment.comparisons.to_dict("records")
    ]
    caption = (
        "Differences in macro-F1 with 95% intervals, and two-sided p-values with Holm's correction "
        "in brackets. Won and lost count the items that only one side gets right under most seeds."
    )
    return Cells(
        caption, [*names, "difference", "bootstrap", "t-test", "McNemar", "won / lost"], rows
    )


def size_table(experiment: Experiment) -> Cells:
    names = [*_naming_columns(experiment.scores), "task"]
    rows = [
        [
            *(row[name] for name in names),
            f"{row['train']:,}",
            f"{row['items']:,}",
            ", ".join(f"{name} = {value}" for name, value in row["chosen"].items()),
        ]
        for row in experiment.scores.to_dict("records")
    ]
    caption = "Items in each split, and the point of the grid that was best on validation."
    return Cells(caption, [*names, "train", experiment.split, "chosen"], rows)


def source_table(experiment: Experiment) -> Cells:
    """Break a zero-shot score down by where else each text is found."""
    tasks = {name for run in experiment.runs for name in run.zero_shot}
    frame = experiment.categories[experiment.categories["task"].isin(tasks)]
    names, rows = [*_naming_columns(experiment.scores), "task"], defaultdict[Any, Any](dict)
    for row in frame.to_dict("records"):
        f1 = "undefined" if pd.isna(row["macro_f1"]) else f"{row['macro_f1']:.3f}"
        rows[tuple(row[name] for name in names)][f"{row['category']} ({row['items']:,})"] = f1
    columns = list(dict.fromkeys(column for held in rows.values() for column in held))
    body = [[*key, *(held.get(column, "") for column in columns)] for key, held in rows.items()]
    caption = "Zero-shot macro-F1 by the source that a text has in the target, with the items."
    return Cells(caption, [*names, *columns], body)


def agent_table(experiment: Experiment) -> Cells:
    names, passes = [*_naming_columns(experiment.scores), "task"], experiment.episodes
    found = sum_up(passes, names).to_numpy() if len(passes) else []
    caption = (
        "The share of each neighbour that the agent kept in the last episode, and a z-score over "
        f"all seeds for the rewards confirming its ranking. Below {CONFIRMED} that may be noise."
    )
    rows = [[*key, f"{rate:.2f}", f"{confirmation:z.1f}"] for *key, rate, confirmation in found]
    return Cells(caption, [*names, "neighbour", "kept", "confirmation"], rows)


def _tables(experiment: Experiment) -> list[Cells]:
    makers = (score_table, comparison_table, source_table, agent_table, size_table)
    return [cells for make in makers if (cells := make(experiment)).rows]


def _line(cells: list[str], escape: Callable[[str], str], separator: str) -> str:
    return separator.join(map(escape, cells))


def as_markdown(experiment: Experiment) -> str:
    lines = [f"# {in_markdown(experiment.title)}", ""]
    for caption, header, rows in _tables(experiment):
        grid = [header, ["---"] * len(header), *rows]
        lines += [caption, "", *(f"| {_line(row, in_markdown, ' | ')} |" for row in grid), ""]
    lines += [f"- {in_markdown(warning)}" for warning in experiment.warnings]
    return "\n".join(lines).strip() + "\n"


def _latex(text: str) -> str:
    return in_latex(text).translate(str.maketrans(_LATEX_SIGNS))


def as_latex(experiment: Experiment) -> str:
    lines = [r"% Needs \usepackage{booktabs}."]
    for caption, header, rows in _tables(experiment):
        head, *body = (_line(row, _latex, " & ") + r" \\" for row in (header, *rows))
        lines += [
            r"\begin{table*}[t]",
            r"\centering\small",
            rf"\begin{{tabular}}{{{'l' * len(header)}}}",
            *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}",
            rf"\caption{{{_latex(f'{experiment.title}. {caption}')}}}",
            r"\end{table*}",
            "",
        ]
    return "\n".join(lines)


_RESULTS = "results.json"
_BESIDE_RESULTS = ("tables.md", "tables.tex", "differences.csv", "curves.png", "agent.png")


def check_report_folder(folder: Path) -> None:
    """Stop if the report would replace files that no earlier experiment wrote."""
    check_output(folder / _RESULTS, EXPERIMENT_RESULTS)
    if not (folder / _RESULTS).exists():
        for name in _BESIDE_RESULTS:
            check_output(folder / name, OutputKind("output of an experiment", lambda _: False))


def write_report(experiment: Experiment) -> None:
    folder = experiment.folder
    # First, as it marks the folder's other files as an experiment's.
    write_text(folder / _RESULTS, json.dumps(experiment.to_dict(), indent=2, allow_nan=False))
    write_text(folder / "tables.md", as_markdown(experiment))
    write_text(folder / "tables.tex", as_latex(experiment))
    write_table(experiment.differences, folder / "differences.csv", own_file=True)
    for name, points, draw in (
        ("curves.png", experiment.curves, draw_curves),
        ("agent.png", experiment.episodes, draw_episodes),
    ):
        if len(points):
            draw(points, folder / name)
        else:
            (folder / name).unlink(missing_ok=True)
