"""The single-task baseline on a frozen language model (Pujari et al. 2022, section 5.1)."""

from tercet.modeling.corpus import Corpus
from tercet.modeling.frozen.fitting import fit_frozen, load_frozen
from tercet.modeling.frozen.phases import Phases
from tercet.modeling.frozen.settings import FrozenSettings
from tercet.modeling.interface import Fitted, Job

load = load_frozen


def fit(corpus: Corpus, job: Job[FrozenSettings]) -> Fitted:
    return fit_frozen(corpus, job, Phases.learn_target)
