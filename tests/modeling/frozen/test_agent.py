"""Equations 1 to 4, the rewards, the controls, and whether the policy learns."""

import copy
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

pytest.importorskip("torch")

import torch
from sklearn.metrics import f1_score

from tercet.formats.labelled.columns import Task
from tercet.modeling.frozen import passes as rewards_module
from tercet.modeling.frozen.agent import Agent, agent_losses
from tercet.modeling.frozen.classifier import Classifier, Examples
from tercet.modeling.frozen.passes import Rewards, Trace, selective_pass
from tercet.modeling.frozen.phases import Phases, Problem
from tercet.modeling.methods.frozen import learn
from tercet.modeling.reports.agent_report import CONFIRMED, sum_up
from tercet.modeling.settings import FrozenSettings, RlSettings
from tests.modeling.frozen.planted import planted

SEEDS = range(5)
SHORT = {"batch_size": 32, "episodes": 3, "epochs": 2, "final_epochs": 1, "neighbour_epochs": 1}


def test_the_losses_equal_an_example_worked_from_the_equations():
    # F1 is 0.6, 0.8, 0.6, 0.8, with mean 0.7 and deviation 0.1, so equation 1 gives -1, 1, -1, 1.
    rewards = torch.tensor([0.6, 0.8, 0.6, 0.8], dtype=torch.float64)
    expected = torch.tensor([0.5, 0.5, -2, 0], dtype=torch.float64, requires_grad=True)
    # Two actions a batch. Their mean logs are -1, -1.5, -2 and -0.5 times ln 2.
    chances = torch.tensor([[1 / 2, 1 / 2], [1 / 2, 1 / 4], [1 / 4, 1 / 4], [1, 1 / 2]]).double()
    policy, value = agent_losses(rewards, expected, chances.log().mean(dim=1))
    # The advantages are -1.5, 0.5, 1 and 1.
    assert policy.item() == pytest.approx((-1.5 * 1 + 0.5 * 1.5 + 2 + 0.5) / 4 * math.log(2))
    assert value.item() == pytest.approx((1.5 + 0.5 + 1 + 1) / 4)
    (policy + value).backward()
    assert expected.grad.tolist() == [0.25, -0.25, -0.25, -0.25]  # from the value loss alone


def test_the_agent_applies_the_equations_to_the_actions_that_it_took():
    agent = Agent()
    with torch.no_grad():
        agent.actor.bias[1] = math.log(3)  # keeps three in four
        agent.critic[2].weight.zero_()
        agent.critic[2].bias.fill_(0.5)
    states = [torch.randn(2, 100), torch.randn(3, 100)]
    kept = [torch.tensor([True, True]), torch.tensor([True, False, False])]
    first, second = math.log(3 / 4), (math.log(3 / 4) + 2 * math.log(1 / 4)) / 3
    policy, value = -(-1.5 * first + 0.5 * second) / 2, (1.5 + 0.5) / 2
    assert agent.loss(states, kept, [0.2, 0.4]).item() == pytest.approx(policy + value, rel=1e-5)


@pytest.mark.parametrize(("scores", "moved"), [([0.5] * 4, 0), ([0, 0.9, 0.1, 0.7], 0.3)])
def test_the_natural_step_has_its_size_unless_the_rewards_are_equal(scores, moved):
    agent, settings = Agent(), RlSettings()
    states = [torch.randn(8, 100) for _ in range(3)]
    trace = Trace(states, [torch.rand(8) < 0.5 for _ in states], scores)
    agent.learn(trace, agent.optimiser(settings), settings)
    log_odds = agent.keep_chances(torch.cat(states)).logit()
    assert log_odds.square().mean().sqrt().item() == pytest.approx(moved, abs=1e-4)


def test_a_ranking_is_confirmed_only_by_rewards_that_follow_it():
    torch.manual_seed(0)
    agent, by_chance, following = Agent(), [], []
    torch.nn.init.normal_(agent.actor.weight, std=0.1)
    for _ in range(200):
        states = list(torch.randn(30, 8, 100))
        chances = [agent.keep_chances(batch) for batch in states]
        kept = [torch.rand(8) < batch for batch in chances]
        worth = [float(((one - 0.5) * mask).sum()) for one, mask in zip(chances, kept, strict=True)]
        for found, gains in ((by_chance, torch.randn(30).tolist()), (following, worth)):
            found.append(agent.confirmation(Trace(states, kept, np.cumsum([0, *gains]).tolist())))
    assert (np.mean(by_chance), np.std(by_chance)) == pytest.approx((0, 1), abs=0.2)
    assert np.mean(following) > CONFIRMED


