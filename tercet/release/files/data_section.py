"""How the data was made, in plain sentences: the paragraphs that the card and a paper share."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from tercet.core.errors import counted
from tercet.core.scheme import Scheme
from tercet.formats.release.kinds import GOLD_COLUMNS
from tercet.formats.release.manifest import Manifest
from tercet.formats.release.protocol import Protocol, RoundPlan
from tercet.release.files.people_section import (
    crowd_checks,
    forgettings,
)

LEFT_OUT = {
    "unlabelled": "not labelled yet",
    "owed": "left out, as work still owed in an open round could change a label",
    "held_out": "held out, because each would join groups in different splits",
    "frozen_test": "left out, because each belongs with the test split, which is frozen",
    "in_train": "already given for training, and so not for evaluation",
    "ties": "left out for an unresolved tie",
    "votes": "left out for too few votes",
    "leakage": "left out for a leak between splits",
    "personal": "left out for personal details",
}
_CHOSEN_BY = {
    "labelled": "Its items were those that had a certain gold label.",
    "disagreements": "Its items were those on which an earlier round's votes differed.",
    "uncertain": "Its items were those that a model was least sure of, so they are not typical.",
    "likely": "Its items were those that a model found likeliest to have a certain label, so the "
    "labels' shares are not those of the sources.",
    "from_file": "Its items came from a list, and not from a random draw.",
    "stratify": "Its items were a stratified sample.",
}


class Paragraph(NamedTuple):
    """Plain text, which each kind of document escapes in its own way."""

    title: str
    text: str


def protocol_paragraphs(manifest: Manifest, scheme: Scheme) -> list[Paragraph]:
    """Return the paragraphs on sources, votes, checks and gold."""
    protocol = manifest.protocol
    if protocol is None:  # format 1 did not record it
        return []
    person = "pseudonym" if manifest.is_simulated else "annotator"
    sentences = {"Sources": _sources(manifest, protocol), "Context and details": _fields(manifest)}
    if manifest.process.votes:
        sentences |= {
            "Votes": _votes(manifest, protocol, person),
            "Checks": _checks(manifest, protocol, person),
            "Changed answers": _changed_answers(protocol, person),
        }
    sentences["Withdrawn consent"] = forgettings(protocol)
    sentences["Gold labels"] = _gold(manifest, protocol, scheme)
    sentences["Added labels"] = _added_labels(protocol)
    return paragraphs(sentences)


def paragraphs(sentences: Mapping[str, Iterable[str]]) -> list[Paragraph]:
    texts = {title: " ".join(filter(None, parts)) for title, parts in sentences.items()}
    return [Paragraph(title, text) for title, text in texts.items() if text]


def listed(parts: Iterable[str]) -> str:
    *others, last = parts
    return f"{', '.join(others)} and {last}" if others else last


def were(number: int, noun: str) -> str:
    return f"{counted(number, noun)} {'was' if number == 1 else 'were'}"


def _sources(manifest: Manifest, protocol: Protocol) -> Iterator[str]:
    for source in manifest.sources:
        credit = f", by {source.credit}" if source.credit else ""
        yield f"{counted(source.items, 'item')} came from {source.title}{credit}."
        own = [one for one in protocol.collections if one.source == source.name]
        if not own:
            yield "The filters that chose them were not recorded."
        for place, one in enumerate(own):
            filters = ", ".join(f"{name} ({words})" for name, words in one.filters.items())
            dropped = ", ".join(f"{reason} ({n:,})" for reason, n in one.dropped.items())
            yield (
                f"{'A further collection' if place else 'Collection'} read "
                f"{counted(one.read, 'record')} and kept {counted(one.kept, 'text')}, "
                + (f"with these filters: {filters}." if filters else "with no filter.")
                + (f" It dropped: {dropped}." if dropped else "")
            )
    if len(manifest.sources) > 1 and sum(s.items for s in manifest.sources) > sum(
        manifest.splits.values()
    ):
        yield "A text that several sources have is one item."
    if corrected := protocol.corrected_texts:
        yield (
            f"{were(corrected, 'text')} corrected or masked after collection, and earlier "
            f"answers still count for {protocol.corrected_keeping_votes:,} of those."
        )
    if protocol.withdrawn:
        yield f"{were(protocol.withdrawn, 'text')} withdrawn."


def _fields(manifest: Manifest) -> Iterator[str]:
    context, details = (
        [f"{name} ({counted(n, 'item')})" for name, n in counts.items()]
        for counts in (manifest.context, manifest.details)
    )
    if context:
        yield (
            f"A text is judged in its context, which is part of the item: {listed(context)}. One "
            "text in two contexts is two items, and items with the same context are one group."
        )
        yield "Where Reddit's text is withheld, so is its context." if manifest.withheld else ""
    if details:
        yield f"Items have these details, which Tercet shows to no annotator: {listed(details)}."


def _votes(manifest: Manifest, protocol: Protocol, person: str) -> Iterator[str]:
    process, plans = manifest.process, {one.name: one for one in protocol.rounds}
    voters = f" from {counted(process.annotators, person)}" if process.annotators else ""
    yield (
        f"The study has {counted(process.votes, 'vote')}{voters}, where a vote is one answer to "
        "one question."
    )
    if protocol.counted_votes:
        yield (
            f"{counted(protocol.counted_votes, 'vote')} came as counts, which do not say who voted "
            "or how many people took part."
        )
    if spread := sorted(protocol.items_by_votes.items(), key=lambda pair: -pair[1]):
        parts = (f"{counted(n, person)} on {counted(items, 'item')}" for n, items in spread)
        yield f"In this release, votes count from {listed(parts)}."
    imported = []
    for one in process.rounds:
        size = counted(one.items, "item")
        size += f", {counted(one.annotators, person)}" if one.annotators else ""
        if one.name in plans:
            yield from _round(plans[one.name], size, person)
        else:
            imported.append(f"round {one.name} ({size})")
    if imported:
        yield (
            f"The votes of {listed(imported)} were imported from files, which do not say how "
            "they were gathered."
        )
    if protocol.rounds and not any(one.adaptive for one in protocol.rounds):
        yield "No round was adaptive."
    if protocol.skipped:
        yield f"Items were skipped {counted(protocol.skipped, 'time')}."


def _round(plan: RoundPlan, size: str, person: str) -> Iterator[str]:
    most = plan.votes_per_item
    if plan.adaptive:
        first = most // 2 + 1
        differed = plan.tie_breaks if plan.differed is None else plan.differed
        new = "new " if plan.begun else ""
        full = f"{plan.full_share:.0%} of its {new}items went to all {most} from the start."
        yield (
            f"Round {plan.name} ({size}) was adaptive: each {new}item went to "
            f"{counted(first, person)}, and was to go to {most - first} more only where those "
            f"differed, which happened for {counted(differed, 'item')}."
        )
        if plan.tie_breaks != differed:
            yield f"The study has a tie-break vote for {plan.tie_breaks:,} of those."
        yield f"A random {full}" if plan.full_share else ""
        if plan.begun:
            yield f"No vote was held back on {counted(plan.begun, 'item')} begun in earlier rounds."
        yield f"So a unanimous label can rest on {first} votes, and tie-breaks are not independent."
    else:
        yield f"Round {plan.name} ({size}) asked for up to {counted(most, person)} an item."
    yield _CHOSEN_BY.get(plan.chosen_by, "")
    yield f"It asked only about {listed(plan.asked)}." if plan.asked else ""
    if not plan.blind:
        yield (
            "It ran on a server where annotators could open each other's answers, so nothing "
            "enforced that the votes are independent."
        )
    yield "It was still open at the time of this release." if plan.is_open else ""


def _checks(manifest: Manifest, protocol: Protocol, person: str) -> Iterator[str]:
    if test := protocol.qualification:
        marks = " or ".join(f"{mark:.0%}" for mark in test.pass_marks)
        yield (
            f"{counted(test.tested, person)} took a qualification test on items with known "
            f"answers, and {test.passed:,} reached its pass mark of {marks}."
        )
        if test.voting_without:
            yield f"Gold also has votes from {test.voting_without:,} who did not take or pass it."
    elif not any(one.crowd and one.crowd.test for one in protocol.rounds):
        yield "No qualification test is recorded."
    yield from crowd_checks(protocol)
    if (controls := protocol.controls).answers:
        yield (
            f"{were(controls.items, 'control')} hidden among the items. They were answered "
            f"{counted(controls.answers, 'time')}, and {controls.right:,} of those times "
            f"({controls.right / controls.answers:.0%}) with all the known answers. Controls are "
            "not released, and count in no other figure."
        )
    else:
        yield "No hidden controls are recorded."
    if excluded := manifest.process.excluded:
        votes, later = protocol.excluded_votes, protocol.excluded_later
        yield f"{were(excluded, person)} excluded, with {counted(votes, 'vote')}."
        yield (
            "Those votes are not in gold or soft labels, and first-pass agreement counts "
            + (f"{votes - later:,} of them: the first-pass votes alone." if later else "them.")
        )
        if in_part := protocol.excluded_in_part:
            yield f"For {counted(in_part, person)}, the exclusion covers only some rounds."
    else:
        yield f"No {person} with votes was excluded."
    if protocol.rejected:
        yield f"{were(protocol.rejected, 'vote')} rejected by the requester."


def _changed_answers(protocol: Protocol, person: str) -> Iterator[str]:
    if (again := protocol.revisits).votes:
        yield (
            f"{were(again.items, 'released item')} revisited, with {counted(again.votes, 'vote')}"
            f", of which {again.changed:,} changed that {person}'s first answer. Gold uses "
            f"each {person}'s latest answer, and soft labels their first."
        )
        yield (
            f"First-pass agreement counts {again.first_pass:,} of those votes, given the first "
            "time that the question was put to that person unconditionally."
            if again.first_pass
            else "First-pass agreement counts none of those votes."
        )
    elif not again.excluded:
        yield "No released item was revisited."
    if again.excluded:
        further = "further vote" if again.votes else "vote"
        yield f"{were(again.excluded, further)} given on a revisit, and excluded."
    if protocol.replaced:
        yield (
            f"{were(protocol.replaced, 'vote')} corrected or handed in again within a "
            "round, and only the last version counts in any figure."
        )
    if protocol.retracted:
        yield f"{were(protocol.retracted, 'vote')} retracted, and left out of every figure."
    if not protocol.replaced and not protocol.retracted:
        yield "No answer was corrected or retracted."


def _gold(manifest: Manifest, protocol: Protocol, scheme: Scheme) -> Iterator[str]:
    if manifest.process.votes:
        yield (
            "The label with the most votes wins, and a tie is never broken by chance. A ruling "
            "outranks votes, and two or more votes outrank an imported label."
        )
        for one in scheme.questions:
            if rule := GOLD_COLUMNS[one.kind].gold_rule:
                yield f"For {one.name}, {rule}"
    else:
        yield "The study holds no votes, so there is no figure for agreement."
    for status, words in {
        "imported": "Labels that came with the data",
        "weak": "Weak labels, which follow from a text's source and which nobody judged",
    }.items():
        counts = {name: one.reached.get(status) for name, one in manifest.labels.items()}
        if parts := [f"{n:,} for {name}" for name, n in counts.items() if n]:
            yield f"{words}: {listed(parts)}."
    if (ruled := protocol.rulings).rulings:
        yield (
            f"{counted(ruled.adjudicators, 'adjudicator')} gave {counted(ruled.rulings, 'ruling')} "
            f"on {counted(ruled.items, 'item')}, of which {ruled.on_ties:,} settled a tie and "
            f"{ruled.against_votes:,} went against the most votes."
        )
    else:
        yield "No released item has a ruling."


def _added_labels(protocol: Protocol) -> Iterator[str]:
    for one in protocol.added_labels:
        yield f"The label {one.label} of {one.question} was added after labelling had begun."
        if one.items:
            older = ", ".join(f"{label} {n:,}" for label, n in one.older.items())
            yield (
                f"The gold of {counted(one.items, 'item')} predates it, in whole or in part "
                f"({older or 'no label'})."
            )
        else:
            yield "No gold label predates it."
