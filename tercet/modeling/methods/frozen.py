"""The methods on a frozen language model (Pujari et al. 2022), with a classifier for each target.

The baseline learns the target alone (section 5.1). MTL learns the neighbours first (4.1). In
RL-MTL an agent then selects the neighbours' examples (4.2).
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError

from tercet.core.errors import InputError
from tercet.core.text import digest
from tercet.formats.labelled.columns import Task
from tercet.formats.sources.published import places_by_group
from tercet.modeling.corpus import Corpus, NothingToLearn, inputs_of, to_labels
from tercet.modeling.frozen.classifier import Classifier, Examples
from tercet.modeling.frozen.features import Features
from tercet.modeling.frozen.phases import Log, Phases, Problem
from tercet.modeling.interface import Answer, Fitted, Job
from tercet.modeling.keys import TRAINING_VERSION
from tercet.modeling.neural import hardware
from tercet.modeling.neural.checkpoints import load_parts, save_parts
from tercet.modeling.settings import FrozenSettings, MtlSettings, RlSettings

Mask = NDArray[np.bool_]

KEPT_EXAMPLES = 500  # at each end of the agent's ranking of a neighbour
_FILE = "classifiers.safetensors"


@dataclass(frozen=True)
class FrozenPredictor:
    features: Features
    scale: Mapping[str, torch.Tensor]
    classifiers: dict[str, Classifier]

    def inputs(self, features: torch.Tensor) -> torch.Tensor:
        return (features - self.scale["centre"]) / self.scale["spread"]

    def predict(self, items: pd.DataFrame) -> dict[str, Answer]:
        inputs = self.inputs(self.features.of(inputs_of(items)))
        return {name: classifier.answer(inputs) for name, classifier in self.classifiers.items()}

    def save(self, folder: Path) -> None:
        """Only the target's head is kept."""
        parts = {"scale": dict(self.scale)}
        for number, classifier in enumerate(self.classifiers.values()):
            alone = Classifier(classifier.lower.in_features, classifier.heads[0].tasks).state_dict()
            parts[str(number)] = {name: classifier.state_dict()[name] for name in alone}
        save_parts(folder / _FILE, parts, {})


def load(job: Job[FrozenSettings], tasks: Mapping[str, Task]) -> FrozenPredictor:
    try:
        parts, _ = load_parts(job.saved / _FILE)
        width = len(parts["scale"]["centre"])
        classifiers = {name: Classifier(width, [task]) for name, task in tasks.items()}
        for number, classifier in enumerate(classifiers.values()):
            classifier.load_state_dict(parts[str(number)])
    except (SafetensorError, RuntimeError) as error:
        raise ValueError(str(error)) from error
    return FrozenPredictor(Features(job), parts["scale"], classifiers)


def learn_with_neighbours(phases: Phases, settings: MtlSettings) -> Log:
    phases.learn_neighbours(settings)
    return phases.learn_target()


def learn(phases: Phases, settings: FrozenSettings) -> Log:
    """Go through the phases of the method that has these settings. Return the last one's log."""
    if isinstance(settings, RlSettings):
        if settings.from_mtl:
            learn_with_neighbours(phases, settings)
        return phases.play_episodes(settings)
    if isinstance(settings, MtlSettings):
        return learn_with_neighbours(phases, settings)
    return phases.learn_target()


