"""Finds a withdrawn text where it is quoted, by a hash, since the study no longer has the text.

A quotation is a run of whole words with the same letters and digits. Case, punctuation and line
breaks make no difference.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

from tercet.core.items import Item
from tercet.core.kinds import LONGEST_WRITTEN_ANSWER
from tercet.core.scheme import Question, Scheme
from tercet.core.text import digest, has_escapes, label_key, letters_key, runs_on, words_in
from tercet.study.folder import Study

WITHDRAWN = "[withdrawn]"

_HASH_LENGTH = 20
_NOT_SEARCHED = 0  # in place of a length
_LONGEST_UNMEASURED = 600  # format 1 kept no lengths, so each one up to this is tried

# Every column in which a person's own words are stored.
_FREE_TEXT = {
    "documents": "content",
    "submissions": "comment",
    "rulings": "reason",
    "exclusions": "reason",
    "withdrawals": "reason",
    "origins": "details",
    "items": "details",
    "rounds": "settings",
    "model_answers": "label",
}
_SEARCHED = """
SELECT id, coalesce(hash, loose_hash), length FROM items
LEFT JOIN withdrawn_hashes ON item = id
WHERE id NOT IN (SELECT item FROM withdrawn_hashes WHERE length = 0)
"""


def loose_hash(item: Item) -> str:
    """Return the stored hash that outlives a withdrawn item. Its values never change."""
    return digest(item.key(letters_key), _HASH_LENGTH)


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
    is_label = any(label_key(text) in map(label_key, one.labels) for one in scheme.targets)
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


class Withdrawn:
    """Knows a withdrawn item that comes back, and a withdrawn text that does in another place."""

    def __init__(self, study: Study, also: Iterable[str] = ()) -> None:
        """`also` holds items that are about to be erased, and whose hashes are kept already."""
        query = "SELECT id, loose_hash FROM items WHERE"
        with study.store.reading() as db:
            self._hashes = dict(db.execute(f"{query} text IS NULL"))
            self._hashes.update(db.execute(f"{query} id = ?", (key,)).fetchone() for key in also)
            may_stay = db.execute("SELECT item FROM withdrawn_hashes WHERE hash = ''")
            everywhere = self._hashes.keys() - {key for (key,) in may_stay}
            self.texts = withdrawn_texts(study, self._hashes if also else None)
        self._items = set(self._hashes.values())
        self._everywhere = {self._hashes[key] for key in everywhere}

    def has_id(self, key: str) -> bool:
        return key in self._hashes

    def bars(self, item: Item) -> bool:
        """Tell whether the item, but for case and punctuation, or a part of it was withdrawn."""
        return bool(self._items) and (
            loose_hash(item) in self._items
            or loose_hash(Item(item.text)) in self.texts.items
            or any(map(self.bars_as_context, item.context.values()))
        )

    def bars_as_context(self, text: str) -> bool:
        return loose_hash(Item(text)) in self._everywhere or bool(self.texts.find(text))


def answer_blanker(study: Study) -> Callable[[str, str], str]:
    """Return what takes withdrawn texts out of an answer to a question, if it is a written one."""
    withdrawn = withdrawn_texts(study)
    return lambda question, answer: (
        _blanked_answer(answer, withdrawn)
        if withdrawn.items and is_written(study, question)
        else answer
    )


def is_written(study: Study, name: str) -> bool:
    target = study.scheme.find(name)
    return isinstance(target, Question) and target.behaviour.is_written


def _blanked_answer(answer: str, withdrawn: WithdrawnTexts) -> str:
    blanked = withdrawn.blank(answer)
    return blanked if len(blanked) <= max(LONGEST_WRITTEN_ANSWER, len(answer)) else WITHDRAWN


def _erase_from_answers(study: Study, withdrawn: WithdrawnTexts, erased: set[str]) -> None:
    """Blank quotations in written answers, and the whole of those that are on withdrawn items."""
    if not any(one.behaviour.is_written for one in study.scheme.questions):
        return
    written = cache(partial(is_written, study))

    def blanked(item: str, question: str, answer: str) -> str:
        if not written(question):
            return answer
        erased.update(answer[start:end] for start, end, _ in withdrawn.find(answer))
        return WITHDRAWN if item in gone else _blanked_answer(answer, withdrawn)

    with study.store.writing() as db:
        gone = {key for (key,) in db.execute("SELECT id FROM items WHERE text IS NULL")}
        for key, item, cell in db.execute("SELECT id, item, answers FROM submissions").fetchall():
            before = json.loads(cell)
            after = {name: blanked(item, name, answer) for name, answer in before.items()}
            if after != before:
                db.execute(
                    "UPDATE submissions SET answers = ? WHERE id = ?", (json.dumps(after), key)
                )
        query = "SELECT id, item, question, label FROM rulings WHERE label NOT NULL"
        for key, item, question, label in db.execute(query).fetchall():
            if (ruled := blanked(item, question, label)) != label:
                db.execute("UPDATE rulings SET label = ? WHERE id = ?", (ruled, key))
        query = "SELECT id, item, question, labels FROM known_labels"
        for key, item, question, cell in db.execute(query).fetchall():
            labels = sorted(blanked(item, question, one) for one in json.loads(cell))
            if labels != json.loads(cell):
                db.execute(
                    "UPDATE known_labels SET labels = ? WHERE id = ?", (json.dumps(labels), key)
                )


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
            for (text,) in db.execute(
                f"SELECT DISTINCT {column} FROM {table} WHERE {column} NOT NULL"
            ):
                is_json = column in ("details", "settings")
                if (blanked := _blanked(text, withdrawn, erased, is_json=is_json)) != text:
                    changed[text] = blanked
            db.create_function("blanked", 1, changed.get)
            db.execute(
                f"UPDATE {table} SET {column} = blanked({column}) WHERE blanked({column}) NOT NULL"
            )
        _erase_from_answers(study, withdrawn, erased)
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
