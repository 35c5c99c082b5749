"""Votes from files that belong to no round of Tercet's."""

import json
import re
from functools import partial

import numpy as np
import pandas as pd

from tercet.annotation.importing.items import study_ids
from tercet.annotation.importing.labels import keep_splits
from tercet.annotation.importing.model_answers import import_model_answers
from tercet.annotation.importing.outcome import Imported, Options, store_submissions
from tercet.core.annotators import anonymous_name, is_anonymous
from tercet.core.errors import InputError, counted, listing
from tercet.core.items import Item, items_of, write_fields
from tercet.core.kinds import KINDS
from tercet.core.submissions import (
    ANSWERED,
    DRAFT,
    EMPTY,
    PLANNED,
    PREDICTION,
    REVISIT,
    Submissions,
)
from tercet.core.text import normalise, person_key
from tercet.core.votes import count_non_votes, count_votes
from tercet.formats.labelled.files import split_named
from tercet.formats.labelled.texts import NO_CONTEXT
from tercet.formats.tables.span_cells import fits
from tercet.formats.votes import VoteFiles
from tercet.formats.votes.codes import split_name
from tercet.formats.votes.spans import on_item_texts
from tercet.formats.votes.unclear import Choice
from tercet.study.folder import Study
from tercet.study.records.annotators import names_by_key
from tercet.study.records.appending import add_submissions
from tercet.study.records.items import read_texts
from tercet.study.records.placement import add_group_values
from tercet.study.records.rounds import IMPORTED_ROUND, imported_round
from tercet.study.records.submissions import read_all_submissions, study_votes
from tercet.study.repeated_imports import round_that_has

_NUMBERED_USER = re.compile(r"user \d+")
_OWN_ID = "id"
_TOO_MANY_TO_MATCH_BY_CHANCE = 20


def import_votes(study: Study, files: VoteFiles, options: Options) -> Imported:
    """Store the files' submissions. Call it inside a write transaction."""
    outcome = Imported("votes", reading=list(files.reading), warnings=list(files.warnings))
    ids = _item_ids(study, files, options, outcome)
    if "split" in files.items:
        splits = files.items["split"].dropna().map(split_named)
        placed = pd.DataFrame({"item": ids, "split": splits, "place": ids.index.to_series()})
        keep_splits(study, placed.dropna(), outcome)
    records = files.submissions.records
    reason = REVISIT if options.revisit and options.round else PLANNED
    records = records.assign(item=records["item"].astype(object).map(ids), reason=reason)
    # A question that is added to the scheme later is not among these either.
    records["asked"] = json.dumps(sorted(files.submissions.answers))
    if options.round or "round" not in records:
        records["round"] = pd.Categorical([options.round or IMPORTED_ROUND] * len(records))
    elif records["round"].isna().any():
        raise InputError("Some rows name no round.", "Fill in the column, or give --round NAME.")
    answers = _on_stored_texts(study, files, records["item"])
    submissions = Submissions(records, answers).take(records["item"].notna())
    submissions = import_model_answers(study, submissions, options, outcome)
    outcome.non_votes = count_non_votes(submissions, study.scheme)
    # Nobody handed these in, and a model's name does not belong among the annotators.
    submissions = submissions.take(~submissions.records["status"].isin([DRAFT, EMPTY, PREDICTION]))
    _refuse_other_counts(study, submissions, options)
    if not options.replace:
        stored = read_all_submissions(study)
        _refuse_other_servers_users(submissions, stored)
        _refuse_one_person_twice(study, submissions, stored)
        _refuse_a_renamed_team(study, submissions, stored)
    for name in records["round"].cat.categories:
        part = submissions.take(submissions.records["round"] == name)
        if len(part):
            round_ = imported_round(study, name)
            store_submissions(outcome, options, partial(add_submissions, study, round_, part))
    are_old = set(options.imported_before.values()) == {True}
    if outcome.submissions and are_old and not options.again:
        _refuse_another_rounds_file(study, outcome.submissions)
    if outcome.submissions and "submitted_at" in records and not options.replace:
        _refuse_older_votes(study, outcome.submissions)
    return outcome


