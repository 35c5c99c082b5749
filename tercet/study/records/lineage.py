"""Carries stored records to the present: to corrected items, and to the current scheme."""

from collections import defaultdict
from collections.abc import Callable

import pandas as pd

from tercet.core.errors import InputError, StudyError, listing
from tercet.core.items import Item, read_fields
from tercet.core.personal import mask_personal
from tercet.core.scheme import Question, Rule
from tercet.core.spans import moved
from tercet.core.text import item_id
from tercet.study.folder import SCHEME_FILE, Study
from tercet.study.records.placement import read_corrections
from tercet.study.records.quotations import loose_hash


def follow(links: dict[str, str]) -> dict[str, str]:
    """Map each key to the end of its chain."""
    ends = {}
    for start, end in links.items():
        while end in links:
            end = links[end]
        ends[start] = end
    return ends


def withdrawn_items(study: Study) -> set[str]:
    return set(study.store.frame("SELECT id FROM items WHERE text IS NULL")["id"])


def votes_moved_to(study: Study) -> dict[str, str]:
    """Map each item whose correction keeps its votes to the item that has them now."""
    with study.store.reading() as db:
        return follow(dict(db.execute("SELECT old, new FROM corrections WHERE keeps_votes")))


def retired_items(study: Study) -> set[str]:
    """Return the items whose votes no longer count: withdrawn, or corrected without them."""
    with study.store.reading() as db:
        gone = {old for (old,) in db.execute("SELECT old FROM corrections WHERE NOT keeps_votes")}
        gone |= withdrawn_items(study)
        return gone | {old for old, new in votes_moved_to(study).items() if new in gone}


def with_current_items(study: Study, records: pd.DataFrame) -> pd.DataFrame:
    """Drop the records of retired items, and move others to the corrections that keep them."""
    with study.store.reading():
        now, retired = votes_moved_to(study), retired_items(study)
    if retired:
        records = records[~records["item"].isin(retired)]
    return records.assign(item=[now.get(i, i) for i in records["item"]]) if now else records


def span_mover(study: Study) -> Callable[[str, str, str], str] | None:
    """Return what carries an answer to the corrected text, given its item and question as stored.

    It is None where no answer can need that.
    """
    marking = {one.name for one in study.scheme.questions if one.behaviour.marks_text}
    with study.store.reading() as db:
        if not marking or not (now := votes_moved_to(study)):
            return None
        corrected = "SELECT old FROM corrections UNION SELECT new FROM corrections"
        texts = dict(db.execute(f"SELECT id, text FROM items WHERE id IN ({corrected})"))

    def move(item: str, question: str, answer: str) -> str:
        target = current_target(study, question)
        if item in now and target.name in marking and target.canonical(answer):
            return moved(answer, texts[item] or "", texts[now[item]] or "")
        return answer

    return move


def current_target(study: Study, name: str) -> Question | Rule:
    """Return what a stored question is called now."""
    target = study.scheme.find(name)
    if target is None:
        raise StudyError(
            f"The study holds answers to {name!r}, which the scheme no longer has.",
            f'Put the question back, or add `columns = ["{name}"]` to the one that replaces it.',
            path=study.path / SCHEME_FILE,
        )
    return target


def current_label(study: Study, target: Question | Rule, label: str) -> str:
    """Return what a stored label is called now."""
    current = target.canonical(label)
    if current is None:
        raise StudyError(
            f"The study holds the answer {label!r} to {target.name!r}, which the scheme no "
            "longer has.",
            "Put the label back, or list it under `aliases` of the label that replaces it.",
            path=study.path / SCHEME_FILE,
        )
    return current


class ItemFinder:
    """Finds items by id or by text, even if they are masked or withdrawn."""

    def __init__(self, study: Study) -> None:
        with study.store.reading() as db:
            self._ids = {key for (key,) in db.execute("SELECT id FROM items")}
            self._gone = withdrawn_items(study) | {*read_corrections(study)["old"]}
            rows = db.execute(
                "SELECT id, text, context FROM items WHERE context != '{}'"
            ).fetchall()
            hashes = db.execute("SELECT hash, item FROM withdrawn_hashes").fetchall()
        self._contexts = {key: context for key, _, context in rows}
        self._by_text: dict[str, list[str]] = defaultdict(list)
        for key, text, _ in rows:
            self._by_text[item_id(text)].append(key)
        # All that is left of a withdrawn item's text, where the item had a context.
        self._by_hash = dict(hashes)

    def find(self, id_or_text: str) -> str | None:
        """Return the item's id. Stops at a text that several items have, in different contexts."""
        if id_or_text.strip() in self._ids:
            return id_or_text.strip()
        for key in (item_id(id_or_text), item_id(mask_personal(id_or_text))):
            found = [*([key] if key in self._ids else []), *self._by_text.get(key, ())]
            if len(standing := [one for one in found if one not in self._gone]) > 1:
                raise self._several(id_or_text, sorted(standing))
            if found:
                return (standing or found)[0]
        return None

    def withdrawn_with(self, text: str) -> str | None:
        """Return a withdrawn item that had this text, but for case and punctuation."""
        return self._by_hash.get(loose_hash(Item(text)))

    def _several(self, text: str, ids: list[str]) -> InputError:
        def context(key: str) -> str:
            fields = read_fields(self._contexts.get(key)).items()
            return ", ".join(f"{name}: {value[:50]!r}" for name, value in fields) or "no context"

        choices = listing([f"{key} ({context(key)})" for key in ids], 5)
        return InputError(
            f"{len(ids):,} items have the text {text[:80]!r}: {choices}.",
            "Give the id of the one that you mean, as `tercet items --out FILE` lists them.",
        )


def find_item(study: Study, id_or_text: str) -> str:
    """Return the id of the item with this id or this text, even if it is masked or withdrawn."""
    with study.store.reading() as db:
        if db.execute("SELECT 1 FROM items WHERE id = ?", (id_or_text,)).fetchone():
            return id_or_text
        if key := ItemFinder(study).find(id_or_text):
            return key
    raise no_such_item(id_or_text)


def no_such_item(id_or_text: str) -> InputError:
    return InputError(
        f"The study has no item {id_or_text!r}.",
        "Give an id or a whole text, as `tercet items --out FILE` lists them.",
    )


def current_item(study: Study, id_or_text: str) -> str:
    """As `find_item`, following the corrections that keep an item's votes."""
    key = find_item(study, id_or_text)
    return votes_moved_to(study).get(key, key)
