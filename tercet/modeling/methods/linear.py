"""TF-IDF and logistic regression: the baseline that every release carries. It needs no torch."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from tercet.core.files import replacing, write_text
from tercet.formats.labelled.columns import Task
from tercet.modeling.corpus import Corpus, Floats
from tercet.modeling.interface import Answer, Fitted, Job
from tercet.modeling.linear.ngrams import Ngrams, Vocabulary
from tercet.modeling.linear.regression import TOLERANCE, Option, Weights, probabilities, regress
from tercet.modeling.linear.word_tagger import fit_tagger, tag
from tercet.modeling.scores.calibration import merit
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
            terms = [ngrams.words.to_pylist(), ngrams.characters.to_pylist()]
            write_text(folder / file, json.dumps([*terms, *[True] * ngrams.any_script]))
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
    words, characters = (pa.array(one, pa.large_string()) for one in (words, characters))
    return Ngrams(words, characters, idf, bool(any_script))


def fit(corpus: Corpus, job: Job[LinearSettings]) -> Fitted:
    """Choose each task's regularisation and class weights on validation, and fit it on train."""
    train, settings = corpus.split("train"), job.settings
    validation = corpus.sample("validation", _SEARCH_ROWS, 0).split("validation")
    vocabulary, features = Vocabulary.learn(train.rows)
    held_out, strengths = vocabulary.features(validation.rows), settings.strengths
    options = [Option(strength, balance) for balance in (True, False) for strength in strengths]
    weights, chosen = {}, {}
    for name, task in corpus.tasks.items():
        if task.behaviour.marks_text:
            weights[name], chosen[name] = fit_tagger(corpus, name, strengths)
            continue
        known, targets = train.targets(name, settings.labels)
        rows, learn = np.flatnonzero(known), partial(regress, multiple=task.behaviour.is_set)
        best = options[len(strengths) // 2]
        if not corpus.lone_class(name, "validation"):
            few = np.sort(np.random.default_rng(job.seed).permutation(rows)[:_SEARCH_ROWS])
            # A search on a sample is rough anyway, so it need not be solved as closely.
            tolerance = TOLERANCE if len(few) == len(rows) else 10 * TOLERANCE
            tried = learn(features[few], targets[few], options, tolerance=tolerance)
            said = (Answer.likeliest(task, _probabilities(task, one, held_out)) for one in tried)
            best = options[np.argmax([merit(validation, name, a, settings.measure) for a in said])]
        (weights[name],) = learn(features[rows], targets[rows], [best])
        chosen[name] = {"strength": best.strength, "balance": best.balance}
    return Fitted(LinearPredictor(vocabulary, corpus.tasks, weights), chosen)


def _probabilities(task: Task, weights: Weights, features: sparse.csr_matrix) -> Floats:
    return probabilities(weights, features, multiple=task.behaviour.is_set)