def _item_ids(study: Study, files: VoteFiles, options: Options, outcome: Imported) -> pd.Series:
    """A study knows an item by its text and context, so those must tell the file's items apart."""
    if files.possible_context and NO_CONTEXT not in options.columns.context:
        shown = Choice("", {"context": files.possible_context})
        raise InputError(
            f"Some items have the same text and differ in {listing(files.possible_context)}. They "
            "would become one item, and their votes would replace each other.",
            f"If the annotators saw that with the text, add {shown.flags}. If they are one item, "
            f"add --context {NO_CONTEXT}.",
        )
    rows = files.items.assign(key=files.items.index)
    if not {"text", "context"} <= set(rows):
        return study_ids(study, rows, options, outcome)
    items = items_of(rows.fillna(""))
    whole = pd.Series([item.id for item in items], rows.index)
    twins = whole.duplicated(keep=False) & rows["context"].notna()
    if twins.any():
        # The same exchange in two conversations was judged twice, and each keeps its votes.
        rows["context"] = [
            write_fields({**item.context, _OWN_ID: _own_id(key, item) if twin else ""})
            for item, key, twin in zip(items, rows["key"], twins, strict=True)
        ]
        outcome.reading.append(
            f"{counted(int(twins.sum()), 'item')} have the text and context of another. They stay "
            f"apart, with the file's id as a field {_OWN_ID!r} of their context, and share a split."
        )
    ids = study_ids(study, rows, options, outcome)
    add_group_values(study, zip(ids[twins], whole[twins], strict=True))
    return ids


def _own_id(key: str, item: Item) -> str:
    """Return what an item's name in the file holds besides its text and its context."""
    shown = set(map(normalise, [item.text, *item.context.values()]))
    return ", ".join(value for value in split_name(key) if value not in shown)


def _on_stored_texts(study: Study, files: VoteFiles, ids: pd.Series) -> pd.DataFrame:
    """The study may hold a text spaced or masked otherwise, and spans point into what it holds."""
    answers = files.submissions.answers
    if not (marks := [name for name in answers if KINDS[files.kinds[name]].marks_text]):
        return answers
    given = files.items.reindex(columns=["text"])["text"]
    texts = files.submissions.records["item"].astype(object).map(given)
    stored = ids.map(read_texts(study))
    for name in marks:  # with no text in the file, there is nothing to carry an answer from
        bare = texts.isna() & stored.notna() & answers[name].notna()
        rows = set(zip(ids[bare], answers[name][bare], stored[bare], strict=True))
        if others := sorted({item for item, answer, text in rows if not fits(answer, text)}):
            raise InputError(
                f"The spans under {name!r} were marked on another form of {listing(others, 5)}.",
                "Add a column `text` with the texts as they were marked, or delete those rows.",
            )
    return answers.assign(**{n: on_item_texts(answers[n].array, texts, stored) for n in marks})


def _refuse_other_counts(study: Study, incoming: Submissions, options: Options) -> None:
    """An item's nth voter in one file of counts is not its nth in another."""

    def counts(votes: pd.DataFrame) -> pd.Series:
        nameless = votes[votes["annotator"].map(is_anonymous).astype(bool)]
        nameless = nameless[["item", "question", "round", "label"]].astype(str)
        cells = nameless["round"] + "\0" + nameless["label"]
        return cells.groupby([nameless["item"], nameless["question"]]).agg(sorted)

    if not any(map(is_anonymous, incoming.records["annotator"].unique())):
        return
    new, held = counts(count_votes(incoming, study.scheme, "latest")), counts(study_votes(study))
    both = [(key[0], new[key], held[key]) for key in new.index.intersection(held.index)]
    if options.replace or options.revisit:
        if fewer := [item for item, now, was in both if len(now) < len(was)]:
            raise InputError(
                f"The study has more votes than these counts on {listing(fewer)}, and the rest "
                "would go on counting.",
                "Take back each item's last voters first, as in "
                f'`tercet retract {fewer[0]} "{anonymous_name(len(held[fewer[0]].iloc[0]))}"`.',
            )
    elif other := [item for item, now, was in both if now != was]:
        raise InputError(
            f"The study already has counts for {counted(len(other), 'item')} of these, such as "
            f"{other[0]}, which may or may not be the same votes.",
            "For further votes, add the counts up in one file, and import it into the same round "
            "with --replace. For the same people's second look, pass --revisit.",
        )


def _refuse_other_servers_users(incoming: Submissions, stored: Submissions) -> None:
    """``user 3`` of one Label Studio server is not ``user 3`` of another."""

    def marks(submissions: Submissions, users: set[str]) -> set[tuple[object, ...]]:
        rows = submissions.records[submissions.records["annotator"].isin(users)]
        return set(zip(rows["annotator"], rows["item"], rows["source_id"], strict=True))

    names = {
        name for name in incoming.records["annotator"].unique() if _NUMBERED_USER.fullmatch(name)
    }
    shared = names & set(stored.records["annotator"].unique())
    if (
        shared
        and "source_id" in incoming.records
        and not marks(incoming, shared) & marks(stored, shared)
    ):
        raise InputError(
            f"The study already has {listing(sorted(shared))} from another export, and user "
            "numbers hold on one server only.",
            'Name the people: add a file users.json, such as {"3": "Ana"}, to this command. If '
            "the numbers do mean the same people, pass --replace.",
        )


