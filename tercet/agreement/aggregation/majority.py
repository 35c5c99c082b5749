"""Majority vote: the soft label is the share of the votes."""

from tercet.agreement.aggregation.ballots import Ballots
from tercet.agreement.coded import Floats


def majority(ballots: Ballots) -> Floats:
    shares: Floats = ballots.counts / ballots.counts.sum(axis=0)
    return shares
