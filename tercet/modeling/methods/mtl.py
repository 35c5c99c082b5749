"""MTL: a shared trunk learns the neighbours, then the target (Pujari et al. 2022, section 4.1)."""

from tercet.modeling.corpus import Corpus
from tercet.modeling.frozen.fitting import fit_frozen, load_frozen
from tercet.modeling.frozen.phases import Log, Phases
from tercet.modeling.frozen.settings import MtlSettings
from tercet.modeling.interface import Fitted, Job

load = load_frozen


def learn(phases: Phases, settings: MtlSettings) -> Log:
    phases.learn_neighbours(settings)
    return phases.learn_target()


def fit(corpus: Corpus, job: Job[MtlSettings]) -> Fitted:
    return fit_frozen(corpus, job, lambda phases: learn(phases, job.settings))
