"""The sources of a release, and what their licences ask of it."""

import pandas as pd

from tercet.core.errors import counted, listing
from tercet.core.sources.registry import public_sources
from tercet.release.manifest import Contents, Source

_FROM_REGISTRY = {
    "title", "homepage", "licence_address", "credit", "citation", "duties", "share_alike",
    "redistributable",
}  # fmt: skip


def describe_sources(origins: pd.DataFrame) -> list[Source]:
    sources = []
    for name, rows in origins.groupby("source"):
        licences = sorted(set(rows["licence"]) - {""})
        facts = {"title": name, "share_alike": any("-sa-" in one.lower() for one in licences)}
        if public := public_sources().get(str(name)):
            facts = public.model_dump(include=_FROM_REGISTRY)
        counts = {"name": name, "items": rows["item"].nunique(), "licences": licences}
        sources.append(Source.model_validate(counts | facts))
    return sources


def licence_warnings(contents: Contents) -> list[str]:
    """Return what the curator must see to before sharing the release."""
    setting = "Set `licence` under [release] in study.toml."
    warnings = [] if contents.licence else [f"The release has no licence of its own. {setting}"]
    for source in contents.sources:
        if source.duties:
            warnings.append(f"{source.title}: {' '.join(source.duties)}")
        if source.share_alike and contents.licence.lower() not in [
            "",
            *map(str.lower, source.licences),
        ]:
            warnings.append(
                f"{source.title} is share-alike ({', '.join(source.licences)}), and the release's "
                f"licence is {contents.licence}. Check that the two are compatible."
            )
        if not source.redistributable and not contents.withheld:
            warnings.append(
                f"The release holds the text of {counted(source.items, 'item')} from "
                f"{source.title}. To share ids in its place, release without --reddit-text."
            )
    if unknown := [source.title for source in contents.sources if not source.licences]:
        warnings.append(
            f"No licence is recorded for {listing(unknown)}. Check that you may share it."
        )
    return warnings
