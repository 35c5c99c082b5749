"""Decides what tells items apart, within one file and across several."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.core.errors import counted, listing
from tercet.core.text import loose_key, name_key, normalise
from tercet.formats.votes.codes import departures, first_rows, joined, only, renamed
from tercet.formats.votes.file_votes import Stack
from tercet.formats.votes.unclear import Choice, offering

_ATTRIBUTES = ("text", "context", "group", "source", "category", "split")
# Up to this share of texts may stay apart from a twin, so that a published file keeps its counts.
FEW_TWINS = 0.005


def item_keys(stack: Stack) -> pd.Categorical:
    """Return each row's item: the files' own ids where they agree, and else the text."""
    ids, texts = _tidy_ids(stack.column("id")), stack.column("text")
    several = len(stack.parts) > 1
    if stack.has("context"):
        texts = only(joined([texts, stack.column("context")]), texts.codes >= 0)
    if any(part.item_named_by for part in stack.parts):
        _require_same_item_columns(stack)
    ids = _with_lost_zeros(stack, ids) if several else ids
    has_ids = all("id" in p.rows and not (several and p.local_ids) for p in stack.parts)
    has_texts = all("text" in part.rows for part in stack.parts)
    if not has_ids and not has_texts:
        part = next(p for p in stack.parts if "text" not in p.rows)
        raise part.error(
            "This has no text, and the files do not all have item ids to be joined on.",
            "Give every file the same id or text column, and name it with --item or --text.",
        )
    if not has_ids:
        _refuse_merging_tasks(stack)
        return _by_text(stack, texts)
    if not len(texts.categories):
        return ids
    spelled = _first_spellings(texts)
    if has_texts and (pd.isna(ids) & pd.notna(texts)).any():
        stack.reading.append("Items are told apart by their text, as some rows have no id.")
        return _by_text(stack, texts)
    clashes = departures(spelled, ids)
    if clashes.size:
        clashes = departures(renamed(texts, [loose_key(t) for t in texts.categories]), ids)
    if (
        has_texts
        and several
        and not stack.parts[0].item_named_by
        and (_renumbered(stack, spelled, ids) or _count_anew(stack, ids, clashes))
    ):
        if clashes.size and not all(part.server_ids for part in stack.parts):
            stack.reading.append(
                f"The id {ids[clashes[0]]!r} stands on different texts (see "
                f"{stack.where(int(clashes[0]))}), so the files' ids are not used."
            )
        return _by_text(stack, texts)
    if clashes.size:
        row = int(clashes[0])
        first = int(first_rows(ids, pd.notna(texts))[ids.codes[row]])
        raise stack.error(
            f"The item {ids[row]!r} has the text {texts[row][:60]!r}, and in "
            f"{stack.where(first)} it has {texts[first][:60]!r}.",
            "Mend the id or the text, or give the text column as --item to go by text alone.",
            row,
        )
    if departures(ids, spelled).size:
        stack.reading.append(
            f"Items are told apart by the file's own ids: {counted(len(ids.categories), 'item')} "
            f"stand on {counted(len(spelled.categories), 'distinct text')}."
        )
    return ids


def _require_same_item_columns(stack: Stack) -> None:
    widest = max(stack.parts, key=lambda part: len(part.item_named_by))
    keys = list(map(name_key, widest.item_named_by))
    if any(list(map(name_key, part.item_named_by)) != keys for part in stack.parts):
        error = widest.error(
            f"It takes {listing(widest.item_named_by)} to name an item in this file alone.",
            "Name the columns for all files with --item COL, which may repeat.",
        )
        raise offering(error, Choice("If all files have them", {"item": widest.item_named_by}))


def _tidy_ids(ids: pd.Categorical) -> pd.Categorical:
    """A spreadsheet may pad an id, or write 12 as 12.0."""
    values = pd.Series(ids.categories, dtype=str)
    tidy = values.str.strip()
    if tidy.str.endswith(".0").any():
        whole = tidy.str.fullmatch(r"\d+(\.0)?").all()
        tidy = tidy.str.removesuffix(".0") if whole else tidy
    return ids if tidy.equals(values) else renamed(ids, tidy)


def _with_lost_zeros(stack: Stack, ids: pd.Categorical) -> pd.Categorical:
    """Join 007 in one file with 7 in another that a spreadsheet saved, unless a file has both."""
    values = ids.categories.tolist()
    if not all(map(str.isdecimal, values)):
        return ids
    padded = {value.lstrip("0"): value for value in sorted(values, key=len)}
    if len(padded) == len(values):
        return ids
    joined = renamed(ids, [padded[value.lstrip("0")] for value in values])
    rows = pd.DataFrame({"part": stack.part_numbers, "joined": joined.codes, "id": ids.codes})
    if rows.drop_duplicates().duplicated(["part", "joined"]).any():
        return ids
    stack.reading.append("Ids that differ between files only in leading zeros are one item.")
    return joined


def _refuse_merging_tasks(stack: Stack) -> None:
    for part in stack.parts:
        if part.local_ids and part.server_ids and {"id", "text"} <= set(part.rows):
            twins = departures(part.rows["id"].array, part.rows["text"].array)
            if twins.size:
                raise part.error(
                    "Two tasks here have one text and differ in their other data, so the files "
                    "cannot be joined on the text.",
                    "Name a field that tells the items apart with --item.",
                    int(twins[0]),
                )


def _first_spellings(texts: pd.Categorical) -> pd.Categorical:
    """Merge the texts that a study would hold as one item."""
    first: dict[str, str] = {}
    return renamed(texts, [first.setdefault(normalise(t), t) for t in texts.categories.tolist()])


def _renumbered(stack: Stack, texts: pd.Categorical, ids: pd.Categorical) -> bool:
    """Say whether a text has more ids over all files than it has in any one of them."""
    rows = pd.DataFrame({"text": texts.codes, "id": ids.codes, "part": stack.part_numbers})
    rows = rows[rows["text"] >= 0].drop_duplicates()
    within = rows.groupby(["text", "part"]).size().groupby("text").max()
    return bool((rows.groupby("text")["id"].nunique() > within).any())


def _count_anew(stack: Stack, ids: pd.Categorical, clashes: NDArray[np.intp]) -> bool:
    """Say whether each file numbers its own items. If few ids clash, texts were edited."""
    if not clashes.size:
        return False
    fewest = pd.Series(ids.codes).groupby(stack.part_numbers).nunique().min()
    by_servers = all(part.server_ids for part in stack.parts)
    return by_servers or bool(2 * len(np.unique(ids.codes[clashes])) > fewest)


def _by_text(stack: Stack, texts: pd.Categorical) -> pd.Categorical:
    stack.by_text = True
    spelled = _first_spellings(texts)
    if len(stack.parts) > 1:
        stack.reading.append("The files are joined on the text of their items.")
        return spelled
    merged = len(texts.categories) - len(spelled.categories)
    if merged > FEW_TWINS * len(texts.categories):
        stack.reading.append("Texts that differ only in spacing or stored accents are one item.")
        return spelled
    if merged:
        stack.warnings.append(
            f"Items are told apart by their exact text. For {counted(merged, 'text')} (see "
            f"{stack.where(int(departures(texts, spelled)[0]))}) there is another that differs "
            "only in spacing or in how accents are stored. These count as two items here, and as "
            "one in a study."
        )
    return texts


def item_frame(stack: Stack, keys: pd.Categorical) -> pd.DataFrame:
    """Return what the files say about each item. The first row that says it decides."""
    known = {}
    for name in _ATTRIBUTES:
        if len((cells := stack.column(name)).categories):
            values = cells.take(first_rows(keys, cells.codes >= 0), allow_fill=True)
            known[name] = np.asarray(values, dtype=object)
    return pd.DataFrame(known, index=keys.categories.rename("item"))
