import pytest

from tercet.core.kinds import SPANS
from tercet.core.spans import Span, majority, mark, moved, read_marking, spans_of_quotations

TEXT = "Poets are always, always late."


def answer(*quoted, text=TEXT):
    spans = []
    for one in quoted:
        words, _, label = one.partition("=")
        spans.append(Span(text.index(words), text.index(words) + len(words), label or "biased"))
    return mark(text, spans)[0]


def shown(stored, text=TEXT):
    return [(text[one.start : one.end], one.label) for one in read_marking(stored).spans]


@pytest.mark.parametrize(
    ("text", "words", "count", "marked"),
    [
        (TEXT, "oets ar", 5, [0, 1]),
        (TEXT, ",", 5, []),
        ("कवि हमेशा देर से आते हैं", "मे", 6, [1]),
        ("الشعراء دائماً متأخرون", "دائماً", 3, [1]),
        ("🙂 Poets are late", "are", 3, [1]),
        ("诗人总是迟到", "总是", 6, [2, 3]),
    ],
)
def test_a_word_is_marked_if_a_span_touches_it(text, words, count, marked):
    marking = read_marking(answer(words, text=text))
    assert (marking.word_count, sorted(marking.marked_words())) == (count, marked)


def test_faulty_spans_are_named_and_lose_nothing_else():
    given = [(0, 5), (3, 9), (7, 7), (9, 2), (25, 99), (-1, 3), (25, 29)]
    stored, faults = mark(TEXT, [Span(*offsets, "biased") for offsets in given])
    assert shown(stored) == [("Poets are", "biased"), ("late", "biased")]
    assert sorted(why for _, why in faults) == [
        "empty", "out of range", "out of range", "overlapping", "reversed"
    ]  # fmt: skip


def test_gold_is_the_whole_words_that_most_people_marked():
    votes = [answer("ets are alw"), answer("are always, always"), answer("late")]
    assert shown(majority(votes)) == [("are always", "biased")]
    assert shown(majority([answer("Poets"), answer()])) == []
    assert SPANS.settle([answer("oets"), answer("Poet")])[1] == "unanimous"


def test_a_word_takes_its_commonest_label_and_a_tie_keeps_both():
    assert shown(majority([answer("Poets=a"), answer("Poets=a"), answer("Poets=b")])) == [
        ("Poets", "a")
    ]
    assert shown(majority([answer("Poets=a"), answer("Poets=b"), answer()])) == [
        ("Poets", "a"), ("Poets", "b")
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("old", "words", "new", "expected"),
    [
        ("Poets  are\n late", "late", "Poets are late", ["late"]),
        ("Peots are late", "Peots", "Poets are late", ["Poets"]),
        (
            "Ask [email] if poets lie",
            "poets lie",
            "Ask kim@example.org if poets lie",
            ["poets lie"],
        ),
        ("Poets are so late", "so ", "Poets are late", []),
    ],
)
def test_an_answer_follows_its_text(old, words, new, expected):
    assert [one for one, _ in shown(moved(answer(words, text=old), old, new), new)] == expected


def test_a_quotation_must_name_one_place():
    def find(words):
        return [span[:2] for span in spans_of_quotations([(words, "biased")], TEXT)]

    assert (find("POETS are"), find("[always] late")) == ([(0, 9)], [(18, 24)])
    for words, problem in (("always", "2 times"), ("poet", "not in"), ("!", "not in")):
        with pytest.raises(ValueError, match=problem):
            find(words)
