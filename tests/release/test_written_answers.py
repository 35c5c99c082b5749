"""What written answers may give away, and how a release counts changes to them."""

import pandas as pd
import pytest

from tercet.core.errors import CheckFailed
from tercet.core.personal import mask_alike
from tercet.release.verify import verify_release
from tercet.study.records.items import Candidate
from tercet.study.records.known_labels import add_known_labels
from tercet.study.records.revisions import correct_item
from tercet.study.records.rulings import Ruling, add_rulings
from tercet.workflows.forget import forget_annotator
from tests.release.explained import (
    all_words,
    judge,
    judge_all,
    marking,
    new_study,
    released_rows,
    reply,
)
from tests.release.studies import TEAM, quick_release, vote

pytestmark = pytest.mark.usefixtures("no_plots")


@pytest.fixture
def small(tmp_path):
    return judge_all(new_study(tmp_path), [*map(reply, range(12))])


@pytest.mark.parametrize(
    ("before", "after", "answer", "masked"),
    [
        ("Kim Lund is late.", "[name] is late.", "KIM LUND is slow", "[name] is slow"),
        ("Kim Lund is late.", "[name] is late.", "lund's van, Lundy", "[name]'s van, Lundy"),
        ("Ask J. Lund.", "Ask ***.", "J. Lund, or plan J", "***, or plan J"),
        ("Kim Lund servd tea.", "[name] served tea.", "Kim had servd", "[name] had servd"),
        ("At Bank of Oslo.", "At [place].", "Tired of Bank of Oslo", "Tired [place]"),
        ("At Bank of Oslo.", "At [place].", "Tired of it", "Tired of it"),
        ("Ask Kim, kim@example.org", "Ask [name], [email]", "kim@example.org", "[email]"),
        ("Tell info@poets.org so.", "Tell [email] so.", "poets are vain", "poets are vain"),
        ("u/poets_out is rude.", "[user] is rude.", "Poets are vain", "Poets are vain"),
        ("Kim Baker is a baker.", "[name] is a baker.", "a baker is slow", "a baker is slow"),
        ("anna Berg is late.", "[name] is late.", "anna is slow", "[name] is slow"),
        ("In room 41 now.", "In room [number] now.", "41 is cold", "[number] is cold"),
        ("王小明来晚了", "[name]来晚了", "王小明很小心", "[name]很小心"),
        ("Teh tea is cold.", "The tea is cold [sic].", "Teh tea is cold", "Teh tea is cold"),
    ],
)
def test_an_answer_is_masked_as_its_item_was(before, after, answer, masked):
    assert mask_alike(answer, before, after) == masked


def test_what_corrections_masked_is_in_no_answer_or_detail_of_that_item(small):
    about = {"context": {"parent": "Has Eva Moss come?"}, "item_details": {"on": "Kim Lund"}}
    one = Candidate("Kim Lund is often late.", "own", **about)
    key = judge(small, one, targets=("Kim Lund", "not lund", "Eva Moss " + "o" * 991))
    other = judge(small, reply(21), targets=("Eva", "Eva", "poets"))
    key = correct_item(small, key, "[name] is often late.")
    key = correct_item(small, key, context={"parent": "Has [name of guest] come?"}, keep_votes=True)
    folder = quick_release(small, details=["on"]).path
    rows = released_rows(folder)
    assert rows["target"][key] == ["[name of guest] " + "o" * 991, "[name]", "not [name]"]
    assert rows["target"][other] == ["Eva", "Eva", "poets"]
    assert not [
        word for word in ("kim lund", "not lund", "moss") if word in all_words(folder).lower()
    ]
    assert verify_release(folder).passed


def test_wording_that_a_ruling_replaced_is_in_no_file_and_its_vote_stays(small):
    key = judge(small, reply(21), targets=("Kim Lund", "Eva Moss", "clerks"))
    known = pd.DataFrame({"item": [key], "question": "target", "label": "Ola Berg"})
    add_known_labels(small, known, "imported", "earlier")
    add_rulings(small, [Ruling(key, "target", "clerks", TEAM[0], "Names.")])
    folder = quick_release(small).path
    assert not [name for name in ("Kim Lund", "Eva Moss", "Ola Berg") if name in all_words(folder)]
    votes = pd.read_parquet(folder / "records/votes.parquet").set_index(["id", "question"])
    assert sorted(votes["label"][key]["target"]) == ["[replaced by a ruling]"] * 2 + ["clerks"]
    row = released_rows(folder).loc[key]
    assert (row["target"], row["target_votes"]) == (["clerks"], 3)
    assert verify_release(folder).passed


@pytest.mark.parametrize("is_forgotten", [False, True])
def test_an_annotators_surname_stops_a_release_unless_the_item_has_that_word(small, is_forgotten):
    named = judge(small, reply(21), targets=("clerks", "clerks", "Okonkwo says poets"))
    novel = Candidate("In the novel, Okonkwo is often angry.", "own")
    about = judge(small, novel, targets=("Okonkwo", "Okonkwo", "men"))
    if is_forgotten:
        forget_annotator(small, TEAM[1], keep_votes=True)
    with pytest.raises(CheckFailed, match="a word of an annotator's name") as stop:
        quick_release(small)
    assert list(stop.value.items["personal"]) == [named]
    folder = quick_release(small, leave_out=["personal"]).path
    assert released_rows(folder)["target"][about] == ["Okonkwo", "Okonkwo", "men"]
    assert "says poets" not in all_words(folder)


def test_rewording_is_not_counted_as_a_changed_answer(small):
    one = reply(1)
    answers = ("yes", marking(one.text, "often"), "the clerks")
    vote(small, [(one.item.id, TEAM[0], answers)], round="second", reason="revisit")
    revisits = quick_release(small).manifest.protocol.revisits
    assert (revisits.votes, revisits.changed) == (3, 0)
