"""An annotator: a person or a model who answers questions about items."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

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
