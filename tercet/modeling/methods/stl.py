"""Single-task learning: a network of its own for each task (Tomar et al. 2025, section 3.1)."""

from collections.abc import Mapping

from tercet.formats.labelled.columns import Task
from tercet.modeling.corpus import Corpus
from tercet.modeling.interface import Fitted, Job, Predictor
from tercet.modeling.neural.tuning import Layout, fit_networks, load_networks
from tercet.modeling.settings import TuningSettings


def _layout(tasks: Mapping[str, Task]) -> Layout:
    return [[[task]] for task in tasks.values()]


def fit(corpus: Corpus, job: Job[TuningSettings]) -> Fitted:
    return fit_networks(corpus, job, _layout(corpus.tasks))


def load(job: Job[TuningSettings], tasks: Mapping[str, Task]) -> Predictor:
    return load_networks(job, _layout(tasks))
