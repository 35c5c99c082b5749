"""Links near duplicates and minimal pairs, so that they share a group whatever their sources."""

from collections.abc import Iterable

from tercet.core.duplicates import near_duplicate_groups
from tercet.study.folder import Study
from tercet.study.items import link_items, read_texts


def link_near_duplicates(study: Study, new_items: Iterable[str | None]) -> int:
    """Link the study's related items, unless none is new. Returns the number of new links.

    All items are compared, so the groups do not depend on the order in which they came.
    """
    if not any(new_items):
        return 0
    with study.store.writing():
        texts = read_texts(study)
        ids = sorted(texts)
        groups = zip(ids, near_duplicate_groups(map(texts.__getitem__, ids)), strict=True)
        first: dict[int, str] = {}
        return link_items(study, ((first.setdefault(group, key), key) for key, group in groups))
