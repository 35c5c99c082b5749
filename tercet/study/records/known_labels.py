"""Labels that come with an item and need no votes: imported gold, weak labels and controls."""

import json
from typing import Literal

import pandas as pd

from tercet.study.folder import Study
from tercet.study.records.lineage import current_target, span_mover, with_current_items
from tercet.study.records.quotations import answer_blanker
from tercet.study.store import now

LabelKind = Literal["imported", "weak", "control"]

_LATEST = """
SELECT item, kind, source, question, labels FROM known_labels
WHERE id IN (SELECT max(id) FROM known_labels GROUP BY item, kind, source, question) ORDER BY id
"""


def add_known_labels(study: Study, labels: pd.DataFrame, kind: LabelKind, source: str) -> int:
    """Record what a source says, and return for how many items and questions that is news.

    Args:
        labels: the columns ``item``, ``question`` and ``label`` (missing where the source gives
            none). Labels outside the scheme, and rows that contradict each other, are kept. Equal
            rows are one, unless a column ``repeat`` tells them apart.
        source: a later word from the same source replaces its earlier one.
    """
    with study.store.writing() as db:
        news = _news(study, labels, _said_before(study, kind, source))
        db.executemany(
            "INSERT INTO known_labels VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            ((item, kind, source, question, cell, now()) for item, question, cell in news),
        )
    return len(news)


def only_repeats_earlier_labels(
    study: Study, labels: pd.DataFrame, kind: LabelKind, source: str
) -> bool:
    """Tell whether all that these labels would change is to bring back ones since revised."""
    before = _said_before(study, kind, source)
    news = _news(study, labels, before) if before else []
    return any(cell != "[]" for *_, cell in news) and set(news) <= {
        *before,
        *((item, question, "[]") for item, question, _ in before),
    }


def _said_before(study: Study, kind: LabelKind, source: str) -> list[tuple[str, str, str]]:
    query = "SELECT item, question, labels FROM known_labels WHERE kind = ? AND source = ?"
    with study.store.reading() as db:
        return db.execute(f"{query} ORDER BY id", (kind, source)).fetchall()


def _news(
    study: Study, labels: pd.DataFrame, before: list[tuple[str, str, str]]
) -> list[tuple[str, str, str]]:
    said: dict[tuple[str, str], set[tuple[str, int]]] = {}
    blanked = answer_blanker(study)
    rows = labels.reindex(columns=["item", "question", "label", "repeat"], fill_value=0)
    for item, question, label, repeat in rows.to_numpy(dtype=object):
        given = [] if pd.isna(label) else [(blanked(question, label), repeat)]
        said.setdefault((item, question), set()).update(given)
    standing = {(item, question): cell for item, question, cell in before}
    return [
        (item, question, cell)
        for (item, question), values in sorted(said.items())
        if (cell := json.dumps(sorted(label for label, _ in values)))
        != standing.get((item, question), "[]")
    ]


def read_known_labels(study: Study, *kinds: LabelKind) -> pd.DataFrame:
    """Return ``item``, ``question``, ``label``, ``kind``, ``source`` and ``as_given``.

    ``label`` is in the scheme's spelling, and is missing where the label as given is outside
    the scheme. An item has several rows for a question where its sources differ. If a source
    lists one written answer twice, a column ``repeat`` numbers such rows from 0.
    """
    with study.store.reading():
        rows = study.store.frame(_LATEST)
        if move := span_mover(study):
            cells = rows[["item", "question", "labels"]].itertuples(index=False)
            rows["labels"] = [
                json.dumps([move(item, question, label) for label in json.loads(cell)])
                for item, question, cell in cells
            ]
        rows = with_current_items(study, rows[rows["kind"].isin(kinds)])
    targets = {name: current_target(study, name) for name in rows["question"].unique()}
    rows["question"] = rows["question"].map({name: one.name for name, one in targets.items()})
    rows = rows.drop_duplicates(["item", "kind", "source", "question"], keep="last")
    parsed = {cell: json.loads(cell) for cell in rows["labels"].unique()}
    rows = rows.assign(as_given=[parsed[cell] for cell in rows["labels"]]).explode("as_given")
    rows = rows.dropna(subset="as_given").reset_index(drop=True)
    pairs = list(zip(rows["question"], rows["as_given"], strict=True))
    spelling = {pair: current_target(study, pair[0]).canonical(pair[1]) for pair in set(pairs)}
    rows["label"] = pd.Series([spelling[pair] for pair in pairs], dtype=object)
    rows = rows[["item", "question", "label", "kind", "source", "as_given"]].astype(object)
    if any(len(set(answers)) < len(answers) for answers in parsed.values()):
        rows["repeat"] = rows.groupby(list(rows.columns), dropna=False).cumcount()
    return rows


def control_items(study: Study) -> set[str]:
    """Return the ids of the controls."""
    rows = study.store.frame("SELECT DISTINCT item FROM known_labels WHERE kind = 'control'")
    return {*rows["item"], *with_current_items(study, rows)["item"]}


def read_controls(study: Study) -> pd.DataFrame:
    """Return the known answers that are scored, as ``item``, ``question`` and ``label``."""
    rows = read_known_labels(study, "control").dropna(subset="label")
    written = [one.name for one in study.scheme.questions if one.behaviour.is_written]
    rows = rows[~rows["question"].isin(written)]  # other words can be just as right
    latest = rows.drop_duplicates(["item", "question"], keep="last")
    return latest[["item", "question", "label"]].reset_index(drop=True)
