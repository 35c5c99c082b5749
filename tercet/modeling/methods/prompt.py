"""Zero-shot and few-shot prompting, scored by the likelihood of each option's letter."""

import itertools
import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import TypeAdapter
from scipy.special import softmax

from tercet.core.errors import InputError, listing
from tercet.core.files import write_text
from tercet.core.items import read_fields
from tercet.core.text import item_id, label_key, normalise
from tercet.formats.labelled.columns import Task
from tercet.modeling.corpus import Corpus, given_column
from tercet.modeling.evaluation import macro_f1
from tercet.modeling.interface import Answer, Fitted, Job
from tercet.modeling.neural.hardware import explaining_memory
from tercet.modeling.neural.likelihood import log_likelihoods
from tercet.modeling.neural.pretrained import Pretrained, load_pretrained
from tercet.modeling.neural.tokens import tokenise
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
    context: dict[str, str] = field(default_factory=dict)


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

    def text(
        self, item: str, given: str | None = None, context: Mapping[str, str] | None = None
    ) -> str:
        worked = [
            self._question(one.text, one.given, one.context) + self.answers[one.label]
            for one in self.shots
        ]
        opening = f"Task: {self.instruction}" if self.shots else self.instruction
        return "\n\n".join([opening, *worked, self._question(item, given, context or {})])

    def _question(self, item: str, given: str | None, context: Mapping[str, str]) -> str:
        # On one line, an item cannot pass for an option or an answer.
        lines = [normalise(f"Context ({name}): {text}") for name, text in context.items()]
        lines.append(f"Sentence: {normalise(item)}")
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
    if task.behaviour.is_set or len(task.labels) > len(string.ascii_uppercase):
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


_SAVED = TypeAdapter(dict[str, Prompt])


@dataclass(frozen=True)
class Prompter:
    job: Job[PromptSettings]
    pretrained: Pretrained
    tasks: Mapping[str, Task]
    prompts: dict[str, Prompt]
    _asked: dict[str, NDArray[np.float64]] = field(default_factory=dict)

    def predict(self, items: pd.DataFrame) -> dict[str, Answer]:
        return {name: self.ask(name, prompt, items) for name, prompt in self.prompts.items()}

    def ask(self, task: str, prompt: Prompt, items: pd.DataFrame) -> Answer:
        shown = self.shortened(items["text"].tolist())
        texts = list(map(prompt.text, shown, _given(prompt.given, items), self.contexts(items)))
        if new := [text for text in dict.fromkeys(texts) if text not in self._asked]:
            with explaining_memory():
                found = log_likelihoods(self.pretrained, new, prompt.answers, self.job.settings)
            self._asked.update(zip(new, found, strict=True))
        shares = softmax([self._asked[text] for text in texts], axis=1)
        return Answer.likeliest(self.tasks[task], shares)

    def shortened(self, texts: Sequence[str]) -> list[str]:
        """Cut the items, since cutting a whole prompt would take its question away."""
        limit = self.job.settings.max_length
        tokens = tokenise(self.pretrained, texts, limit, self.job.warnings)
        decode = self.pretrained.tokenizer.decode
        return [
            text if len(ids) < limit else decode(ids, skip_special_tokens=True)
            for text, ids in zip(texts, tokens, strict=True)
        ]

    def contexts(self, items: pd.DataFrame) -> list[dict[str, str]]:
        """Return each item's context, with every field cut as a text is."""
        contexts = list(map(read_fields, items.get("context", [""] * len(items))))
        texts = iter(self.shortened([text for one in contexts for text in one.values()]))
        return [{name: next(texts) for name in one} for one in contexts]

    def save(self, folder: Path) -> None:
        write_text(folder / "prompts.json", _SAVED.dump_json(self.prompts, indent=2).decode())


def _given(name: str | None, items: pd.DataFrame) -> Sequence[str | None]:
    return list(items[given_column(name)]) if name else [None] * len(items)


def _language_model(job: Job[PromptSettings]) -> Pretrained:
    return load_pretrained(job, language_head=True, four_bit=job.settings.four_bit, frozen=True)


def load(job: Job[PromptSettings], tasks: Mapping[str, Task]) -> Prompter:
    prompts = _SAVED.validate_json((job.saved / "prompts.json").read_bytes())
    return Prompter(job, _language_model(job), tasks, prompts)


def fit(corpus: Corpus, job: Job[PromptSettings]) -> Fitted:
    """Draw each task's shots from train, and choose its instruction on validation."""
    settings = job.settings
    options = {name: options_for(task, settings) for name, task in corpus.tasks.items()}
    examples = {name: shot_rows(corpus, name, settings, job.seed) for name in corpus.tasks}
    prompter = Prompter(job, _language_model(job), corpus.tasks, {})
    given = next(iter(settings.given_columns), None)
    if given:
        job.warnings.append(f"Each prompt shows the gold {given!r}, which new texts do not have.")
    chosen = {}
    for name, task in corpus.tasks.items():
        worked = corpus.take(np.array(examples[name], dtype=np.intp))
        labels = worked.gold[name].argmax(axis=1).tolist()
        texts, contexts = prompter.shortened(worked.texts), prompter.contexts(worked.rows)
        shots = tuple(map(Shot, texts, labels, _given(given, worked.rows), contexts))
        prompts = [
            Prompt(one, options[name], shots, given) for one in instructions_for(task, settings)
        ]
        scores = {}
        if not corpus.lone_class(name, "validation"):
            held_out = corpus.only([name]).split("validation")
            for prompt in prompts:
                marks = prompter.ask(name, prompt, held_out.rows).marks
                scores[prompt.instruction] = macro_f1(held_out.gold[name], marks)
        best = prompts[int(np.argmax([scores.get(prompt.instruction, 0) for prompt in prompts]))]
        prompter.prompts[name] = best
        ids = worked.rows["id"].tolist()
        chosen[name] = {"instruction": best.instruction, "shots": ids, "validation_f1": scores}
    return Fitted(prompter, chosen, revision=prompter.pretrained.revision)
