"""The actor and the critic of section 4.2, and their losses (equations 1 to 4)."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from tercet.modeling.frozen.classifier import WIDTHS
from tercet.modeling.frozen.passes import Trace
from tercet.modeling.settings import RlSettings

SMOOTHING = 1e-8
REJECT, SELECT = 0, 1
_CRITIC_RATE = 1e-3


def agent_losses(
    rewards: torch.Tensor, expected: torch.Tensor, log_chances: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the policy loss and the value loss of one pass. Their sum is equation 4.

    Equation 3 is printed as L1(1, F̂), which no weight can change. As in the authors' code, the
    critic's estimate stands in place of the 1.

    Args:
        rewards: each batch's reward.
        expected: the critic's estimate for each batch.
        log_chances: for each batch, the mean log-probability of the actions that were taken.
    """
    standard = (rewards - rewards.mean()) / (rewards.std(correction=0) + SMOOTHING)
    policy = -((standard - expected.detach()) * log_chances).mean()
    return policy, nn.functional.l1_loss(expected, standard)


class Agent(nn.Module):
    """Both read the trunk's output. The critic has no sigmoid: a z-score can be negative."""

    def __init__(self) -> None:
        super().__init__()
        self.actor = nn.Linear(WIDTHS[1], 2)
        self.critic = nn.Sequential(nn.Linear(WIDTHS[1], 50), nn.Tanh(), nn.Linear(50, 1))
        for weights in self.actor.parameters():  # so that every preference is a learnt one
            nn.init.zeros_(weights)

    @torch.no_grad()
    def keep_chances(self, states: torch.Tensor) -> torch.Tensor:
        return torch.softmax(self.actor(states), dim=1)[:, SELECT]

    def loss(
        self, states: Sequence[torch.Tensor], kept: Sequence[torch.Tensor], rewards: Sequence[float]
    ) -> torch.Tensor:
        """Return equation 4 for a pass, from each batch's trunk output, actions and reward.

        The critic sees the whole batch. Shown only the kept examples, it would learn to expect
        the very effect of the actions that the actor must be rewarded for.
        """
        seen, actions = torch.cat(list(states)), torch.cat(list(kept)).long()
        log_chances = self.actor(seen).log_softmax(dim=1).gather(1, actions[:, None])
        both = torch.cat([self.critic(seen), log_chances], dim=1)
        batches = torch.split(both, [len(one) for one in kept])
        expected, chances = torch.stack([batch.mean(dim=0) for batch in batches]).unbind(dim=1)
        policy, value = agent_losses(torch.tensor(rewards), expected, chances)
        return policy + value

    @torch.no_grad()
    def confirmation(self, trace: Trace) -> float:
        """Test the actor's ranking on a pass that it has not yet learnt from.

        By luck, some batches keep more of their wanted examples than others. This is the z-score
        of their gaining more for it: about N(0, 1) if the ranking is only noise.
        """
        chances = self.keep_chances(torch.cat(trace.states))
        surprises = (torch.cat(trace.kept).float() - chances) * (chances - chances.mean())
        batches = torch.split(surprises, [len(kept) for kept in trace.kept])
        luck, gains = np.array([float(one.sum()) for one in batches]), np.diff(trace.scores)
        if not (luck.std() and gains.std()):
            return 0.0
        return float(np.corrcoef(luck, gains)[0, 1] * np.sqrt(len(gains) - 1))

    def optimiser(self, settings: RlSettings) -> torch.optim.Optimizer:
        if settings.agent_optimiser == "natural":  # the actor takes its own steps
            return torch.optim.Adam(self.critic.parameters(), lr=_CRITIC_RATE)
        return torch.optim.Adadelta(self.parameters(), lr=settings.agent_learning_rate)

    def learn(self, trace: Trace, optimiser: torch.optim.Optimizer, settings: RlSettings) -> None:
        """Lines 10 and 11 of Algorithm 1. A reward is the score after a step, or its gain."""
        rewards = np.diff(trace.scores).tolist() if settings.reward == "gain" else trace.scores[1:]
        self.zero_grad()
        torch.autograd.backward(self.loss(trace.states, trace.kept, rewards))
        optimiser.step()
        if settings.agent_optimiser == "natural" and np.ptp(rewards) > 0:
            self._natural_step(torch.cat(trace.states), settings.agent_learning_rate)

    @torch.no_grad()
    def _natural_step(self, states: torch.Tensor, size: float) -> None:
        """Follow the natural gradient (Kakade 2001), until the log-odds have moved by `size`.

        Most of the trunk's variance lies along the few directions that give the classes. The
        plain gradient's noise lies there too, and drowns what the other directions say.
        """
        slopes = torch.column_stack([p.grad for p in self.actor.parameters() if p.grad is not None])
        inputs = nn.functional.pad(states, (0, 1), value=1)
        moments = inputs.T @ inputs / len(inputs)
        moments.diagonal().add_(moments.diagonal().mean())  # damps the directions that hardly vary
        step = torch.linalg.solve(moments, slopes.T).T
        step *= size / ((inputs @ (step[SELECT] - step[REJECT])).square().mean().sqrt() + 1e-30)
        self.actor.weight.sub_(step[:, :-1])
        self.actor.bias.sub_(step[:, -1])
