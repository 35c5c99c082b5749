"""What a release says of who labelled: totals of people's attributes, and models' answers."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from tercet.core.annotators import is_anonymous
from tercet.core.attributes import find_attributes, in_order, stated
from tercet.core.errors import listing
from tercet.formats.release.layout import list_releases
from tercet.formats.release.reading import open_release
from tercet.release.contents.gates import Failure
from tercet.release.contents.records import Records
from tercet.study.folder import Study
from tercet.study.records.annotators import pseudonyms
from tercet.study.records.attributes import read_attributes
from tercet.study.records.models import model_answers

FEWEST = 5  # people, in any number that a release lets a reader work out


@dataclass(frozen=True)
class Described:
    """All that is released of people's attributes.

    Attributes:
        totals: for each attribute, the size of each cohort that may be shown.
        table: ``annotator``, ``attribute`` and ``value``, for the attributes that were named.
    """

    totals: dict[str, dict[str, int]]
    table: pd.DataFrame
    failure: Failure | None


def describe_people(
    study: Study, records: Records, version: str, named: Sequence[str]
) -> Described:
    team = {name for name in records.votes["annotator"].unique() if not is_anonymous(name)}
    people = read_attributes(study)
    names = find_attributes(people, named)
    people = stated(people)
    hidden = people["annotator"].map(pseudonyms(study, list(people["annotator"].unique())))
    people = people.assign(annotator=hidden)[hidden.isin(team)]
    if people.empty:
        return Described({}, people, None)

    # Pseudonyms last, so a reader can set this release beside the earlier ones.
    told_before, is_near = set[str](), False
    for path in (one for one in list_releases(study.releases) if one.name != version):
        earlier = open_release(path)
        told_before |= set(earlier.record("attributes")["attribute"])
        if earlier.manifest.cohorts:
            then = {name for name in earlier.record("votes")["annotator"] if not is_anonymous(name)}
            is_near |= 0 < len(team ^ then) < FEWEST
    failure = _singling_out(people, sorted({*names, *told_before})) if names else None

    def masked(rows: pd.DataFrame) -> pd.DataFrame:
        words = {c: records.masker.names(rows[c], "attributes") for c in ("attribute", "value")}
        return rows.assign(**words).sort_values(list(rows.columns), ignore_index=True)

    shown = masked(people[_in_totals(people, len(team)) & (not is_near)])
    totals = {
        str(name): {value: int((values == value).sum()) for value in in_order(set(values))}
        for name, values in shown.groupby("attribute")["value"]
    }
    return Described(totals, masked(people[people["attribute"].isin(names)]), failure)


def _in_totals(people: pd.DataFrame, team: int) -> "pd.Series[bool]":
    """Mark the rows of cohorts that may be counted in the open.

    The team's size is public, so all who are in none of those must be five or more too, or nobody.
    """
    shown = pd.Series(False, people.index)
    for _, values in people.groupby("attribute")["value"]:
        sizes = values.value_counts().sort_index().sort_values(kind="stable")
        sizes = sizes[sizes >= FEWEST]
        if 0 < team - sizes.sum() < FEWEST:
            sizes = sizes.iloc[1:]
        shown[values.index] = values.isin(sizes.index)
    return shown


def _singling_out(people: pd.DataFrame, names: list[str]) -> Failure | None:
    rows = people[people["attribute"].isin(names)]
    combined = rows.pivot(index="annotator", columns="attribute", values="value")
    sizes = combined.fillna("").value_counts() if len(rows) else pd.Series(dtype=int)
    if not (few := int(sizes[sizes < FEWEST].sum())):
        return None
    return Failure(
        "attributes",
        f"By {listing(names)}, {few:,} of the annotators are like fewer than {FEWEST - 1} others, "
        "so they and their votes could be recognised.",
        pd.Index([], dtype=object),
        "Name fewer attributes, or import them again in wider bands. Those that an earlier release "
        "holds count too.",
    )


def released_model_answers(study: Study, records: Records, released: pd.Index) -> pd.DataFrame:
    """Return the answers on items that are released or voted on.

    Written answers stay out: nobody has read them, and they may quote a text that is withheld.
    """
    answers, masker = model_answers(study), records.masker
    asked = [one.name for one in study.scheme.questions if not one.behaviour.is_written]
    items = released.union(records.votes["item"].cat.categories)
    answers = answers[answers["item"].isin(items) & answers["question"].isin(asked)]
    settings = {one: masker.prose(one, "models' settings") for one in answers["settings"].unique()}
    return answers.assign(
        model=masker.names(answers["model"], "models' names"),
        model_id=masker.names(answers["model_id"], "models' names"),
        settings=answers["settings"].map(settings),
    )
