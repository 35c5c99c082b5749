"""Findings on a question as a whole, on its labels and on its slices."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from tercet.agreement.coded import Tally, add_up
from tercet.agreement.estimates import critical
from tercet.agreement.items import ItemFacts, Topics
from tercet.agreement.results import Finding, QuestionAgreement
from tercet.agreement.wording import in_prose, joined, on
from tercet.core.errors import counted
from tercet.core.estimates import Estimate, landis_koch

_FEWEST_PAIRS = 10
# Krippendorff's own thresholds: for firm conclusions, and for tentative ones.
_RELIABLE, _TENTATIVE = 0.8, 0.667
_WORTH_SAYING = 0.05
_TOO_WIDE = 0.4  # two Landis-Koch bands


def _voted_topics(tally: Tally) -> Topics:
    """Take each item's most voted label as its topic. A tie gives none."""
    label = tally.per_pattern(tally.cell_label * tally.leading)
    code = np.full(len(tally.votes.items), -1)
    code[tally.items] = np.where(tally.tied, -1, label)[tally.pattern]
    return Topics(code, list(tally.votes.labels))


def _names_topics(tally: Tally) -> bool:
    return tally.votes.treatment.answers.is_choice and not tally.votes.treatment.level


def find_topics(question: str, facts: ItemFacts, tallies: Mapping[str, Tally]) -> Topics | None:
    """Use the items' own category, else the answers to a question of that name, else sources."""
    for column in ("category", "source"):
        if column in facts.known and len((coded := facts.coded(column))[1]) > 1:
            return Topics(coded[0], list(map(str, coded[1].tolist())))
        voted = tallies.get(column)
        if column != question and voted and _names_topics(voted):
            return _voted_topics(voted)
    return None


def _where(
    tally: Tally, first: str, second: str, topics: Topics
) -> tuple[str, float, float] | None:
    """Return the topic with the greatest excess of these pairs, its share of them and of all."""
    one, other = (
        tally.per_pattern(tally.cell_count * (tally.cell_label == tally.votes.labels.index(label)))
        for label in (first, second)
    )
    topic, size = topics.code[tally.items] + 1, len(topics.names) + 1
    disputed = add_up(topic, (one * other)[tally.pattern], size)
    items = add_up(topic, tally.paired[tally.pattern], size)
    # Items of no known topic are left out on both sides. A voted category is missing just where
    # all said no, and counting those would make every category look disputed.
    if not disputed[1:].any():
        return None
    share, usual = disputed[1:] / disputed[1:].sum(), items[1:] / items[1:].sum()
    best = min(range(len(share)), key=lambda code: (usual[code] - share[code], topics.names[code]))
    split_items = add_up(topic, (one * other > 0)[tally.pattern], size)[1:].sum()
    noise = np.sqrt(usual[best] * (1 - usual[best]) / split_items)
    if share[best] - usual[best] <= max(0.03, critical(len(share)) * noise):
        return None
    return topics.names[best], float(share[best]), float(usual[best])


def hot_spot(
    name: str, question: QuestionAgreement, tally: Tally, topics: Topics | None
) -> Iterator[Finding]:
    differing = question.confusion[question.confusion["first"] != question.confusion["second"]]
    if (total := differing["pairs"].sum()) < _FEWEST_PAIRS:
        return
    first, second, pairs = differing.loc[differing["pairs"].idxmax()]
    if pairs < total / (10 if pairs >= 50 else 5):  # no pair of labels stands out
        return
    where = _where(tally, first, second, topics) if topics else None
    if len(differing) == 1 and not where:
        if topics:
            text = (
                f"No kind of item clearly holds more than its share of the disagreement{on(name)}."
            )
            yield Finding(name, "spread", "note", text)
        return
    spelled = question.treatment.spelled
    contest = f"“{spelled(first)}” against “{spelled(second)}”"
    advice = "Add examples on both sides of that line to the guidelines"
    if len(differing) == 1:
        text = f"Disagreement{on(name)}, {contest}, gathers in"
    else:
        lead = "Most" if pairs > total / 2 else "The commonest"
        text = (
            f"{lead} disagreement{on(name)} is {contest}: {pairs / total:.0%} of the pairs of "
            f"votes that differ.{' It gathers in' if where else ''}"
        )
    if where:
        topic, share, usual = where
        known = topics is not None and (topics.code[tally.items] >= 0).all()
        among = "the items" if known else "the items of a known kind"
        text += f" “{topic}” items, which are {usual:.0%} of {among} and hold {share:.0%} of it."
        advice += f", drawn from the disputed “{topic}” items"
    if question.open_disputes:
        yield Finding(name, "confusion", "problem", text, advice + ".")
    else:
        yield Finding(name, "confusion", "note", f"{text} Every dispute has been settled since.")


