"""Finds a withdrawn text where it is quoted, by a hash, since the study no longer has the text.

A quotation is a run of whole words with the same letters and digits. Case, punctuation and line
breaks make no difference.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from tercet.core.scheme import Scheme
from tercet.core.text import digest, has_escapes, letters_key, runs_on, words_in
from tercet.study.folder import Study

WITHDRAWN = "[withdrawn]"

_HASH_LENGTH = 20  # as in `items.loose_hash`
_NOT_SEARCHED = 0  # in place of a length
_LONGEST_UNMEASURED = 600  # format 1 kept no lengths, so each one up to this is tried

# Every column in which a person's own words are stored.
_FREE_TEXT = {
    "documents": "content",
    "submissions": "comment",
    "rulings": "reason",
    "exclusions": "reason",
    "origins": "details",
    "rounds": "settings",
}
_SEARCHED = """
SELECT id, coalesce(hash, loose_hash), length FROM items
LEFT JOIN withdrawn_hashes ON item = id
WHERE id NOT IN (SELECT item FROM withdrawn_hashes WHERE length = 0)
"""


class Quotation(NamedTuple):
    """The text of `item`, at ``text[start:end]``."""

    start: int
    end: int
    item: str


@dataclass(frozen=True)
class WithdrawnTexts:
    """Some texts to search for.

    Attributes:
        items: the item of each hash.
        lengths: the numbers of letters and digits that the texts have.
    """

    items: Mapping[str, str] = field(default_factory=dict)
    lengths: frozenset[int] = frozenset()

    def find(self, text: str) -> list[Quotation]:
        """Return the quotations in a text, in order. They may overlap."""
        if not self.items or not text:
            return []
        found = set(self._search(text, past_escapes=False))
        if has_escapes(text):
            found.update(self._search(text, past_escapes=True))
        return sorted(found)

    def blank(self, text: str) -> str:
        """Write ``[withdrawn]`` in the place of each quotation."""
        pieces, done = [], 0
        for start, end, _ in self.find(text):
            pieces += [text[done:start], WITHDRAWN] if start >= done else []
            done = max(done, end)
        return "".join(pieces) + text[done:] if pieces else text

    def _search(self, text: str, *, past_escapes: bool) -> Iterator[Quotation]:
        letters, starts, ends = "", {}, {}
        for key, start, end in words_in(text, past_escapes=past_escapes):
            starts[len(letters)] = start
            letters += key
            ends[len(letters)] = end
        for first, start in starts.items():
            few = len(self.lengths) < len(ends)
            for last in [first + length for length in self.lengths] if few else ends:
                if last in ends and last - first in self.lengths:
                    run = hashlib.sha256(letters[first:last].encode())
                    item = self.items.get(run.hexdigest()[:_HASH_LENGTH])
                    if item and _stands_out(text[start : ends[last]]):
                        yield Quotation(start, ends[last], item)


def _stands_out(text: str) -> bool:
    keys = [word.key for word in words_in(text)]
    words = [key for key in keys if not key.isdigit()]
    letters = sum(map(len, words))
    digits = sum(map(len, keys)) - letters
    fewest_letters = 6 if len(words) > 2 or runs_on(text) else 12 if len(words) == 2 else 20
    return letters >= fewest_letters or digits >= 9  # as in a phone number


def is_distinctive(text: str, scheme: Scheme) -> bool:
    """Tell whether a text can be searched for: a label or a short word or two could be anything."""
    labels = "".join(word for one in scheme.targets for word in (one.name, *one.labels))
    is_label = any(target.canonical(text) for target in scheme.targets)
    return _stands_out(text) and not is_label and letters_key(text) not in letters_key(labels)


def withdrawn_texts(study: Study, ids: Iterable[str] | None = None) -> WithdrawnTexts:
    """Return the withdrawn texts that are searched for, or those of `ids`."""
    with study.store.reading() as db:
        if ids is None:
            rows = db.execute(f"{_SEARCHED} AND text IS NULL").fetchall()
        else:
            query = f"{_SEARCHED} AND id IN (SELECT value FROM json_each(?))"
            rows = db.execute(query, [json.dumps(list(ids))]).fetchall()
    lengths = {length for _, _, length in rows}
    if None in lengths:
        lengths = (lengths - {None}) | set(range(1, _LONGEST_UNMEASURED + 1))
    return WithdrawnTexts({hashed: item for item, hashed, _ in rows}, frozenset(lengths))


def keep_hashes(study: Study, texts: Mapping[str, str]) -> None:
    """Keep what finds these items' texts, before they are erased."""
    with study.store.writing() as db:
        for item, text in texts.items():
            key = letters_key(text)
            length = len(key) if is_distinctive(text, study.scheme) else _NOT_SEARCHED
            row = (item, length, digest(key, _HASH_LENGTH))
            db.execute("INSERT OR IGNORE INTO withdrawn_hashes VALUES (?, ?, ?)", row)


def set_searched(study: Study, ids: Iterable[str], searched: bool) -> None:
    """Say whether these items' words must go from everywhere, or may stay in other places."""
    query = (
        "DELETE FROM withdrawn_hashes WHERE item = ? AND length = 0 AND hash = ''"
        if searched
        else "INSERT OR IGNORE INTO withdrawn_hashes VALUES (?, 0, '')"
    )
    with study.store.writing() as db:
        db.executemany(query, [(item,) for item in ids])


def erase_quotations(study: Study, withdrawn: WithdrawnTexts) -> set[str]:
    """Blank the texts in all that the store holds, and return the quotations as they stood.

    A stored version of the guidelines or the scheme keeps its name.
    """
    erased: set[str] = set()
    with study.store.writing() as db:
        for table, column in _FREE_TEXT.items() if withdrawn.items else ():
            changed = {}
            for (text,) in db.execute(f"SELECT DISTINCT {column} FROM {table}"):
                is_json = column in ("details", "settings")
                if (blanked := _blanked(text, withdrawn, erased, is_json=is_json)) != text:
                    changed[text] = blanked
            db.create_function("blanked", 1, changed.get)
            db.execute(
                f"UPDATE {table} SET {column} = blanked({column}) WHERE blanked({column}) NOT NULL"
            )
    return erased


def _blanked(text: str, withdrawn: WithdrawnTexts, erased: set[str], *, is_json: bool) -> str:
    def blanked(value: object) -> object:
        if isinstance(value, dict):
            return {key: blanked(part) for key, part in value.items()}
        if isinstance(value, list):
            return [blanked(part) for part in value]
        if isinstance(value, str) and (found := withdrawn.find(value)):
            erased.update(value[start:end] for start, end, _ in found)
            return withdrawn.blank(value)
        return value

    before = json.loads(text) if is_json else text
    after = blanked(before)
    return text if after == before else json.dumps(after) if is_json else str(after)
