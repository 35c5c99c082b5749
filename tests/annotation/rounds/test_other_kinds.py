"""Spans and written answers on controls, and in the choice of a round's items."""

import pytest

from tercet.annotation.round_commands import close_round, open_round, round_status
from tercet.core.errors import InputError
from tercet.core.spans import Span, mark
from tests.annotation.kit import (
    add_controls,
    add_sentences,
    sentence,
    study_with_scheme,
    work_through,
)

SCHEME = """
name = "shops"
questions = [
    { name = "early", labels = ["no", "yes"] },
    { name = "words", kind = "spans", labels = ["who", "when"] },
    { name = "why", kind = "text" },
]
"""
CONTROL = sentence(900_000)
RIGHT = {"who": "baker", "when": "at dawn"}


@pytest.fixture
def study(tmp_path):
    return study_with_scheme(tmp_path, SCHEME)


def marked(text, **quoted):
    spans = [Span(text.index(w), text.index(w) + len(w), label) for label, w in quoted.items()]
    return mark(text, spans)[0]


def answers(text, why="It says so.", early="yes", words=RIGHT):
    return {"early": early, "words": marked(text, **words), "why": why}


def test_a_control_forgives_wording_and_an_edge_and_nothing_else(study):
    add_controls(study, 2, answers(CONTROL))
    ways = {
        "reworded": {"why": "Dawn is early."},
        "wider": {"words": RIGHT | {"who": "The baker"}},
        "narrower": {"words": RIGHT | {"when": "dawn"}},
        "too-wide": {"words": RIGHT | {"who": "The baker opened"}},
        "missing": {"words": {"when": "at dawn"}},
        "swapped": {"words": {"when": "baker", "who": "at dawn"}},
        "nothing": {"words": {}},
        "wrong": {"early": "no"},
    }
    open_round(study, team=list(ways), via="sheets", qualification=True)
    work_through(study, "r1", lambda who, text: answers(text, **ways[who]))
    people = close_round(study).status.annotators.set_index("annotator")
    passed = {"reworded", "wider", "narrower"}
    assert people["controls_right"].to_dict() == {name: name in passed for name in ways}
    assert set(people.index[people["state"] == "passed"]) == passed


def test_a_control_with_only_a_written_answer_tests_nobody(study):
    add_controls(study, 2, {"why": "It says so."})
    with pytest.raises(InputError, match="none that it can score"):
        open_round(study, team=["a"], via="sheets", qualification=True)


def test_other_wording_is_no_disagreement(study):
    add_sentences(study, 4)
    open_round(study, team=list("abc"), via="sheets")

    def decide(who, text):
        return answers(
            text, f"So says {who}.", "no" if (who, text) == ("c", sentence(2)) else "yes"
        )

    work_through(study, "r1", decide)
    close_round(study)
    assert open_round(study, team=list("abc"), via="sheets", disagreements="r1").items == 1


def test_varied_wording_does_not_hide_the_same_clicks(study):
    add_sentences(study, 20)
    open_round(study, team=list("abc"), via="sheets")

    def decide(who, text):
        is_early = who == "c" or int(text.split()[5]) % 2
        return answers(text, text, "yes" if is_early else "no", {})

    work_through(study, "r1", decide)
    assert round_status(study)[0].flags == ["c gave the same answers to 100% of their items."]
