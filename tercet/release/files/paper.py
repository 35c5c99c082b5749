"""A paper's data section: how the data was made, with its size, agreement, splits and limits."""

from collections.abc import Iterator

from tercet.core.errors import counted
from tercet.core.scheme import Scheme
from tercet.core.text import in_latex, in_markdown
from tercet.formats.release.kinds import GOLD_COLUMNS
from tercet.formats.release.manifest import Manifest
from tercet.release.files.data_section import (
    LEFT_OUT,
    Paragraph,
    listed,
    paragraphs,
    protocol_paragraphs,
    were,
)
from tercet.release.files.people_section import (
    PEOPLE_TITLES,
    people_sentences,
)


def markdown_section(manifest: Manifest, scheme: Scheme) -> str:
    parts = [f"**{title}.** {in_markdown(text)}" for title, text in _section(manifest, scheme)]
    return "\n\n".join(["## Data", *parts]) + "\n"


def latex_section(manifest: Manifest, scheme: Scheme) -> str:
    parts = [
        rf"\paragraph{{{title}.}} {in_latex(text)}" for title, text in _section(manifest, scheme)
    ]
    return "\n\n".join([r"\section{Data}", *parts]) + "\n"


def _section(manifest: Manifest, scheme: Scheme) -> list[Paragraph]:
    curator, on_people = manifest.curator, people_sentences(manifest)
    faults = [f"The {one.check} check was overridden. {one.message}" for one in manifest.overrides]
    return [
        *paragraphs({"Overview": _overview(manifest, scheme)}),
        *protocol_paragraphs(manifest, scheme),
        *paragraphs(
            {
                **{
                    title: [curator.get(key, ""), on_people.get(key, "")]
                    for key, title in PEOPLE_TITLES.items()
                },
                "Agreement": _agreement(manifest, scheme),
                "Splits": _splits(manifest),
                "Limits": [*faults, *(one.message for one in manifest.flaws), curator["limits"]],
            }
        ),
    ]


def _overview(manifest: Manifest, scheme: Scheme) -> Iterator[str]:
    yield manifest.notice
    size, names = sum(manifest.splits.values()), (one.name for one in scheme.targets)
    yield (
        f"{manifest.name} {manifest.version} has {counted(size, 'item')}, labelled for "
        f"{listed(names)}."
    )
    if manifest.withheld:
        yield f"{were(manifest.withheld, 'item')} released as Reddit post ids, without the text."
    if manifest.licence:
        yield f"Its licence is {manifest.licence}, and each item also keeps that of its source."


def _agreement(manifest: Manifest, scheme: Scheme) -> Iterator[str]:
    if manifest.agreement:
        yield (
            "Agreement is measured on first-pass votes, before any revisit, tie-break or "
            "exclusion, on every item with votes. The 95% intervals come from resampling groups."
        )
    for name, one in manifest.agreement.items():
        titles = GOLD_COLUMNS[scheme.question(name).kind].agreement
        figures = " and ".join(f"{title} is {one.coefficients[k]}" for k, title in titles.items())
        headline = next(iter(titles))
        if reason := one.coefficients[headline].reason:
            figures = f"{titles[headline].removeprefix('Fleiss’ ')} is undefined: {reason}"
        yield f"For {name} ({counted(one.items, 'item')}), {figures}."
        if {"imported", "weak"} & set(manifest.labels[name].reached):
            yield "That says nothing of the labels that came with the data."


def _splits(manifest: Manifest) -> Iterator[str]:
    yield f"The splits are {listed(f'{name} ({n:,})' for name, n in manifest.splits.items())}."
    if manifest.imported_splits:
        yield f"{counted(manifest.imported_splits, 'item')} kept the split of the imported data."
    if manifest.settings.get("frozen_test"):
        yield "The test split is frozen: later items go to train and validation only."
    if manifest.settings["evaluation_only"]:
        yield "The release is for evaluation only."
    elif manifest.imported_splits < sum(manifest.splits.values()):
        yield (
            f"{'The others' if manifest.imported_splits else 'Items'} were split by group (a pair, "
            "context or thread, with its near duplicates), stratified by label and source, with "
            f"seed {manifest.seed}."
        )
    for reason, n in manifest.left_out.items():
        yield f"{were(n, 'further item')} {LEFT_OUT[reason]}."
