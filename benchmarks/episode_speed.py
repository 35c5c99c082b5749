"""RL-MTL's episodes on cached features, beside a direct loop that must give the same rewards.

    python benchmarks/episode_speed.py [--model NAME] [--episodes N] [--cache DIR]

The target is the coarse set, with three neighbours. Each contender starts from the same trained
classifier, samples the same actor, takes the same steps and updates the agent alike. The direct
loops score validation in mini-batches with scikit-learn after each step: one through a
DataLoader, and one by slicing the tensor. Time is CPU time on one thread.
"""

import argparse
import copy
import os
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import f1_score
from torch.utils.data import DataLoader, TensorDataset

from tercet.modeling.data.joining import joined
from tercet.modeling.data.loading import load_corpus
from tercet.modeling.frozen.agent import Agent
from tercet.modeling.frozen.passes import Rewards, Trace, selective_pass
from tercet.modeling.interface import Job
from tercet.modeling.methods import METHODS
from tercet.modeling.methods.frozen import fit, learn_with_neighbours
from tercet.modeling.plans import plan_run

DATA = Path(os.environ.get("TERCET_REAL_DATA", Path(__file__).resolve().parents[2] / "shared/data"))
TARGET = 5


def tercet_passes(classifier, held_out, rate):
    return partial(selective_pass, classifier, descent=rate, rewards=Rewards(classifier, held_out))


def direct_passes(classifier, held_out, rate, *, loader):
    optimiser = torch.optim.SGD(classifier.parameters(), lr=rate)
    gold, rows = held_out.gold.argmax(axis=1), TensorDataset(held_out.features)

    @torch.no_grad()
    def score():
        batches = DataLoader(rows, 64) if loader else zip(held_out.features.split(64))
        said = [classifier.heads[0](classifier.trunk(one)).argmax(dim=1) for (one,) in batches]
        return f1_score(gold, torch.cat(said).numpy(), average="macro")

    def one_pass(head, examples, batches, select):
        trace = Trace(scores=[score()])
        for number, batch in enumerate(batches):
            states = classifier.trunk(examples.features[batch])
            kept = select(number, states.detach())
            optimiser.zero_grad()
            classifier.loss(head, states[kept], examples.targets[batch][kept]).backward()
            optimiser.step()
            trace.states.append(states.detach())
            trace.kept.append(kept)
            trace.scores.append(score())
        return trace

    return one_pass


def play(passes, phases, episodes):
    """Return every reward, and the seconds that an episode took."""
    settings, problem, rewards = phases.settings, phases.problem, []
    torch.manual_seed(0)
    agent, started = Agent(), time.process_time()
    optimiser, actions = agent.optimiser(settings), torch.Generator().manual_seed(0)
    one_pass = passes(
        copy.deepcopy(phases.classifier),
        problem.reward,
        settings.episode_rate(problem.reward.features.shape[1]),
    )

    def select(number, states):
        return torch.rand(len(states), generator=actions) < agent.keep_chances(states)

    for episode in range(episodes):
        for head in phases.neighbours:
            batches = problem.train[head].batches(settings.batch_size, None, [episode, head])
            trace = one_pass(head, problem.train[head], batches, select)
            agent.learn(trace, optimiser, settings)
            rewards += trace.scores[1:]
    return np.array(rewards), (time.process_time() - started) / episodes


def after_mtl(options):
    neighbours = [load_corpus(DATA / name) for name in ("hate-speech", "offensive", "edos")]
    settings = {"model": options.model, "max_neighbour": 1600, "epochs": 3}
    plan = plan_run(joined(load_corpus(DATA), neighbours), METHODS["rl-mtl"], settings, test=False)
    trained = []

    def learn(phases, settings):
        trained.append(phases)
        return learn_with_neighbours(phases, settings)

    fit(plan.corpus, Job("rl-mtl", plan.settings, cache=options.cache), learn)
    return trained[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--episodes", type=int, default=5)
    parser.add_argument("--cache", type=Path, default=Path("runs/cache"))
    options = parser.parse_args()
    if not (DATA / "edos").is_dir():
        sys.exit("The real data is absent: set TERCET_REAL_DATA to its folder.")
    phases = after_mtl(options)
    torch.set_num_threads(1)
    ours, seconds = play(tercet_passes, phases, options.episodes)
    steps, items = len(ours) // options.episodes, len(phases.problem.reward)
    print(f"{steps} steps an episode, each scored on {items:,} items\nTercet: {seconds:.2f} s")
    ratios = []
    for name, loader in (("DataLoader", True), ("slices", False)):
        theirs, slower = play(partial(direct_passes, loader=loader), phases, options.episodes)
        same = np.isclose(ours, theirs, rtol=0, atol=1e-12)
        ratios.append(slower / seconds if same.mean() > 0.99 else 0)
        print(
            f"direct loop, {name}: {slower:.2f} s, so {slower / seconds:.1f}× (target {TARGET}×). "
            f"{same.sum()} of {len(same)} rewards are the same; the largest gap is "
            f"{np.abs(ours - theirs).max():.1e}"
        )
    return int(min(ratios) < TARGET)


if __name__ == "__main__":
    sys.exit(main())
