"""What annotators say of themselves. Unlike their votes, it can be changed and erased."""

import pandas as pd

from tercet.core.attributes import DECLINED, attribute_frame, one_value_each
from tercet.core.text import name_key
from tercet.study.folder import Study
from tercet.study.records.annotators import (
    find_annotator,
    forgotten_among,
    read_annotators,
    register,
)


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


def erase_attributes(study: Study, annotator: str) -> int:
    """Erase all of one person's attributes, under any alias, and return their number."""
    with study.store.writing() as db:
        name = find_annotator(study, annotator)
        keys = [(key,) for key, one in read_annotators(study).items() if one.name == name]
        erased = db.executemany("DELETE FROM attributes WHERE annotator = ?", keys).rowcount
    with study.store.connection() as db:  # deleted rows are overwritten, once the log is applied
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return erased
