"""The vote formats. A new one is a module with a reader, and a line in one of these tables.

A reader returns None for a file that is not its own. The first that returns a part decides.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from tercet.annotation.readers import (
    label_studio,
    label_studio_flat,
    long_table,
    mturk,
    names,
    nested,
    per_annotator,
    published,
    wide_table,
)
from tercet.annotation.readers.label_studio_users import name_users, user_names
from tercet.annotation.readers.part import Part, Request, VoteFile, title_of
from tercet.core.errors import InputError
from tercet.core.progress import tracked
from tercet.core.tables import Table

FILE_FORMATS: dict[str, Callable[[VoteFile, Request], Part | None]] = {
    "Label Studio JSON": label_studio.read,
    "StereoSet": published.read_stereoset,
}
TABLE_FORMATS: dict[str, Callable[[Table, Request], Part | None]] = {
    "Label Studio JSON-MIN or CSV": label_studio_flat.read,
    "MTurk batch": mturk.read,
    "CrowS-Pairs": published.read_crows_pairs,
    "a list of votes in each row": nested.read,
    "one row per vote": long_table.read,
    "one column per annotator": wide_table.read,
}


def read_parts(
    sources: Sequence[Path | pd.DataFrame], request: Request
) -> tuple[list[Part], list[str]]:
    """Read each file in its format. Return the parts in the order given, and warnings."""
    parts: list[Part] = []
    unclaimed: list[Table] = []
    users: dict[str, str] = {}
    warnings: list[str] = []
    paths = []
    for source in tracked(sources, "Reading files"):
        file = VoteFile(source, request.columns.sheet)
        paths.append(file.path)
        if named := user_names(file.document):
            users |= named
        elif part := next(
            filter(None, (read(file, request) for read in FILE_FORMATS.values())), None
        ):
            parts.append(part)
        else:
            found, left = _read_tables(file.tables, request, warnings)
            parts += found
            unclaimed += left
    if len(unclaimed) > 1 and not request.columns.by:
        unclaimed = _without_gold(unclaimed, warnings)
    if unclaimed:
        parts += per_annotator.read(unclaimed, request)
    if not parts:
        cause = "This lists Label Studio's users and holds no votes."
        raise InputError(cause, "Name the export with it.", path=paths[0])
    parts.sort(key=lambda part: paths.index(part.path))
    return parts, warnings + name_users(parts, users)


def _read_tables(
    tables: Sequence[Table], request: Request, warnings: list[str]
) -> tuple[list[Part], list[Table]]:
    """Return a file's parts, and its tables that name no annotator."""
    given = request.columns
    wanted = [
        *filter(None, (given.item, given.text, given.annotator)),
        *given.labels,
        *given.annotators,
    ]
    fitting = [table for table in tables if all(map(table.find, wanted))] or tables
    parts, left = [], []
    for table in fitting:
        part = next(filter(None, (read(table, request) for read in TABLE_FORMATS.values())), None)
        if part:
            parts.append(part)
        else:
            left.append(table)
    kept = {part.sheet for part in parts} or {table.sheet for table in left}
    warnings += [
        f"{title_of(table.path, table.sheet)} is passed over, as it lacks the other worksheets' "
        "columns of votes."
        for table in tables
        if table.sheet not in kept
    ]
    return parts, [] if parts else left


def _without_gold(tables: list[Table], warnings: list[str]) -> list[Table]:
    """Among people's tables, one named gold, majority or model is nobody's."""
    paths = [table.path for table in tables]
    gold = [
        names.is_derived(table.sheet or "" if paths.count(table.path) > 1 else table.path.stem)
        for table in tables
    ]
    if gold.count(False) < 2:
        return tables
    warnings += [
        f"{title_of(table.path, table.sheet)} is passed over: by its name it is no annotator's. "
        "Rename it if it is."
        for table, is_gold in zip(tables, gold, strict=True)
        if is_gold
    ]
    return [table for table, is_gold in zip(tables, gold, strict=True) if not is_gold]
