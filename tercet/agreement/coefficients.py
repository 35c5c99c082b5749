"""The agreement coefficients. Each is 1 − observed disagreement / expected disagreement.

Items with a single vote are left out, as in α. Gwet lets them into the label shares, but on a
conditional question they are no random sample, and κ could be high with no two votes agreeing.

In the formulas, item i has n_i votes, n_ik of them for label k, and there are q labels. The share
π_k of label k is the mean of n_ik / n_i over items. The examples are for four items with the votes
yes-yes, yes-yes, yes-no and no-no, so that π is 5/8 and 3/8.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from tercet.agreement.coded import Codes, Floats, Mask, Tally, add_up
from tercet.agreement.kinds import Distances, Treatment, interval, nominal
from tercet.agreement.markings import Sets, dice, markings_of, sizes
from tercet.core.errors import InputError

NO_PAIRS = "no item has votes from two annotators"
ONE_LABEL = "all the votes that can be compared have one label, so chance alone explains them"
NO_CHOICE = "only one label is known, so there is no chance level; a scheme gives the others"
SAME_MARK = "no word that can be compared is marked, or all are, so chance alone explains it"
NO_TWO_MARKED = "there is no text in which two people both marked something"


class Undefined(Exception):
    """The votes give this coefficient no value. The message is the reason."""


@dataclass(frozen=True)
class Disagreement:
    """What one item of each pattern adds to two weighted means.

    The observed disagreement is ``sum(observed) / sum(observed_weight)`` over all items, and the
    expected one likewise. Expected disagreement is quadratic in the label shares, so an item's
    part in it is the first-order one (Gwet 2008): the sum is exact, and reweighting the items
    moves it as the shares would. That is all that the intervals need to know.

    Attributes:
        lowest: the smallest value that an interval may reach.
    """

    observed: Floats
    observed_weight: Floats | Mask | float
    expected: Floats | float
    expected_weight: Floats | Mask | float = 1.0
    lowest: float = -1.0

    def columns(self) -> Floats:
        """Return the four parts as a 4 × patterns matrix."""
        columns = np.empty((4, len(self.observed)))
        columns[0], columns[1] = self.observed, self.observed_weight
        columns[2], columns[3] = self.expected, self.expected_weight
        return columns


def percent_agreement(tally: Tally) -> Disagreement:
    """P, the mean over items of Σ_k n_ik (n_ik − 1) / (n_i (n_i − 1)) (Fleiss 1971).

    It is the chance that two votes on one item match: 3/4 in the example.
    """
    return Disagreement(tally.split, tally.paired, expected=1.0, lowest=0.0)


def chance_disagreement(tally: Tally) -> Floats:
    """Each pattern's part in 1 − Σ share², with the shares averaged over items."""
    within = tally.cell_count * (tally.paired / tally.size)[tally.cell_pattern]
    shares = tally.per_label(within) / (tally.weight @ tally.paired)
    matching = tally.per_pattern(within * shares[tally.cell_label])
    return (1 + float(shares @ shares)) * tally.paired - 2 * matching


def fleiss_kappa(tally: Tally) -> Disagreement:
    """κ = (P − E) / (1 − E), with E = Σ_k π_k². In the example, E is 34/64 and κ is 0.467.

    Fleiss (1971), "Measuring nominal scale agreement among many raters". Where n_i varies, this
    is the generalisation in Gwet (2014), "Handbook of Inter-Rater Reliability".
    """
    if np.count_nonzero(tally.paired_votes) < 2:
        raise Undefined(ONE_LABEL)
    return Disagreement(tally.split, tally.paired, chance_disagreement(tally), tally.paired)


def distance_to_others(tally: Tally, distance: Floats) -> Floats:
    """For one vote in each cell, the sum of its distances to the item's other votes."""
    return tally.to_others(lambda first, second: distance[first, second])


def krippendorff_alpha(tally: Tally, level: Distances | None = None) -> Disagreement:
    """α = 1 − Do / De, for the distance d of `level`, or else that of the kind of question.

        Do = Σ_i Σ_k Σ_l n_ik n_il d(k, l) / (n_i − 1) / N
        De = Σ_k Σ_l N_k N_l d(k, l) / (N (N − 1))

    N_k counts all votes for label k, and N all votes. In the example, Do is 2/8, De is 30/56 and
    α is 0.533. Krippendorff (2004), "Content Analysis", chapter 11.
    """
    total = tally.paired_votes.sum()
    shares = tally.paired_votes / total
    distance = level(tally.votes.labels, tally.paired_votes) if level else tally.distances
    to_all = distance @ shares
    if not shares @ to_all > 0:
        raise Undefined(ONE_LABEL)
    within = tally.per_pattern(tally.cell_count * distance_to_others(tally, distance))
    size = tally.size * tally.paired
    reach = tally.per_pattern(tally.cell_count * to_all[tally.cell_label]) * tally.paired
    expected = (2 * reach - size * (shares @ to_all)) * total / (total - 1)
    return Disagreement(within / np.maximum(size - 1, 1), size, expected, size)


