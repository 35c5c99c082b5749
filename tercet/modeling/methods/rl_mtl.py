"""RL-MTL: an agent selects the neighbours' examples (Pujari et al. 2022, section 4.2)."""

from tercet.modeling.corpus import Corpus
from tercet.modeling.frozen.fitting import fit_frozen, load_frozen
from tercet.modeling.frozen.phases import Log, Phases
from tercet.modeling.frozen.settings import RlSettings
from tercet.modeling.interface import Fitted, Job
from tercet.modeling.methods import mtl

load = load_frozen


def learn(phases: Phases, settings: RlSettings) -> Log:
    if settings.from_mtl:
        mtl.learn(phases, settings)
    return phases.play_episodes(settings)


def fit(corpus: Corpus, job: Job[RlSettings]) -> Fitted:
    return fit_frozen(corpus, job, lambda phases: learn(phases, job.settings))
