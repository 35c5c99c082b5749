"""What is fitted to a model's answers on validation: its confidence, and where a label begins."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, special

from tercet.formats.labelled.columns import Task
from tercet.modeling.corpus import Corpus, Floats, Marks
from tercet.modeling.evaluation import macro_f1
from tercet.modeling.interface import Answer
from tercet.modeling.scores.votes import cross_entropies, distributions, logarithms

_PULLS = sorted(np.linspace(-1, 1, 21), key=abs)  # the mildest first, so that it wins a tie


@dataclass(frozen=True)
class Calibration:
    """Turns a model's probabilities p for one task into softmax(scale × ln p + shifts).

    Attributes:
        shifts: one for each class. They undo class weights, which a temperature alone cannot.
            None leaves the probabilities as they are.
        handicaps: the label is the class with the highest ln p less its handicap, which for two
            classes is a threshold. None leaves the model's own labels.

    The lists have a row for each of `distributions`.
    """

    scale: float = 1.0
    shifts: list[list[float]] | None = None
    handicaps: list[list[float]] | None = None

    def apply(self, task: Task, answer: Answer) -> Answer:
        logs = logarithms(distributions(task, answer.probabilities))
        if self.handicaps is not None:
            answer = replace(answer, marks=_marks(task, logs - np.array(self.handicaps)))
        if self.shifts is not None:
            fitted = special.softmax(self.scale * logs + np.array(self.shifts), axis=-1)
            answer = replace(answer, probabilities=_by_label(task, fitted))
        return answer


def calibrate(task: Task, probabilities: Floats, shares: Floats) -> Calibration:
    """Find the scale and shifts that give these items the least cross-entropy.

    A standard normal prior on the shifts and on ln scale keeps a few items, all of them right,
    from making the model certain.
    """
    logs, wanted = logarithms(distributions(task, probabilities)), distributions(task, shares)

    def loss(values: Floats) -> tuple[float, Floats]:
        scaled = np.exp(values[0]) * logs
        fitted = special.log_softmax(scaled + values[1:].reshape(logs.shape[1:]), axis=-1)
        errors = np.exp(fitted) - wanted
        gradient = np.append((errors * scaled).sum(), errors.sum(axis=0)) + values
        return values @ values / 2 - (wanted * fitted).sum(), gradient

    best = optimize.minimize(loss, np.zeros(1 + logs[0].size), jac=True, method="L-BFGS-B").x
    return Calibration(float(np.exp(best[0])), best[1:].reshape(logs.shape[1:]).tolist())


def calibration_for(validation: Corpus, name: str, answer: Answer, threshold: bool) -> Calibration:
    """Calibrate where validation has votes, and with `threshold` also move the labels' bounds."""
    task, voted, known = validation.tasks[name], validation.voted(name), validation.known(name)
    found = Calibration()
    if voted.any():
        found = calibrate(task, answer.probabilities[voted], validation.shares[name][voted])
    if threshold and not task.behaviour.marks_text:
        gold = validation.gold[name][known]
        found = replace(found, handicaps=_handicaps(task, answer.probabilities[known], gold))
    return found


def merit(validation: Corpus, name: str, answer: Answer, measure: str) -> float:
    """Say from 0 to 1 how good some answers are, for choosing an epoch or a strength."""
    if measure == "macro-f1":
        known = validation.known(name)
        return macro_f1(validation.gold[name][known], answer.marks[known])
    task, (rows, shares) = validation.tasks[name], validation.targets(name, "soft")
    fitted = calibrate(task, answer.probabilities[rows], shares[rows]).apply(task, answer)
    return float(np.exp(-cross_entropies(task, shares[rows], fitted.probabilities[rows]).mean()))


def _handicaps(task: Task, probabilities: Floats, gold: Marks) -> list[list[float]]:
    """Handicap each class by a multiple of the log of its share: one number to fit in all."""
    logs = logarithms(distributions(task, probabilities))
    rarity = np.log((distributions(task, gold.astype(float)).sum(axis=0) + 1) / len(gold))
    pull = max(_PULLS, key=lambda one: macro_f1(gold, _marks(task, logs - one * rarity)))
    return list((pull * rarity).tolist())


def _marks(task: Task, scores: Floats) -> Marks:
    return _by_label(task, np.eye(scores.shape[-1])[scores.argmax(axis=-1)]).astype(np.int8)


def _by_label(task: Task, parts: Floats) -> Floats:
    """Undo `distributions`."""
    return parts[..., 1] if task.behaviour.is_set else parts[:, 0]
