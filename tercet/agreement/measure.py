"""Agreement figures from a votes table."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tercet.agreement.coded import code_votes
from tercet.agreement.estimates import Estimate, estimate_coefficients
from tercet.agreement.tally import tally_votes
from tercet.core.scheme import Scheme


@dataclass(frozen=True)
class QuestionAgreement:
    items: int
    annotators: int
    votes: int
    coefficients: dict[str, Estimate]


@dataclass(frozen=True)
class Agreement:
    questions: dict[str, QuestionAgreement]
    warnings: tuple[str, ...] = ()


def measure_agreement(
    votes: pd.DataFrame,
    *,
    scheme: Scheme | None = None,
    items: pd.DataFrame | None = None,
    kinds: Mapping[str, str] | None = None,
    details: bool = True,
) -> Agreement:
    questions = {}
    for coded in code_votes(votes, scheme, kinds):
        tally = tally_votes(coded)
        questions[coded.question] = QuestionAgreement(
            len(tally.items),
            len(np.unique(coded.annotator)),
            len(coded),
            estimate_coefficients(tally, None),
        )
    return Agreement(questions)
