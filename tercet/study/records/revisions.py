"""Changing an item after it was collected: correcting its text, or erasing it."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

import pandas as pd

from tercet.core.errors import InputError, counted, listing
from tercet.core.items import Item
from tercet.core.personal import Names, mask_personal, only_masks
from tercet.core.text import normalise
from tercet.study.folder import Study
from tercet.study.records.annotators import names_by_key
from tercet.study.records.items import (
    Candidate,
    add_items,
    link_near_duplicates,
    read_texts,
    read_whole_items,
)
from tercet.study.records.known_labels import control_items, read_known_labels
from tercet.study.records.lineage import find_item, votes_moved_to
from tercet.study.records.placement import keep_groups, read_corrections, read_splits
from tercet.study.records.quotations import (
    WITHDRAWN,
    erase_quotations,
    keep_hashes,
    loose_hash,
    withdrawn_texts,
)
from tercet.study.records.rulings import read_rulings
from tercet.study.store import now


def work_on(study: Study, ids: Collection[str]) -> Counter[str]:
    """Count the votes, rulings and labels that count for these items."""
    from tercet.study.records.submissions import study_votes  # which imports this module

    with study.store.reading():
        records = {
            "vote": study_votes(study, which="every-round"),
            "ruling": read_rulings(study),
            "imported label": read_known_labels(study, "imported", "weak"),
        }
    return +Counter(
        {noun: int(rows["item"].isin(list(ids)).sum()) for noun, rows in records.items()}
    )


def work_in_words(work: Counter[str]) -> str:
    """Write ``9 votes and 1 ruling``."""
    return " and ".join(counted(number, noun) for noun, number in work.items())


def corrected_form(
    study: Study, old: str, text: str | None, context: Mapping[str, str] | None
) -> Item:
    """Return what a correction would make of an item."""
    if (before := read_whole_items(study, [old]).get(old)) is None:
        raise InputError(f"Item {old} has been withdrawn.", "Collect the new text instead.")
    if unknown := set(context or ()) - set(before.context):
        raise InputError(
            f"Item {old} has no context named {min(unknown)!r}.",
            f"It has {listing(before.context)}." if before.context else "Leave out --context.",
        )
    fields = {**before.context, **(context or {})}
    return Item(before.text if text is None else text, fields, before.details)


def correct_item(
    study: Study,
    item: str,
    text: str | None = None,
    *,
    context: Mapping[str, str] | None = None,
    keep_votes: bool | None = None,
) -> str:
    """Replace an item by one with a corrected text or context, and return the new item's id.

    The new item takes the old one's origins, details, group and split, and its place in later
    releases. Spans move with the words that they mark.

    Args:
        item: the old item's id or text.
        context: new texts for some fields of its context. The others stay.
        keep_votes: whether the old item's votes, rulings and labels count for the new one. They
            do by default where the correction only masks personal details. Any other correction
            of an item that has some stops until this is given. A repeat can change it.
    """
    with study.store.writing() as db:
        old = find_item(study, item)
        after = corrected_form(study, old, text, context)
        new = after.id
        corrections = dict(db.execute("SELECT old, new FROM corrections"))
        if corrections.get(old, new) != new:
            raise InputError(
                f"Item {old} has already been corrected.", f"Correct {corrections[old]} instead."
            )
        if new == old or new in corrections:
            raise InputError("This text is the item's own, or an earlier one.", "Give a new text.")
        if keep_votes is None:
            keep_votes = _votes_hold(study, old, after)
        if old in control_items(study) and not keep_votes:
            raise InputError(
                f"Item {old} is a control, and would lose its known answers.",
                "Add --keep-votes if they still hold. Otherwise withdraw it.",
            )
        splits = read_splits(study)
        if old in splits and splits.get(new, splits[old]) != splits[old]:
            raise InputError(
                f"That text is already item {new}, in another split.",
                f"Run `tercet withdraw {old} --item-only` instead.",
            )
        origin = db.execute("SELECT source, source_id FROM origins WHERE item = ?", (old,))
        source, source_id = origin.fetchone()
        candidate = Candidate(
            after.text, source, source_id, context=after.context, item_details=after.details
        )
        if withdrawn_texts(study).find(after.text) or add_items(study, [candidate]).withdrawn:
            raise InputError("That text has been withdrawn from the study.", "Give another text.")
        db.execute(
            "INSERT OR REPLACE INTO origins SELECT ?, source, source_id, licence, group_key, "
            "target, bias_type, details FROM origins WHERE item = ?",
            (new, old),
        )
        db.execute(
            "INSERT OR IGNORE INTO splits SELECT ?, split, given_by FROM splits WHERE item = ?",
            (new, old),
        )
        db.execute("INSERT OR REPLACE INTO corrections VALUES (?, ?, ?)", (old, new, keep_votes))
        link_near_duplicates(study, [new])
    return new


def _votes_hold(study: Study, old: str, after: Item) -> bool:
    """Decide it where there is one right answer, and stop otherwise."""
    with study.store.reading() as db:
        said = db.execute("SELECT keeps_votes FROM corrections WHERE old = ?", (old,)).fetchone()
        in_open_rounds = db.execute(
            "SELECT DISTINCT item FROM assignments JOIN rounds ON rounds.id = round "
            "WHERE closed_at IS NULL"
        ).fetchall()
    if said:
        return bool(said[0])
    before, names, new = read_whole_items(study, [old])[old], names_by_key(study), after.id
    people = Names([*names, *names.values()])
    parts = [(before.text, after.text), *((before.context[n], t) for n, t in after.context.items())]
    masks = all(
        normalise(was) == normalise(now) or only_masks(was, now, people) for was, now in parts
    )
    joins = bool(read_texts(study, [new]))
    if masks and not joins:
        return True
    moved = votes_moved_to(study)
    is_out = any(moved.get(key, key) == old for (key,) in in_open_rounds)
    work = work_on(study, [old])
    if not (work or is_out):
        return masks
    has = f"has {work_in_words(work)}" if work else "is out in an open round"
    if joins:
        raise InputError(
            f"Item {old} {has}, and the new text is already item {new}.",
            "Give a text that differs, as with the mask [email 2]. Or add --keep-votes to join "
            "the two, where each person's later answer stands, or --drop-votes.",
        )
    raise InputError(
        f"Item {old} {has}, and this correction does more than mask personal details.",
        "Add --keep-votes if it changes nobody's answer, or --drop-votes to have the new text "
        "labelled afresh.",
    )


def add_withdrawn_text(study: Study, text: str) -> str:
    """Give a text that stands only as context the record that a withdrawn item has."""
    item = Item(text)
    with study.store.writing() as db:
        query = "INSERT OR IGNORE INTO items (id, loose_hash) VALUES (?, ?)"
        db.execute(query, (item.id, loose_hash(item)))
        keep_hashes(study, {item.id: text})
    return item.id


def erase_items(study: Study, ids: Iterable[str]) -> None:
    """Erase items' texts and origins from the store, with quotations and all written about them.

    The ids and hashes stay, so that the texts are known if they come back. The submissions stay
    for pay sheets, and are left out of every figure. `Store.scrub` must follow.
    """
    keys = list(ids)
    rows = [(key,) for key in keys]
    with study.store.writing() as db:
        keep_groups(study, keys)
        keep_hashes(study, read_texts(study, keys))
        db.executemany(
            "UPDATE items SET text = NULL, context = '{}', details = '{}' WHERE id = ?", rows
        )
        db.executemany("DELETE FROM origins WHERE item = ?", rows)
        erased = "item IN (SELECT id FROM items WHERE text IS NULL)"
        db.execute(f"DELETE FROM model_answers WHERE {erased}")
        db.execute(f"UPDATE submissions SET comment = '' WHERE comment != '' AND {erased}")
        db.execute(f"UPDATE rulings SET reason = '' WHERE reason != '' AND {erased}")
        # What an adjudicator was shown holds the words that people marked, and their answers.
        db.executemany(
            "UPDATE rounds SET settings = json_replace(settings, '$.votes_shown.' || ?1, ?2) "
            "WHERE json_type(settings, '$.votes_shown.' || ?1) NOT NULL",
            ((key, WITHDRAWN) for key in keys),
        )
        erase_quotations(study, withdrawn_texts(study))


def copy_withdrawals(source: Study, target: Study) -> None:
    """Withdraw from an earlier copy of a study all that the study has withdrawn."""
    with source.store.reading() as db:
        items = db.execute("SELECT id, loose_hash FROM items WHERE text IS NULL").fetchall()
        hashes = db.execute("SELECT item, length, hash FROM withdrawn_hashes").fetchall()
        barred = db.execute("SELECT hash, item FROM barred").fetchall()
        register = db.execute("SELECT * FROM withdrawals").fetchall()
    if not items:
        return
    with target.store.writing() as db:
        db.executemany("INSERT OR IGNORE INTO items (id, loose_hash) VALUES (?, ?)", items)
        db.executemany("DELETE FROM withdrawn_hashes WHERE item = ?", [row[:1] for row in hashes])
        db.executemany("INSERT INTO withdrawn_hashes VALUES (?, ?, ?)", hashes)
        db.executemany("INSERT OR IGNORE INTO barred VALUES (?, ?)", barred)
        db.executemany("INSERT OR IGNORE INTO withdrawals VALUES (?, ?, ?, ?)", register)
    erase_items(target, [key for key, _ in items])


def with_corrections(study: Study, ids: set[str]) -> set[str]:
    """Add the earlier and later forms of these items."""
    corrections = read_corrections(study)
    while more := set(corrections[corrections.isin(ids).any(axis=1)].to_numpy().ravel()) - ids:
        ids = ids | more
    return ids


def register_withdrawals(study: Study, ids: Collection[str], reason: str) -> None:
    """Enter items in the register. A repeat keeps the date, and can give another reason."""
    with study.store.writing() as db:
        reason = mask_personal(withdrawn_texts(study, ids).blank(reason))
        db.executemany(
            "INSERT INTO withdrawals VALUES (?, ?, '[]', ?) "
            "ON CONFLICT DO UPDATE SET reason = excluded.reason WHERE excluded.reason != ''",
            [(item, reason, now()) for item in sorted(ids)],
        )


def register_releases(study: Study, releases: Mapping[str, list[str]]) -> None:
    """Note, for each withdrawn item, the versions that hold or quote it."""
    with study.store.writing() as db:
        rows = [(json.dumps(versions), item) for item, versions in releases.items()]
        db.executemany("UPDATE withdrawals SET releases = ? WHERE item = ?", rows)


def read_withdrawals(study: Study) -> pd.DataFrame:
    """Return ``date``, ``item``, ``reason`` and ``releases``. Those of 0.1.0 have no date."""
    rows = study.store.frame(
        "SELECT date(recorded_at / 1000000, 'unixepoch') AS date, id AS item, "
        "coalesce(reason, '') AS reason, coalesce(releases, '[]') AS releases FROM items "
        "LEFT JOIN withdrawals ON item = id WHERE text IS NULL ORDER BY recorded_at, id"
    )
    return rows.assign(releases=rows["releases"].map(json.loads))
