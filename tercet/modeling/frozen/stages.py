"""Runs a stage of training so that it can be resumed, and shared by the runs that start alike."""

import json
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import nn

from tercet.core.progress import tracked
from tercet.modeling.neural import checkpoints
from tercet.modeling.neural.checkpoints import Weights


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
