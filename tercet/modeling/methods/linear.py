"""TF-IDF and logistic regression: the baseline that every release carries. It needs no torch."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from tercet.core.files import replacing, write_text
from tercet.formats.labelled.columns import Task
from tercet.modeling.corpus import Corpus, Marks
from tercet.modeling.evaluation import Floats, macro_f1
from tercet.modeling.interface import Answer, Fitted, Job
from tercet.modeling.linear_model import Ngrams, Weights, probabilities, regress
from tercet.modeling.settings import LinearSettings

_SEARCH_ROWS = 5_000
_CHUNK = 25_000


@dataclass(frozen=True)
class LinearPredictor:
    ngrams: Ngrams
    tasks: Mapping[str, Task]
    weights: dict[str, Weights]

    def predict(self, items: pd.DataFrame) -> dict[str, Answer]:
        texts = items["text"].tolist()
        parts: dict[str, list[Floats]] = {name: [] for name in self.tasks}
        for start in range(0, len(texts), _CHUNK):
            features = self.ngrams.features(texts[start : start + _CHUNK])
            for name, task in self.tasks.items():
                parts[name].append(_probabilities(task, self.weights[name], features))
        return {n: Answer.likeliest(t, np.concatenate(parts[n])) for n, t in self.tasks.items()}

    def save(self, folder: Path) -> None:
        write_text(folder / "terms.json", json.dumps([self.ngrams.words, self.ngrams.characters]))
        with replacing(folder / "weights.npz") as scratch:
            np.savez(scratch, *(self.weights[name] for name in self.tasks), idf=self.ngrams.idf)


def load(job: Job[LinearSettings], tasks: Mapping[str, Task]) -> LinearPredictor:
    folder = job.saved
    words, characters = json.loads((folder / "terms.json").read_bytes())
    with np.load(folder / "weights.npz", allow_pickle=False) as arrays:
        weights = {name: arrays[f"arr_{number}"] for number, name in enumerate(tasks)}
        ngrams = Ngrams(words, characters, arrays["idf"])
    if len(words) + len(characters) != len(ngrams.idf):
        raise ValueError("the terms do not fit the weights")
    return LinearPredictor(ngrams, tasks, weights)


def fit(corpus: Corpus, job: Job[LinearSettings]) -> Fitted:
    """Choose each task's regularisation and class weights on validation, and fit it on train."""
    train = corpus.split("train")
    validation = corpus.sample("validation", _SEARCH_ROWS, 0).split("validation")
    ngrams, features = Ngrams.learn(train.texts)
    held_out = ngrams.features(validation.texts) if len(validation) else None
    strengths = job.settings.strengths
    options = [(strength, balance) for balance in (True, False) for strength in strengths]
    weights, chosen = {}, {}
    for name, task in corpus.tasks.items():
        rows = np.flatnonzero(train.known(name))
        best = (strengths[len(strengths) // 2], True)
        if held_out is not None and not corpus.lone_class(name, "validation"):
            few = np.sort(np.random.default_rng(job.seed).permutation(rows)[:_SEARCH_ROWS])
            known = validation.known(name)
            learn, check = (features[few], train.gold[name][few]), held_out[known]
            found = []
            for option in options:
                shares = _probabilities(task, _regress(task, *learn, *option, job.seed), check)
                marks = Answer.likeliest(task, shares).marks
                found.append(macro_f1(validation.gold[name][known], marks))
            best = options[int(np.argmax(found))]
        weights[name] = _regress(task, features[rows], train.gold[name][rows], *best, job.seed)
        chosen[name] = {"strength": best[0], "balance": best[1]}
    return Fitted(LinearPredictor(ngrams, corpus.tasks, weights), chosen)


def _regress(
    task: Task, features: sparse.csr_matrix, gold: Marks, strength: float, balance: bool, seed: int
) -> Weights:
    multiple = task.behaviour.is_set
    return regress(features, gold, strength, balance=balance, multiple=multiple, seed=seed)


def _probabilities(task: Task, weights: Weights, features: sparse.csr_matrix) -> Floats:
    return probabilities(weights, features, multiple=task.behaviour.is_set)
