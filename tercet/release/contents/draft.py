"""Works out everything that a release will hold, and writes nothing."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import pandas as pd

from tercet.core.annotators import count_people
from tercet.core.conditions import MISSING, TIE
from tercet.core.errors import InputError, counted, listing
from tercet.core.scheme import NOT_APPLICABLE, Scheme
from tercet.core.toml import parse_toml
from tercet.formats.release.kinds import GOLD_COLUMNS
from tercet.formats.release.layout import SCHEME, WITHDRAWN
from tercet.formats.release.manifest import Contents, Process
from tercet.formats.release.tables import ANSWER_RECORDS, FIELD_COLUMNS, data_columns, field_columns
from tercet.release.contents import gates, words
from tercet.release.contents.annotators import describe_people, released_model_answers
from tercet.release.contents.flaws import LEEWAY, find_flaws, uneven_splits
from tercet.release.contents.gates import Failure
from tercet.release.contents.gold import (
    agreement_figures,
    label_counts,
    released_gold,
    split_sizes,
    statuses,
)
from tercet.release.contents.origins import describe_sources, reddit_items
from tercet.release.contents.owed import could_change
from tercet.release.contents.privacy import public_scheme
from tercet.release.contents.protocol import read_protocol
from tercet.release.contents.records import Records, counting, read_records
from tercet.release.contents.splits import Placed, assign_splits
from tercet.release.contents.versions import with_released_numbers
from tercet.study.folder import Study
from tercet.study.records.lineage import withdrawn_items

UNLABELLED, OWED, HELD_OUT, IN_TRAIN = "unlabelled", "owed", "held_out", "in_train"
FROZEN = "frozen_test"

_NOTHING_LEFT = {
    OWED: "Open rounds still owe votes that could change every label. Bring them in, or give up "
    "on them with `tercet round close --force`.",
    HELD_OUT: "Collect and label other items.",
    IN_TRAIN: "Release without --evaluation-only. If the splits came with imported data and were "
    "never released, --new-splits sets them aside.",
}


@dataclass(frozen=True)
class Options:
    """How one release is made. `release_study` describes each."""

    allow: Sequence[str] = ()
    leave_out: Sequence[str] = ()
    layouts: Sequence[str] = ()
    details: Sequence[str] = ()
    attributes: Sequence[str] = ()
    evaluation_only: bool = False
    new_splits: bool = False
    reddit_ids: bool = True
    baselines: bool = True


@dataclass(frozen=True)
class Draft:
    """A release before it is written.

    Attributes:
        documents: the scheme and the guidelines, by the name of their file.
        rows: the released items, indexed by id, with their split and gold.
        withheld: the ids of those whose text and context are not to be released.
        records: the other tables, by name.
        failures: the gates that stop it.
        templates: an item of each chain of near duplicates that was divided.
        earlier_splits: ``item``, ``split`` and ``version``, from the releases that can be seen.
        masked: the places in which something was masked.
    """

    contents: Contents
    scheme: Scheme
    documents: dict[str, str]
    rows: pd.DataFrame
    withheld: pd.Index
    records: dict[str, pd.DataFrame]
    failures: list[Failure]
    templates: list[str]
    earlier_splits: pd.DataFrame
    masked: list[str]

    @property
    def public_rows(self) -> pd.DataFrame:
        return _public(self.rows, self.withheld, self.scheme)


def _public(rows: pd.DataFrame, withheld: pd.Index, scheme: Scheme) -> pd.DataFrame:
    hidden = ["text", *(name for name in field_columns(rows, scheme) if name != "details")]
    return rows.assign(**{name: rows[name].mask(rows.index.isin(withheld)) for name in hidden})


class _Selection:
    """The items that are still in the release, and why each other one is not."""

    def __init__(self, rows: pd.DataFrame, options: Options) -> None:
        self.rows, self._options = rows, options
        self.left_out: dict[str, pd.Index] = {}
        self.failures: list[Failure] = []

    def drop(self, reason: str, ids: pd.Index) -> None:
        if len(ids):
            self.left_out[reason] = ids
            self.rows = self.rows.drop(ids)
        if self.rows.empty:
            reasons = ", ".join(f"{len(ids):,} {name}" for name, ids in self.left_out.items())
            mend = _NOTHING_LEFT.get(reason, "Mend those items, or release without --leave-out.")
            raise InputError(f"No item is left to release ({reasons}).", mend)

    def gate(self, failure: Failure | None) -> None:
        if failure and failure.gate in self._options.leave_out:
            self.drop(failure.gate, failure.items)
        elif failure:
            self.failures.append(failure)


def draft_release(study: Study, version: str, options: Options) -> Draft:
    with study.store.reading():  # one state of the study, whatever other commands write
        return _draft(with_released_numbers(study, version), version, options)


def _draft(study: Study, version: str, options: Options) -> Draft:
    records, scheme, wanted = read_records(study), study.scheme, study.settings.release
    if options.new_splits:
        kept = records.placements[records.placements["released"]]
        records = replace(records, placements=kept.assign(imported=False))
    records = words.with_details(records, options.details)
    withheld = reddit_items(records.origins) if options.reddit_ids else records.items.index[:0]
    records = words.without_private_words(study, records, withheld)
    chosen = _Selection(labelled := labelled_items(records, scheme), options)
    chosen.drop(OWED, _unsettled(records, labelled, scheme, wanted.min_votes))

    def check(gate: str, rows: pd.DataFrame) -> Failure | None:
        if gate == "personal":
            places = words.words_by_place(_public(rows, withheld, scheme), scheme)
            naming = words.naming_answers(rows, scheme, records.masker)
            return gates.personal_details(places, naming, records.masker)
        if gate == "votes":
            return gates.too_few_votes(rows, scheme, wanted.min_votes)
        return gates.ties(rows, scheme)

    # Items that are left out take no part in the splits, nor in the gates that follow.
    early = ("ties", "votes", "personal")
    for gate in (name for name in early if name in options.leave_out):
        chosen.gate(check(gate, chosen.rows))
    shares: tuple[float, ...] = (
        (0, 0, 1) if options.evaluation_only else (wanted.train, wanted.validation, wanted.test)
    )
    frozen = _frozen_test(study, records)
    if len(frozen) and (rest := shares[0] + shares[1]):
        shares = (shares[0] / rest, shares[1] / rest, 0)
    graph, templated = records.graph.without_templates(
        chosen.rows.index, max(shares) + LEEWAY, records.templates
    )
    choices = (one.name for one in scheme.targets if GOLD_COLUMNS[one.kind].numbers_labels)
    strata = chosen.rows[["source", *choices]]
    placed = assign_splits(graph, records.placements, strata, shares, study.settings.seed)
    if len(frozen):
        in_test = chosen.rows.index[placed.split[chosen.rows.index] == "test"]
        chosen.drop(FROZEN, in_test.difference(frozen))
    leaks = _place(chosen, placed, records, options)
    for gate in (name for name in early if name not in options.leave_out):
        chosen.gate(check(gate, chosen.rows))
    rows = chosen.rows
    released = records.placements["item"][records.placements["released"]]
    lapsed = records.items.index.intersection(released).difference(labelled.index)
    gone = pd.Index(sorted(withdrawn_items(study).intersection(released)), dtype=object)
    absent = chosen.left_out | {UNLABELLED: lapsed, WITHDRAWN: gone}
    tables = _record_tables(records, rows, placed, absent)
    _check_spans(tables, rows, scheme)
    public = _public(rows, withheld, scheme)
    for name in ANSWER_RECORDS:
        tables[name] = words.public_answers(tables[name], public, scheme, records.masker)
    agreement, latest = agreement_figures(tables["votes"], scheme)
    chosen.gate(gates.low_agreement(rows, scheme, agreement, wanted.min_kappa))
    people = describe_people(study, records, version, options.attributes)
    chosen.gate(people.failure)
    by_models = released_model_answers(study, records, rows.index)
    tables |= {"attributes": people.table, "model_answers": by_models}
    failures = sorted(chosen.failures, key=lambda failure: gates.GATES.index(failure.gate))
    imported, masker = int(placed.imported[rows.index].sum()), records.masker
    free = not imported and not options.evaluation_only and frozen.empty
    left_out = {UNLABELLED: len(records.items) - len(labelled)}
    left_out |= {reason: len(ids) for reason, ids in chosen.left_out.items()}
    contents = Contents(
        version=version,
        **words.curators_words(study, records),
        seed=study.settings.seed,
        settings=release_settings(study, options),
        splits=split_sizes(rows),
        imported_splits=imported,
        left_out={reason: n for reason, n in left_out.items() if n},
        withheld=len(withheld.intersection(rows.index)),
        **words.field_counts(rows, scheme),
        labels=label_counts(rows, scheme),
        sources=describe_sources(tables["origins"]),
        process=_process(study, records, tables),
        protocol=read_protocol(study, version, records, rows),
        cohorts=people.totals,
        models=by_models.groupby("model")["item"].nunique().to_dict(),
        agreement=agreement,
        latest_agreement=latest,
        overrides=[one.problem() for one in failures if one.gate in options.allow],
        flaws=find_flaws(records, rows, leaks, scheme, layouts=bool(options.layouts))
        + uneven_splits(rows, shares if free else None, templated.index),
    )
    scheme_text = public_scheme(scheme, study.scheme_text, masker)
    return Draft(
        contents=contents,
        scheme=parse_toml(scheme_text, Scheme, SCHEME),
        documents={SCHEME: scheme_text, **records.guidelines},
        rows=rows,
        withheld=withheld,
        records=tables,
        failures=[one for one in failures if one.gate not in options.allow],
        templates=list(templated.drop_duplicates().index),
        earlier_splits=records.earlier.splits,
        masked=list(masker.masked),
    )


def _frozen_test(study: Study, records: Records) -> pd.Index:
    """Return the items that were released in test, if no others may join them."""
    placed = records.placements
    is_frozen = (
        placed["released"] & (placed["split"] == "test") & study.settings.release.frozen_test
    )
    return pd.Index(placed["item"][is_frozen])


def labelled_items(records: Records, scheme: Scheme) -> pd.DataFrame:
    items = records.items.rename(
        columns={"target": "source_target", "bias_type": "source_category"}
    )
    data_columns(scheme, {name: None for name in FIELD_COLUMNS if name in items})
    gold = released_gold(records.votes, records.rulings, records.known, scheme)
    gold = gold[~statuses(gold, scheme).isin([MISSING, NOT_APPLICABLE]).all(axis=1)]
    rows = items.join(gold, how="inner").sort_index()
    if rows.empty:
        raise InputError(
            f"There is nothing to release: the study has {counted(len(items), 'item')}, and no "
            "gold label.",
            "Have items labelled with `tercet round open`, or bring in votes or labels with "
            "`tercet import`.",
        )
    return rows


def _unsettled(records: Records, rows: pd.DataFrame, scheme: Scheme, least: int) -> pd.Index:
    """Return the items whose labels owed votes or rulings could overturn, or that need them."""
    reached = statuses(rows[rows.index.isin(records.awaiting_rulings)], scheme)
    # A tie that awaits its ruling fails the gate, as any other does.
    doubted = (reached == "majority").any(axis=1) & ~reached.isin([TIE, "ruling"]).any(axis=1)
    unsettled = reached.index[doubted]
    if records.owed:
        unsettled = unsettled.union(
            could_change(rows, counting(records.votes), records.owed, scheme)
        )
        if short := gates.too_few_votes(rows, scheme, least):
            unsettled = unsettled.union(short.items.intersection([o.item for o in records.owed]))
    return unsettled


def _place(chosen: _Selection, placed: Placed, records: Records, options: Options) -> pd.DataFrame:
    """Give the items their groups and splits, and return the leaks that remain."""
    chosen.drop(HELD_OUT, chosen.rows.index[placed.held_out[chosen.rows.index]])
    chosen.rows = chosen.rows.assign(group=placed.group, split=placed.split)
    # Found while the items in train are still there.
    leaks = gates.leaked(placed, chosen.rows.index)
    chains = replace(placed, group=records.graph.groups(~placed.held_out.to_numpy()))
    in_chains = gates.leaked(chains, chosen.rows.index)
    released = records.placements["item"][records.placements["released"]]
    released = released[released.isin(chosen.rows.index)]
    if options.evaluation_only:
        chosen.drop(IN_TRAIN, chosen.rows.index[chosen.rows["split"] == "train"])
    chosen.gate(gates.leakage(leaks, in_chains, released))
    return leaks


def _record_tables(
    records: Records, rows: pd.DataFrame, placed: Placed, left_out: dict[str, pd.Index]
) -> dict[str, pd.DataFrame]:
    # The votes on items that are left out stay in. Agreement would be flattered without them.
    votes = records.votes.copy(deep=False)
    item = votes["item"].cat
    for place, (name, of_item) in enumerate(
        {"split": rows["split"], "group": placed.group}.items()
    ):
        values = pd.Categorical(of_item.reindex(item.categories))
        votes.insert(place + 1, name, values.take(item.codes.to_numpy()))
    reasons = sorted((key, reason) for reason, ids in left_out.items() for key in ids)
    about_items = {
        "rulings": records.rulings,
        "known_labels": records.known,
        "origins": records.origins,
    }
    return {
        "votes": votes,
        **{name: table[table["item"].isin(rows.index)] for name, table in about_items.items()},
        "corrections": records.corrections,
        "left_out": pd.DataFrame(reasons, columns=["item", "reason"], dtype=object),
    }


def _check_spans(tables: dict[str, pd.DataFrame], rows: pd.DataFrame, scheme: Scheme) -> None:
    answers = [tables[name] for name in ANSWER_RECORDS]
    if misplaced := words.misplaced_spans(answers, rows["text"], scheme):
        raise InputError(
            f"In {counted(len(misplaced), 'item')}, spans were marked on another form of the text, "
            f"so their offsets would give other words: {listing(misplaced)}.",
            "Have those items labelled again, or withdraw them with `tercet withdraw`.",
        )


def _process(study: Study, records: Records, tables: dict[str, pd.DataFrame]) -> Process:
    votes = records.votes
    return Process(
        guidelines=study.guidelines_version,
        annotators=count_people(votes["annotator"]),
        excluded=votes["annotator"][votes["excluded"]].nunique(),
        votes=len(votes),
        rulings=len(tables["rulings"]),
        rounds=records.rounds,
    )


def release_settings(study: Study, options: Options) -> dict[str, object]:
    given = asdict(options)
    del given["allow"]  # only an override that was needed is recorded
    for name in ("details", "attributes"):
        if not given[name]:
            del given[name]
    return study.settings.release.model_dump(exclude={"licence"}) | {
        key: value if isinstance(value, bool) else list(value) for key, value in given.items()
    }
