"""Finds the releases that hold what a study has erased since. It reads ids alone, to be quick."""

from collections.abc import Collection
from pathlib import Path

from tercet.core.errors import InputError
from tercet.formats.release import layout
from tercet.formats.release.reading import read_stored
from tercet.study.folder import Study
from tercet.study.forgetting import erased_pseudonyms
from tercet.study.records.revisions import read_withdrawals


def _holds(release: Path, file: str, column: str, values: Collection[str]) -> bool:
    if not values or not (release / file).is_file():
        return False
    try:
        held = read_stored(release, file, [column])[column].unique().to_pylist()
    except InputError:
        return True  # it cannot be shown to be free of them
    return not set(held).isdisjoint(values)


def holds_work_of(release: Path, pseudonyms: Collection[str]) -> bool:
    places = (("votes", "annotator"), ("rulings", "adjudicator"))
    return any(_holds(release, layout.record_file(n), column, pseudonyms) for n, column in places)


def releases_with_votes(study: Study, pseudonyms: Collection[str]) -> list[str]:
    releases = layout.list_releases(study.releases)
    return [path.name for path in releases if holds_work_of(path, pseudonyms)]


def releases_to_take_down(study: Study) -> dict[str, str]:
    """Say for each such release, in a few words, what it holds."""
    register, people = read_withdrawals(study), erased_pseudonyms(study)
    ids, quoting = set(register["item"]), set(register["releases"].explode())
    found: dict[str, str] = {}
    for path in layout.list_releases(study.releases):
        has_text = path.name in quoting or any(
            _holds(path, layout.split_file(split), "id", ids) for split in layout.SPLITS
        )
        held = ["a withdrawn text"] * has_text
        held += ["a forgotten person's votes"] * holds_work_of(path, people)
        found |= {path.name: " and ".join(held)} if held else {}
    return found
