"""Items, their origins, and the groups that they form."""

import json
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np
import pandas as pd

from tercet.core.duplicates import clusters, related_pairs
from tercet.core.errors import InputError
from tercet.core.items import Item, context_fault, read_fields, write_fields
from tercet.core.personal import CONTACTS, mask_personal
from tercet.core.progress import progress_bar
from tercet.core.text import digest
from tercet.study.folder import Study
from tercet.study.records.known_labels import control_items
from tercet.study.records.quotations import Withdrawn, loose_hash, withdrawn_texts


@dataclass(frozen=True, slots=True)
class Candidate:
    """A text with one origin, on its way into a study.

    Attributes:
        source_id: the source's own id for the text, never its position in a file.
        group: items with the same value must share a split. It must not quote the text.
        details: further JSON facts about the origin.
        context, item_details: the `Item`'s context and details.
    """

    text: str
    source: str
    source_id: str = ""
    licence: str = ""
    group: str = ""
    target: str = ""
    bias_type: str = ""
    details: Mapping[str, object] = field(default_factory=dict)
    context: Mapping[str, str] = field(default_factory=dict)
    item_details: Mapping[str, str] = field(default_factory=dict)

    @property
    def item(self) -> Item:
        return Item(self.text, self.context, self.item_details)


@dataclass(frozen=True)
class Added:
    """What became of some candidates.

    Attributes:
        ids: each candidate's item id, in order; None where the text was withdrawn earlier.
        new: the number of items that the study did not have.
    """

    ids: list[str | None] = field(repr=False)
    new: int

    @property
    def known(self) -> int:
        return len(set(self.ids) - {None}) - self.new

    @property
    def withdrawn(self) -> int:
        return self.ids.count(None)


def add_items(study: Study, candidates: Iterable[Candidate]) -> Added:
    """Add items and their origins. An item that the study has gains the origin and the details."""
    ids: list[str | None] = []
    kept: list[tuple[str, Item]] = []
    origins = []
    with study.store.writing() as db:
        withdrawn = Withdrawn(study)
        for one in candidates:
            item = _checked(one)
            key = item.id
            if withdrawn.has_id(key) or (withdrawn.bars(item) and not _has_item(db, key)):
                ids.append(None)
                continue
            ids.append(key)
            kept.append((key, item))
            details = json.dumps(dict(one.details), sort_keys=True) if one.details else "{}"
            facts = (one.licence, one.group, one.target, one.bias_type, details)
            origins.append((key, one.source, one.source_id, *facts))
        new = _store(db, kept)
        add_details(study, ((key, item.details) for key, item in kept))
        db.executemany(
            "INSERT INTO origins VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET "
            "licence = coalesce(nullif(excluded.licence, ''), licence), "
            "bias_type = max(excluded.bias_type, bias_type) "
            "WHERE excluded.licence NOT IN ('', licence) OR excluded.bias_type > bias_type",
            sorted(origins),
        )
        return Added(ids, new)


def _checked(one: Candidate) -> Item:
    if not one.text.strip():
        raise InputError(f"A text from {one.source} is blank.", "Leave it out.")
    if fault := context_fault(one.context):
        raise InputError(
            f"The context of {one.text[:60]!r}, from {one.source}, {fault}.",
            "Shorten it to what an annotator needs to read, or leave the item out.",
        )
    return one.item


def _has_item(db: sqlite3.Connection, key: str) -> bool:
    return bool(db.execute("SELECT 1 FROM items WHERE id = ?", (key,)).fetchone())


# Spans count their offsets in the text that was shown, so these items' texts stay as they are.
_WORKED_ON = """
SELECT item FROM assignments UNION SELECT item FROM submissions UNION SELECT item FROM rulings
UNION SELECT item FROM known_labels WHERE kind != 'weak'
UNION SELECT new FROM corrections WHERE keeps_votes
"""


