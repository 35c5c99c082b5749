"""Links near duplicates and minimal pairs, so that they share a group whatever their sources."""

from collections.abc import Iterable

from tercet.core.duplicates import related_pairs
from tercet.core.progress import progress_bar
from tercet.study.folder import Study
from tercet.study.items import link_items, read_texts


def link_near_duplicates(study: Study, new_items: Iterable[str | None]) -> int:
    """Link the study's related items, unless none is new. Returns the number of new links.

    All items are compared, so the groups do not depend on the order in which they came.
    """
    if not any(new_items):
        return 0
    with study.store.writing(), progress_bar("Finding near duplicates"):
        texts = read_texts(study)
        ids = sorted(texts)
        pairs = related_pairs([texts[key] for key in ids]).itertuples(index=False)
        return link_items(study, ((ids[first], ids[second]) for first, second in pairs))