def verdict(name: str, question: QuestionAgreement) -> Finding:
    kappa, alpha = (question.coefficients[key] for key in ("fleiss_kappa", "krippendorff_alpha"))
    if kappa.value is None or kappa.ci is None or alpha.value is None:
        advice = "Give some items to two annotators or more."
        if question.compared:
            advice = "Add items on which another label is likely."
        text = f"Agreement{on(name)} beyond chance cannot be measured: {kappa.reason}."
        return Finding(name, "verdict", "problem", text, advice)
    low, high = map(landis_koch, kappa.ci)
    span = "" if low == high else f", so anywhere from {low} to {high}"
    figures = f"κ is {in_prose(kappa)}{span}."
    if question.treatment.level:
        figures += f" With credit for near misses, α is {in_prose(alpha)}."
    unsure = kappa.ci[1] - kappa.ci[0] > _TOO_WIDE
    text = (
        f"Agreement{on(name)} is {'uncertain' if unsure else kappa.band}: {figures} "
        f"The votes are unanimous on {question.unanimous / question.compared:.0%} of "
        f"{counted(question.compared, 'item')}."
    )
    return _judged(name, question, text, alpha.value, unsure)


def span_verdict(name: str, question: QuestionAgreement) -> Finding:
    alpha, f1 = (question.coefficients[key] for key in ("krippendorff_alpha", "span_f1"))
    if alpha.value is None or alpha.ci is None or question.spans is None:
        text = f"Agreement{on(name)} beyond chance cannot be measured: {alpha.reason}."
        advice = "" if question.compared else "Give some items to two annotators or more."
        return Finding(name, "verdict", "problem", text, advice)
    text = f"Counting each word as marked or not, α{on(name)} is {in_prose(alpha)}."
    lowest, which = alpha.value, "α"
    if labelled := question.coefficients.get("krippendorff_alpha_labels"):
        text += f" Where the labels must match too, it is {in_prose(labelled)}."
        if labelled.value is not None and labelled.value < lowest:
            lowest, which = labelled.value, "With the labels, α"
    text += f" Pairwise F1 is {in_prose(f1)}."
    if empty := question.spans.empty:
        text += (
            " It counts two empty answers as agreeing, and "
            f"{empty:,} of the {question.votes:,} answers {'is' if empty == 1 else 'are'} empty."
        )
    if unspaced := question.spans.unspaced:
        text += f" Characters stand in for words in {counted(unspaced, 'text')} without spaces."
    return _judged(name, question, text, lowest, alpha.ci[1] - alpha.ci[0] > _TOO_WIDE, which)


def written_verdict(name: str, question: QuestionAgreement) -> Finding:
    top = [f"“{one.answer}” ({one.votes:,})" for one in question.commonest[:3] if one.votes > 1]
    text = f"The answers{on(name)} are written, so they have no κ and no majority. "
    text += f"The commonest: {joined(top)}." if top else "No answer was given twice."
    return Finding(name, "verdict", "note", text)


def left_out(name: str, question: QuestionAgreement) -> Iterator[Finding]:
    if question.left_out:
        text = (
            f"The number of annotators, Cohen’s κ and the figures for each person{on(name)} are "
            f"left out, because {question.left_out}."
        )
        yield Finding(name, "anonymous", "note", text)


def _judged(
    name: str, question: QuestionAgreement, text: str, alpha: float, unsure: bool, which: str = "α"
) -> Finding:
    if unsure:
        return Finding(name, "verdict", "note", text, "Have more items labelled before judging it.")
    if alpha >= _RELIABLE:
        return Finding(name, "verdict", "note" if question.caution else "good", text)
    if alpha >= _TENTATIVE:
        advice = (
            f"{which} is under 0.8, which by Krippendorff’s rule allows tentative conclusions only."
        )
        return Finding(name, "verdict", "note", text, advice)
    advice = (
        f"{which} is under 0.667, Krippendorff’s floor for drawing conclusions. Revise the "
        "guidelines and try them on new items, or publish soft labels if people differ for good "
        "reasons."
    )
    return Finding(name, "verdict", "problem", text, advice)