def _people(study: Study, records: pd.DataFrame) -> list[str]:
    names = names_by_key(study)
    return [names.get(person_key(name), name) for name in records["annotator"].tolist()]


def _refuse_one_person_twice(study: Study, incoming: Submissions, stored: Submissions) -> None:
    """One export calls a person ``user 3``, and another gives their address."""
    key = ["item", "source_id", "submitted_at"]
    if not set(key) <= set(incoming.records):
        return
    ours = incoming.records[key].assign(person=_people(study, incoming.records))
    both = ours.dropna().astype(object).merge(stored.records[[*key, "annotator"]].astype(object))
    # A server gives times to the microsecond, so a whole second proves nothing.
    exact = [time.microsecond > 0 for time in both["submitted_at"]]
    twins = both[(both["person"] != both["annotator"]) & np.array(exact, dtype=bool)]
    if pairs := sorted(set(zip(twins["annotator"], twins["person"], strict=True))):
        raise InputError(
            "The study has these very annotations under other names, so they would count twice: "
            f"{listing(f'{old} is {new}' for old, new in pairs)}.",
            "Join each pair with `tercet annotator alias ALIAS NAME`, then import again.",
        )


def _refuse_a_renamed_team(study: Study, incoming: Submissions, stored: Submissions) -> None:
    """A copy of a file can have pseudonyms, or lack the column that named its people.

    One person may agree with another throughout. People who differ do not each have a double.
    """

    def fingerprints(submissions: Submissions) -> pd.DataFrame:
        votes = count_votes(submissions, study.scheme, "latest")
        hashes = pd.util.hash_pandas_object(votes[["item", "question", "label"]], index=False)
        return hashes.groupby(votes["annotator"].astype(str)).agg(["sum", "size"]).reset_index()

    if not len(stored):
        return
    is_new = ~pd.Series(_people(study, incoming.records)).isin(stored.records["annotator"])
    if incoming.records["annotator"][is_new].nunique() < 2:
        return
    new, held = fingerprints(incoming.take(is_new)), fingerprints(stored)
    doubles = new.merge(held, on=["sum", "size"], suffixes=("", "_held"))
    doubles = doubles.drop_duplicates("annotator")
    differing = doubles.drop_duplicates("sum")
    is_team = len(doubles) == len(new) and len(differing) > 1
    if is_team and differing["size"].sum() >= _TOO_MANY_TO_MATCH_BY_CHANCE:
        pairs = zip(doubles["annotator"], doubles["annotator_held"], strict=True)
        raise InputError(
            "Each new name has the very votes of somebody whom the study has, so they would count "
            f"twice: {listing(f'{name} has those of {other}' for name, other in pairs)}.",
            "If they are the same people, the study needs nothing from this file, and `tercet "
            "annotator alias ALIAS NAME` joins their names. If they are others, pass --replace.",
        )


def _refuse_another_rounds_file(study: Study, added: int) -> None:
    """As a later round, an old file would undo every correction and retraction made since."""
    with study.store.reading() as db:
        held = round_that_has(db, added)
    if held:
        raise InputError(
            f"The study has this very file in the round {held!r}. In another round, its votes "
            "would count as second answers, and outrank any that were corrected or retracted.",
            "It need not be imported. If the same answers were really given twice, pass --again.",
        )


def _refuse_older_votes(study: Study, added: int) -> None:
    """A new round comes last, so votes that were given before it would displace later ones."""
    records = read_all_submissions(study).records
    timed = records[records["submitted_at"].notna() & (records["status"] == ANSWERED)]
    last = timed.drop_duplicates(["item", "account", "round"], keep="last")
    last = last[last["reason"] == PLANNED]
    new = last[last.index >= len(records) - added]
    both = new.merge(last.drop(new.index), on=["item", "account"], suffixes=("", "_held"))
    # Some files give only the day.
    older = both["submitted_at"] < both["submitted_at_held"] - pd.Timedelta(days=1)
    if len(both := both[older & (both["round"] > both["round_held"])]):
        held = str(both["round_held"].iloc[0])
        raise InputError(
            f"{counted(len(both), 'submission')} are dated before the same people's votes in the "
            f"round {held!r}, and would count as coming after them.",
            f"If that round was a second look, import its file again with --round {held} "
            "--revisit --again, and then this one. If the dates are wrong, pass --replace.",
        )