def gwet_ac1(tally: Tally) -> Disagreement:
    """AC1 = (P − E) / (1 − E), with E = Σ_k π_k (1 − π_k) / (q − 1): 0.529 in the example.

    Unlike κ, it stays high where one label dominates. Gwet (2008), "Computing inter-rater
    reliability and its variance in the presence of high agreement".
    """
    if tally.label_count < 2:
        raise Undefined(NO_CHOICE)
    expected = tally.paired - chance_disagreement(tally) / (tally.label_count - 1)
    return Disagreement(tally.split, tally.paired, expected, tally.paired)


def brennan_prediger(tally: Tally) -> Disagreement:
    """(P − 1/q) / (1 − 1/q), as if chance chose all labels equally often: 0.5 in the example.

    Brennan and Prediger (1981), "Coefficient kappa: some uses, misuses, and alternatives".
    """
    if tally.label_count < 2:
        raise Undefined(NO_CHOICE)
    return Disagreement(tally.split, tally.paired, expected=1 - 1 / tally.label_count)


def cohen_kappa(first: Codes, second: Codes, items: Floats, weights: Floats) -> Disagreement:
    """κ = 1 − Σ_kl w_kl p_kl / Σ_kl w_kl a_k b_l, for two annotators: 0.5 in the example.

    p_kl is the share of items to which the first gave k and the second l, a and b are each one's
    own shares of the labels, and w is `weights`. Cohen (1960), "A coefficient of agreement for
    nominal scales", and Cohen (1968), "Weighted kappa".

    Here a pattern is two labels, one from each annotator, and `items` is how often it occurs.
    """
    to_first = add_up(first, items, len(weights)) @ weights / items.sum()
    to_second = add_up(second, items, len(weights)) @ weights / items.sum()
    expected = float(items @ to_second[first] / items.sum())
    if not expected > 0:
        raise Undefined(ONE_LABEL)
    return Disagreement(weights[first, second], 1.0, to_second[first] + to_first[second] - expected)


def word_counts(tally: Tally) -> Floats:
    """Return the number of words in the text of each pattern, for answers that mark spans."""
    own = markings_of(tally.votes.labels).word_count[tally.cell_label]
    counts = tally.per_pattern(tally.cell_count * own) / tally.size
    if (odd := tally.cell_pattern[own != counts[tally.cell_pattern]]).size:
        item = tally.votes.items[tally.items[tally.pattern == odd[0]][0]]
        raise InputError(
            f"The spans of {tally.votes.question!r} on the item {str(item)!r} were marked in "
            "different texts.",
            "Give each text an id of its own.",
        )
    return counts


def _alpha_over_words(
    tally: Tally, words: Sets, values: Sets, used: list[tuple[Codes, Sets]]
) -> Disagreement:
    """Work out nominal α with every word as a unit, and sum its parts over each text.

    Args:
        words: the words that each answer marks.
        values: a bit for each of those words together with the value that it has there.
        used: for each value other than "not marked", the answers that give it, and their words.
    """
    size = tally.size * tally.paired * word_counts(tally)
    total = float(tally.weight @ size)
    given = [(answers, sizes(held)) for answers, held in used]
    counts = np.array([tally.paired_votes[answers] @ number for answers, number in given])
    if np.count_nonzero([*counts, total - counts.sum()]) < 2:
        raise Undefined(SAME_MARK)
    shares, unmarked = counts / total, 1 - counts.sum() / total
    # For each answer, how much more often than an empty one it would match a word by chance.
    excess = np.zeros(tally.label_count)
    for (answers, number), share in zip(given, shares, strict=True):
        excess[answers] += number * (share - unmarked)
    matching = tally.per_pattern(tally.cell_count * excess[tally.cell_label]) * tally.paired
    chance = float(shares @ shares) + unmarked**2
    expected = (size * (1 + chance - 2 * unmarked) - 2 * matching) * total / (total - 1)
    differing = tally.to_others(
        lambda one, other: sizes(words[one] | words[other]) - sizes(values[one] & values[other])
    )
    within = tally.per_pattern(tally.cell_count * differing)
    return Disagreement(within / np.maximum(tally.size - 1, 1), size, expected, size)


