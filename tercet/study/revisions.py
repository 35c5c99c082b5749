"""Changing an item after it was collected: correcting its text, or erasing it."""

from collections.abc import Iterable

from tercet.core.errors import InputError, StudyError
from tercet.core.text import item_id
from tercet.study.folder import Study
from tercet.study.items import Candidate, add_items
from tercet.study.known_labels import control_items
from tercet.study.lineage import heirs
from tercet.study.memory import read_splits
from tercet.study.near_duplicates import link_near_duplicates
from tercet.study.placement import keep_groups


def find_item(study: Study, id_or_text: str) -> str:
    """Return the id of the item that has this id or this text, even if it is withdrawn."""
    with study.store.reading() as db:
        for key in (id_or_text.strip(), item_id(id_or_text)):
            if db.execute("SELECT 1 FROM items WHERE id = ?", (key,)).fetchone():
                return key
    raise InputError(
        f"The study has no item {id_or_text!r}.",
        "Give an id or a whole text, as `tercet items --out FILE` lists them.",
    )


def current_item(study: Study, id_or_text: str) -> str:
    """As `find_item`, following the corrections that keep an item's votes."""
    key = find_item(study, id_or_text)
    return heirs(study).get(key, key)


def correct_item(study: Study, item: str, text: str, *, keep_votes: bool = False) -> str:
    """Replace an item by one with a corrected text, and return the new item's id.

    The new item takes the old one's origins, group and split, and its place in later releases.

    Args:
        item: the old item's id or text.
        keep_votes: count the old item's votes, rulings and labels for the new one. Use it where
            the correction cannot change anybody's answer, as with most typing errors.
    """
    with study.store.writing() as db:
        old, new = find_item(study, item), item_id(text)
        corrections = dict(db.execute("SELECT old, new FROM corrections"))
        if corrections.get(old, new) != new:
            raise InputError(
                f"Item {old} has already been corrected.", f"Correct {corrections[old]} instead."
            )
        if new == old or new in corrections:
            raise InputError("This text is the item's own, or an earlier one.", "Give a new text.")
        if old in control_items(study) and not keep_votes:
            raise InputError(
                f"Item {old} is a control, and would lose its known answers.",
                "Pass --keep-votes, or withdraw it and import the new text as a control.",
            )
        splits = read_splits(study)
        if old in splits and splits.get(new, splits[old]) != splits[old]:
            raise InputError(
                f"That text is already item {new}, in another split.", f"Withdraw {old} instead."
            )
        origin = db.execute("SELECT source, source_id FROM origins WHERE item = ?", (old,))
        if (first := origin.fetchone()) is None:
            raise InputError(f"Item {old} has been withdrawn.", "Collect the new text instead.")
        if add_items(study, [Candidate(text, *first)]).withdrawn:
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


def erase_items(study: Study, ids: Iterable[str]) -> None:
    """Erase items' texts and origins, and the comments that may quote them, from the store.

    The ids and loose hashes stay, so that the texts are not collected again. The submissions
    stay for pay sheets, and are left out of every figure. Call this outside any transaction.
    """
    rows = [(key,) for key in ids]
    with study.store.writing() as db:
        keep_groups(study, [key for (key,) in rows])
        db.executemany("UPDATE items SET text = NULL WHERE id = ?", rows)
        db.executemany("DELETE FROM origins WHERE item = ?", rows)
        erased = "item IN (SELECT id FROM items WHERE text IS NULL)"
        db.execute(f"UPDATE submissions SET comment = '' WHERE comment != '' AND {erased}")
        db.execute(f"UPDATE rulings SET reason = '' WHERE reason != '' AND {erased}")
    with study.store.connection() as db:
        db.execute("VACUUM")
        still_read = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    if still_read:
        raise StudyError(
            "The text is withdrawn, but another program has the study open, so old copies of it "
            "remain in the database files.",
            "Close that program and run the command again.",
            path=study.store.path,
        )
