"""An annotator: a person or a model who answers questions about items."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import pandas as pd

AnnotatorKind = Literal["person", "model"]


@dataclass(frozen=True, slots=True)
class Annotator:
    """Who gave an answer. Only a person's answers can be votes: `core.votes` sees to that.

    Attributes:
        attributes: what a person says of themselves.
    """

    name: str
    kind: AnnotatorKind = "person"
    attributes: Mapping[str, str] = field(default_factory=dict)


_ANONYMOUS = "(anonymous "


def anonymous_name(number: int) -> str:
    """Name an item's nth voter, where a file gives only the number of votes for each label."""
    return f"{_ANONYMOUS}{number})"


def is_anonymous(name: str) -> bool:
    """Tell whether the name stands for a different, unknown person on every item."""
    return name.startswith(_ANONYMOUS)


def count_people(names: "pd.Series[str]") -> int:
    """Count the people behind some votes. Nobody knows how many gave those that came as counts."""
    return sum(not is_anonymous(name) for name in names.unique())


# A frame of model answers has these columns, and one row for each item, model and question.
MODEL_COLUMNS = ("item", "model", "question", "label", "status")
# The statuses. Only the first comes with a label.
LABELLED, REFUSED, OUTSIDE, CUT_OFF = "labelled", "refused", "outside the scheme", "cut off"
# In a file of predictions: the model was asked, and gave no label.
NO_ANSWER = "(no answer)"

_FAMILIES = r"(chat)?gpt(-?\d\w*)?|llama|qwen|mixtral|deepseek|smollm|openai|llms?|flan-t5|o\d-mini"
# These name people too, so they count only before a version.
_NAMESAKES = "claude|gemma|gemini|mistral|grok|phi|(ro|de|distil|al|hate)?berta?"
_VERSION = r"-\d+\w*|[ _-]?(\d\.\d|\d+b|v\d+|opus|sonnet|haiku|pro|flash|base|large|small)"
_MODEL_NAME = re.compile(
    rf"(?<![^\W_])({_FAMILIES}|({_NAMESAKES})({_VERSION}))(?![^\W\d_])"
    r"|^(gemini|mistral)$|^(model|classifier)(?![^\W\d_])"
)


def is_model_name(name: str) -> bool:
    """Tell whether a name is plainly a model's: ``gpt-4o`` is, and ``Claude`` need not be."""
    return bool(_MODEL_NAME.search(name.casefold().partition("@")[0]))