def word_alpha(tally: Tally, label: str | None = None) -> Disagreement:
    """α over words, each of which a person marks (with `label`, or else with any) or does not.

        Do = Σ_w 2 y_w (n_w − y_w) / (n_w − 1) / N        De = 2 Y (N − Y) / (N (N − 1))

    n_w people saw the word w and y_w of them marked it. N and Y are their sums over all words. If
    one person marks "a b" in "a b c d" and another "b", Do is 2/8, De is 30/56 and α is 0.533.
    Krippendorff (2004), "Content Analysis", chapter 11, with words as the units.
    """
    markings = markings_of(tally.votes.labels)
    words = markings.words if label is None else markings.with_label(label)
    return _alpha_over_words(tally, words, words, [(np.arange(len(words)), words)])


def labelled_word_alpha(tally: Tally) -> Disagreement:
    """α = 1 − Do / De over words, where two people agree on a word only if its labels match too.

    The formula is that of `krippendorff_alpha` (Krippendorff 2004) with the nominal distance. A
    word's value is the set of labels that a person gave it, which is empty if it is not marked.
    """
    markings = markings_of(tally.votes.labels)
    used = list(markings.combinations.values())
    return _alpha_over_words(tally, markings.words, markings.labelled, used)


def span_f1(tally: Tally) -> Disagreement:
    """F1 = 2 |A ∩ B| / (|A| + |B|) for the characters A and B that two people marked.

    It is 1 where neither marked any, and is averaged over a text's pairs of people, then over
    texts. Labels are ignored, and so is chance. Pavlopoulos et al. (2021), "SemEval-2021 Task 5:
    Toxic Spans Detection".
    """
    missed = tally.per_pattern(tally.cell_count * f1_shortfall(tally))
    pairs = np.maximum(tally.size * (tally.size - 1), 1)
    return Disagreement(missed / pairs, tally.paired, expected=1.0, lowest=0.0)


def f1_shortfall(tally: Tally) -> Floats:
    """For one vote in each cell, the sum of 1 − F1 against the item's other votes."""
    characters = markings_of(tally.votes.labels).characters
    return tally.to_others(lambda one, other: 1 - dice(characters, one, other))


def span_f1_marked(tally: Tally) -> Disagreement:
    """`span_f1` (Pavlopoulos et al. 2021) over the pairs in which both marked something."""
    characters = markings_of(tally.votes.labels).characters
    marked = characters.astype(bool)
    people = tally.per_pattern(tally.cell_count * marked[tally.cell_label])
    if not (people >= 2).any():
        raise Undefined(NO_TWO_MARKED)
    shortfall = tally.to_others(lambda a, b: (1 - dice(characters, a, b)) * (marked[a] & marked[b]))
    missed = tally.per_pattern(tally.cell_count * shortfall) / np.maximum(people * (people - 1), 1)
    return Disagreement(missed, people >= 2, expected=1.0, lowest=0.0)


class Coefficient(NamedTuple):
    """`fewest_labels`: on a question with fewer it would only repeat another, and is left out."""

    title: str
    compute: Callable[[Tally], Disagreement]
    fewest_labels: int = 0


COEFFICIENTS = {
    "fleiss_kappa": Coefficient("Fleiss’ κ", fleiss_kappa),
    "krippendorff_alpha": Coefficient("Krippendorff’s α", krippendorff_alpha),
    "krippendorff_alpha_interval": Coefficient(
        "Krippendorff’s α (interval)", partial(krippendorff_alpha, level=interval)
    ),
    "krippendorff_alpha_nominal": Coefficient(
        "Krippendorff’s α (nominal)", partial(krippendorff_alpha, level=nominal)
    ),
    "gwet_ac1": Coefficient("Gwet’s AC1", gwet_ac1),
    "brennan_prediger": Coefficient("Brennan-Prediger", brennan_prediger),
    "percent_agreement": Coefficient("Observed agreement", percent_agreement),
    "word_alpha": Coefficient("Krippendorff’s α (words)", word_alpha),
    "krippendorff_alpha_labels": Coefficient(
        "Krippendorff’s α (words and labels)", labelled_word_alpha, fewest_labels=2
    ),
    "span_f1": Coefficient("Pairwise F1", span_f1),
    "span_f1_marked": Coefficient("Pairwise F1 (both marked something)", span_f1_marked),
}

# Cohen's κ needs to know who gave each vote. It joins the others where there are two annotators.
TITLES = {name: entry.title for name, entry in COEFFICIENTS.items()} | {"cohen_kappa": "Cohen’s κ"}


def title_of(name: str, treatment: Treatment) -> str:
    """Return a coefficient's title, with the distance that it uses on this kind of question."""
    notes = {"krippendorff_alpha": treatment.level, "cohen_kappa": treatment.cohen_weights}
    return f"{TITLES[name]} ({notes[name]})" if notes.get(name) else TITLES[name]