def _store(db: sqlite3.Connection, items: Sequence[tuple[str, Item]]) -> int:
    """Write the items' rows, and count the new ones."""
    # Of two spacings of one text the shorter is kept, whichever came first.
    by_id = dict(sorted(items, key=lambda one: (len(one[1].text), one[1].text), reverse=True))
    new = db.executemany(
        "INSERT OR IGNORE INTO items (id, text, loose_hash, context) VALUES (?, ?, ?, ?)",
        (
            (key, item.text, loose_hash(item), write_fields(item.context) or "{}")
            for key, item in sorted(by_id.items())
        ),
    ).rowcount
    if new < len(by_id):
        fixed = {key for (key,) in db.execute(_WORKED_ON)}
        db.executemany(
            "UPDATE items SET text = :text "
            "WHERE id = :id AND (length(:text), :text) < (length(text), text)",
            ({"id": key, "text": item.text} for key, item in by_id.items() if key not in fixed),
        )
    contexts = ((key, item.context_key) for key, item in by_id.items() if item.context)
    db.executemany(
        "INSERT OR IGNORE INTO group_values VALUES (?, ?)",
        ((key, f"context:{digest(context)}") for key, context in contexts if context),
    )
    return new


def add_details(study: Study, rows: Iterable[tuple[str, Mapping[str, str]]]) -> None:
    """Give details to items, by id. A detail replaces the stored one of its name.

    Where these rows give one item different values, they are joined with ``+``, as origins are.
    """
    values: dict[str, dict[str, set[str]]] = {}
    with study.store.writing() as db:
        blank = cache(withdrawn_texts(study).blank)
        for key, details in rows:
            for name, value in details.items():
                if value.strip():
                    values.setdefault(key, {}).setdefault(name, set()).add(blank(value))
        db.executemany(
            "UPDATE items SET details = json_patch(details, ?) WHERE id = ? AND text IS NOT NULL",
            (
                (write_fields({name: "+".join(sorted(one)) for name, one in own.items()}), key)
                for key, own in values.items()
            ),
        )


def link_items(study: Study, pairs: Iterable[tuple[str, str]], *, alike: bool = True) -> int:
    """Put pairs of items in one group, as near duplicates or otherwise. Counts the new links."""
    with study.store.writing() as db:
        rows = sorted({(min(pair), max(pair), alike) for pair in pairs if pair[0] != pair[1]})
        return db.executemany("INSERT OR IGNORE INTO links VALUES (?, ?, ?)", rows).rowcount


def read_origins(study: Study) -> pd.DataFrame:
    """Return one row per item and origin. ``details`` is JSON text."""
    return study.store.frame("SELECT * FROM origins ORDER BY item, source, source_id")


def read_texts(study: Study, ids: Iterable[str] | None = None) -> dict[str, str]:
    """Return the texts of these items, or of all: controls and corrected ones, not withdrawn."""
    query = "SELECT id, text FROM items WHERE text IS NOT NULL"
    with study.store.reading() as db:
        if ids is None:
            return dict(db.execute(query))
        query += " AND id IN (SELECT value FROM json_each(?))"
        return dict(db.execute(query, [json.dumps(list(ids))]))


def read_whole_items(study: Study, ids: Iterable[str] | None = None) -> dict[str, Item]:
    """As `read_texts`, with each item's context and details."""
    query = "SELECT id, text, context, details FROM items WHERE text IS NOT NULL"
    query += "" if ids is None else " AND id IN (SELECT value FROM json_each(?))"
    with study.store.reading() as db:
        rows = db.execute(query, [] if ids is None else [json.dumps(list(ids))])
        return {
            key: Item(text, read_fields(context), read_fields(details))
            for key, text, context, details in rows
        }


def read_whole_texts(study: Study) -> dict[str, str]:
    """Return each item's `Item.whole_text`, which is what near duplicates are found in."""
    with study.store.reading() as db:
        rows = db.execute("SELECT id, text, context FROM items WHERE context != '{}'")
        whole = {key: Item(text, read_fields(context)).whole_text for key, text, context in rows}
        return read_texts(study) | whole


