"""Whether one method beats another on the same items: three paired tests and Holm's correction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from tercet.core.errors import InputError
from tercet.modeling.corpus import Marks, to_marks
from tercet.modeling.evaluation import Floats, f1_of_totals, interval, resampled_totals, tallies
from tercet.modeling.runs import Run

RESAMPLES = 10_000


@dataclass(frozen=True)
class Comparison:
    """A method against a baseline, each with one run per seed. All p-values are two-sided.

    Attributes:
        difference: the method's mean macro-F1 less the baseline's.
        ci: its 95% interval, from resampling the test groups and each side's seeds.
        p_bootstrap: from the same resamples.
        p_t_test: the paper's paired t-test, on each item's correctness averaged over seeds.
        p_mcnemar: McNemar's exact test on the items of `only_method` and `only_baseline`.
        only_method: how many items are right under most seeds for the method alone.
        items: those items of both sides: ``id``, ``text``, ``gold``, and the share of seeds
            under which each side is right, as ``baseline_right`` and ``method_right``.
    """

    task: str
    difference: float
    ci: tuple[float, float]
    p_bootstrap: float
    p_t_test: float
    p_mcnemar: float
    only_method: int
    only_baseline: int
    items: pd.DataFrame


def holm(p_values: Sequence[float]) -> list[float]:
    """Return Holm's adjusted p-values, in the order given."""
    from statsmodels.stats.multitest import multipletests

    return list(multipletests(p_values, method="holm")[1].tolist()) if p_values else []


def aligned(runs: Sequence[Run], task: str, split: str) -> tuple[pd.DataFrame, Marks, list[Marks]]:
    """Return the items that all the runs predicted, their gold, and each run's predictions."""
    frames = []
    for run in runs:
        frame = run.predictions
        frame = frame[(frame["task"] == task) & (frame["split"] == split)]
        repeat = frame.groupby(["id", "gold"]).cumcount()  # published data repeats some texts
        frames.append(frame.set_index([frame["id"], frame["gold"], repeat]))
    shared = frames[0].index
    for frame in frames[1:]:
        shared = shared.intersection(frame.index, sort=False)
    if shared.empty or len({run.tasks[task] for run in runs}) > 1:
        raise InputError(
            f"These runs share no {split} item for {task!r}.",
            "Compare runs of the same task on the same data.",
        )
    rows, about = frames[0].loc[shared].reset_index(drop=True), runs[0].tasks[task]
    predicted = [to_marks(about, frame.loc[shared, "predicted"]) for frame in frames]
    return rows, to_marks(about, rows["gold"]), predicted


def _resampled_means(
    rows: pd.DataFrame, gold: Marks, sides: Sequence[Sequence[Marks]]
) -> list[tuple[float, Floats]]:
    """For each side, its mean macro-F1, and the same in resamples that share their items."""
    random = np.random.default_rng(0)
    counts = np.stack([tallies(gold, marks) for side in sides for marks in side], axis=1)
    observed = f1_of_totals(counts.sum(axis=0, dtype=np.float64))
    draws = f1_of_totals(resampled_totals(counts, rows["group"].tolist(), RESAMPLES, random))
    results, start = [], 0
    for side in sides:
        seeds = start + random.integers(len(side), size=(RESAMPLES, len(side)))
        means = np.take_along_axis(draws, seeds, axis=1).mean(axis=1)
        results.append((float(observed[start : start + len(side)].mean()), means))
        start += len(side)
    return results


def mean_interval(runs: Sequence[Run], task: str, split: str) -> tuple[float, float]:
    """Return the 95% interval of the mean macro-F1, from resampling groups and seeds."""
    rows, gold, predicted = aligned(runs, task, split)
    return interval(_resampled_means(rows, gold, [predicted])[0][1])


def compare_runs(
    baseline: Sequence[Run], method: Sequence[Run], task: str, *, split: str = "test"
) -> Comparison:
    """Compare two methods on one task, from one run per seed of each."""
    if not baseline or not method:
        raise InputError("One side has no run.", "Give at least one run of each method.")
    rows, gold, predicted = aligned([*baseline, *method], task, split)
    sides = predicted[: len(baseline)], predicted[len(baseline) :]
    (before, draws_before), (after, draws_after) = _resampled_means(rows, gold, sides)
    gains = draws_after - draws_before
    beyond = min(int((gains <= 1e-12).sum()), int((gains >= -1e-12).sum()))
    old, new = (np.mean([(marks == gold).all(axis=1) for marks in side], axis=0) for side in sides)
    won, lost = (new > 0.5) & (old <= 0.5), (old > 0.5) & (new <= 0.5)
    items = rows[["id", "text", "gold"]].assign(baseline_right=old, method_right=new)
    return Comparison(
        task=task,
        difference=after - before,
        ci=interval(gains),
        p_bootstrap=min(1.0, 2 * (beyond + 1) / (RESAMPLES + 1)),
        p_t_test=_paired_t_test(new - old),
        p_mcnemar=_mcnemar(int(won.sum()), int(lost.sum())),
        only_method=int(won.sum()),
        only_baseline=int(lost.sum()),
        items=items[won | lost].reset_index(drop=True),
    )


def _paired_t_test(differences: Floats) -> float:
    if np.ptp(differences) < 1e-12:  # no variance: the limit of the test, where scipy gives NaN
        return float(abs(differences[0]) < 1e-12 or len(differences) < 2)
    return float(stats.ttest_1samp(differences, 0).pvalue)


def _mcnemar(won: int, lost: int) -> float:
    return float(stats.binomtest(won, won + lost).pvalue) if won + lost else 1.0
