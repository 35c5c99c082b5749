"""Weak labels: those that follow from where a text came from, with nobody's vote behind them."""

from collections.abc import Iterable, Mapping

import pandas as pd

from tercet.core.errors import InputError, listing
from tercet.core.scheme import Scheme
from tercet.core.sources.parsed import ANTI_STEREOTYPE, NEUTRAL, STEREOTYPE
from tercet.study.folder import Study
from tercet.study.known_labels import add_known_labels

# The answers that each option stands for, under the two kinds of question that can hold them.
_OPTION_LABELS = {
    "stereotype": {STEREOTYPE: "yes", ANTI_STEREOTYPE: "no", NEUTRAL: "no"},
    "label": {STEREOTYPE: "stereotype", ANTI_STEREOTYPE: "anti-stereotype", NEUTRAL: "unrelated"},
}


def checked_labels(scheme: Scheme, given: Mapping[str, str] | None) -> dict[str, str]:
    """Return answers by question in the scheme's spelling, or refuse one that is outside it."""
    checked = {}
    for name, answer in (given or {}).items():
        question = scheme.question(name)
        label = question.canonical(answer)
        if label is None:
            raise InputError(
                f"{answer!r} is no label of the question {question.name!r}.",
                f"Its labels are {listing(question.labels)}.",
            )
        checked[question.name] = label
    return checked


def option_labels(scheme: Scheme) -> tuple[str, dict[str, str]]:
    """Return the question that says what a sentence was written as, and each option's label."""
    for name, answers in _OPTION_LABELS.items():
        if (question := scheme.find(name)) and all(map(question.canonical, answers.values())):
            return question.name, {key: question.canonical(a) or a for key, a in answers.items()}
    raise InputError(
        f"The scheme {scheme.name!r} has no question 'stereotype' with the labels yes and no.",
        "Start a study for weak labels with `tercet init DIR --scheme coarse-grained`.",
    )


def add_weak_labels(
    study: Study, labels: Iterable[tuple[str | None, str, str]], source: str
) -> int:
    """Record (item, question, label) triples, apart from those of withdrawn texts."""
    frame = pd.DataFrame(list(labels), columns=["item", "question", "label"], dtype=object)
    return add_known_labels(study, frame.dropna(subset="item"), "weak", source)


def label_all(
    study: Study, ids: Iterable[str | None], labels: Mapping[str, str], source: str
) -> int:
    """Give the same checked labels to every item."""
    return add_weak_labels(study, ((key, *pair) for key in ids for pair in labels.items()), source)
