"""All that a stopped run needs in order to go on as if it had not stopped, in one file."""

import json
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


@dataclass
class Position:
    """How far training has come. `losses` has each head's sum and count for this epoch."""

    step: int = 0
    seconds: float = 0.0
    best_epoch: int = 0
    best_score: float = -1.0
    losses: list[list[float]] = field(default_factory=list)
    curve: list[dict[str, Any]] = field(default_factory=list)


def save_checkpoint(
    path: Path,
    network: Network,
    optimiser: torch.optim.Optimizer,
    best: Weights,
    position: Position,
) -> None:
    tensors = {f"now/{name}": tensor for name, tensor in network.learnt().items()}
    tensors |= {f"best/{name}": tensor for name, tensor in best.items()}
    for number, state in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser/{number}/{name}": tensor for name, tensor in state.items()}
    about = {"position": json.dumps(asdict(position)), "revision": _revision(network)}
    with replacing(path) as scratch:
        save_file({name: t.contiguous() for name, t in tensors.items()}, scratch, about)


def load_checkpoint(
    path: Path, network: Network, optimiser: torch.optim.Optimizer
) -> tuple[Weights, Position]:
    """Put the network and the optimiser back, and return the best weights so far."""
    parts: dict[str, Weights] = {"now": {}, "best": {}, "optimiser": {}}
    try:
        with safe_open(path, "pt") as saved:
            about = saved.metadata()
            for key in saved.keys():  # noqa: SIM118 (it is no mapping)
                part, _, name = key.partition("/")
                parts[part][name] = saved.get_tensor(key).clone()
        if about["revision"] != _revision(network):
            raise ValueError("the pretrained model has changed")
        network.restore(parts["now"])
    except (SafetensorError, LookupError, ValueError) as error:
        raise InputError(
            f"The run cannot go on from this checkpoint: {error}.",
            "Delete it, and the run starts again.",
            path=path,
        ) from error
    states: dict[int, Weights] = {}
    for key, tensor in parts["optimiser"].items():
        number, _, name = key.partition("/")
        states.setdefault(int(number), {})[name] = tensor
    optimiser.load_state_dict({**optimiser.state_dict(), "state": states})
    return parts["best"], Position(**json.loads(about["position"]))


def _revision(network: Network) -> str:
    return str(network.backbone.pretrained.revision)
