"""Finds or makes the study's item for each row of an imported file."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from tercet.annotation.importing.outcome import Imported, Options
from tercet.annotation.rounds.briefing import shown_text
from tercet.core.errors import InputError, counted, listing
from tercet.core.items import Item, items_of
from tercet.core.text import normalise
from tercet.core.wording import Wording
from tercet.formats.labelled.texts import NO_CONTEXT
from tercet.formats.sources.registry import REDDIT, is_post_id, post_ids, public_sources
from tercet.formats.tables.groups import NO_GROUPS
from tercet.study.folder import Study
from tercet.study.records.items import (
    Candidate,
    add_items,
    held_items,
    link_near_duplicates,
    read_origins,
    read_texts,
    read_whole_items,
)
from tercet.study.records.lineage import withdrawn_items
from tercet.study.records.placement import add_group_values, items_with_values, read_splits

_BY_IMPORT = {"imported": True}
_COLUMNS = ["key", "text", "context", "group", "source", "licence", "category", "split"]


def study_ids(study: Study, rows: pd.DataFrame, options: Options, outcome: Imported) -> pd.Series:
    """Return each row's item id, missing where the item was withdrawn. New texts become items.

    Args:
        rows: the columns ``key`` (the file's own id) and ``text``, and any of ``context``,
            ``group``, ``source``, ``licence``, ``category`` and ``split``. A row with no text must
            name an item by its key.
    """
    rows = rows.reindex(columns=_COLUMNS)
    rows = rows.astype(object).where(rows.notna(), "")
    items = held_items(study, items_of(rows), mask=False)
    held, keys = read_whole_items(study), rows["key"].tolist()
    items = _as_held(held, keys, items, study.scheme.wording)
    if not options.columns.context:
        items = _in_known_context(held, keys, items)
    origins = read_origins(study)
    has_text = [bool(text.strip()) for text in rows["text"]]
    by_key = {} if all(has_text) else _ids_by_key(study, origins)
    ids = [
        item.id if given else by_key.get(key)
        for key, item, given in zip(rows["key"], items, has_text, strict=True)
    ]
    if unknown := [key for key, found in zip(rows["key"], ids, strict=True) if found is None]:
        raise InputError(
            f"No text is given for {counted(len(unknown), 'item')} that the study does not have: "
            f"{listing(unknown, 5)}.",
            "Name the text column with --text COL, or use the ids from `tercet items`.",
        )
    collected = set(origins.loc[origins["details"] != json.dumps(_BY_IMPORT), "item"])
    posts = set(origins.loc[origins["source_id"].map(is_post_id).astype(bool), "item"])
    in_file = post_ids(rows["key"].astype(str).tolist())
    candidates = []
    for row, item, key, given in zip(rows.itertuples(), items, ids, has_text, strict=True):
        source = options.source or row.source or "imported"
        post = row.key if row.key in in_file else ""
        # A collected item keeps its own origins: a file of votes on it is not another source.
        # But a release must learn that a text is Reddit's.
        newly_reddits = (post or source.casefold() == REDDIT) and key not in posts
        if given and (key not in collected or newly_reddits):
            licence = public_sources()[REDDIT].licence if post else row.licence or options.licence
            origin = Candidate(item.text, source, post, licence, bias_type=row.category)
            candidates.append(replace(origin, details=_BY_IMPORT, context=item.context))
    added = add_items(study, candidates)
    outcome.items += added.new
    if added.new:
        link_near_duplicates(study, set(filter(None, added.ids)))
    present = read_texts(study)
    result = pd.Series([key if key in present else None for key in ids], rows.index, dtype=object)
    if gone := int(result.isna().sum()):
        outcome.warnings.append(f"Left out: {counted(gone, 'text')} withdrawn from this study.")
    if not options.columns.group:
        _refuse_restarted_numbers(study, rows.assign(item=result))
    add_group_values(study, zip(result, rows["group"], strict=True))
    return result


def _as_held(
    held: Mapping[str, Item], keys: list[str], items: list[Item], wording: Wording
) -> list[Item]:
    """A sheet masks ways to contact people, and heads the context in the scheme's wording."""
    heading = wording.context_heading

    def on_a_sheet(item: Item) -> str:
        shown = item.rewritten(shown_text)
        return Item(shown.text, {heading(name): text for name, text in shown.context.items()}).id

    unsure = {
        number: on_a_sheet(item)
        for number, item in enumerate(items if held else ())
        if (item.context or "[" in item.text) and item.id not in held
    }
    alike = defaultdict(list)
    for one in held.values() if unsure else ():
        alike[on_a_sheet(one)].append(one.id)
    found = list(items)
    for number, shown in unsure.items():
        if (item := items[number]) != item.rewritten(shown_text):
            continue  # no sheet has this, and another address makes another item
        # Its fields may still have the sheet's headings for their names.
        ids = alike.get(shown) or alike.get(item.id, [])
        ids = [keys[number]] if keys[number] in ids else ids
        if len(ids) > 1:
            raise InputError(
                f"{item.text[:60]!r} could be any of the items {listing(ids)}, which look alike on "
                "a sheet.",
                "Add a column `id`, with the ids from `tercet items`.",
            )
        found[number] = held[ids[0]] if ids else item
    return found


def _in_known_context(held: Mapping[str, Item], keys: list[str], items: list[Item]) -> list[Item]:
    """A bare text that the study has only in a context must name its item, by the study's id."""
    in_context = {normalise(one.text) for one in held.values() if one.context}
    found = list(items)
    for number, (key, item) in enumerate(zip(keys, items, strict=True) if in_context else ()):
        if item.context or (text := normalise(item.text)) not in in_context:
            continue
        if key in held and normalise(held[key].text) == text:
            found[number] = held[key]
        elif item.id not in held:
            raise InputError(
                f"The study has {text[:60]!r} in a context, and the file gives it with none.",
                "Name the context's columns with --context COL, or add the ids from `tercet "
                f"items`. To add the bare text as a new item, give --context {NO_CONTEXT}.",
            )
    return found


def _refuse_restarted_numbers(study: Study, rows: pd.DataFrame) -> None:
    """Pair 1 of ``train.csv`` may be pair 1 of ``test.csv``, or each file may count its own."""
    rows = rows[(rows["group"] != "") & (rows["split"] != "")]
    for split, own in rows.groupby("split"):
        values = set(own["group"].str.strip())
        if values not in ({str(n + first) for n in range(len(values))} for first in (0, 1)):
            continue
        splits = read_splits(study)
        stored = items_with_values(study, values) - set(own["item"])
        others = rows[(rows["split"] != split) & rows["group"].str.strip().isin(values)]
        elsewhere = {splits[item] for item in stored if item in splits} | set(others["split"])
        if elsewhere := elsewhere - {split}:
            raise InputError(
                f"The groups of the {split} rows are numbered from {min(values, key=int)}, and the "
                f"same numbers are in {listing(sorted(elsewhere))}.",
                f"If each split counts its own groups, add --group {NO_GROUPS}. If a number means "
                "one group in all of them, name its column with --group COL.",
            )


def _ids_by_key(study: Study, origins: pd.DataFrame) -> dict[str, str]:
    """An item goes by its id, and by any source id that belongs to it alone."""
    owners = defaultdict(set)
    for item, source_id in zip(origins["item"], origins["source_id"], strict=True):
        owners[source_id].add(item)
    # A short number is some file's row number, and would match by accident.
    by_source_id = {
        key: min(items) for key, items in owners.items() if len(items) == 1 and len(key) > 7
    }
    return by_source_id | {key: key for key in (*read_texts(study), *withdrawn_items(study))}
