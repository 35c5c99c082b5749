"""What annotators say of themselves. Unlike their votes, it can be changed and erased."""

import pandas as pd

from tercet.core.attributes import DECLINED, attribute_frame, one_value_each
from tercet.core.text import name_key
from tercet.study.folder import Study
from tercet.study.records.annotators import (
    find_annotator,
    forgotten_among,
    names_by_key,
    read_annotators,
    register,
)
from tercet.study.store import now


def read_attributes(study: Study) -> pd.DataFrame:
    """Return ``annotator``, ``attribute`` and ``value``, with each person under their own name.

    A value can be "(prefer not to say)", or "(conflicting)" where somebody gave two.
    """
    with study.store.reading() as db:
        who = read_annotators(study)
        rows = db.execute("SELECT annotator, name, value FROM attributes").fetchall()
    people = (
        (who[key].name, name, value) for key, name, value in rows if who[key].kind == "person"
    )
    return one_value_each(attribute_frame(people))


def save_attributes(study: Study, people: pd.DataFrame) -> int:
    """Store a frame such as `attribute_frame` gives, and return how many values it changed.

    A value takes the place of the person's earlier one, unless they had declined to give it.
    """
    changed = 0
    with study.store.writing() as db:
        forgotten = list(forgotten_among(study, people["annotator"].unique()))
        people = people[~people["annotator"].isin(forgotten)]  # an old file brings nobody back
        keys = register(study, people["annotator"].unique())
        rows = db.execute("SELECT annotator, name, value FROM attributes").fetchall()
        held = {(key, name): value for key, name, value in rows}
        spelled = {name_key(name): name for _, name in held}
        for annotator, attribute, value in one_value_each(people).itertuples(index=False):
            place = (keys[annotator], spelled.get(name_key(attribute), attribute))
            if held.get(place) not in (DECLINED, value):
                changed += place in held
                db.execute("INSERT OR REPLACE INTO attributes VALUES (?, ?, ?)", (*place, value))
    return changed


def with_erased_attributes(study: Study) -> set[str]:
    """Return every key, aliases included, of the people whose attributes stand erased."""
    with study.store.reading() as db:
        query = "SELECT annotator, erased FROM attribute_erasures ORDER BY recorded_at, id"
        events = db.execute(query).fetchall()
        names = names_by_key(study) if events else {}
    latest = {names[key]: erased for key, erased in events}
    return {key for key, name in names.items() if latest.get(name)}


def set_attributes_erased(study: Study, annotator: str, erased: bool) -> int:
    """Record that a person's attributes are erased, or may be stored again. Returns how many go."""
    with study.store.writing() as db:
        name = find_annotator(study, annotator)
        keys = [key for key, person in names_by_key(study).items() if person == name]
        query = "INSERT INTO attribute_erasures VALUES (NULL, ?, ?, ?)"
        db.executemany(query, [(key, erased, now()) for key in keys])
        return apply_attribute_erasures(study)


def apply_attribute_erasures(study: Study) -> int:
    """Delete the attributes that stand erased, and return their number."""
    with study.store.writing() as db:
        keys = zip(with_erased_attributes(study))
        return db.executemany("DELETE FROM attributes WHERE annotator = ?", keys).rowcount


def copy_attribute_erasures(source: Study, target: Study) -> int:
    """Erase from another copy of a study the attributes that the study has erased."""
    query = "SELECT annotator, erased, recorded_at FROM attribute_erasures ORDER BY id"
    with source.store.reading() as theirs, target.store.writing() as db:
        held, known = set(db.execute(query)), names_by_key(target)
        news = [one for one in theirs.execute(query) if one[0] in known and one not in held]
        db.executemany("INSERT INTO attribute_erasures VALUES (NULL, ?, ?, ?)", news)
        # What it holds of these people is from before, even if some was stored again since.
        people = {known[key] for key, erased, _ in news if erased}
        keys = [(key,) for key, name in known.items() if name in people]
        return db.executemany("DELETE FROM attributes WHERE annotator = ?", keys).rowcount
