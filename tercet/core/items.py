"""An item: one text in its context, and how a frame holds its context and details."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tercet.core.errors import InputError
from tercet.core.text import digest, item_id, letters_key, normalise

if TYPE_CHECKING:
    import pandas as pd

LONGEST_CONTEXT = 20_000  # characters, in all of an item's fields together
MOST_CONTEXT_FIELDS = 20


@dataclass(frozen=True, slots=True)
class Item:
    """What annotators and models judge.

    Attributes:
        context: named texts that they see with it, such as the comment that it answers, in the
            order in which they are shown. They are part of its id, so one reply under two parents
            is two items. A blank one counts as absent.
        details: other facts about it, which they never see.
    """

    text: str
    context: Mapping[str, str] = field(default_factory=dict)
    details: Mapping[str, str] = field(default_factory=dict)

    @property
    def id(self) -> str:
        """The id never changes. With no context it is that of the text alone."""
        if not (given := self._given()):
            return item_id(self.text)
        # No normalised text holds a line break, so this is no bare text's id.
        return "t" + digest(f"{normalise(self.text)}\n{json.dumps(given, ensure_ascii=False)}")

    @property
    def whole_text(self) -> str:
        """The context and the text as one string, in which to look for near duplicates."""
        return "\n".join([*(text for _, text in self._given()), self.text])

    @property
    def context_key(self) -> str:
        """Equal for items that share their whole context, and empty for one that has none."""
        return "\n".join(sorted(letters_key(text) for _, text in self._given()))

    def key(self, text_key: Callable[[str], str]) -> str:
        """Return a key, such as `loose_key`, of the whole item. With no context, of its text."""
        return "\n".join([text_key(text) for _, text in self._given()] + [text_key(self.text)])

    def rewritten(self, change: Callable[[str], str]) -> "Item":
        """Return the item with a change, such as masking, made to its text and to each field."""
        context = {name: change(text) for name, text in self.context.items()}
        details = {name: change(text) for name, text in self.details.items()}
        return Item(change(self.text), context, details)

    def _given(self) -> list[tuple[str, str]]:
        if not self.context:
            return []
        fields = sorted((name, normalise(text)) for name, text in self.context.items())
        return [pair for pair in fields if pair[1]]


def context_fault(context: Mapping[str, str]) -> str | None:
    """Say how a context is past the limits, if it is."""
    if len(context) > MOST_CONTEXT_FIELDS:
        return f"has {len(context)} fields, and the most is {MOST_CONTEXT_FIELDS}"
    if (length := sum(map(len, context.values()))) > LONGEST_CONTEXT:
        return f"has {length:,} characters, and the most is {LONGEST_CONTEXT:,}"
    return None


def write_fields(fields: Mapping[str, str]) -> str:
    """Write a cell of a frame's ``context`` or ``details``: a JSON object in the order given.

    Blank fields are left out, and no fields give an empty cell.
    """
    given = {name: text for name, text in fields.items() if text.strip()}
    return json.dumps(given, ensure_ascii=False) if given else ""


def read_fields(cell: object) -> dict[str, str]:
    """Read what `write_fields` wrote. An empty or missing cell has no fields."""
    if not isinstance(cell, str) or cell in ("", "{}"):
        return {}
    try:
        fields = json.loads(cell)
    except (ValueError, RecursionError):
        fields = None
    if isinstance(fields, dict):  # a release gives every row every field, with null for none
        fields = {name: text for name, text in fields.items() if text is not None}
    if not isinstance(fields, dict) or not all(isinstance(one, str) for one in fields.values()):
        raise InputError(
            f"A cell of context or details is no JSON object of texts: {cell[:60]!r}.",
            'Write it as {"parent": "…"}.',
        )
    return fields


def items_of(frame: "pd.DataFrame") -> list[Item]:
    """Return each row's item, from ``text`` and the optional ``context`` and ``details``."""
    context, details = (
        frame[name].tolist() if name in frame else [""] * len(frame)
        for name in ("context", "details")
    )
    rows = zip(frame["text"].tolist(), context, details, strict=True)
    return [Item(text, read_fields(shown), read_fields(hidden)) for text, shown, hidden in rows]
