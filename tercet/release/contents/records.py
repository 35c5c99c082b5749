"""One snapshot of a study, with people under pseudonyms and every table in a fixed order."""

from dataclasses import dataclass

import pandas as pd

from tercet.core.annotators import count_people, is_anonymous
from tercet.core.scheme import Scheme
from tercet.core.submissions import Submissions
from tercet.core.votes import by_excluded, marked_votes
from tercet.formats.release.layout import GUIDELINES, earlier_guidelines_file
from tercet.formats.release.manifest import RoundSummary
from tercet.formats.sources.registry import public_sources
from tercet.release.contents.earlier import Earlier, read_earlier
from tercet.release.contents.origins import public_origins
from tercet.release.contents.owed import Owed, read_awaiting_rulings, read_owed
from tercet.release.contents.privacy import Masker, study_masker
from tercet.release.contents.splits import Graph
from tercet.study.folder import Study
from tercet.study.records.annotators import names_by_key, pseudonyms, read_exclusions
from tercet.study.records.items import read_items, read_origins
from tercet.study.records.known_labels import read_known_labels
from tercet.study.records.lineage import follow
from tercet.study.records.models import require_known_kinds
from tercet.study.records.placement import (
    read_corrections,
    read_keys,
    read_links,
    read_placements,
    read_templates,
)
from tercet.study.records.rounds import read_document, read_rounds
from tercet.study.records.rulings import read_rulings
from tercet.study.records.submissions import read_submissions

_VOTE_FACTS = ("item", "question", "annotator", "label", "round", "reason")


@dataclass(frozen=True)
class Records:
    """What a release is made from. Times, comments and the reasons for rulings are not in it:
    they can name people, or tell who they are.

    Attributes:
        items: indexed by id, in order.
        votes: ``item``, ``question``, ``annotator``, ``label``, ``round`` and ``reason``, with
            the marks ``first_pass``, ``first``, ``latest`` and ``excluded``.
        owed: the answers that open rounds still wait for.
        placements: as the store has them, with the splits of the `earlier` releases.
        guidelines: the present ones and those that rounds used, by the name of their file.
    """

    items: pd.DataFrame
    origins: pd.DataFrame
    votes: pd.DataFrame
    owed: list[Owed]
    awaiting_rulings: set[str]
    rulings: pd.DataFrame
    known: pd.DataFrame
    graph: Graph
    templates: list[str]
    earlier: Earlier
    placements: pd.DataFrame
    corrections: pd.DataFrame
    rounds: list[RoundSummary]
    guidelines: dict[str, str]
    masker: Masker


def first_pass(votes: pd.DataFrame) -> pd.DataFrame:
    """Select the released votes behind headline agreement."""
    return votes[votes["first_pass"]]


def counting(votes: pd.DataFrame) -> pd.DataFrame:
    """Select the released votes behind gold."""
    return votes[votes["latest"] & ~votes["excluded"]]


def first_answers(votes: pd.DataFrame) -> pd.DataFrame:
    """Select the released votes behind soft labels. Format 1 took those behind gold."""
    return votes[votes["first"] & ~votes["excluded"]] if "first" in votes else counting(votes)


def read_records(study: Study) -> Records:
    with study.store.reading():
        names = names_by_key(study)
        masker = study_masker(study)
        hidden = pseudonyms(study, list(names.values()))
        # These stand for no one person, and agreement knows them by their names.
        hidden |= {name: name for name in hidden if is_anonymous(name)}
        votes = _votes(read_submissions(study), study.scheme, list(read_exclusions(study)))
        require_known_kinds(study, votes["annotator"].unique())
        rounds = _rounds(study, votes, masker)
        votes["annotator"] = _renamed(votes["annotator"], hidden)
        round_names = {name: masker.name(name, "rounds' names") for name in votes["round"].unique()}
        votes["round"] = _renamed(votes["round"], round_names)
        rulings = read_rulings(study).drop(columns="reason")
        rulings["adjudicator"] = rulings["adjudicator"].map(hidden).astype(object)
        known = read_known_labels(study, "imported", "weak")
        known["source"] = _sources(known["source"], masker)
        known["as_given"] = known["label"].fillna(
            masker.names(known["as_given"], "imported labels")
        )
        items = masker.facts(read_items(study).set_index("id"))
        items["source"] = _sources(items["source"], masker)
        keys = read_keys(study)
        earlier = read_earlier(study, pd.Index(keys["item"].unique()))
        keys = pd.concat([keys, pd.DataFrame({"item": earlier.lost, "key": earlier.lost})])
        owed = [one._replace(annotator=hidden.get(one.annotator, "")) for one in read_owed(study)]
        return Records(
            items=items,
            origins=_origins(study, masker),
            votes=votes.sort_values(list(votes.columns), ignore_index=True),
            owed=owed,
            awaiting_rulings=read_awaiting_rulings(study),
            rulings=rulings,
            known=known.drop_duplicates().sort_values(list(known.columns), ignore_index=True),
            graph=Graph.of(keys, pd.concat([read_links(study), earlier.links])),
            templates=read_templates(study),
            earlier=earlier,
            placements=_placements(study, earlier),
            corrections=_corrections(study, items.index),
            rounds=rounds,
            guidelines=_guidelines(study, rounds, masker),
            masker=masker,
        )