def fit(
    corpus: Corpus, job: Job[FrozenSettings], learn: Callable[[Phases, Any], Log] = learn
) -> Fitted:
    settings = job.settings
    targets = settings.scored_tasks(corpus)
    helpers = [name for name in corpus.tasks if name not in targets]
    helpers = helpers if isinstance(settings, MtlSettings) else []
    corpus = corpus.only([*targets, *helpers])
    judged = corpus.within("validation") & np.any([corpus.known(t) for t in targets], axis=0)
    rewarding = np.zeros_like(judged)
    rewarding[judged] = places_by_group(corpus.rows[judged]).to_numpy() < 0.5
    parts = {name: _validation_parts(corpus, name, rewarding) for name in targets}
    _check(corpus, job, helpers, parts)
    features = Features(job)
    hardware.reuse_freed_memory()
    raw, train = features.of(inputs_of(corpus.rows)), corpus.within("train")
    own = raw[torch.from_numpy(train & np.any([corpus.known(name) for name in targets], axis=0))]
    predictor = FrozenPredictor(features, _scale(own, settings.standardise), {})
    inputs = predictor.inputs(raw)

    def examples(task: str, within: Mask) -> Examples:
        rows = within & corpus.known(task)
        return Examples(corpus.tasks[task], inputs[torch.from_numpy(rows)], corpus.gold[task][rows])

    chosen: dict[str, Any] = {}
    curve, episodes, ranked = [], [], []
    for name in targets:
        reward, choice = (None if rows is None else examples(name, rows) for rows in parts[name])
        held_out = [None if rows is None else digest(rows.tobytes().hex()) for rows in parts[name]]
        decisive = [
            TRAINING_VERSION,
            name,
            helpers,
            held_out,
            features.identity,
            corpus.fingerprint,
        ]
        tasks = [examples(task, train) for task in (name, *helpers)]
        problem = Problem(tasks, reward, choice, digest(json.dumps(decisive)))
        phases = Phases(problem, settings, job.seed, job.cache and job.cache / "stages")
        log = learn(phases, settings)
        predictor.classifiers[name] = phases.classifier
        chosen[name] = {"epoch": log.best_round}
        curve += log.curve
        episodes += log.episodes
        ranked += [_ranked(corpus, name, *pair) for pair in zip(helpers, log.chances, strict=False)]
    wanted = pd.concat(ranked, ignore_index=True) if ranked else None
    reserved = frozenset(corpus.rows["group"][rewarding])
    return Fitted(
        predictor,
        chosen,
        curve,
        features.revision,
        episodes=episodes,
        wanted=wanted,
        reserved=reserved,
    )


def _scale(train: torch.Tensor, standardise: bool) -> dict[str, torch.Tensor]:
    if not standardise:
        return {"centre": torch.zeros(train.shape[1]), "spread": torch.ones(train.shape[1])}
    spread = train.std(dim=0)
    return {"centre": train.mean(dim=0), "spread": spread.masked_fill(spread < 1e-6, 1)}


def _validation_parts(corpus: Corpus, task: str, rewarding: Mask) -> list[Mask | None]:
    """Return the reward's half of validation, and the checkpoint's. None has one class.

    Every method chooses on the same half, so that none is compared with an advantage.
    """
    rows = corpus.within("validation") & corpus.known(task)
    halves = (rows & rewarding, rows & ~rewarding)
    return [None if corpus.take(half).lone_class(task, "validation") else half for half in halves]


def _check(
    corpus: Corpus,
    job: Job[FrozenSettings],
    helpers: Sequence[str],
    parts: Mapping[str, list[Mask | None]],
) -> None:
    settings = job.settings
    neighbours = [about for about in corpus.about[1:] if "overlap" not in about]
    if neighbours and not (isinstance(settings, MtlSettings) or settings.target):
        raise InputError(
            "The method frozen learns the target alone.", "Leave out --neighbour, or use mtl."
        )
    if isinstance(settings, MtlSettings) and not helpers:
        raise NothingToLearn(
            f"The method {job.method} needs a neighbour task with two classes in train.",
            "Add --neighbour DATA, or --set target=TASK to learn from the data's other tasks.",
        )
    rewarded = isinstance(settings, RlSettings) and settings.select != "all"
    for name, (reward, choice) in parts.items():
        if rewarded and reward is None:
            raise NothingToLearn(
                f"The half of validation that gives the reward lacks two classes of {name!r}.",
                "Give a larger validation split.",
            )
        if choice is None:
            job.warnings.append(
                f"The half of validation that chooses the epoch lacks two classes of {name!r}, "
                "so the last epoch is kept."
            )
    for name in helpers if rewarded else ():
        if corpus.known(name)[corpus.within("train")].sum() <= settings.batch_size:
            job.warnings.append(
                f"{name!r} fits in one batch, and the agent learns by comparing batches. "
                "Lower --batch-size."
            )


def _ranked(corpus: Corpus, target: str, neighbour: str, chances: list[float]) -> pd.DataFrame:
    """Return the examples of a neighbour that the agent wants most and least."""
    part = corpus.only([neighbour]).split("train")
    frame = part.rows[["id", "text", *["context"] * bool(part.context_names)]].assign(
        label=to_labels(part.tasks[neighbour], part.gold[neighbour]),
        task=target,
        neighbour=neighbour,
        keep_chance=chances,
    )
    frame = frame.sort_values("keep_chance", ascending=False, kind="stable")
    if len(frame) > 2 * KEPT_EXAMPLES:
        return pd.concat([frame.head(KEPT_EXAMPLES), frame.tail(KEPT_EXAMPLES)])
    return frame
