"""Writes an experiment's tables, its differing items and its learning curves."""

import json
from pathlib import Path

from tercet.core.files import write_text
from tercet.core.outputs import EXPERIMENT_RESULTS, OutputKind, check_output
from tercet.core.tables import write_table
from tercet.modeling.experiments.results import Experiment
from tercet.modeling.experiments.tables import as_latex, as_markdown
from tercet.modeling.plots import draw_curves, draw_episodes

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
