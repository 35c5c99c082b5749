"""An item: one text in its context."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field

from tercet.core.text import digest, item_id, normalise


@dataclass(frozen=True, slots=True)
class Item:
    """What annotators and models judge.

    Attributes:
        context: named texts that they see with it, such as the comment that it answers. They are
            part of its id, so one reply under two parents is two items.
        details: other facts about it, which they never see.
    """

    text: str
    context: Mapping[str, str] = field(default_factory=dict)
    details: Mapping[str, str] = field(default_factory=dict)

    @property
    def id(self) -> str:
        """The id never changes. With no context it is that of the text alone."""
        context = sorted((name, normalise(text)) for name, text in self.context.items())
        if not (given := [pair for pair in context if pair[1]]):
            return item_id(self.text)
        # No normalised text holds a line break, so this is no bare text's id.
        return "t" + digest(f"{normalise(self.text)}\n{json.dumps(given, ensure_ascii=False)}")
