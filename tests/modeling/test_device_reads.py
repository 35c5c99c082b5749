"""On a GPU, each value that a step reads back makes the host wait until the device is idle."""

import traceback

import pytest

pytest.importorskip("torch")

import torch
from torch.overrides import TorchFunctionMode

from tercet.modeling.neural import loop
from tercet.modeling.training import train

pytestmark = pytest.mark.slow

# These give Python a value, or a tensor whose shape depends on one.
READS = {"item", "tolist", "numpy", "cpu", "__bool__", "__int__", "__float__", "__index__"}
READS |= {"nonzero", "unique", "masked_select", "equal", "allclose"}


class Reads(TorchFunctionMode):
    """Notes the file behind each read."""

    def __init__(self):
        super().__init__()
        self.by = []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name = function.__name__
        masked = name == "__getitem__" and getattr(args[1], "dtype", None) is torch.bool
        if name in READS or masked:
            self.by.append(traceback.extract_stack(limit=2)[0].filename)
        return function(*args, **(kwargs or {}))


def test_the_counter_sees_each_kind_of_read():
    values = torch.ones(2)
    with Reads() as reads:
        assert values.sum() > 0
        assert values[values > 0].tolist() == [1, 1]
    assert len(reads.by) == 3


@pytest.mark.parametrize(
    ("kind", "settings", "most"),
    [
        ("roberta", {}, 1),
        ("roberta", {"train_layers": 1, "balance": True, "batches": "single-task"}, 1),
        ("roberta", {"train_layers": 0}, 0),
        ("llama", {"adapter": "lora", "pooling": "last"}, 2),
    ],
    ids=str,
)
def test_a_step_reads_no_loss_and_no_count_back(tiny, data, monkeypatch, kind, settings, most):
    step, reads = loop.Training.step, []

    def watched(*arguments):
        with Reads() as seen:
            totals = step(*arguments)
        reads.append(seen.by)
        return totals

    monkeypatch.setattr(loop.Training, "step", watched)
    settings = {"epochs": 1, "max_train": 48, **settings}
    train(data, method="shared-mtl", model=tiny(kind), settings=settings, test=False)
    assert len(reads) >= 3
    # What is left is the check by transformers for whether the batch has any padding.
    assert all(file.endswith("masking_utils.py") for one in reads for file in one)
    assert max(map(len, reads)) <= most
