"""Full-MTL: one head that predicts the tasks' joint class (Tomar et al. 2025, section 3.2)."""

import math
from collections.abc import Mapping

from tercet.core.errors import InputError, listing
from tercet.formats.labelled.columns import Task
from tercet.modeling.corpus import Corpus
from tercet.modeling.interface import Fitted, Job, Predictor
from tercet.modeling.neural.tuning import Layout, fit_networks, load_networks
from tercet.modeling.settings import TuningSettings

_MOST_CLASSES = 1024


def _layout(tasks: Mapping[str, Task]) -> Layout:
    if several := [name for name, task in tasks.items() if task.kind == "multiple"]:
        raise InputError(
            f"Full-MTL needs one label for each task, and {listing(several)} is multiple choice.",
            "Leave it out with --task, or use shared-mtl.",
        )
    if (classes := math.prod(len(task.labels) for task in tasks.values())) > _MOST_CLASSES:
        raise InputError(
            f"These tasks have {classes:,} joint classes, and Full-MTL takes {_MOST_CLASSES:,}.",
            "Name fewer with --task, or use shared-mtl.",
        )
    return [[list(tasks.values())]]


def fit(corpus: Corpus, job: Job[TuningSettings]) -> Fitted:
    return fit_networks(corpus, job, _layout(corpus.tasks))


def load(job: Job[TuningSettings], tasks: Mapping[str, Task]) -> Predictor:
    return load_networks(job, _layout(tasks))
