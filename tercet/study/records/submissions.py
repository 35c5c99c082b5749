"""Reading submissions and votes from the store, and retracting them."""

import json
from collections.abc import Collection

import numpy as np
import orjson
import pandas as pd
from numpy.typing import NDArray

from tercet.core.annotators import AnnotatorKind
from tercet.core.errors import InputError
from tercet.core.submissions import ANSWERED, RETRACTED, UNASSIGNED, Submissions
from tercet.core.votes import Which, by_excluded, marked_votes
from tercet.study.folder import Study
from tercet.study.records.annotators import find_annotator, read_annotators, read_exclusions
from tercet.study.records.appending import add_submissions
from tercet.study.records.known_labels import control_items
from tercet.study.records.lineage import (
    current_item,
    current_label,
    current_target,
    span_mover,
    votes_moved_to,
    with_current_items,
)
from tercet.study.records.rounds import Round, read_rounds

_ALIKE = ["round", "annotator", "status", "reason", "answers", "file", "asked", "author"]
_CATEGORIES = ("annotator", "account", "status", "reason", "file")
_POSITION = """(SELECT id FROM assignments a WHERE (a.round, a.item, a.annotator) =
    (submissions.round, submissions.item, submissions.annotator)) AS position"""


def read_all_submissions(
    study: Study,
    round_: Round | None = None,
    *,
    positions: bool = False,
    items: Collection[str] | None = None,
) -> Submissions:
    """Return every submission as it was handed in, with each person under their own name.

    ``account`` is the name that it came under. Those on controls and withdrawn items, and those
    of qualification and adjudication rounds, are included. For figures use `read_submissions`.

    Args:
        positions: add ``position``, which rises in the order in which work was assigned.
        items: read only the submissions that were stored under these ids.
    """
    with study.store.reading():
        own, records, codes = _stored_rows(study, round_, items, positions)
        rounds = read_rounds(study)
        annotators = read_annotators(study)
        left_out = [(one.name, name) for one in rounds for name in read_exclusions(study, one.id)]
    names = {key: one.name for key, one in annotators.items()}
    if (by_another := records["author"] != "").any():
        by_another &= records["author"].map(names) != records["annotator"].map(names)
        records.loc[by_another, "status"] = UNASSIGNED
    records["asked"] = records["asked"].map(
        {cell: _asked_now(study, cell) for cell in records["asked"].unique()}
    )
    position = pd.Index([one.id for one in rounds]).get_indexer(records["round"].astype(int))
    answers = _decoded(study, records.pop("answers").where(records["status"] == ANSWERED, "{}"))
    records["round"] = pd.Categorical.from_codes(position, [r.name for r in rounds], ordered=True)
    versions = np.array([one.guidelines for one in rounds], dtype=object)
    records["guidelines"] = pd.Categorical(versions[position])
    records["account"] = records["annotator"]
    kinds = {key: one.kind for key, one in annotators.items()}
    records["annotator_kind"] = pd.Categorical(records["account"].map(kinds))
    records["annotator"] = records["annotator"].map(names)
    if left_out:
        work = pd.MultiIndex.from_frame(records[["round", "annotator"]])
        records["excluded"] = work.isin(left_out)
    records = records.astype(dict.fromkeys(_CATEGORIES, "category"))
    records, answers = (one.take(codes).reset_index(drop=True) for one in (records, answers))
    return Submissions(pd.concat([own, records], axis=1), answers)


def _stored_rows(
    study: Study, round_: Round | None, items: Collection[str] | None, positions: bool
) -> tuple[pd.DataFrame, pd.DataFrame, NDArray[np.intp]]:
    """Return each row's own cells, the distinct combinations of the rest, and which each row has.

    Most rows are alike but for their item and time, so what is done to them is done once.
    """
    where, given = ["true"], list[object]()
    if round_:
        where, given = ["round = ?"], [round_.id]
    if items is not None:
        where.append("item IN (SELECT value FROM json_each(?))")
        given.append(json.dumps(list(items)))
    own = study.store.frame(
        f"SELECT json_array({', '.join(_ALIKE)}) AS alike, item, source_id, submitted_at, seconds, "
        f"comment{f', {_POSITION}' if positions else ''} FROM submissions "
        f"WHERE {' AND '.join(where)} ORDER BY id",
        given,
    )
    codes, distinct = pd.factorize(own.pop("alike"))
    own["submitted_at"] = pd.to_datetime(own["submitted_at"].astype("Int64"), unit="us", utc=True)
    types = {"item": "category", "seconds": float, **({"position": float} if positions else {})}
    alike = pd.DataFrame(map(orjson.loads, distinct), columns=_ALIKE, dtype=object)
    return own.astype(types), alike, codes


def items_begun_before(study: Study, round_: Round) -> frozenset[str]:
    """Return the items that somebody had answered or skipped when the round opened.

    An item that has been corrected is there under each of its ids.
    """
    query = (
        "SELECT DISTINCT item FROM submissions WHERE status IN ('answered', 'skipped') "
        "AND recorded_at < (SELECT opened_at FROM rounds WHERE id = ?)"
    )
    begun = set(with_current_items(study, study.store.frame(query, [round_.id]))["item"])
    return frozenset(begun | {old for old, new in votes_moved_to(study).items() if new in begun})


