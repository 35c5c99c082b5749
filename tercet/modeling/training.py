"""Trains one baseline from a user's arguments, on its splits or in folds."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from tercet.core.errors import InputError, counted
from tercet.core.files import StrPath
from tercet.core.progress import tracked
from tercet.core.scheme import Scheme
from tercet.core.text import digest
from tercet.formats.labelled import check_group_found
from tercet.formats.labelled.texts import NO_CONTEXT
from tercet.formats.sources.published import places_by_group, with_repeats_joined
from tercet.modeling.assessment import answered
from tercet.modeling.corpus import Corpus, NothingToLearn, to_marks
from tercet.modeling.data.holding_out import with_families
from tercet.modeling.data.joining import joined
from tercet.modeling.data.loading import load_corpus
from tercet.modeling.evaluation import Floats, Score, commonest, score_answers
from tercet.modeling.execution import carry_out, leads
from tercet.modeling.interface import Answer
from tercet.modeling.methods import find_method
from tercet.modeling.plans import Plan, plan_run
from tercet.modeling.runs import Run, save_run
from tercet.modeling.scores.calibration import Calibration
from tercet.modeling.scores.votes import prior_of, with_vote_scores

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
    folded = [_with_fold(corpus, places, fold, folds) for fold in range(folds)]
    if not all((one.within("train") & (one.rows["data"] == 0)).any() for one in folded):
        raise NothingToLearn(
            f"The texts form only {counted(groups, 'group')}, as near duplicates stay together, "
            "and one fold would leave nothing to train on.",
            "Add texts that differ more, or choose another --group.",
        )
    plans = list(map(plan_for, folded))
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
    pooled = replace(_pooled(plans, runs, names), key=key, folds=folds, folder=folder)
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


def _pooled(plans: Sequence[Plan], runs: Sequence[Run], names: Sequence[str]) -> Run:
    every = pd.concat([run.predictions for run in runs], ignore_index=True)
    tested = every[(every["split"] == "test") & every["task"].isin(names)].reset_index(drop=True)
    first, scores, sizes = runs[0], {}, {}
    for name in names:
        task, rows = first.tasks[name], tested[tested["task"] == name]
        scores[name] = score_answers(task, rows, commonest(task, to_marks(task, rows["gold"])))
        scores[name] = _with_pooled_votes(scores[name], name, plans, runs)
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
        answers=None,
        calibration={},
        seconds=round(sum(run.seconds for run in runs), 2),
        warnings=list(dict.fromkeys([*(one for run in runs for one in run.warnings), note])),
        predictions=tested,
    )


def _with_pooled_votes(
    score: Score, name: str, plans: Sequence[Plan], runs: Sequence[Run]
) -> Score:
    """Score each fold's answers, calibrated on its own validation split, against all the votes."""
    if name not in plans[0].corpus.shares:
        return score
    task, parts, answers = plans[0].scored[name], [], []
    for plan, run in zip(plans, runs, strict=True):
        part, answer = answered(plan, run.answers, "test", name)
        parts.append(part)
        answers.append(run.calibration.get(name, Calibration()).apply(task, answer))
    whole = replace(
        parts[0],
        rows=pd.concat([part.rows for part in parts], ignore_index=True),
        gold={name: np.concatenate([part.gold[name] for part in parts])},
        shares={name: np.concatenate([part.shares[name] for part in parts])},
    )
    said = Answer(
        np.concatenate([one.probabilities for one in answers]),
        np.concatenate([one.marks for one in answers]),
    )
    return with_vote_scores(score, whole, name, said, prior_of(whole, name))


