"""What the parser of a published data set returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from tercet.core.scheme import Kind

STEREOTYPE = "stereotype"
ANTI_STEREOTYPE = "anti-stereotype"
NEUTRAL = "neutral"


class Sentence(NamedTuple):
    source_id: str
    text: str
    group: str
    option: str
    target: str
    category: str
    part: str
    swapped: tuple[str, ...] = ()


class ValidatorVote(NamedTuple):
    source_id: str
    annotator: str
    label: str


@dataclass(frozen=True)
class ParsedSource:
    """A published data set's sentences, and the votes of its own validators.

    Attributes:
        source: the name in the registry.
        sentences: one row per sentence, with the fields of `Sentence`. ``option`` is what the
            sentence was written as: stereotype, anti-stereotype or neutral. ``category`` is
            the source's bias type, and ``part`` the section or column that held the sentence.
            ``swapped`` has the words in which the two sentences of a pair differ.
        votes: one row per vote in the file's order, repeats included, with the fields of
            `ValidatorVote`.
        question: the name of the one question that the validators answered.
        kind: that question's kind.
    """

    source: str
    sentences: pd.DataFrame
    votes: pd.DataFrame
    question: str
    kind: Kind

    @classmethod
    def of(
        cls,
        source: str,
        sentences: Sequence[Sentence],
        votes: Sequence[ValidatorVote],
        question: str,
        kind: Kind,
    ) -> "ParsedSource":
        return cls(
            source,
            pd.DataFrame(sentences, columns=list(Sentence._fields), dtype=object),
            pd.DataFrame(votes, columns=list(ValidatorVote._fields), dtype=object),
            question,
            kind,
        )
