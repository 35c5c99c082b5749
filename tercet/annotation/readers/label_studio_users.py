"""Turns Label Studio's user numbers into annotators. A number holds on one server only."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import pandas as pd

from tercet.annotation.readers.codes import coded
from tercet.annotation.readers.part import Part

# The answers in each annotation, by its id, time and item.
Marks = dict[tuple[Any, ...], dict[str, str]]


def user_names(document: Any) -> dict[str, str] | None:
    """Read ``{"3": "ana@example.org"}``, or the server's own list of users."""
    if isinstance(document, list):
        users = [user for user in document if isinstance(user, Mapping)]
        if users and all({"id", "email", "username"} <= user.keys() for user in users):
            document = {str(user["id"]): user["email"] for user in users}
    if not isinstance(document, Mapping) or not document:
        return None
    if all(number.isdigit() and isinstance(name, str) for number, name in document.items()):
        return dict(document)
    return None


def name_users(parts: Sequence[Part], known: Mapping[str, str]) -> list[str]:
    """Fill in the annotator of each row that has only a user number, and return warnings."""
    exports = [part for part in parts if "user" in part.rows]
    servers = [exports] if known else _by_server(exports)
    unnamed = 0
    for number, server in enumerate(servers, start=1):
        names = {**_emails(server), **known}
        file = server[0].path.name if server else ""
        if sum(other[0].path.name == file for other in servers if other) > 1:
            file = f"export {number}"
        suffix = f" of {file}" if len(servers) > 1 else ""
        unnamed += any([_name(part, names, suffix) for part in server])  # noqa: C419
    if len(servers) > 1 and unnamed:
        return [
            "User numbers hold on one server only, so the users of each export count as "
            "different people. If the exports are from one server, add a file such as "
            'users.json, holding {"3": "Ana", "4": "Ben"}, to those that you name.'
        ]
    return []


def _annotations(part: Part) -> pd.DataFrame:
    columns = ["source_id", "submitted_at", "user", "annotator"]
    return part.rows.reindex(columns=columns).dropna(subset=columns[:2]).astype(object)


def _by_server(exports: Sequence[Part]) -> list[list[Part]]:
    """Exports that hold the very same annotations are from one server."""
    if len(exports) < 2:
        return [list(exports)]
    servers: list[list[tuple[Part, Marks]]] = []
    for part in exports:
        marks = _marks(part)
        same = [any(_overlap(marks, other) for _, other in server) for server in servers]
        joined = [member for server in compress(servers, same) for member in server]
        servers = [server for server, is_same in zip(servers, same, strict=True) if not is_same]
        servers.append([*joined, (part, marks)])
    return [[part for part, _ in server] for server in servers]


def _marks(part: Part) -> Marks:
    rows = _annotations(part)
    items = part.rows["text" if "text" in part.rows else "id"].astype(object)[rows.index]
    answers = part.answers.astype(object).fillna("").loc[rows.index].to_numpy().tolist()
    keys = zip(rows["source_id"], rows["submitted_at"], items, strict=True)
    # A server gives times to the microsecond, so a whole second proves nothing.
    return {
        key: dict(zip(part.answers, row, strict=True))
        for key, row in zip(keys, answers, strict=True)
        if key[1].microsecond
    }


def _overlap(one: Marks, other: Marks) -> bool:
    shared = one.keys() & other.keys()
    return bool(shared) and all(
        other[key].get(question, answer) == answer
        for key in shared
        for question, answer in one[key].items()
    )


def _emails(server: Sequence[Part]) -> dict[str, str]:
    """One export may give an annotation's user by number, and another by address."""
    if len(server) < 2:
        return {}
    rows = pd.concat(map(_annotations, server)).groupby(["source_id", "submitted_at"]).first()
    return dict(rows.dropna().itertuples(index=False))


def _name(part: Part, names: Mapping[str, str], suffix: str) -> bool:
    """Say whether some user is left with a number for a name."""
    users = part.rows.pop("user").astype(object).fillna("")
    given = part.rows["annotator"].astype(object).fillna("")
    numbered = {user for user, name in zip(users, given, strict=True) if user and not name}
    part.rows["annotator"] = coded(
        [
            names.get(user) or name or (user and f"user {user}{suffix}")
            for user, name in zip(users, given, strict=True)
        ]
    )
    if unnamed := bool(numbered - set(names)):
        part.reading.append("annotators are user numbers, which hold on one server only")
    return unnamed
