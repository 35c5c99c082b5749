"""The baseline, MTL and RL-MTL for one target (sections 4.1, 4.2 and Algorithm 1), in stages."""

import json
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from torch import nn

from tercet.core.progress import tracked
from tercet.core.text import digest
from tercet.modeling.frozen.agent import Agent
from tercet.modeling.frozen.classifier import Classifier, Examples
from tercet.modeling.frozen.passes import Rewards, Select, Trace, plain_pass, selective_pass
from tercet.modeling.keys import keyed_settings
from tercet.modeling.neural import checkpoints
from tercet.modeling.neural.checkpoints import Weights
from tercet.modeling.settings import FrozenSettings, MtlSettings, RlSettings


@dataclass
class Log:
    """What a stage has done so far.

    Attributes:
        done: its finished rounds, each an epoch or an episode.
        best_round: the one whose classifier scored best, counted from 1.
        counts: for each episode and neighbour, how many of each batch were kept.
        chances: for each neighbour, each example's chance of being kept after the last episode.
    """

    done: int = 0
    best_round: int = 0
    best_score: float = -1.0
    curve: list[dict[str, Any]] = field(default_factory=list)
    episodes: list[dict[str, Any]] = field(default_factory=list)
    counts: list[list[list[int]]] = field(default_factory=list)
    chances: list[list[float]] = field(default_factory=list)


@dataclass(frozen=True)
class Stage:
    """Some rounds of training. The first of `modules` is left as it was after the best round.

    Attributes:
        play: plays the round of this number, and returns its score. It must draw its random
            numbers from that number, so that a resumed stage ends as an unstopped one does.
    """

    title: str
    rounds: int
    play: Callable[[int, Log], float]
    modules: list[nn.Module]
    optimisers: Mapping[str, torch.optim.Optimizer]

    def run(self, file: Path | None) -> Log:
        best, log = self._resume(file)
        saved_at = time.monotonic()
        for number in tracked(range(log.done, self.rounds), self.title):
            score = self.play(number, log)
            log.done += 1
            if score > log.best_score:
                log.best_round, log.best_score = log.done, score
                best = {name: t.clone() for name, t in self.modules[0].state_dict().items()}
            due = time.monotonic() - saved_at >= checkpoints.CHECKPOINT_SECONDS
            if file and (due or log.done == self.rounds):
                self._save(file, best, log)
                saved_at = time.monotonic()
        self.modules[0].load_state_dict(best)
        return log

    def _save(self, file: Path, best: Weights, log: Log) -> None:
        parts = {"best": best}
        if log.done < self.rounds:
            parts["now"] = nn.ModuleList(self.modules).state_dict()
            parts |= {name: checkpoints.moments(one) for name, one in self.optimisers.items()}
        checkpoints.save_parts(file, parts, {"log": json.dumps(asdict(log))})

    def _resume(self, file: Path | None) -> tuple[Weights, Log]:
        # What a damaged file held is trained again.
        with suppress(SafetensorError, FileNotFoundError):
            if file:
                parts, about = checkpoints.load_parts(file)
                log = Log(**json.loads(about["log"]))
                if log.done < self.rounds:
                    nn.ModuleList(self.modules).load_state_dict(parts["now"])
                    for name, optimiser in self.optimisers.items():
                        checkpoints.restore_moments(optimiser, parts[name])
                return parts["best"], log
        return {}, Log()


# Each has random numbers of its own, so that no stage or control shifts another's.
_NEIGHBOURS, _TARGET, _EPISODES, _ACTIONS = range(4)


@dataclass(frozen=True)
class Problem:
    """What is learnt from.

    Attributes:
        train: the target's examples, then each neighbour's.
        reward: the part of the target's validation split that rewards the agent.
        choice: the other part, which chooses the checkpoint. With None the last is kept.
        key: a hash of all of these, and of the version of the training code.
    """

    train: Sequence[Examples]
    reward: Examples | None
    choice: Examples | None
    key: str = ""


