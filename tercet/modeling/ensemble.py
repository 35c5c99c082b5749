"""Several seeds of one plan as one model, whose probabilities are the mean of theirs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path

import numpy as np
import pandas as pd

from tercet.core.files import write_text
from tercet.formats.labelled.columns import Task
from tercet.modeling.assessment import PLACE, as_answer, as_frame, stacked
from tercet.modeling.evaluation import Members, Score
from tercet.modeling.interface import Answer, Fitted, Job
from tercet.modeling.methods import find_method
from tercet.modeling.plans import Plan
from tercet.modeling.runs import Run
from tercet.modeling.settings import Settings


def member_plans(plan: Plan) -> list[Plan]:
    """Number the members' seeds so that ensembles of different seeds share no member."""
    size, alone = plan.settings.ensemble, plan.settings.model_copy(update={"ensemble": 1})
    seeds = range(plan.seed * size, (plan.seed + 1) * size) if size > 1 else ()
    return [replace(plan, settings=alone, seed=seed) for seed in seeds]


def member_folder(folder: Path | None, number: int) -> Path | None:
    return folder and folder / f"member-{number + 1}"


def averaged(task: Task, answers: Sequence[Answer]) -> Answer:
    """Spans have no probabilities to average, so they are settled as people's are."""
    mean = Answer.likeliest(task, np.mean([one.probabilities for one in answers], axis=0))
    if not task.behaviour.marks_text:
        return mean
    by_item = zip(*(one.stored(task) for one in answers), strict=True)
    return replace(mean, spans=[task.behaviour.settle(spans)[0] for spans in by_item])


def mean_answers(plan: Plan, members: Sequence[Run]) -> pd.DataFrame:
    """Return `Run.answers` for the rows that every member answered."""
    frames = [run.answers.set_index(PLACE) for run in members if run.answers is not None]
    shared = reduce(partial(pd.Index.intersection, sort=False), (one.index for one in frames))
    parts = []
    for (part, name), rows in shared.to_frame(index=False).groupby(PLACE[:2], sort=False):
        task, places = plan.scored[name], pd.MultiIndex.from_frame(rows)
        mean = averaged(task, [as_answer(task, one.loc[places]) for one in frames])
        parts.append(as_frame(part, task, rows["row"].to_numpy(), mean))
    return stacked(parts)


@dataclass(frozen=True)
class EnsemblePredictor:
    """Loads the members from their own folders one at a time, so that memory need hold only one."""

    job: Job[Settings]
    tasks: Mapping[str, Task]

    def predict(self, items: pd.DataFrame) -> dict[str, Answer]:
        method, answers = find_method(self.job.method), []
        for number in range(self.job.settings.ensemble):
            job = replace(self.job, folder=member_folder(self.job.folder, number))
            answers.append(method.load(job, self.tasks).predict(items))
        return {n: averaged(task, [one[n] for one in answers]) for n, task in self.tasks.items()}

    def save(self, folder: Path) -> None:
        write_text(folder / "README.txt", "Each member's model is in ../member-N/model.\n")


def as_fitted(members: Sequence[Run], job: Job[Settings]) -> Fitted:
    job.warnings.extend(warning for run in members for warning in run.warnings)
    if all(run.predictions.equals(members[0].predictions) for run in members):
        job.warnings.append("Every member gives the same labels, so the ensemble gains nothing.")
    return Fitted(
        EnsemblePredictor(job, members[0].tasks),
        chosen={f"member {number}": run.chosen for number, run in enumerate(members, start=1)},
        revision=members[0].revision,
        earlier_seconds=sum(run.seconds for run in members),
    )


def with_members(scores: dict[str, Score], members: Sequence[dict[str, Score]]) -> dict[str, Score]:
    """Set the members' own scores beside the ensemble's."""
    found = dict(scores)
    for name in (name for name in scores if members and all(name in one for one in members)):
        by_seed = [one[name].macro_f1 for one in members]
        losses = [loss for one in members if (loss := one[name].cross_entropy) is not None]
        spread = Members(*_mean_and_sd(by_seed), by_seed, *(_mean_and_sd(losses) if losses else ()))
        found[name] = replace(scores[name], members=spread)
    return found


def _mean_and_sd(values: Sequence[float]) -> tuple[float, float]:
    return float(np.mean(values)), float(np.std(values, ddof=1))
