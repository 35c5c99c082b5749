"""Where two copies of a study disagree in a way that only their curators can settle."""

from collections.abc import Iterator, Mapping
from typing import Any

from tercet.core.annotators import is_anonymous
from tercet.core.scheme import Scheme
from tercet.study.folder import Study
from tercet.study.merging import events_apart
from tercet.study.records.annotators import names_by_key, read_exclusions
from tercet.study.records.lineage import current_target, votes_moved_to, withdrawn_items
from tercet.study.records.placement import read_placements
from tercet.study.records.submissions import study_votes

# These change what annotators read, and not what an answer means. Each round keeps its own.
_WORDS = {"prompt", "hints", "description"}


def scheme_conflicts(ours: Scheme, theirs: Scheme) -> list[str]:
    here, there = (
        {one.name: one.model_dump(exclude=_WORDS) for one in scheme.targets}
        for scheme in (ours, theirs)
    )
    found = []
    for name in (one for one in {**here, **there} if here.get(one) != there.get(one)):
        if name not in here or name not in there:
            found.append(
                f"Scheme: only {'this study' if name in here else 'the backup'} has {name}."
            )
        else:
            keys = [key for key, value in here[name].items() if there[name].get(key) != value]
            found.append(f"Scheme: {name} differs in its {' and '.join(keys)}.")
    return found


def record_conflicts(study: Study, other: Study) -> list[str]:
    """Return a sentence for each. Withdrawing an item ends any conflict about it."""
    gone = withdrawn_items(study) | withdrawn_items(other)
    corrections = list(_corrections(study, other, gone))
    return [
        *corrections,
        *(() if corrections else _rulings(study, other, gone)),
        *_splits(study, other, gone),
        *_kinds(study, other),
        *_counts(study, other, gone),
    ]


def _pairs(study: Study, query: str) -> dict[Any, Any]:
    with study.store.reading() as db:
        return dict(db.execute(query))


def _differing(here: Mapping[Any, Any], there: Mapping[Any, Any]) -> list[Any]:
    return sorted(key for key in here.keys() & there.keys() if here[key] != there[key])


def in_circles(links: Mapping[str, str]) -> list[str]:
    """Return the keys from which following the links leads back to them."""
    found = []
    for start, end in links.items():
        seen = set()
        while end in links and end != start and end not in seen:
            seen.add(end)
            end = links[end]
        found += [start] if end == start else []
    return sorted(found)


def _corrections(study: Study, other: Study, gone: set[str]) -> Iterator[str]:
    here, there = (_pairs(one, "SELECT old, new FROM corrections") for one in (study, other))
    differing = set(_differing(here, there)) - gone
    for item in sorted(differing | set(in_circles(there | here))):
        yield f"Correction: item {item} was corrected to different texts."
    query = "SELECT old, keeps_votes FROM corrections"
    for item in sorted(set(_differing(_pairs(study, query), _pairs(other, query))) - gone):
        yield f"Correction: item {item} keeps its votes in one copy only."


def _rulings(study: Study, other: Study, gone: set[str]) -> Iterator[str]:
    """A ruling that one copy changed and the other left alone is no conflict."""
    with study.store.reading() as db, other.store.reading() as theirs:
        rows = theirs.execute("SELECT * FROM rulings ORDER BY id").fetchall()
        events = events_apart(db, "rulings", rows)
    moved = votes_moved_to(other) | votes_moved_to(study)
    said: dict[str, dict[tuple[str, str], str]] = {"ours": {}, "theirs": {}}
    for (_, item, question, label, *_), side in events:
        while item in moved:
            item = moved[item]
        target = current_target(study, question)
        if side == "both":  # it follows whatever either had, so both have seen it settle that
            for own in said.values():
                own.pop((item, target.name), None)
        elif item not in gone:
            said[side][item, target.name] = (target.canonical(label) or label) if label else "none"
    for key in _differing(said["ours"], said["theirs"]):
        yield (
            f"Ruling: {key[1]} of item {key[0]} is {said['ours'][key]} here, and "
            f"{said['theirs'][key]} in the backup."
        )


def _splits(study: Study, other: Study, gone: set[str]) -> Iterator[str]:
    def released(one: Study) -> dict[str, str]:
        splits: dict[str, str] = {}
        rows = read_placements(one).sort_values("split")
        for item, split in rows.loc[rows["released"], ["item", "split"]].to_numpy():
            splits[item] = f"{splits[item]} and {split}" if item in splits else split
        return splits

    here, there = released(study), released(other)
    for item in (one for one in _differing(here, there) if one not in gone):
        yield f"Split: item {item} was released in {here[item]} here, and in {there[item]} there."


def _kinds(study: Study, other: Study) -> Iterator[str]:
    """What a curator has stated outranks what was assumed."""
    for stated in (0, 1):
        query = f"SELECT key, kind FROM annotators WHERE kind_is_stated = {stated}"
        for name in _differing(_pairs(study, query), _pairs(other, query)):
            yield f"Annotator: {name} is a person in one copy, and a model in the other."


def _counts(study: Study, other: Study, gone: set[str]) -> Iterator[str]:
    """Counts name no voters, so two different ones for an item cannot be joined."""

    def counted(one: Study) -> dict[str, list[tuple[str, ...]]]:
        if not any(map(is_anonymous, names_by_key(one).values())):
            return {}
        votes = study_votes(one)[["item", "annotator", "question", "label"]].astype(str)
        votes = votes[votes["annotator"].map(is_anonymous).astype(bool)]
        return {
            str(item): sorted(map(tuple, own.to_numpy())) for item, own in votes.groupby("item")
        }

    for item in _differing(counted(study), counted(other)):
        if item not in gone:
            yield f"Counts: the two copies have different counts of votes for item {item}."


def alias_conflicts(study: Study) -> list[str]:
    """Look at a store that has taken in another's aliases."""
    latest = _pairs(study, "SELECT alias, annotator FROM aliases ORDER BY id")
    circles = in_circles({alias: name for alias, name in latest.items() if alias != name})
    return [
        f"Alias: {name} is the alias in one copy, and the usual name in the other."
        for name in circles
    ]


# For each key: the person behind it, and whether they are excluded.
Standing = Mapping[str, tuple[str, bool]]


def read_standing(study: Study) -> Standing:
    excluded = read_exclusions(study)
    return {key: (name, name in excluded) for key, name in names_by_key(study).items()}


def exclusion_conflicts(study: Study, ours: Standing, theirs: Standing) -> list[str]:
    """Find names that one copy joined, while the other excluded or included only one of them.

    Args:
        study: the merged store. `ours` and `theirs` are from before the merge.
    """
    merged, found = read_standing(study), set()
    for joining, excluding in ((ours, theirs), (theirs, ours)):
        for key, (person, was_excluded) in joining.items():
            name, is_excluded = excluding.get(key, (person, was_excluded))
            if is_excluded == was_excluded and merged[key] == (person, not was_excluded):
                found.add((person, name))
    return [
        f"Exclusion: one copy has joined the names of {person}, and the other treats them "
        f"differently. Merged, the votes of {name} would leave gold or enter it unasked."
        for person, name in sorted(found)
    ]


def versions_apart(study: Study, other: Study) -> list[str]:
    """Return the versions that both copies have released, with different items or labels."""
    query = "SELECT version, labels_digest FROM releases WHERE labels_digest != ''"
    return _differing(_pairs(study, query), _pairs(other, query))
