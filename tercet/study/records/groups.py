"""The pair and thread ids that files gave items. One id is one group, whatever file it came in."""

from collections import defaultdict
from collections.abc import Iterable

from tercet.core.text import digest, label_key
from tercet.study.folder import Study

# A study of format 1 has these values only in its origins, as the source's name and the hash.
_ONLY_IN_ORIGINS = """
SELECT DISTINCT group_key FROM origins
WHERE group_key != '' AND item NOT IN (SELECT item FROM group_values)
"""


def value_hash(value: str) -> str:
    """Return what is stored of a value, which may be a user's name or a text. It never changes."""
    return digest(label_key(value))


def add_group_values(study: Study, values: Iterable[tuple[str | None, str]]) -> None:
    """Put each item in the group of its value. Blank values and missing items are passed over."""
    rows = {(item, value_hash(value)) for item, value in values if item and value.strip()}
    if not rows:
        return
    with study.store.writing() as db:
        earlier_keys = defaultdict(list)
        for (key,) in db.execute(_ONLY_IN_ORIGINS):
            earlier_keys[key.rpartition(":")[2]].append(key)
        rows |= {(item, key) for item, hashed in rows for key in earlier_keys.get(hashed, ())}
        db.executemany("INSERT OR IGNORE INTO group_values VALUES (?, ?)", sorted(rows))


def items_with_values(study: Study, values: Iterable[str]) -> set[str]:
    """Return the items that have any of these values."""
    hashes = set(map(value_hash, values))
    with study.store.reading() as db:
        rows = db.execute("SELECT item, hash FROM group_values")
        return {item for item, hashed in rows if hashed in hashes}
