"""What a version's number promises: labels keep their numbers, and its size fits its changes."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd
import tomli_w

from tercet.core.errors import InputError
from tercet.core.scheme import RETIRED, Question, Rule, Scheme, load_scheme
from tercet.core.text import digest
from tercet.formats.release import layout
from tercet.formats.release.kinds import GOLD_COLUMNS
from tercet.formats.release.manifest import read_manifest
from tercet.formats.release.reading import open_release
from tercet.formats.release.tables import data_columns, field_columns
from tercet.release.contents.earlier import release_folders
from tercet.study.folder import Study
from tercet.study.records.placement import Numbering, Version, is_restored, read_versions

RULE = (
    "A version is major if a question or label is removed, renamed or renumbered, minor if any "
    "other item or label changes, and a patch only if none does."
)


def _numbering(scheme: Scheme) -> Numbering:
    return {one.name: (one.kind, list(one.labels)) for one in scheme.targets}


def _labels_digest(rows: pd.DataFrame, scheme: Scheme) -> str:
    return digest(rows[["split", *(target.name for target in scheme.targets)]].to_csv())


def version_of(rows: pd.DataFrame, public_rows: pd.DataFrame, scheme: Scheme) -> Version:
    """Return what tells this release's data from another's. A group's name is no part of it."""
    columns = ["split", *field_columns(rows, scheme), *data_columns(scheme)]
    table = public_rows[[name for name in columns if name not in ("id", "group")]]
    return Version(_labels_digest(rows, scheme), digest(table.to_csv()), _numbering(scheme))


def _folders(study: Study) -> dict[str, Path]:
    return {read_manifest(path).version: path for path in release_folders(study)}


def known_versions(study: Study) -> dict[str, Version]:
    """Return the versions that can be seen or are remembered, lowest first."""
    known = {name: one for name, one in read_versions(study).items() if layout.is_version(name)}
    for name, path in _folders(study).items():
        if not (one := known.get(name, Version())).labels:
            known[name] = one._replace(labels=_numbering(load_scheme(path / layout.SCHEME)))
    return dict(sorted(known.items(), key=lambda pair: layout.version_key(pair[0])))


def earlier_versions(study: Study, version: str) -> dict[str, Version]:
    key = layout.version_key(version)
    return {
        name: one for name, one in known_versions(study).items() if layout.version_key(name) < key
    }


def with_released_numbers(study: Study, version: str) -> Study:
    """Return the study with its labels in the order of the numbers that they have been given."""
    known, key = known_versions(study), layout.version_key(version)
    given: dict[str, list[str]] = {}
    for one in (one for name, one in known.items() if layout.version_key(name) <= key):
        for name, (_, labels) in one.labels.items():
            if target := study.scheme.find(name):
                given[target.name] = labels
    orders = {one.name: _in_order(one, given.get(one.name, [])) for one in study.scheme.targets}
    if all(orders[one.name] == list(one.labels) for one in study.scheme.targets):
        return study
    table = study.scheme.model_dump(mode="json", exclude_defaults=True)
    for target in (*table["questions"], *table.get("rules", ())):
        target |= {"labels": orders[target["name"]]} if orders[target["name"]] else {}
    text = f"# Labels stand in the order of their numbers.\n{tomli_w.dumps(table)}"
    return replace(study, scheme=Scheme.model_validate(table), scheme_text=text)


def _in_order(target: Question | Rule, given: list[str]) -> list[str]:
    """A renamed label has its old number, and a removed one leaves its number unused."""
    if target.behaviour.is_ordered or not GOLD_COLUMNS[target.kind].numbers_labels:
        return list(target.labels)
    names = [label.removesuffix(RETIRED) for label in given]
    order: list[str] = []
    for label, name in zip(given, names, strict=True):
        now = target.spelled(name)
        is_free = now == name or (now not in names and name == label)
        order.append(now if now and is_free and now not in order else name + RETIRED)
    return order + [label for label in target.labels if label not in order]


def _breaks(was: Numbering, now: Numbering) -> Iterator[str]:
    for name, (kind, labels) in was.items():
        if name not in now:
            yield f"{name} is removed or renamed"
            continue
        column, new_column = GOLD_COLUMNS[kind], GOLD_COLUMNS[now[name][0]]
        if column.parquet_type != new_column.parquet_type:
            yield f"{name} has another kind of answer"
            continue
        for number, label in enumerate(labels):
            if label not in now[name][1]:
                if not label.endswith(RETIRED):
                    yield f"the label {label} of {name} is removed or renamed"
            elif column.numbers_labels and (moved := now[name][1].index(label)) != number:
                yield f"the label {label} of {name} moves from {number} to {moved}"


def _same_data(study: Study, name: str, was: Version, now: Version) -> bool | None:
    """None means that nothing is left of that release to tell by."""
    if was.labels and was.labels != now.labels:
        return False
    if was.rows_digest:
        return was.rows_digest == now.rows_digest
    if not was.labels_digest and name in (folders := _folders(study)):
        release = open_release(folders[name])
        was = was._replace(labels_digest=_labels_digest(release.rows, release.scheme))
    return was.labels_digest == now.labels_digest if was.labels_digest else None


def check_version(study: Study, version: str, now: Version) -> None:
    """Refuse a number that was used for other data, or that is too small for the changes."""
    known, earlier = known_versions(study), earlier_versions(study, version)
    if version in known and not _same_data(study, version, known[version], now):
        raise InputError(
            f"This study has already released {version}, with other items or labels. A number is "
            "never used for other data, even where its folder is gone.",
            f"Give a new version, such as {layout.next_version([*known][-1])}.",
        )
    if is_restored(study):
        _check_none_is_missing(study, version, earlier)
    # As semantic versioning has it, a pre-release and a version below 1.0.0 promise nothing.
    keys = {name: layout.version_key(name) for name in earlier}
    promising = [name for name, key in keys.items() if key.major and not key.prerelease]
    if not promising:
        return
    name, key = promising[-1], layout.version_key(version)
    last, was = keys[name], earlier[name]
    if key.major == last.major and (broken := list(_breaks(was.labels, now.labels))):
        changes, due = "; ".join(broken[:6]), last.bump_major()
    elif key[:2] == last[:2] and _same_data(study, name, was, now) is False:
        changes, due = "items or labels have changed", last.bump_minor()
    else:
        return
    raise InputError(
        f"{version} is too small a step. Since {name}, {changes}. {RULE}", f"Release it as {due}."
    )


def _check_none_is_missing(study: Study, version: str, earlier: Mapping[str, Version]) -> None:
    last = ["0.0.0", *earlier][-1]
    if not layout.comes_next(last, version):
        usual = "1.0.0" if last == "0.0.0" else layout.next_version(last)
        known = "It knows of none" if last == "0.0.0" else f"The last that it knows is {last}"
        raise InputError(
            f"This study was restored from a backup, and backups hold no releases. {known}, so "
            f"{version} may follow one whose items would now move between splits.",
            f"Copy the earlier releases into {study.releases}. If none is missing, release as "
            f"{usual}.",
        )
