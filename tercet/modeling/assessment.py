"""Asks a trained model about the rows that a plan evaluates on, and scores what it says."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.formats.labelled.columns import Task
from tercet.modeling.corpus import Corpus, spans_column, to_labels, to_marks
from tercet.modeling.evaluation import Score, commonest, score_answers
from tercet.modeling.interface import Answer, Fitted
from tercet.modeling.plans import Plan
from tercet.modeling.scores.calibration import Calibration, calibration_for
from tercet.modeling.scores.votes import prior_of, with_vote_scores

PLACE = ["part", "task", "row"]  # of one of `Run.answers`
_ZERO_SHOT = "zero-shot"
_PREDICTION_COLUMNS = ["split", "task", "id", "text", "group", "category", "gold", "predicted"]


@dataclass(frozen=True)
class Results:
    """The parts of a `Run` that follow from its answers. `test` has the zero-shot scores too."""

    validation: dict[str, Score]
    test: dict[str, Score]
    calibration: dict[str, Calibration]
    predictions: pd.DataFrame


def zero_shot_prefix(plan: Plan) -> str:
    other = plan.corpus.zero_shot
    return f"{other.about[0]['name']}:".lower() if other else ""


def ask(fitted: Fitted, plan: Plan) -> pd.DataFrame:
    """Return `Run.answers`, for each task that a part can score."""
    corpus, frames = plan.corpus, []
    free = ~corpus.rows["group"].isin(fitted.reserved).to_numpy()
    parts = [
        ("validation", corpus, corpus.within("validation") & free),
        ("test", corpus, corpus.within("test")),
        *((_ZERO_SHOT, other, other.within("test")) for other in [corpus.zero_shot] if other),
    ]
    for title, whole, marked in parts:
        part, split = whole.take(marked), "test" if title == _ZERO_SHOT else title
        names = [n for n in plan.scored if n in part.tasks and not part.lone_class(n, split)]
        answers = fitted.predictor.predict(part.rows) if names else {}
        rows = np.flatnonzero(marked)
        frames += [as_frame(title, plan.scored[name], rows, answers[name]) for name in names]
    return stacked(frames)


def as_frame(part: str, task: Task, rows: NDArray[np.intp], answer: Answer) -> pd.DataFrame:
    said = {"probabilities": list(answer.probabilities), "predicted": answer.stored(task)}
    return pd.DataFrame({"part": part, "task": task.name, "row": rows, **said})


def as_answer(task: Task, rows: pd.DataFrame) -> Answer:
    spans = rows["predicted"].tolist() if task.behaviour.marks_text else None
    return Answer(
        np.stack(rows["probabilities"].tolist()), to_marks(task, rows["predicted"]), spans
    )


def stacked(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(frames or [pd.DataFrame(columns=PLACE)], ignore_index=True)


def answered(plan: Plan, answers: pd.DataFrame, part: str, name: str) -> tuple[Corpus, Answer]:
    """Return the rows of one part that were answered for a task, and that answer."""
    rows = answers[(answers["part"] == part) & (answers["task"] == name)]
    whole = (part == _ZERO_SHOT and plan.corpus.zero_shot) or plan.corpus
    return whole.take(rows["row"].to_numpy()), as_answer(plan.scored[name], rows)


def assess(plan: Plan, answers: pd.DataFrame) -> Results:
    """Calibrate on validation, which comes first in the answers, and score every part."""
    train, frames = plan.corpus.split("train"), []
    validation: dict[str, Score] = {}
    test: dict[str, Score] = {}
    fits: dict[str, Calibration] = {}
    for title, name in answers[PLACE[:2]].drop_duplicates().itertuples(index=False):
        task, (part, answer) = plan.scored[name], answered(plan, answers, title, name)
        if title == "validation":
            fit = calibration_for(part, name, answer, plan.settings.tunes_threshold)
            fits |= {name: fit} if fit != Calibration() else {}
        answer = fits[name].apply(task, answer) if name in fits else answer
        shown, known = zero_shot_prefix(plan) * (title == _ZERO_SHOT) + name, part.known(name)
        rows = part.rows.assign(task=shown, predicted=answer.stored(task))[known]
        if task.behaviour.marks_text:
            rows["gold"] = rows[spans_column(name)]
        else:
            rows["gold"] = to_labels(task, part.gold[name][known])
        score = score_answers(task, rows, commonest(task, train.gold[name][train.known(name)]))
        score = with_vote_scores(score, part, name, answer, prior_of(train, name))
        (validation if title == "validation" else test)[shown] = score
        frames.append(rows[[*_PREDICTION_COLUMNS, *["context"] * ("context" in rows)]])
    frames = frames or [pd.DataFrame(columns=_PREDICTION_COLUMNS)]
    return Results(validation, test, fits, pd.concat(frames, ignore_index=True))
