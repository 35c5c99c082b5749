"""TF-IDF and logistic regression: the baseline that every release carries. It needs no torch."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from tercet.core.files import replacing, write_text
from tercet.formats.labelled.columns import Task
from tercet.modeling.corpus import Corpus, Marks
from tercet.modeling.evaluation import Floats, macro_f1
from tercet.modeling.interface import Answer, Fitted, Job
from tercet.modeling.linear.model import Ngrams, Vocabulary, Weights, probabilities, regress
from tercet.modeling.linear.word_tagger import fit_tagger, tag
from tercet.modeling.settings import LinearSettings

_SEARCH_ROWS = 5_000
_CHUNK = 25_000
# The file of terms and the array of frequencies, for the text and for the context.
_SAVED_AS = (("terms.json", "idf"), ("context-terms.json", "context_idf"))


@dataclass(frozen=True)
class LinearPredictor:
    vocabulary: Vocabulary
    tasks: Mapping[str, Task]
    weights: dict[str, Weights]

    def predict(self, items: pd.DataFrame) -> dict[str, Answer]:
        whole = {name: task for name, task in self.tasks.items() if not task.behaviour.marks_text}
        parts: dict[str, list[Floats]] = {name: [] for name in whole}
        for start in range(0, len(items) if whole else 0, _CHUNK):
            features = self.vocabulary.features(items.iloc[start : start + _CHUNK])
            for name, task in whole.items():
                parts[name].append(_probabilities(task, self.weights[name], features))
        return {
            name: Answer.likeliest(task, np.concatenate(parts[name]))
            if name in whole
            else tag(task, self.weights[name], items["text"].tolist())
            for name, task in self.tasks.items()
        }

    def save(self, folder: Path) -> None:
        frequencies: dict[str, Any] = {}
        both = (self.vocabulary.text, self.vocabulary.context)
        for (file, array), ngrams in zip(_SAVED_AS, filter(None, both), strict=False):
            terms = [ngrams.words, ngrams.characters, *[True] * ngrams.any_script]
            write_text(folder / file, json.dumps(terms))
            frequencies[array] = ngrams.idf
        with replacing(folder / "weights.npz") as scratch:
            np.savez(scratch, *(self.weights[name] for name in self.tasks), **frequencies)


def load(job: Job[LinearSettings], tasks: Mapping[str, Task]) -> LinearPredictor:
    with np.load(job.saved / "weights.npz", allow_pickle=False) as arrays:
        weights = {name: arrays[f"arr_{number}"] for number, name in enumerate(tasks)}
        saved = _SAVED_AS if _SAVED_AS[1][1] in arrays else _SAVED_AS[:1]
        ngrams = [_load_ngrams(job.saved / file, arrays[array]) for file, array in saved]
    return LinearPredictor(Vocabulary(*ngrams), tasks, weights)


def _load_ngrams(file: Path, idf: NDArray[np.float32]) -> Ngrams:
    words, characters, *any_script = json.loads(file.read_bytes())
    if len(words) + len(characters) != len(idf):
        raise ValueError("the terms do not fit the weights")
    return Ngrams(words, characters, idf, bool(any_script))


def fit(corpus: Corpus, job: Job[LinearSettings]) -> Fitted:
    """Choose each task's regularisation and class weights on validation, and fit it on train."""
    train = corpus.split("train")
    validation = corpus.sample("validation", _SEARCH_ROWS, 0).split("validation")
    vocabulary, features = Vocabulary.learn(train.rows)
    held_out = vocabulary.features(validation.rows) if len(validation) else None
    strengths = job.settings.strengths
    options = [(strength, balance) for balance in (True, False) for strength in strengths]
    weights, chosen = {}, {}
    for name, task in corpus.tasks.items():
        if task.behaviour.marks_text:
            weights[name], chosen[name] = fit_tagger(corpus, name, strengths, job.seed)
            continue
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
    return Fitted(LinearPredictor(vocabulary, corpus.tasks, weights), chosen)


def _regress(
    task: Task, features: sparse.csr_matrix, gold: Marks, strength: float, balance: bool, seed: int
) -> Weights:
    multiple = task.behaviour.is_set
    return regress(features, gold, strength, balance=balance, multiple=multiple, seed=seed)


def _probabilities(task: Task, weights: Weights, features: sparse.csr_matrix) -> Floats:
    return probabilities(weights, features, multiple=task.behaviour.is_set)
