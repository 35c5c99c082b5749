"""Spans and written answers, against krippendorff and the definitions written out plainly."""

import itertools
import json
import random

import krippendorff
import numpy as np
import pandas as pd
import pytest

from tercet.agreement.aggregation import METHODS, aggregate_votes
from tercet.agreement.cautions import failed_gate
from tercet.agreement.measure import measure_agreement
from tercet.agreement.report.data import as_data, shaded_text
from tercet.agreement.report.html import render_html
from tercet.agreement.report.paper import methods_paragraph, render_latex
from tercet.core.errors import InputError
from tercet.core.items import write_fields
from tercet.core.spans import Span, mark, read_marking
from tests.agreement.samples import from_grid, measured, values

SPANS, WRITTEN = {"q": "spans"}, {"q": "text"}


def marking(text, *quotations, label="x"):
    spans = [Span(text.index(one), text.index(one) + len(one), label) for one in quotations]
    return mark(text, spans)[0]


def with_texts(*texts, **columns):
    return pd.DataFrame({"text": texts, **columns}, index=[f"i{n:04}" for n in range(len(texts))])


def simulated_spans(seed, items=40):
    """Return texts of four-letter words, and for each the spans of up to four people."""
    draw = random.Random(seed)
    texts = [" ".join(["word"] * draw.randint(1, 9)) for _ in range(items)]

    def spans(text):
        ends = [sorted(draw.sample(range(len(text) + 1), 2)) for _ in range(draw.randint(0, 3))]
        return [Span(start, end, draw.choice("abc")) for start, end in ends]

    return texts, [[spans(text) for _ in range(draw.randint(1, 4))] for text in texts]


def votes_of(texts, given):
    return from_grid(
        [[mark(t, one)[0] for one in own] for t, own in zip(texts, given, strict=True)]
    )


def peer_alpha(texts, given, value):
    """`value` turns the set of labels on a word into a number."""
    units = [
        [value({s.label for s in spans if s.start < at + 4 and at < s.end}) for spans in own]
        + [np.nan] * (4 - len(own))
        for text, own in zip(texts, given, strict=True)
        for at in range(0, len(text), 5)
    ]
    return krippendorff.alpha(np.array(units, dtype=float).T, level_of_measurement="nominal")


def plain_f1(given, keep):
    means = []
    for own in given:
        sets = [{at for s in spans for at in range(s.start, s.end)} for spans in own]
        pairs = list(itertools.combinations(filter(keep, sets), 2))
        scores = [2 * len(a & b) / (len(a) + len(b)) if a or b else 1 for a, b in pairs]
        means += [np.mean(scores)] if scores else []
    return np.mean(means)


@pytest.mark.parametrize("seed", range(5))
def test_every_figure_matches_its_definition(seed):
    texts, given = simulated_spans(seed)
    question = measured(votes_of(texts, given), kinds=SPANS)
    assert values(question) == pytest.approx(
        {
            "krippendorff_alpha": peer_alpha(texts, given, bool),
            "krippendorff_alpha_labels": peer_alpha(
                texts, given, lambda held: sum(2 ** "abc".index(one) for one in held)
            ),
            "span_f1": plain_f1(given, lambda marked: True),
            "span_f1_marked": plain_f1(given, bool),
        }
    )
    assert {one.label: one.krippendorff_alpha.value for one in question.spans.labels} == {
        label: pytest.approx(peer_alpha(texts, given, lambda held, label=label: label in held))
        for label in "abc"
    }


def test_the_interval_resamples_whole_texts_or_groups():
    texts, given = simulated_spans(0, items=200)
    once = measured(votes_of(texts, given), kinds=SPANS).headline
    draws = np.random.default_rng(0).integers(200, size=(150, 200))
    drawn = [peer_alpha([texts[i] for i in d], [given[i] for i in d], bool) for d in draws]
    assert np.ptp(once.ci) == pytest.approx(2 * 1.96 * np.std(drawn), rel=0.2)
    copies = votes_of(texts * 4, given * 4)
    items = with_texts(*texts * 4, group=list(range(200)) * 4)
    assert measured(copies, kinds=SPANS, items=items).headline.ci == pytest.approx(
        once.ci, abs=2e-3
    )
    assert np.ptp(measured(copies, kinds=SPANS).headline.ci) < 0.6 * np.ptp(once.ci)


