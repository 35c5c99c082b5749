"""Whether one method beats another on the same items: three paired tests and Holm's correction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from tercet.core.errors import InputError
from tercet.modeling.corpus import Marks, scored_units
from tercet.modeling.evaluation import Floats, f1_of_totals, resampled_totals, tallies
from tercet.modeling.runs import Run

RESAMPLES = 10_000


@dataclass(frozen=True)
class Comparison:
    """A method against a baseline, each with one run per seed. All p-values are two-sided.

    Attributes:
        compared: the items that every run predicted. Only these count.
        difference: the method's mean macro-F1 less the baseline's.
        ci: its 95% interval, from a paired bootstrap of the test groups and the seeds' spread.
        p_bootstrap: from the same variance.
        p_t_test: the paper's paired t-test, on each item's correctness averaged over seeds.
        p_mcnemar: McNemar's exact test on the items of `only_method` and `only_baseline`.
        only_method: how many items are right under most seeds for the method alone.
        items: those items of both sides: ``id``, ``text``, ``gold``, and the share of seeds
            under which each side is right, as ``baseline_right`` and ``method_right``.
    """

    task: str
    compared: int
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
    if shared.empty or len({run.task(task) for run in runs}) > 1:
        raise InputError(
            f"These runs share no {split} item for {task!r}.",
            "Compare runs of the same task on the same data.",
        )
    rows, about = frames[0].loc[shared].reset_index(drop=True), runs[0].task(task)
    answers = (frame.loc[shared, "predicted"] for frame in frames)
    units, (gold, *predicted) = scored_units(about, rows, rows["gold"], *answers)
    return units.reset_index(drop=True), gold, predicted


def _estimate(
    rows: pd.DataFrame, gold: Marks, sides: Sequence[tuple[int, Sequence[Marks]]]
) -> tuple[float, tuple[float, float], float]:
    """Return a signed sum of mean macro-F1s, its 95% interval, and its p-value against zero.

    The items' variance comes from a bootstrap whose resamples all runs share. Resampling a few
    seeds would understate theirs, so it is added as in Welch's t-test.
    """
    counts = np.stack([tallies(gold, marks) for _, side in sides for marks in side], axis=1)
    weights = np.array([sign / len(side) for sign, side in sides for _ in side])
    observed = f1_of_totals(counts.sum(axis=0, dtype=np.float64))
    totals = resampled_totals(counts, rows["group"].tolist(), RESAMPLES, np.random.default_rng(0))
    by_side = np.split(observed, np.cumsum([len(side) for _, side in sides])[:-1])
    seeds = [(one.var(ddof=1) / len(one), len(one) - 1) for one in by_side if len(one) > 1]
    value = float(observed @ weights)
    variance = float((f1_of_totals(totals) @ weights).var() + sum(part for part, _ in seeds))
    if variance < 1e-20:
        return value, (value, value), float(abs(value) < 1e-10)
    doubt = sum(part**2 / freedom for part, freedom in seeds)
    spread = stats.t(variance**2 / max(doubt, variance**2 / 1e6), scale=variance**0.5)
    reach = float(spread.ppf(0.975))
    return value, (value - reach, value + reach), float(2 * spread.sf(abs(value)))


def mean_interval(runs: Sequence[Run], task: str, split: str) -> tuple[float, float]:
    """Return the 95% interval of the mean macro-F1, for other test items and other seeds."""
    rows, gold, predicted = aligned(runs, task, split)
    low, high = _estimate(rows, gold, [(1, predicted)])[1]
    return max(low, 0.0), min(high, 1.0)


def compare_runs(
    baseline: Sequence[Run], method: Sequence[Run], task: str, *, split: str = "test"
) -> Comparison:
    """Compare two methods on one task, from one run per seed of each."""
    if not baseline or not method:
        raise InputError("One side has no run.", "Give at least one run of each method.")
    rows, gold, predicted = aligned([*baseline, *method], task, split)
    return compare_marks(task, rows, gold, predicted[: len(baseline)], predicted[len(baseline) :])


def compare_marks(
    task: str, rows: pd.DataFrame, gold: Marks, baseline: Sequence[Marks], method: Sequence[Marks]
) -> Comparison:
    """As `compare_runs`, for predictions of the same rows."""
    sides = baseline, method
    difference, ci, p_bootstrap = _estimate(rows, gold, [(-1, sides[0]), (1, sides[1])])
    old, new = (np.mean([(marks == gold).all(axis=1) for marks in side], axis=0) for side in sides)
    won, lost = (new > 0.5) & (old <= 0.5), (old > 0.5) & (new <= 0.5)
    items = rows[["id", "text", "gold"]].assign(baseline_right=old, method_right=new)
    return Comparison(
        task=task,
        compared=len(rows),
        difference=difference,
        ci=ci,
        p_bootstrap=p_bootstrap,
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