def _asked_now(study: Study, asked: str) -> str:
    """Carry a list of questions to their present names."""
    found = map(study.scheme.find, json.loads(asked or "[]"))
    return asked and json.dumps([one.name for one in found if one])


def _decoded(study: Study, encoded: pd.Series) -> pd.DataFrame:
    codes, distinct = pd.factorize(encoded)
    patterns = []
    for cell in distinct:
        given = [(current_target(study, name), label) for name, label in json.loads(cell).items()]
        patterns.append({one.name: current_label(study, one, label) for one, label in given})
    return pd.DataFrame(
        {
            one.name: pd.Categorical([pattern.get(one.name) for pattern in patterns]).take(codes)
            for one in study.scheme.questions
        }
    )


def read_submissions(
    study: Study, *, controls: bool = False, kind: AnnotatorKind = "person", positions: bool = False
) -> Submissions:
    """Return the submissions on the study's items, or with `controls` those on its controls.

    Withdrawn items and adjudicators' work are left out. Excluded annotators are included.
    Those of a model are read only by asking for that `kind`.
    """
    with study.store.reading():
        known = control_items(study)
        earlier_ids = (old for old, new in votes_moved_to(study).items() if new in known)
        wanted = {*known, *earlier_ids} if controls else None
        stored = read_all_submissions(study, positions=positions, items=wanted)
        records = with_current_items(study, stored.records)
        on_controls = records["item"].isin(known)
        ruling_rounds = [one.name for one in read_rounds(study) if one.kind.gives_rulings]
        move = span_mover(study)
    records = records[(on_controls == controls) & ~records["round"].isin(ruling_rounds)]
    records = records[records["annotator_kind"] == kind]
    for column in ("item", "annotator", "round", "guidelines"):
        records[column] = records[column].astype("category").cat.remove_unused_categories()
    answers = stored.answers.loc[records.index]
    if move:
        items = stored.records["item"].loc[records.index].tolist()
        for name in (one.name for one in study.scheme.questions if one.behaviour.marks_text):
            cells = zip(items, answers[name].tolist(), strict=True)
            carried = [None if pd.isna(cell) else move(item, name, cell) for item, cell in cells]
            answers = answers.assign(**{name: pd.Categorical(carried)})
    return Submissions(records.reset_index(drop=True), answers.reset_index(drop=True))


def study_votes(study: Study, *, which: Which = "latest") -> pd.DataFrame:
    """Return the study's votes, one a row. Controls are never among them.

    Args:
        which: ``"latest"`` gives the votes behind gold: each person's answers that stand now,
            without excluded annotators. ``"first-pass"`` gives those behind headline agreement,
            which neither a second look nor an exclusion changes. ``"every-round"`` gives all,
            with the marks ``first``, ``latest`` and ``excluded``.

    Returns:
        The columns ``item``, ``annotator``, ``question``, ``label`` and ``round``, among others.
        ``first_pass`` marks the votes behind headline agreement, and ``whole_first_pass`` says
        whether the frame holds all of those. `agree` reads both, and stops if it does not.
    """
    with study.store.reading():
        votes = marked_votes(read_submissions(study), study.scheme)
        votes["excluded"] = by_excluded(votes, read_exclusions(study))
    if which == "every-round":
        return votes
    kept = votes["first_pass"] if which == "first-pass" else votes["latest"] & ~votes["excluded"]
    whole = not (votes["first_pass"] & ~kept).any()
    votes = votes[kept].drop(columns=["first", "latest", "excluded"]).reset_index(drop=True)
    return votes.assign(whole_first_pass=whole)


def retract_votes(study: Study, item: str, annotator: str, *, reason: str) -> int:
    """Take back all that one person said about one item. The earlier records stay in the store.

    Use it for answers that were never that person's, such as a row under the wrong name. It
    removes them from agreement as well as from gold. Returns the number of votes that this ends.
    """
    with study.store.writing():
        key, name = current_item(study, item), find_annotator(study, annotator)
        records = read_all_submissions(study).records
        rounds = {one.name: one for one in read_rounds(study) if not one.kind.gives_rulings}
        current = with_current_items(study, records[records["round"].isin(list(rounds))])
        rows = current.index[(current["item"] == key) & (current["annotator"] == name)]
        if rows.empty:
            raise InputError(
                f"{name} has handed in no votes for item {key}.",
                "Check both. To take a ruling back, use `tercet adjudicate --ruling QUESTION=`.",
            )
        before = len(study_votes(study, which="every-round"))
        theirs = records.loc[rows].drop_duplicates("round", keep="last")
        for last in theirs[theirs["status"] != RETRACTED].itertuples():
            # Under the name that was given, so that undoing an alias takes it along.
            event = pd.DataFrame(
                {"item": last.item, "annotator": [annotator], "reason": last.reason}
            ).assign(status=RETRACTED, comment=reason)
            nothing = pd.DataFrame(index=event.index)
            add_submissions(study, rounds[last.round], Submissions(event, nothing), again=True)
        return before - len(study_votes(study, which="every-round"))


def count_comments(study: Study, keys: list[str]) -> int:
    query = "SELECT count(*) FROM submissions WHERE comment != '' AND annotator = ?"
    with study.store.reading() as db:
        return sum(db.execute(query, (key,)).fetchone()[0] for key in keys)
