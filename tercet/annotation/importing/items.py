"""Finds or makes the study's item for each row of an imported file."""

import json
from collections import defaultdict

import pandas as pd

from tercet.annotation.importing.outcome import Imported, Options
from tercet.core.errors import InputError, counted, listing
from tercet.core.text import item_id
from tercet.study.folder import Study
from tercet.study.items import Candidate, add_items, link_items, read_origins, read_texts
from tercet.study.lineage import withdrawn_items
from tercet.study.near_duplicates import link_near_duplicates

_BY_IMPORT = {"imported": True}


def study_ids(study: Study, rows: pd.DataFrame, options: Options, outcome: Imported) -> pd.Series:
    """Return each row's item id, missing where the item was withdrawn. New texts become items.

    Args:
        rows: the columns ``key`` (the file's own id) and ``text``, and any of ``group``,
            ``source`` and ``category``. A row with no text must name an item by its key.
    """
    rows = rows.reindex(columns=["key", "text", "group", "source", "category"])
    rows = rows.astype(object).where(rows.notna(), "")
    origins = read_origins(study)
    has_text = [bool(text.strip()) for text in rows["text"]]
    by_key = {} if all(has_text) else _ids_by_key(study, origins)
    ids = [
        item_id(text) if given else by_key.get(key)
        for key, text, given in zip(rows["key"], rows["text"], has_text, strict=True)
    ]
    if unknown := [key for key, found in zip(rows["key"], ids, strict=True) if found is None]:
        raise InputError(
            f"No text is given for {counted(len(unknown), 'item')} that the study does not have: "
            f"{listing(unknown, 5)}.",
            "Name the text column with --text COL, or use the ids from `tercet items`.",
        )
    # A collected item keeps its own origins: a file of votes on it is not another source.
    collected = set(origins.loc[origins["details"] != json.dumps(_BY_IMPORT), "item"])
    candidates = [
        Candidate(
            row.text,
            options.source or row.source or "imported",
            licence=options.licence,
            bias_type=row.category,
            details=_BY_IMPORT,
        )
        for row, key, given in zip(rows.itertuples(), ids, has_text, strict=True)
        if given and key not in collected
    ]
    added = add_items(study, candidates)
    outcome.items += added.new
    if added.new:
        link_near_duplicates(study, set(filter(None, added.ids)))
    present = read_texts(study)
    result = pd.Series([key if key in present else None for key in ids], rows.index, dtype=object)
    if gone := int(result.isna().sum()):
        outcome.warnings.append(f"Left out: {counted(gone, 'text')} withdrawn from this study.")
    groups = result.dropna().groupby(rows["group"][rows["group"] != ""])
    firsts = groups.transform("min").dropna()
    link_items(study, zip(firsts, result[firsts.index], strict=True), alike=False)
    return result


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
