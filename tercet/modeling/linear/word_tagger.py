"""The linear baseline for spans: logistic regression on each word and its neighbours."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from scipy import sparse, special

from tercet.core.spans import Span, mark
from tercet.core.text import word_bounds, words_of
from tercet.formats.labelled.columns import Task
from tercet.modeling.corpus import Corpus, spans_column, word_marks
from tercet.modeling.evaluation import macro_f1
from tercet.modeling.interface import Answer
from tercet.modeling.linear.regression import Option, Weights, probabilities, regress

_HASHED = 1 << 18  # saved weights depend on it, and on `_traits`
_PIECE = 4  # characters
_THRESHOLDS = (0.5, 0.4, 0.3, 0.2, 0.15, 0.1, 0.05)
_UNTUNED_THRESHOLD = 0.3


def _traits(text: str) -> Iterator[list[tuple[str, float]]]:
    words = ["^", *words_of(text), "$"]
    for before, word, after in zip(words, words[1:], words[2:], strict=False):
        whole = [word, f"{before} _", f"_ {after}", f"{before} {word} _", f"_ {word} {after}"]
        pieces = [f"<{word}>"[at : at + _PIECE] for at in range(max(len(word) + 3 - _PIECE, 1))]
        share = len(pieces) ** -0.5  # so that a long word counts as much as a short one
        yield [*((one, 1.0) for one in whole), *((f"#{one}", share) for one in pieces)]


def _features(texts: Sequence[str]) -> sparse.csr_matrix:
    """Return a row for each word of each text."""
    from sklearn.feature_extraction import FeatureHasher  # slow to import, and seldom needed

    hasher = FeatureHasher(_HASHED, input_type="pair", dtype=np.float32, alternate_sign=False)
    # One more word, dropped below, since the hasher refuses to be given none.
    return hasher.transform(word for text in (*texts, "a") for word in _traits(text))[:-1]


def fit_tagger(
    corpus: Corpus, name: str, strengths: Sequence[float]
) -> tuple[Weights, dict[str, float]]:
    """Fit on train, with the strength and the threshold that give the best F1 on validation."""
    task, corpus = corpus.tasks[name], corpus.only([name])
    (features, gold), (held_out, truth) = (
        (_features(part.texts), word_marks(task, part.rows[spans_column(name)]))
        for part in (corpus.split("train"), corpus.split("validation"))
    )
    thresholds: Sequence[float] = _THRESHOLDS
    if corpus.lone_class(name, "validation"):
        strengths, thresholds = [strengths[len(strengths) // 2]], [_UNTUNED_THRESHOLD]
    found = []
    tried = regress(features, gold, list(map(Option, strengths)), multiple=True)
    for strength, weights in zip(strengths, tried, strict=True):
        shares = probabilities(weights, held_out, multiple=True)
        for threshold in thresholds:
            f1 = macro_f1(truth, (shares > threshold).astype(np.int8))
            found.append((f1, weights, strength, threshold))
    _, weights, strength, threshold = max(found, key=lambda one: one[0])
    weights[-1] -= special.logit(threshold)  # a word is then marked from one half up
    return weights, {"strength": strength, "threshold": threshold}


def tag(task: Task, weights: Weights, texts: Sequence[str]) -> Answer:
    """Mark each text. Its score for a label is that of its likeliest word."""
    shares = probabilities(weights, _features(texts), multiple=True)
    highest, answers, first = np.zeros((len(texts), len(task.labels))), [], 0
    for row, text in enumerate(texts):
        starts, ends = word_bounds(text)
        own, first = shares[first : first + len(starts)], first + len(starts)
        highest[row], spans = own.max(axis=0, initial=0), []
        for label, marked in zip(task.labels, (own > 0.5).T.tolist(), strict=True):
            runs = (list(run) for held, run in groupby(range(len(own)), marked.__getitem__) if held)
            spans += [Span(starts[run[0]], ends[run[-1]], label) for run in runs]
        answers.append(mark(text, spans)[0])
    return Answer(highest, (highest > 0.5).astype(np.int8), answers)
