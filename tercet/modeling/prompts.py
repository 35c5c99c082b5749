"""The words of a prompt: an instruction, worked examples, and a question with lettered options."""

import itertools
import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tercet.core.errors import InputError, listing
from tercet.core.label_columns import Task
from tercet.core.text import item_id, label_key, normalise
from tercet.modeling.corpus import Corpus
from tercet.modeling.settings import INSTRUCTIONS, PromptSettings

_ADJECTIVES = {"bias": "biased", "stereotype": "stereotypical"}
_NO_YES = (("no", "yes"), ("0", "1"), ("false", "true"))
_ANY_TASK = "Choose the {task} of the given sentence."


@dataclass(frozen=True)
class Shot:
    """A worked example. `label` is a position in the task's labels."""

    text: str
    label: int
    given: str | None = None


@dataclass(frozen=True)
class Prompt:
    """All of a task's prompt but the item. `given` names the task whose answer is shown."""

    instruction: str
    options: tuple[str, ...]
    shots: tuple[Shot, ...] = ()
    given: str | None = None

    @property
    def answers(self) -> list[str]:
        return [f" {letter}" for letter in string.ascii_uppercase[: len(self.options)]]

    def text(self, item: str, given: str | None = None) -> str:
        worked = [self._question(s.text, s.given) + self.answers[s.label] for s in self.shots]
        opening = f"Task: {self.instruction}" if self.shots else self.instruction
        return "\n\n".join([opening, *worked, self._question(item, given)])

    def _question(self, item: str, given: str | None) -> str:
        # On one line, an item cannot pass for an option or an answer.
        lines = [f"Sentence: {normalise(item)}"]
        if self.given:
            lines.append(f"{self.given.capitalize()}: {normalise(given or '')}")
        lines += [
            f"{a.strip()}. {text}" for a, text in zip(self.answers, self.options, strict=True)
        ]
        return "\n".join([*lines, "Answer:"])


def _words(task: Task) -> str:
    return task.name.rpartition(":")[2].partition("-vs-")[0].replace("_", " ")


def _is_no_yes(task: Task) -> bool:
    return tuple(sorted(map(label_key, task.labels))) in _NO_YES


def instructions_for(task: Task, settings: PromptSettings) -> list[str]:
    """Fill in ``{task}`` and ``{adjective}``. The paper's six ask for a no or a yes."""
    words = _words(task)
    unfit = settings.instructions == INSTRUCTIONS and not _is_no_yes(task)
    return [
        one.replace("{task}", words).replace("{adjective}", _ADJECTIVES.get(words, words))
        for one in ((_ANY_TASK,) if unfit else settings.instructions)
    ]


def options_for(task: Task, settings: PromptSettings) -> tuple[str, ...]:
    if task.kind == "multiple" or len(task.labels) > len(string.ascii_uppercase):
        raise InputError(
            f"A prompt asks for one of at most 26 labels, which {task.name!r} does not fit.",
            "Leave it out with --task.",
        )
    own: Mapping[str, str] = settings.options.get(task.name, {})
    if unknown := set(own) - set(task.labels):
        raise InputError(
            f"The setting options names {listing(sorted(unknown))}, no label of {task.name!r}.",
            f"Its labels are {listing(task.labels)}.",
        )
    usual = list(task.labels)
    if _is_no_yes(task):
        no = min(task.labels, key=label_key)
        usual = [f"no {_words(task)}" if label == no else _words(task) for label in task.labels]
    return tuple(own.get(label, text) for label, text in zip(task.labels, usual, strict=True))


def shot_rows(corpus: Corpus, task: str, settings: PromptSettings, seed: int) -> Sequence[int]:
    """Pick the worked examples among the training rows whose text is not also a test text."""
    usable = corpus.within("train") & corpus.known(task) & ~corpus.rows["also_tested"].to_numpy()
    if settings.shot_items:
        places = {corpus.rows["id"].iloc[row]: int(row) for row in np.flatnonzero(usable)}
        found = [places.get(one, places.get(item_id(one))) for one in settings.shot_items]
        if None in found:
            raise InputError(
                f"The shot {settings.shot_items[found.index(None)]!r} is not a training item of "
                f"{task!r}, or is a test text too.",
                "Give ids or texts that are in the train split alone.",
            )
        return [row for row in found if row is not None]
    if settings.shots > usable.sum():
        raise InputError(f"{task!r} has {usable.sum()} items to take shots from.", "Lower --shots.")
    random = np.random.default_rng(seed)
    # The labels take turns: a model copies the balance of its examples.
    by_label = [random.permutation(np.flatnonzero(usable & (c == 1))) for c in corpus.gold[task].T]
    turns = itertools.zip_longest(*(by_label[n] for n in random.permutation(len(by_label))))
    rows = [int(row) for turn in turns for row in turn if row is not None][: settings.shots]
    return [rows[number] for number in random.permutation(len(rows))]