def _clearly_below(part: Estimate, whole: Estimate, among: int, by: float = _WORTH_SAYING) -> bool:
    """The lowest of many parts is low by chance too, so the margin grows with their number."""
    if part.value is None or part.ci is None or whole.value is None:
        return False
    margin = (part.ci[1] - part.value) * critical(among) / critical(1)
    return whole.value - part.value > max(margin, by)


def weakest_label(name: str, question: QuestionAgreement) -> Iterator[Finding]:
    kappa = question.coefficients["fleiss_kappa"]
    used = [one for one in question.labels if one.votes >= 20 and one.fleiss_kappa.ci]
    if question.treatment.answers.is_set:
        # Whole sets agree less often than any one label does, so labels are set against the best.
        kappa = max((one.fleiss_kappa for one in used), key=lambda e: e.value or 0, default=kappa)
    elif len(used) < 3:
        return
    if weak := [one for one in used if _clearly_below(one.fleiss_kappa, kappa, len(used))]:
        label = min(weak, key=lambda one: one.fleiss_kappa.value or 0)
        text = (
            f"The least reliable label{on(name)} is “{label.label}”, with κ "
            f"{in_prose(label.fleiss_kappa)}. Where one person chose it, another did too "
            f"{label.agreement.value:.0%} of the time."
        )
        advice = "Sharpen its definition, or merge it with the label that it is taken for."
        yield Finding(name, "label", "problem", text, advice)


def weakest_slices(
    name: str, question: QuestionAgreement, sliced_by: Sequence[str]
) -> Iterator[Finding]:
    """A slice where one label dominates has a low κ for that reason alone, so raw agreement has
    to be lower there too."""
    kappa, observed = (question.coefficients[key] for key in ("fleiss_kappa", "percent_agreement"))
    for by in sliced_by:
        parts = [part for part in question.slices if part.by == by and part.items >= 20]
        weak = [
            part
            for part in parts
            if _clearly_below(part.coefficients["fleiss_kappa"], kappa, len(parts))
            and _clearly_below(part.coefficients["percent_agreement"], observed, 1, by=0)
        ]
        if weak:
            part = min(weak, key=lambda part: part.coefficients["percent_agreement"].value or 0)
            text = (
                f"Agreement{on(name)} is lowest in the {by} “{part.name}”. On its "
                f"{counted(part.items, 'item')}, two votes agree "
                f"{part.coefficients['percent_agreement'].value:.0%} of the time against "
                f"{observed.value:.0%} overall, and κ is "
                f"{in_prose(part.coefficients['fleiss_kappa'])}."
            )
            advice = f"Add worked examples from that {by} to the guidelines."
            yield Finding(name, "slice", "problem", text, advice)


def last_change(name: str, question: QuestionAgreement) -> Iterator[Finding]:
    rounds = [part.name for part in question.slices if part.by == "round" and part.first_pass]
    for change in question.changes:
        ci = change.fleiss_kappa.ci
        if ci is None or not change.first_pass or [change.earlier, change.later] != rounds[-2:]:
            continue
        verb, tone, advice = "did not clearly change", "note", ""
        if ci[0] > 0:
            verb, tone = "rose", "good"
        elif ci[1] < 0:
            verb, tone = "fell", "problem"
            advice = "Check what changed: the items, the team or the guidelines."
        text = (
            f"From round “{change.earlier}” to round “{change.later}”, κ{on(name)} {verb}: the "
            f"difference is {in_prose(change.fleiss_kappa)}."
        )
        yield Finding(name, "change", tone, text, advice)


def ties(name: str, question: QuestionAgreement) -> Iterator[Finding]:
    if not question.ties:
        return
    text = f"The votes{on(name)} are tied in {counted(question.ties, 'item')}."
    advice = "Each needs another vote or a ruling."
    if not question.open_ties:
        text, advice = f"{text} Every one has been settled since.", ""
    elif question.settled_ties:
        text += f" Settled since: {question.settled_ties:,}. Still open: {question.open_ties:,}."
        advice = "Each open one needs another vote or a ruling."
    yield Finding(name, "ties", "note", text, advice)
