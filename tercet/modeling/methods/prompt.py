"""Zero-shot and few-shot prompting, scored by the likelihood of each option's letter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import TypeAdapter
from scipy.special import softmax

from tercet.core.files import write_text
from tercet.core.label_columns import Task
from tercet.modeling.corpus import Corpus, given_column
from tercet.modeling.evaluation import macro_f1
from tercet.modeling.interface import Answer, Fitted, Job
from tercet.modeling.neural.hardware import explaining_memory
from tercet.modeling.neural.likelihood import log_likelihoods
from tercet.modeling.neural.pretrained import Pretrained, load_pretrained
from tercet.modeling.neural.tokens import tokenise
from tercet.modeling.prompts import Prompt, Shot, instructions_for, options_for, shot_rows
from tercet.modeling.settings import PromptSettings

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
        pairs = zip(
            self.shortened(items["text"].tolist()), _given(prompt.given, items), strict=True
        )
        texts = [prompt.text(*pair) for pair in pairs]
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
        shots = tuple(
            map(Shot, prompter.shortened(worked.texts), labels, _given(given, worked.rows))
        )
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
