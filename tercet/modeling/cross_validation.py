"""Cross-validation in which no model is tested on a text related to one that it learnt from."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from tercet.core.errors import InputError, counted
from tercet.core.progress import tracked
from tercet.core.text import digest
from tercet.modeling.corpus import Corpus, NothingToLearn, to_marks
from tercet.modeling.evaluation import Floats, commonest, score
from tercet.modeling.execution import leads
from tercet.modeling.holding_out import with_families
from tercet.modeling.joining import joined
from tercet.modeling.plans import Plan
from tercet.modeling.published.splitting import places_by_group, with_repeats_joined
from tercet.modeling.runs import Run, save_run

_VALIDATION = 0.15


def cross_validate(
    target: Corpus,
    neighbours: Sequence[Corpus],
    folds: int,
    plan_for: Callable[[Corpus], Plan],
    do: Callable[[Plan, Path | None], Run],
    out: Path | None,
) -> Run:
    """Run each fold as a run of its own, and score the pooled test predictions."""
    target = replace(target, rows=with_repeats_joined(target.rows).assign(split="test"))
    target = with_families(target, target.within("test"), max(folds, 2))
    rows = target.rows
    groups = rows["group"].nunique()
    if not 2 <= folds <= groups:
        raise InputError(
            f"{counted(groups, 'group')} cannot be cut into {counted(folds, 'fold')}.",
            "Give at least 2, and no more than there are groups.",
        )
    # With all of the target as test, none of its texts stays in a neighbour's training rows.
    corpus = joined(target, [one.split("train") for one in neighbours])
    places = places_by_group(rows).to_numpy()
    plans = [plan_for(_with_fold(corpus, places, fold, folds)) for fold in range(folds)]
    names = [name for name in target.tasks if name in plans[0].scored]
    if not names:
        raise InputError("Only DATA's own tasks are cross-validated.", "Give the target as DATA.")
    for number, plan in enumerate(plans, start=1):
        if why := [plan.unscored[name] for name in target.tasks if name in plan.unscored]:
            raise NothingToLearn(f"In fold {number}: {why[0]}", "Use fewer folds, or other tasks.")
    key = digest("".join(plan.key for plan in plans), 12)
    folder = out and out / f"{plans[0].method.name}-{key}"
    runs = [
        do(plans[fold], folder and folder / f"fold-{fold + 1}")
        for fold in tracked(range(folds), "Folds")
    ]
    pooled = replace(_pooled(runs, names), key=key, folds=folds, folder=folder)
    if folder and leads():
        save_run(pooled, folder)
    return pooled


def _with_fold(corpus: Corpus, places: Floats, fold: int, folds: int) -> Corpus:
    """The groups that follow the fold are its validation split."""
    own = np.floor(places * folds) == fold
    after = (places - (fold + 1) / folds) % 1
    splits = np.where(own, "test", np.where(after < _VALIDATION, "validation", "train"))
    rows = corpus.rows.copy()
    rows.loc[rows["data"] == 0, "split"] = splits
    return replace(corpus, rows=rows)


def _pooled(runs: Sequence[Run], names: Sequence[str]) -> Run:
    every = pd.concat([run.predictions for run in runs], ignore_index=True)
    tested = every[(every["split"] == "test") & every["task"].isin(names)].reset_index(drop=True)
    first, scores, sizes = runs[0], {}, {}
    for name in names:
        task, rows = first.tasks[name], tested[tested["task"] == name]
        gold, predicted = (to_marks(task, rows[column]) for column in ("gold", "predicted"))
        scores[name] = score(task, rows, gold, predicted, commonest(task, gold))
        sizes[name] = {**first.sizes[name], "test": len(rows)}
    note = f"The scores are pooled from {len(runs)} folds, which ignore the data's own splits."
    return replace(
        first,
        scores=scores,
        validation={},
        tasks={name: first.tasks[name] for name in names},
        sizes=sizes,
        chosen={f"fold {number}": run.chosen for number, run in enumerate(runs, start=1)},
        curve=[],
        episodes=[],
        wanted=None,
        seconds=round(sum(run.seconds for run in runs), 2),
        warnings=list(dict.fromkeys([*(one for run in runs for one in run.warnings), note])),
        predictions=tested,
    )