class Phases:
    """Trains `classifier` in place. Stages are kept in `folder`, where other runs find them."""

    def __init__(
        self, problem: Problem, settings: FrozenSettings, seed: int, folder: Path | None = None
    ) -> None:
        self.problem, self.settings, self.seed, self._folder = problem, settings, seed, folder
        self.neighbours = range(1, len(problem.train))
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            width = problem.train[0].features.shape[1]
            self.classifier = Classifier(width, [examples.task for examples in problem.train])
        if settings.balance:
            self.classifier.heads[0].balance(problem.train[0].targets != 0)
        for head, examples in zip(self.classifier.heads, problem.train, strict=True):
            if head.multiple:  # from even odds, a rare label would be predicted for a long time
                held = examples.targets.sum(dim=0)
                odds = (held * head.class_weights + 0.5) / (len(examples) - held + 0.5)
                head.last.bias.data = odds.log()

    def learn_neighbours(self, settings: MtlSettings) -> None:
        """Train on one neighbour after another, epoch by epoch."""
        optimiser = self._adam(settings.learning_rate)

        def play(epoch: int, log: Log) -> float:
            for head in self.neighbours:
                batches = self._batches(head, _NEIGHBOURS, epoch)
                plain_pass(self.classifier, head, self.problem.train[head], batches, optimiser)
            return epoch  # the last is the best

        stage = Stage(
            "Neighbours", settings.neighbour_epochs, play, [self.classifier], {"a": optimiser}
        )
        stage.run(self._file(stage, MtlSettings))

    def learn_target(self) -> Log:
        optimiser = self._adam(self.settings.learning_rate)

        def play(epoch: int, log: Log) -> float:
            return self._target_epoch(optimiser, _TARGET, epoch, log)

        stage = Stage("Target", self.settings.epochs, play, [self.classifier], {"a": optimiser})
        return stage.run(self._file(stage, MtlSettings))

    def play_episodes(self, settings: RlSettings) -> Log:
        """Run Algorithm 1, or one of its controls."""
        if settings.select != "random":
            return self._episodes(settings, None)
        start = self.classifier.snapshot()
        counts = self._episodes(settings.model_copy(update={"select": "agent"}), None).counts
        self.classifier.load_state_dict(start)
        return self._episodes(settings, counts)

    def _episodes(self, settings: RlSettings, counts: list[list[list[int]]] | None) -> Log:
        """An episode passes over each neighbour, then the target. Last comes the target alone."""
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.seed)
            agent = Agent()
        rate = settings.episode_rate(self.classifier.lower.in_features)
        optimisers: dict[str, torch.optim.Optimizer] = {
            "target": self._adam(settings.learning_rate),
            "neighbours": self._adam(rate),
            "agent": agent.optimiser(settings),
        }
        descent = rate if settings.episode_optimiser == "sgd" else optimisers["neighbours"]
        learns = settings.select == "agent" and self.problem.reward
        rewards = Rewards(self.classifier, learns) if learns else None

        def play(episode: int, log: Log) -> float:
            if episode < settings.episodes:
                log.counts.append([])
            for head in self.neighbours if episode < settings.episodes else ():
                random = np.random.default_rng([self.seed, _ACTIONS, episode, head])
                wanted = counts[episode][head - 1] if counts else None
                select = _selection(agent if rewards else None, wanted, random)
                examples, batches = (
                    self.problem.train[head],
                    self._batches(head, _EPISODES, episode),
                )
                trace = selective_pass(
                    self.classifier, head, examples, batches, select, descent, rewards
                )
                self._note_pass(log, episode, examples, trace, agent)
                if rewards:
                    agent.learn(trace, optimisers["agent"], settings)
            if rewards and episode == settings.episodes - 1:
                with torch.no_grad():
                    states = (self.classifier.trunk(one.features) for one in self.problem.train[1:])
                    log.chances = [agent.keep_chances(one).tolist() for one in states]
            return self._target_epoch(optimisers["target"], _EPISODES, episode, log)

        rounds = settings.episodes + settings.final_epochs
        stage = Stage("Episodes", rounds, play, [self.classifier, agent], optimisers)
        return stage.run(self._file(stage, RlSettings, settings))

    def _note_pass(
        self, log: Log, episode: int, examples: Examples, trace: Trace, agent: Agent
    ) -> None:
        log.counts[-1].append([int(kept.sum()) for kept in trace.kept])
        log.episodes.append(
            {
                "task": self.problem.train[0].task.name,
                "episode": episode + 1,
                "neighbour": examples.task.name,
                "steps": len(trace.kept),
                "keep_rate": sum(log.counts[-1][-1]) / sum(map(len, trace.kept)),
                "reward": float(np.mean(trace.scores[1:])) if trace.scores else None,
                "confirmation": agent.confirmation(trace) if trace.scores else None,
            }
        )

    def _target_epoch(
        self, optimiser: torch.optim.Optimizer, stream: int, epoch: int, log: Log
    ) -> float:
        examples, choice = self.problem.train[0], self.problem.choice
        loss = plain_pass(self.classifier, 0, examples, self._batches(0, stream, epoch), optimiser)
        score = self.classifier.score(choice) if choice else None
        point = {"epoch": epoch + 1, "task": examples.task.name}
        log.curve.append({**point, "loss": loss, "validation_f1": score})
        return epoch if score is None else score

    def _batches(self, head: int, stream: int, epoch: int) -> list[torch.Tensor]:
        size, most = self.settings.batch_size, self.settings.max_batches
        return self.problem.train[head].batches(size, most, [self.seed, stream, epoch, head])

    def _adam(self, rate: float) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.classifier.parameters(), lr=rate, fused=True)

    def _file(
        self, stage: Stage, kind: type[FrozenSettings], settings: FrozenSettings | None = None
    ) -> Path | None:
        """Name a stage after all that decides it: the data, the seed and `kind`'s settings."""
        keyed = keyed_settings(settings or self.settings)
        values = {name: value for name, value in keyed.items() if name in kind.model_fields}
        values.pop("max_test")
        key = digest(json.dumps([stage.title, self.problem.key, self.seed, values], sort_keys=True))
        return self._folder and self._folder / f"{key}.safetensors"


def _selection(
    agent: Agent | None, counts: Sequence[int] | None, random: np.random.Generator
) -> Select:
    """Sample the actor, or else keep so many of each batch at random, or else keep all."""

    def select(number: int, states: torch.Tensor) -> torch.Tensor:
        if agent:
            return torch.from_numpy(random.random(len(states)) < agent.keep_chances(states).numpy())
        wanted = counts[number] if counts else len(states)
        return torch.from_numpy(random.permutation(len(states)) < wanted)

    return select