def read_items(study: Study, *, everything: bool = False) -> pd.DataFrame:
    """Return the items in the order of their ids.

    The columns are ``id``, ``text``, ``group``, ``source``, ``licence``, ``target`` and
    ``bias_type``, with ``context`` and ``details`` (JSON objects) if any item has them. Where
    origins differ, their values are joined with ``+``. Withdrawn items are never returned.
    Controls, and items whose text has been corrected, come only with `everything`.
    """
    with study.store.reading():
        items = study.store.frame("SELECT id, text, loose_hash FROM items ORDER BY id")
        fields = {
            name: study.store.frame(f"SELECT id, {name} FROM items WHERE {name} != '{{}}'")
            for name in ("context", "details")
        }
        origins = study.store.frame("SELECT item, source, licence, target, bias_type FROM origins")
        keys = study.store.frame(
            "SELECT item, group_key FROM origins UNION SELECT item, hash FROM group_values"
        )
        links = study.store.frame(
            "SELECT item, other FROM links UNION ALL SELECT old, new FROM corrections"
        )
        wanted = item_ids(study, everything=everything)
    ids = pd.Index(items["id"], dtype=object)
    origins["item"] = ids.get_indexer(origins["item"])
    items["group"] = _groups(ids, items.pop("loose_hash"), keys, links)
    for column in ("source", "licence", "target", "bias_type"):
        items[column] = _joined(origins, column).reindex(items.index, fill_value="")
    for name, given in fields.items():
        if len(given):
            items[name] = given.set_index("id")[name].reindex(ids, fill_value="").to_numpy()
    return items[items["id"].isin(set(wanted))].reset_index(drop=True)


def item_ids(study: Study, *, everything: bool = False) -> pd.Series:
    """Return the ids of `read_items`, without the cost of finding the groups."""
    with study.store.reading():
        ids = study.store.frame("SELECT id FROM items WHERE text IS NOT NULL ORDER BY id")["id"]
        if not everything:
            corrected = study.store.frame("SELECT old FROM corrections")["old"]
            ids = ids[~ids.isin({*corrected, *control_items(study)})]
    return ids.reset_index(drop=True)


def _joined(origins: pd.DataFrame, column: str) -> pd.Series:
    values = origins.loc[origins[column] != "", ["item", column]].drop_duplicates()
    several = values["item"].duplicated(keep=False)
    joined: dict[int, list[str]] = {}
    for item, value in values[several].itertuples(index=False):
        joined.setdefault(item, []).append(value)
    merged = pd.Series({item: "+".join(sorted(v)) for item, v in joined.items()}, dtype=object)
    return pd.concat([values[~several].set_index("item")[column], merged])


def _groups(ids: pd.Index, loose: pd.Series, keys: pd.DataFrame, links: pd.DataFrame) -> pd.Series:
    """Join items that share a loose key, a source's group or a link.

    A group is named after its smallest item id, so that the order of collecting does not show.
    """
    grouped = keys[keys["group_key"] != ""]
    loose_codes, loose_values = pd.factorize(loose)
    key_codes, key_values = pd.factorize(grouped["group_key"])
    first_key = len(ids) + len(loose_values)
    starts = [np.arange(len(ids)), ids.get_indexer(grouped["item"]), ids.get_indexer(links["item"])]
    ends = [len(ids) + loose_codes, first_key + key_codes, ids.get_indexer(links["other"])]
    size = first_key + len(key_values)
    component = clusters(size, np.concatenate(starts), np.concatenate(ends))[: len(ids)]
    _, first_rows, of_item = np.unique(component, return_index=True, return_inverse=True)
    names = np.array(["g" + key[1:] for key in ids[first_rows]], dtype=object)
    return pd.Series(names[of_item], dtype=object)


def link_near_duplicates(study: Study, new_items: Iterable[str | None]) -> int:
    """Link the study's related items, unless none is new. Returns the number of new links.

    All items are compared, so the groups do not depend on the order in which they came.
    """
    if not any(new_items):
        return 0
    with study.store.writing(), progress_bar("Finding near duplicates"):
        texts = read_whole_texts(study)
        ids = sorted(texts)
        pairs = related_pairs([texts[key] for key in ids]).itertuples(index=False)
        return link_items(study, ((ids[first], ids[second]) for first, second in pairs))


def held_items(study: Study, items: Iterable[Item], *, mask: bool) -> list[Item]:
    """Return each item in the form in which the study has it, or withdrew it.

    Args:
        mask: whether an item that is new to the study has its personal details masked, in its
            text, its context and its details.
    """
    with study.store.reading() as db:
        withdrawn = Withdrawn(study)

        def is_known(item: Item) -> bool:
            return _has_item(db, item.id) or withdrawn.bars(item)

        def held(item: Item) -> Item:
            masked = item.rewritten(mask_personal)
            if masked == item:
                return item
            # Reddit's texts, and those of format-1 studies, have only their contacts masked.
            forms = (item, masked, item.rewritten(partial(mask_personal, kinds=CONTACTS)))
            form = next(filter(is_known, forms), masked if mask else item)
            return replace(form, details=masked.details if mask else item.details)

        return list(map(held, items))