def _placements(study: Study, earlier: Earlier) -> pd.DataFrame:
    seen = earlier.splits[["item", "split"]].assign(imported=False, released=True)
    both = pd.concat([read_placements(study), seen])
    return both.groupby(["item", "split"], as_index=False).any()


def _renamed(cells: pd.Series, names: dict[str, str] | None = None) -> pd.Categorical:
    """Rename the categories and sort them, so that the order of import does not show."""
    held = cells.astype("category").cat.remove_unused_categories().cat
    renamed = held.categories if names is None else [names[one] for one in held.categories]
    codes, categories = pd.factorize(pd.Index(renamed, dtype=str), sort=True)
    return pd.Categorical.from_codes(codes[held.codes.to_numpy()], categories)


def _votes(submissions: Submissions, scheme: Scheme, excluded: list[str]) -> pd.DataFrame:
    votes = marked_votes(submissions, scheme).reset_index(drop=True)
    votes = votes.assign(
        **{name: _renamed(votes[name]) for name in ("item", "label", "reason")},
        excluded=by_excluded(votes, excluded),
    )
    return votes[[*_VOTE_FACTS, "first_pass", "first", "latest", "excluded"]]


def _rounds(study: Study, votes: pd.DataFrame, masker: Masker) -> list[RoundSummary]:
    sizes = votes.groupby("round", observed=True).agg(
        annotators=("annotator", count_people), items=("item", "nunique"), votes=("item", "size")
    )
    return [
        RoundSummary(
            name=masker.name(one.name, "rounds' names"),
            via=one.via,
            guidelines=one.guidelines,
            **sizes.loc[one.name].to_dict(),
        )
        for one in read_rounds(study)
        if one.name in sizes.index
    ]


def _guidelines(study: Study, rounds: list[RoundSummary], masker: Masker) -> dict[str, str]:
    texts = {GUIDELINES: study.guidelines}
    for version in {one.guidelines for one in rounds} - {"unknown", study.guidelines_version}:
        texts[earlier_guidelines_file(version)] = read_document(study, "guidelines", version)
    return {name: masker.prose(text, "the guidelines") for name, text in texts.items()}


def _corrections(study: Study, items: pd.Index) -> pd.DataFrame:
    """Leave out those that end in a control or a withdrawn item."""
    corrections = read_corrections(study)
    ends = follow(dict(corrections.itertuples(index=False)))
    kept = corrections[corrections["old"].map(ends).isin(items)]
    return kept.rename(columns={"new": "item", "old": "replaces"})


def public_source(name: str, masker: Masker) -> str:
    return name if name in public_sources() else masker.name(name, "sources' names")


def _sources(cells: pd.Series, masker: Masker) -> pd.Series:
    parts = {
        cell: sorted({public_source(name, masker) for name in cell.split("+")})
        for cell in cells.unique()
    }
    return cells.map({cell: "+".join(names) for cell, names in parts.items()}).astype(object)


def _origins(study: Study, masker: Masker) -> pd.DataFrame:
    origins = public_origins(read_origins(study))
    origins = masker.facts(origins.drop(columns=["group_key", "details"]))
    origins["source"] = _sources(origins["source"], masker)
    origins = origins.rename(columns={"target": "source_target", "bias_type": "source_category"})
    return origins.drop_duplicates().sort_values(list(origins.columns), ignore_index=True)
