"""All that a stopped run needs in order to go on as if it had not stopped, in one file."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from tercet.core.errors import InputError
from tercet.core.files import replacing
from tercet.modeling.neural.network import Network

Weights = dict[str, torch.Tensor]

CHECKPOINT_SECONDS = 120.0


@dataclass
class Position:
    """How far training has come. `losses` has each head's sum and count for this epoch."""

    step: int = 0
    seconds: float = 0.0
    best_epoch: int = 0
    best_score: float = -1.0
    losses: list[list[float]] = field(default_factory=list)
    curve: list[dict[str, Any]] = field(default_factory=list)


def save_parts(path: Path, parts: Mapping[str, Weights], about: dict[str, str]) -> None:
    tensors = {f"{part}/{name}": t for part, held in parts.items() for name, t in held.items()}
    with replacing(path) as scratch:
        save_file({name: t.contiguous() for name, t in tensors.items()}, scratch, about or None)


def load_parts(path: Path) -> tuple[dict[str, Weights], dict[str, str]]:
    """Read what `save_parts` wrote. A part that had no tensor is empty."""
    parts: dict[str, Weights] = defaultdict(dict)
    with safe_open(path, "pt") as saved:
        for key in saved.keys():  # noqa: SIM118 (it is no mapping)
            part, _, name = key.partition("/")
            parts[part][name] = saved.get_tensor(key).clone()
        return parts, saved.metadata() or {}


def moments(optimiser: torch.optim.Optimizer) -> Weights:
    states = optimiser.state_dict()["state"]
    return {f"{number}/{name}": t for number, state in states.items() for name, t in state.items()}


def restore_moments(optimiser: torch.optim.Optimizer, saved: Weights) -> None:
    states: dict[int, Weights] = {}
    for key, tensor in saved.items():
        number, _, name = key.partition("/")
        states.setdefault(int(number), {})[name] = tensor
    optimiser.load_state_dict({**optimiser.state_dict(), "state": states})


def save_checkpoint(
    path: Path,
    network: Network,
    optimiser: torch.optim.Optimizer,
    best: Weights,
    position: Position,
) -> None:
    about = {"position": json.dumps(asdict(position)), "revision": _revision(network)}
    save_parts(
        path, {"now": network.learnt(), "best": best, "optimiser": moments(optimiser)}, about
    )


def load_checkpoint(
    path: Path, network: Network, optimiser: torch.optim.Optimizer
) -> tuple[Weights, Position]:
    """Put the network and the optimiser back, and return the best weights so far."""
    try:
        parts, about = load_parts(path)
        if about["revision"] != _revision(network):
            raise ValueError("the pretrained model has changed")
        network.restore(parts["now"])
    except (SafetensorError, LookupError, ValueError) as error:
        raise InputError(
            f"The run cannot go on from this checkpoint: {error}.",
            "Delete it, and the run starts again.",
            path=path,
        ) from error
    restore_moments(optimiser, parts["optimiser"])
    return parts["best"], Position(**json.loads(about["position"]))


def _revision(network: Network) -> str:
    return str(network.backbone.pretrained.revision)
