"""Where a release's items came from: what may be said of it, and what the licences ask."""

import pandas as pd

from tercet.core.errors import InputError, counted, listing
from tercet.formats.release.manifest import Contents, Source
from tercet.formats.sources.registry import CROWS_PAIRS, REDDIT, STEREOSET, public_sources

# A curator's file can bear a public source's name, and its ids can be anything, such as
# addresses. So an id is released only where it has the form that the source gives its own.
_ID_FORMS = {
    STEREOSET: r"[0-9a-f]{32}",
    CROWS_PAIRS: r"[0-9a-f]{12}:sent_(?:more|less)",
    REDDIT: r"t[13]_[0-9a-z]{1,13}",
}


def public_origins(origins: pd.DataFrame) -> pd.DataFrame:
    """Give Reddit's texts that source, however they came, and blank the ids that are private."""
    source, licence, ids = (origins[c].astype(str) for c in ("source", "licence", "source_id"))
    from_reddit = source.str.strip().str.lower() == REDDIT
    from_reddit |= licence.str.lower().str.contains(public_sources()[REDDIT].licence.lower())
    source = source.mask(from_reddit, REDDIT)
    public = pd.Series(False, index=origins.index)
    for name, form in _ID_FORMS.items():
        public |= (source == name) & ids.str.fullmatch(form)
    public &= from_reddit | (origins["details"] != "{}")  # their collectors give details
    return origins.assign(source=source.astype(object), source_id=ids.where(public, ""))


def reddit_items(origins: pd.DataFrame) -> pd.Index:
    return pd.Index(origins["item"][origins["source"] == REDDIT].unique())


def check_restorable(origins: pd.DataFrame, withheld: pd.Index) -> None:
    """Stop where a text would be withheld, and nobody could get it back."""
    posts = origins[origins["source"] == REDDIT]
    lacking = withheld.intersection(posts["item"]).difference(
        posts["item"][posts["source_id"] != ""]
    )
    if len(lacking):
        raise InputError(
            f"Reddit's text is released as post ids, and there is none for "
            f"{counted(len(lacking), 'item')} with Reddit as source or licence: "
            f"{listing(lacking, 3)}.",
            "If the text is not Reddit's, or you may share it, add --reddit-text. Otherwise give "
            "the items their ids: run `tercet collect reddit` on dumps that hold the posts.",
        )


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
