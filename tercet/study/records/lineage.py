"""Carries stored records to the present: to corrected items, and to the current scheme."""

import pandas as pd

from tercet.core.errors import InputError, StudyError
from tercet.core.personal import mask_personal
from tercet.core.scheme import Question, Rule
from tercet.core.text import item_id
from tercet.study.folder import SCHEME_FILE, Study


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
        moved, retired = votes_moved_to(study), retired_items(study)
    if retired:
        records = records[~records["item"].isin(retired)]
    return records.assign(item=[moved.get(i, i) for i in records["item"]]) if moved else records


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


def find_item(study: Study, id_or_text: str) -> str:
    """Return the id of the item with this id or this text, even if it is masked or withdrawn."""
    with study.store.reading() as db:
        for key in (id_or_text.strip(), item_id(id_or_text), item_id(mask_personal(id_or_text))):
            if db.execute("SELECT 1 FROM items WHERE id = ?", (key,)).fetchone():
                return key
    raise InputError(
        f"The study has no item {id_or_text!r}.",
        "Give an id or a whole text, as `tercet items --out FILE` lists them.",
    )


def current_item(study: Study, id_or_text: str) -> str:
    """As `find_item`, following the corrections that keep an item's votes."""
    key = find_item(study, id_or_text)
    return votes_moved_to(study).get(key, key)