@pytest.mark.parametrize("kind", ["single", "multiple"])
@pytest.mark.parametrize("descent", ["sgd", "sgd without the products", "adam"])
def test_the_fast_rewards_and_steps_are_those_of_a_direct_loop(kind, descent, monkeypatch):
    if "without" in descent:
        monkeypatch.setattr(rewards_module, "_MOST_PRODUCTS", 0)
    torch.manual_seed(0)
    tasks = [Task(name, ("a", "b", "c"), kind) for name in ("target", "neighbour")]

    def draw(task, size):
        features = torch.randn(size, 12)
        cut = 0 if kind == "multiple" else features[:, :3].amax(dim=1, keepdim=True)
        return Examples(task, features, (features[:, :3] >= cut).numpy().astype(np.int8))

    held_out, neighbour, fast = draw(tasks[0], 200), draw(tasks[1], 150), Classifier(12, tasks)
    for weights in fast.head_modules.parameters():
        torch.nn.init.normal_(weights, std=0.2)
    slow, batches = copy.deepcopy(fast), neighbour.batches(16, None, [0])
    masks = [torch.rand(len(rows)) < 0.6 * (number != 2) for number, rows in enumerate(batches)]
    how = torch.optim.Adam(fast.parameters(), 1e-3) if descent == "adam" else 0.1
    trace = selective_pass(
        fast, 1, neighbour, batches, lambda number, _: masks[number], how, Rewards(fast, held_out)
    )

    kind_of, rate = (torch.optim.Adam, 1e-3) if descent == "adam" else (torch.optim.SGD, 0.1)
    optimiser, scores = kind_of(slow.parameters(), rate), []
    for rows in (batch[mask] for batch, mask in zip(batches, masks, strict=True)):
        optimiser.zero_grad()
        slow.loss(1, slow.trunk(neighbour.features[rows]), neighbour.targets[rows]).backward()
        optimiser.step()
        scores.append(
            f1_score(held_out.gold, slow.answer(held_out.features).marks, average="macro")
        )
    assert len(set(scores)) > 5
    assert trace.scores[1:] == pytest.approx(scores, abs=1e-9)
    torch.testing.assert_close(fast.state_dict(), slow.state_dict())


def trained(problem, seed, folder=None, **values):
    settings = RlSettings(**values)
    phases = Phases(problem, settings, seed, folder)
    return phases.classifier, learn(phases, settings)


def test_the_controls_take_the_agents_steps_and_random_keeps_its_counts():
    problem = planted(0, size=200)[0]
    runs = {way: trained(problem, 0, select=way, **SHORT) for way in ("agent", "random", "all")}
    agent, random, every = (log for _, log in runs.values())
    assert random.counts == agent.counts
    assert every.counts == [[[32] * 6 + [8]]] * 3
    assert [[one["steps"] for one in log.episodes] for log in (agent, random)] == [[7] * 3] * 2
    assert len(agent.curve) == len(random.curve) == len(every.curve) == 4
    assert not torch.equal(runs["agent"][0].lower.weight, runs["random"][0].lower.weight)


def test_the_episodes_start_from_the_mtl_weights_unless_told_not_to():
    problem = planted(0, size=200)[0]
    still = {**SHORT, "epochs": 20, "episode_learning_rate": 1e-9}
    first = [trained(problem, 0, from_mtl=start, **still)[1].episodes[0] for start in (True, False)]
    assert first[0]["reward"] > 0.6 > 0.4 > first[1]["reward"]


def test_the_checkpoint_is_the_best_on_its_own_half():
    problem = planted(0, size=200)[0]
    upside_down = replace(problem.choice, gold=1 - problem.choice.gold)
    classifier, log = trained(replace(problem, choice=upside_down), 0, from_mtl=False, episodes=6)
    scores = [point["validation_f1"] for point in log.curve]
    assert classifier.score(upside_down) == max(scores) < 0.5
    assert log.best_round == scores.index(max(scores)) + 1 < len(scores)


def test_a_label_that_never_holds_is_never_predicted():
    features = torch.randn(64, 8, generator=torch.Generator().manual_seed(0))
    gold = np.column_stack([features[:, 0] > 0, np.zeros(64)]).astype(np.int8)
    train = Examples(Task("target", ("usual", "absent"), "multiple"), features, gold)
    phases = Phases(Problem([train], None, None), FrozenSettings(epochs=2), 0)
    phases.learn_target()
    assert phases.classifier.answer(features).probabilities[:, 1].max() < 0.05


def test_the_papers_preset_yields_to_a_given_setting():
    settings = RlSettings(preset="paper", episodes=2)
    assert (settings.episodes, settings.final_epochs, settings.learning_rate) == (2, 100, 3e-5)
    assert RlSettings(**settings.model_dump()) == settings


def selection_pays(folder):
    """With the default settings: are helpful examples preferred, and is random selection beaten?"""
    gaps, gains, passes = [], [], []
    for seed in SEEDS:
        problem, test, harmful = planted(seed)
        ours, log = trained(problem, seed, folder)
        control, _ = trained(problem, seed, folder, select="random")
        chances = np.array(log.chances[0])
        passes += log.episodes
        gaps.append(chances[~harmful].mean() - chances[harmful].mean())
        gains.append(ours.score(test) - control.score(test))
    confirmation = sum_up(pd.DataFrame(passes), [])["confirmation"][0]
    print(f"keep gaps {np.round(gaps, 2)}, F1 gains {np.round(gains, 3)}, z {confirmation:.1f}")
    return min(gaps) > 0 and np.mean(gaps) > 0.15 and confirmation > CONFIRMED, np.median(
        gains
    ) > 0 and np.mean(gains) > 0.02


@pytest.mark.slow
def test_the_agent_keeps_the_planted_helpful_examples_and_beats_random_selection(tmp_path):
    assert selection_pays(tmp_path) == (True, True)


@pytest.mark.slow
def test_the_planted_check_fails_without_the_policy_update(tmp_path, monkeypatch):
    monkeypatch.setattr(Agent, "learn", lambda *arguments: None)
    assert selection_pays(tmp_path) == (False, False)