def test_marking_nothing_is_a_vote_and_not_looking_is_none():
    text = "a b c d"
    two = [marking(text, "a b"), marking(text, "b")]
    question = measured(from_grid([[*two, None]]), kinds=SPANS)
    assert values(question) == pytest.approx(
        {"krippendorff_alpha": 8 / 15, "span_f1": 0.5, "span_f1_marked": 0.5}
    )
    question = measured(from_grid([[*two, marking(text)]]), kinds=SPANS)
    assert values(question)["span_f1"] == pytest.approx(0.5 / 3)
    people = question.by_annotator[["marked", "empty", "span_f1"]].to_numpy().tolist()
    assert people == [[0.5, 0, 0.25], [0.25, 0, 0.25], [0, 1, 0]]


@pytest.mark.parametrize("text", ["a b", "!!!"])
def test_alpha_is_undefined_where_nobody_marks_anything(text):
    agreement = measure_agreement(from_grid([[marking(text)] * 2] * 3), kinds=SPANS)
    question = agreement.questions["q"]
    assert values(question) == {"krippendorff_alpha": None, "span_f1": 1, "span_f1_marked": None}
    assert "is undefined" in failed_gate(agreement, 0)[0]
    assert "cannot be measured" in render_html(agreement)


def test_spans_of_different_texts_are_never_compared():
    with pytest.raises(InputError, match="'i0000' were marked in different texts"):
        measured(from_grid([[marking("a b", "b"), marking("a b c", "b")]]), kinds=SPANS)


def test_a_dispute_counts_who_marked_each_word_and_shows_the_context():
    text, same = "هم دائما <b> متأخرون", "Same words."
    votes = from_grid(
        [
            [marking(text, "دائما"), marking(text, "دائما", "متأخرون"), marking(text)],
            [marking(same, "words"), marking(same, "words.")],
        ]
    )
    items = with_texts(text, same, context=[write_fields({"parent": "Are <i> they?"}), ""])
    agreement = measure_agreement(votes, kinds=SPANS, items=items)
    (dispute,) = agreement.questions["q"].disputed
    stretches = [("هم ", 0), ("دائما", 2), (" <b> ", 0), ("متأخرون", 1), ("", 0)]
    assert list(shaded_text(dispute)) == stretches
    assert dispute.votes == {"“دائما”": ["a0"], "“دائما”; “متأخرون”": ["a1"], "(nothing)": ["a2"]}
    assert not dispute.tie
    page = render_html(agreement)
    assert 'title="Marked by 2 of 3">دائما</mark> &lt;b&gt; ' in page
    assert "Are &lt;i&gt; they?" in page
    withheld = measure_agreement(votes, kinds=SPANS, items=with_texts("", ""))
    assert "word 2; word 4" in withheld.questions["q"].disputed[0].votes


@pytest.mark.parametrize(("text", "said"), [("他们总是迟到", True), ("वे हमेशा देर", False)])
def test_the_report_says_where_characters_stand_in_for_words(text, said):
    votes = from_grid([[marking(text, text[:2]), marking(text, text[:1])]])
    agreement = measure_agreement(votes, kinds=SPANS, items=with_texts(text))
    assert ("each character counts as a word" in methods_paragraph(agreement)) == said
    assert ("Characters stand in for words in 1 text" in agreement.findings[0].text) == said


def test_written_answers_are_counted_and_never_disputed():
    votes = from_grid([["Women", "women.", "cooks"], ["Women", "pilots"]])
    agreement = measure_agreement(votes, kinds=WRITTEN)
    data = json.loads(json.dumps(as_data(agreement)))["questions"]["q"]
    assert data["commonest"][:2] == [
        {"answer": "Women", "votes": 3, "items": 2},
        {"answer": "cooks", "votes": 1, "items": 1},
    ]
    assert (data["coefficients"], data["ties"], data["disputed"]) == ({}, 0, [])
    assert not agreement.warnings
    assert "Commonest answers" in render_html(agreement)
    assert "Fleiss" not in render_latex(agreement)
    assert failed_gate(agreement, 0.5)


@pytest.mark.parametrize("method", METHODS)
def test_aggregate_keeps_the_majority_of_words_and_lists_written_answers(method):
    text = "a b c d"
    spans = from_grid([[marking(text, "a b"), marking(text, "b c"), marking(text)]], "where")
    votes = pd.concat([spans, from_grid([["men", "boys"]], "who")])
    kinds = {"where": "spans", "who": "text"}
    where, who = aggregate_votes(votes, kinds=kinds, method=method, soft=True).itertuples()
    assert [text[one.start : one.end] for one in read_marking(where.label).spans] == ["b"]
    assert (where.status, where.votes) == ("majority", 3)
    assert (json.loads(who.label), who.status) == (["boys", "men"], "listed")
