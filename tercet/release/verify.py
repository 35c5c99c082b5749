"""Checks a release against its checksums, and its figures against its own votes and rulings."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from tercet.core.errors import InputError, counted, listing
from tercet.core.files import StrPath
from tercet.core.progress import tracked
from tercet.formats.release import layout
from tercet.formats.release.kinds import GOLD_COLUMNS, marked_spans
from tercet.formats.release.layout import data_checksum
from tercet.formats.release.manifest import Agreed, release_folder
from tercet.formats.release.reading import Opened, altered_files, open_release, read_stored
from tercet.formats.release.tables import ANSWER_RECORDS, split_tables, whole_items
from tercet.release.contents.gold import agreement_figures, label_counts, released_gold, split_sizes
from tercet.release.contents.words import field_counts, misplaced_spans

_LEAKS = ("split_leak", "group_leak", "sign_pairs", "leakage")
_CLOSE = 1e-6  # another machine may add up in another order


@dataclass(frozen=True)
class Verified:
    """The outcome of `verify_release`.

    Attributes:
        checks: for each check that was made, what it found wrong. Where the checksums fail, no
            other check is made.
    """

    passed: bool
    checks: dict[str, list[str]]
    warnings: list[str]


def verify_release(release: StrPath) -> Verified:
    """Check every file's checksum, then recompute gold, agreement, marked words and the counts.

    It needs the release alone. Checksums show damage and edits; to know that a release is the
    curator's, compare its data checksum with the one that they published.
    """
    folder = Path(release)
    if not (folder / layout.CHECKSUMS).is_file():
        release_folder(folder)
    checks, warnings = {"checksums": altered_files(folder)}, []
    if not checks["checksums"]:
        opened = open_release(folder)
        due = _CHECKS | ({"spans": _spans} if _span_questions(opened) else {})
        for name in tracked(list(due), "Verifying"):
            checks[name] = _findings(due[name], opened)
        warnings = [f"A gate was overridden: {one.message}" for one in opened.manifest.overrides]
    if (folder / layout.RELEASED_CARD).is_file():
        warnings.append(
            f"{layout.CARD} was changed for publication, and is not checked. The release's own "
            f"card is {layout.RELEASED_CARD}."
        )
    return Verified(not any(checks.values()), checks, warnings)


def _findings(check: Callable[[Opened], Iterator[str]], release: Opened) -> list[str]:
    try:
        return list(check(release))
    except InputError as error:
        return [error.cause]
    except (LookupError, ValueError, FileNotFoundError) as error:
        return [f"The tables do not fit the scheme and the manifest ({error!r})."]


def _items(release: Opened) -> Iterator[str]:
    rows, manifest, folder = release.rows, release.manifest, release.path
    texts = rows[rows["text"].notna()]
    pairs = zip(texts.index.tolist(), whole_items(texts, release.scheme), strict=True)
    if wrong := [key for key, item in pairs if key != item.id]:
        yield f"The text does not give the id in {counted(len(wrong), 'item')}: {listing(wrong)}."
    if rows.index.has_duplicates:
        yield f"Some items are there twice: {listing(rows.index[rows.index.duplicated()])}."
    stated = {one.check for one in (*manifest.flaws, *manifest.overrides)}
    spanning = rows.drop_duplicates(["group", "split"])["group"].duplicated().sum()
    if spanning and stated.isdisjoint(_LEAKS):
        yield f"The card does not say that splits share {counted(int(spanning), 'group')}."
    if (
        data_checksum(folder / layout.split_file(s) for s in manifest.splits)
        != manifest.data_checksum
    ):
        yield "The data checksum is not that of the splits."
    counts = (split_sizes(rows), label_counts(rows, release.scheme), len(rows) - len(texts))
    if counts != (manifest.splits, manifest.labels, manifest.withheld):
        yield "The manifest's counts of items and labels are not those of the splits."
    fields: dict[str, dict[str, int]] = {"context": {}, "details": {}}
    fields |= field_counts(rows, release.scheme)
    if fields["details"] != manifest.details or (
        fields["context"] != manifest.context and not manifest.withheld
    ):
        yield "The manifest's counts of context and details are not those of the splits."
    for split, table in split_tables(rows, release.scheme, names=True).items():
        lines = release.json_lines(split)
        expected = (row for batch in table.to_batches(20_000) for row in batch.to_pylist())
        if not all(next(lines, None) == row for row in expected) or any(True for _ in lines):
            yield f"{layout.json_lines_file(split)} does not hold the rows of its Parquet file."


def _gold(release: Opened) -> Iterator[str]:
    votes, rulings, known = map(release.record, ANSWER_RECORDS)
    again = released_gold(votes, rulings, known, release.scheme).reindex(release.rows.index)
    forms = {one.name: GOLD_COLUMNS[one.kind].compared for one in release.scheme.targets}
    for column in again:
        cells = [again[column], release.rows[column]]
        if column in forms:
            cells = [one.map(forms[column], na_action="ignore") for one in cells]
        differs = _comparable(cells[0]) != _comparable(cells[1])
        if differs.any():
            ids = again.index[differs.to_numpy()]
            yield (
                f"{column} does not follow from the votes, rulings and imported labels in "
                f"{counted(len(ids), 'item')}: {listing(ids)}."
            )


def _comparable(cells: pd.Series) -> pd.Series:
    values = cells.astype(object).where(cells.notna(), "").tolist()
    return pd.Series(
        [tuple(one) if isinstance(one, list | np.ndarray) else one for one in values], dtype=object
    )


def _span_questions(release: Opened) -> list[str]:
    return [one.name for one in release.scheme.questions if one.behaviour.marks_text]


def _spans(release: Opened) -> Iterator[str]:
    """Check that every span's offsets give its words, and that none has those of a hidden text."""
    names, rows = _span_questions(release), release.rows
    texts, gold = rows["text"].to_dict(), rows[names].to_dict()
    wrong = set(misplaced_spans(map(release.record, ANSWER_RECORDS), rows["text"], release.scheme))
    for file in map(layout.split_file, release.manifest.splits):
        for row in read_stored(release.path, file, ["id", *names]).to_pylist():
            key = row["id"]
            if any(row[name] != marked_spans(gold[name][key], texts[key]) for name in names):
                wrong.add(key)
    for file in release.manifest.files.keys() & set(map(layout.record_file, ANSWER_RECORDS)):
        for row in read_stored(
            release.path, file, ["id", "question", "label", "spans"]
        ).to_pylist():
            answer = row["label"] if row["question"] in names else None
            if row["spans"] != marked_spans(answer, texts.get(row["id"])):
                wrong.add(row["id"])
    if wrong:
        yield (
            f"The offsets of spans do not give their words in {counted(len(wrong), 'item')}: "
            f"{listing(sorted(wrong))}."
        )


def _agreement(release: Opened) -> Iterator[str]:
    first, latest = agreement_figures(release.record("votes"), release.scheme)
    yield from _compared("First-pass", release.manifest.agreement, first)
    yield from _compared("Latest", release.manifest.latest_agreement, latest)


def _compared(
    which: str, stated: Mapping[str, Agreed], found: Mapping[str, Agreed]
) -> Iterator[str]:
    for name in {**stated, **found}:
        said, got = stated.get(name), found.get(name)
        if not said or not got or (said.items, said.votes) != (got.items, got.votes):
            yield f"{which} agreement on {name} is stated for other votes than are released."
            continue
        # Intervals are not compared, so that a later Tercet can improve them.
        for key, estimate in said.coefficients.items():
            was, value = estimate.value, got.coefficients[key].value
            if was != value and (was is None or value is None or abs(was - value) > _CLOSE):
                yield f"{which} {key} on {name} is stated as {was}, and the votes give {value}."


_CHECKS = {"items": _items, "gold": _gold, "agreement": _agreement}
