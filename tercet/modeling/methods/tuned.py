"""The methods that fine-tune a language model (Tomar et al. 2025, sections 3.1 and 3.2).

STL, Shared-MTL and Full-MTL differ only in how they lay the tasks out over networks and heads.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from tercet.core.errors import InputError, listing
from tercet.core.files import replacing
from tercet.formats.labelled.columns import Task
from tercet.modeling.corpus import Corpus, inputs_of
from tercet.modeling.interface import Answer, Fitted, Job
from tercet.modeling.neural.hardware import explaining_memory, processes
from tercet.modeling.neural.loop import Training
from tercet.modeling.neural.network import Network
from tercet.modeling.settings import TuningSettings

Layout = Sequence[Sequence[Sequence[Task]]]  # networks, their heads, and each head's tasks

_MOST_JOINT_CLASSES = 1024


def _network_for_each(tasks: Sequence[Task]) -> Layout:
    return [[[task]] for task in tasks]


def _head_for_each(tasks: Sequence[Task]) -> Layout:
    return [[[task] for task in tasks]]


def _one_joint_head(tasks: Sequence[Task]) -> Layout:
    if several := [task.name for task in tasks if task.behaviour.is_set]:
        raise InputError(
            f"Full-MTL needs one label for each task, and {listing(several)} is multiple choice.",
            "Leave it out with --task, or use shared-mtl.",
        )
    if (classes := math.prod(len(task.labels) for task in tasks)) > _MOST_JOINT_CLASSES:
        raise InputError(
            f"These tasks have {classes:,} joint classes, and Full-MTL takes "
            f"{_MOST_JOINT_CLASSES:,}.",
            "Name fewer with --task, or use shared-mtl.",
        )
    return [[tasks]]


_LAYOUTS: dict[str, Callable[[Sequence[Task]], Layout]] = {
    "stl": _network_for_each,
    "shared-mtl": _head_for_each,
    "full-mtl": _one_joint_head,
}


@dataclass(frozen=True)
class TunedPredictor:
    networks: list[Network]

    def predict(self, items: pd.DataFrame) -> dict[str, Answer]:
        answers: dict[str, Answer] = {}
        with explaining_memory():
            for network in self.networks:
                # One pass gains nothing from a cache, unless other runs have filled it.
                cached = network.backbone.job.cache is not None
                answers |= network.answers(network.backbone.encode(inputs_of(items), cached=cached))
        return answers

    def save(self, folder: Path) -> None:
        for number, network in enumerate(self.networks):
            with replacing(folder / _file_name(number)) as scratch:
                save_file(network.snapshot(), scratch)


def _file_name(number: int) -> str:
    return f"network-{number + 1}.safetensors"


def fit(corpus: Corpus, job: Job[TuningSettings]) -> Fitted:
    layout = _LAYOUTS[job.method](list(corpus.tasks.values()))
    chosen: dict[str, object] = {}
    networks, curve, earlier = [], [], 0.0
    for number, heads in enumerate(layout):
        names = [task.name for head in heads for task in head]
        checkpoint = job.folder / "checkpoints" / _file_name(number) if job.folder else None
        with explaining_memory(), torch.random.fork_rng(devices=[]):
            torch.manual_seed(job.seed)
            network = Network(job, heads)
            position = Training(network, corpus.only(names), job.seed, checkpoint).run()
        networks.append(network)
        chosen |= {name: {"epoch": position.best_epoch} for name in names}
        curve += position.curve
        earlier += position.seconds
    if processes() > 1:
        chosen["processes"] = processes()  # each takes a batch, so it multiplies the batch size
    revision = networks[0].backbone.pretrained.revision
    return Fitted(TunedPredictor(networks), chosen, curve, revision, earlier)


def load(job: Job[TuningSettings], tasks: Mapping[str, Task]) -> TunedPredictor:
    layout = _LAYOUTS[job.method](list(tasks.values()))
    networks = [Network(job, heads) for heads in layout]
    for number, network in enumerate(networks):
        try:
            network.restore(load_file(job.saved / _file_name(number)))
        except SafetensorError as error:
            raise ValueError(str(error)) from error
    return TunedPredictor(networks)
