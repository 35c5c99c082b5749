"""Writes an experiment's tables, its differing items and its learning curves."""

import json

from tercet.core.files import write_text
from tercet.core.tables import write_table
from tercet.modeling.experiments.results import Experiment
from tercet.modeling.experiments.tables import as_latex, as_markdown
from tercet.modeling.plots import draw_curves, draw_episodes


def write_report(experiment: Experiment) -> None:
    folder = experiment.folder
    write_text(folder / "tables.md", as_markdown(experiment))
    write_text(folder / "tables.tex", as_latex(experiment))
    write_text(folder / "results.json", json.dumps(experiment.to_dict(), indent=2, allow_nan=False))
    write_table(experiment.differences, folder / "differences.csv")
    for name, points, draw in (
        ("curves.png", experiment.curves, draw_curves),
        ("agent.png", experiment.episodes, draw_episodes),
    ):
        if len(points):
            draw(points, folder / name)
        else:
            (folder / name).unlink(missing_ok=True)