def train(
    data: StrPath,
    *,
    method: str = "linear",
    model: StrPath | None = None,
    tasks: Sequence[str] = (),
    neighbours: Sequence[StrPath] = (),
    zero_shot: StrPath | None = None,
    keep_overlap: bool = False,
    folds: int | None = None,
    train_layers: int | None = None,
    labels: str | None = None,
    ensemble: int | None = None,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    scheme: StrPath | Scheme | None = None,
    text: str | None = None,
    context: Sequence[str] = (),
    without_context: bool = False,
    group: str | None = None,
    blanks: Sequence[str] = (),
    test: bool = True,
    out: StrPath | None = None,
    cache: StrPath | None = None,
    trust_remote_code: bool = False,
    encoding: str | None = None,
) -> Run:
    """Train a baseline on the train split, choose on validation, and score it on test.

    Args:
        data: a release, a folder of labelled files, or a published data set that Tercet knows.
        method: ``linear``, ``stl``, ``shared-mtl``, ``full-mtl``, ``prompt``, ``frozen``,
            ``mtl`` or ``rl-mtl``.
        model: a name on the Hugging Face Hub, or a folder.
        tasks: the questions and rules to learn. By default ``linear`` takes all, and the other
            methods all but the conditional ones.
        neighbours: other data sets whose tasks are learnt too. The target's validation and test
            texts are removed from their training rows.
        zero_shot: a data set that is only scored on, all of it, as ``NAME:TASK``. Its texts are
            removed from every train and validation split.
        keep_overlap: learn from those too, and from training rows whose text or group is in
            the validation or test split. Otherwise they are removed, and counted.
        folds: ignore the target's splits, and cross-validate by group. No model is saved.
        train_layers: train only so many top layers. 0 is a probe on frozen features.
        labels: ``gold``, or ``soft`` to learn each label's share of a release's votes.
        ensemble: train so many seeds, and average their probabilities.
        settings: the method's other settings, such as ``{"epochs": 5}``.
        context: the columns of `data` that the text is judged with. A release has its own.
        without_context: train and score on the same rows, and hide their context from the model.
        group: the column that ties related rows together, or ``none``.
        blanks: values that mean no answer, such as ``n/a``.
        test: False leaves the test split unread by any model, for a search on validation.
        out: a folder of runs. The run is saved in a folder of its own there, resumed if it was
            stopped, and returned at once if it is finished. Without it nothing is written.
        cache: a folder that keeps the output of frozen layers between runs. For ``frozen``,
            ``mtl`` and ``rl-mtl`` it is ``cache`` in `out` unless given.
        trust_remote_code: run code that comes with the model.
        encoding: that of text files which are not UTF-8 or UTF-16, such as ``cp1252``.

    Raises:
        NothingToLearn: a named task, or every task, has fewer than two classes in train.
    """
    chosen = find_method(method)
    given = {"model": model and os.fspath(model), "train_layers": train_layers}
    given |= {"without_context": without_context or None, "labels": labels, "ensemble": ensemble}
    values = {**(settings or {}), **{k: v for k, v in given.items() if v is not None}}
    chosen.check_settings(values)
    tasks = [tasks] if isinstance(tasks, str) else tasks
    context = [context] if isinstance(context, str) else context
    if folds is not None and (zero_shot or not test):
        raise InputError(
            "Cross-validation tests on every item of the target, and on nothing else.",
            "Leave out --folds, or --zero-shot and --no-test.",
        )
    read = partial(
        load_corpus,
        group=group,
        encoding=encoding,
        blanks=[blanks] if isinstance(blanks, str) else blanks,
    )
    target = read(data, scheme=scheme, text=text, context=context, tasks=tasks)
    if target.context_names and NO_CONTEXT in map(str.casefold, context):
        values["without_context"] = True
    neighbours = [neighbours] if isinstance(neighbours, str | os.PathLike) else neighbours
    others = [read(path) for path in neighbours]
    scored = None if zero_shot is None else read(zero_shot)
    every = [target, *others, *([scored] if scored else [])]
    check_group_found(group, [one.about[0].get("group_column") for one in every])
    plan_for = partial(plan_run, method=chosen, settings=values, tasks=tasks, seed=seed, test=test)
    runs = None if out is None else Path(out)
    store = None if cache is None else Path(cache)
    if store is None and runs and chosen.always_caches:
        store = runs / "cache"
    do = partial(carry_out, cache=store, trust_remote_code=trust_remote_code)
    if folds is not None:
        return cross_validate(target, others, folds, plan_for, partial(do, keep_model=False), runs)
    plan = plan_for(joined(target, others, scored, keep_overlap=keep_overlap))
    return do(plan, runs and runs / plan.name)
