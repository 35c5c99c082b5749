"""What the agent of an RL-MTL run learnt."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tercet.core.errors import InputError
from tercet.core.files import StrPath
from tercet.modeling.reports.plots import check_picture, draw_episodes
from tercet.modeling.runs import Run, load_run

CONFIRMED = 2.33  # one-sided 1%, because a report tests several neighbours


@dataclass(frozen=True)
class AgentReport:
    """Every frame has the target as ``task``, and the neighbour's task as ``neighbour``.

    Attributes:
        neighbours: the ``keep_rate`` in the last episode, and ``confirmation``: a z-score for
            later rewards agreeing with the agent's ranking. Noise gives about 0 ± 1.
        episodes: ``episode``, ``steps``, ``keep_rate`` and ``reward``, which is the target's mean
            macro-F1 during that pass.
        most_wanted: ``id``, ``text``, the neighbour's ``label``, and the ``keep_chance`` after the
            last episode. Write it to a file to collect it as candidates for a round.
        least_wanted: the same from the other end.
    """

    neighbours: pd.DataFrame
    episodes: pd.DataFrame
    most_wanted: pd.DataFrame
    least_wanted: pd.DataFrame
    warnings: list[str]

    def draw(self, file: StrPath) -> None:
        """Draw the keep rates and the reward over the episodes, as PNG, SVG or PDF."""
        draw_episodes(self.episodes, check_picture(Path(file)))


def agent_report(run: StrPath | Run, *, top: int = 100) -> AgentReport:
    """Report on a run of ``rl-mtl``, with `top` examples from each end of each neighbour.

    A run keeps 500 from each end. No example is at both ends.
    """
    run = run if isinstance(run, Run) else load_run(run)
    if run.wanted is None:
        mend = "Name one of its folds." if run.folds else "Train rl-mtl with select=agent."
        raise InputError("This run has no agent.", mend, path=run.folder)
    by_neighbour = run.wanted.groupby(["task", "neighbour"], sort=False)["keep_chance"]
    place, size = by_neighbour.cumcount(), by_neighbour.transform("size")
    reach = (size // 2).clip(upper=top)
    episodes = pd.DataFrame(run.episodes)
    neighbours = sum_up(episodes, ["task"])
    warnings = [
        f"The rewards do not confirm the agent's ranking of {row['neighbour']!r} for "
        f"{row['task']!r} (z = {row['confirmation']:.1f}). It may be only noise."
        for row in neighbours[neighbours["confirmation"] < CONFIRMED].to_dict("records")
    ]
    least = run.wanted[place >= size - reach].sort_values(["task", "neighbour", "keep_chance"])
    return AgentReport(
        neighbours,
        episodes,
        run.wanted[place < reach].reset_index(drop=True),
        least.reset_index(drop=True),
        warnings,
    )


def sum_up(episodes: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Give each neighbour its last keep rate, and its passes' z-scores joined (Stouffer)."""
    keys = [*keys, "neighbour"]
    passes = episodes.groupby(keys, sort=False)
    last = episodes[episodes["episode"] == passes["episode"].transform("max")]
    figures = {
        "keep_rate": last.groupby(keys, sort=False)["keep_rate"].mean(),
        "confirmation": passes["confirmation"].sum() / passes.size() ** 0.5,
    }
    return pd.DataFrame(figures).reset_index()
