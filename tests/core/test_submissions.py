import pandas as pd
import pytest

from tercet.core.scheme import load_scheme
from tercet.core.submissions import Submissions
from tercet.core.votes import count_non_votes, count_votes, marked_votes

SCHEME = load_scheme("stereobias")
ANSWERS = ["bias", "stereotype", "category"]


def by_one_person(*rows):
    usual = {"item": "i", "annotator": "a", "status": "answered", "reason": "planned", "round": 1}
    frame = pd.DataFrame([{**usual, "day": None, "source_id": "", **row} for row in rows])
    frame["submitted_at"] = pd.to_datetime(frame.pop("day").astype(float), unit="D", utc=True)
    frame["round"] = pd.Categorical(frame["round"], ordered=True)
    return Submissions(frame.drop(columns=ANSWERS, errors="ignore"), frame.reindex(columns=ANSWERS))


def labels(submissions, which="latest"):
    votes = count_votes(submissions, SCHEME, which)
    return dict(zip(votes["question"], votes["label"], strict=True))


def test_a_later_submission_replaces_all_answers():
    said = by_one_person({"bias": "yes", "stereotype": "yes", "category": "race"}, {"bias": "no"})
    assert labels(said) == {"bias": "no"}
    assert count_non_votes(said, SCHEME) == {"replaced": 1}


@pytest.mark.parametrize(
    ("days", "winner"),
    [((2, 1), "yes"), ((1, 2), "no"), ((1, 1), "no"), ((5, None), "no"), ((None, 1), "no")],
)
def test_later_means_source_time_then_import_order(days, winner):
    said = by_one_person({"bias": "yes", "day": days[0]}, {"bias": "no", "day": days[1]})
    assert labels(said) == labels(said, "first-pass") == {"bias": winner}


@pytest.mark.parametrize("status", ["draft", "empty", "prediction", "overwritten", "invalid"])
def test_a_non_vote_replaces_nothing(status):
    said = by_one_person({"bias": "yes"}, {"bias": "no", "status": status})
    assert labels(said) == {"bias": "yes"}
    assert count_non_votes(said, SCHEME) == {status: 1}


def test_a_later_skip_replaces_and_its_partial_answer_is_no_vote():
    assert labels(by_one_person({"bias": "yes"}, {"bias": "no", "status": "skipped"})) == {}


def test_rejection_voids_that_work_alone():
    first, second = {"bias": "yes", "source_id": "1"}, {"bias": "no", "source_id": "2"}
    assert labels(by_one_person(first, second, {**second, "status": "rejected"})) == {"bias": "yes"}


def test_the_first_pass_is_the_first_unconditional_round():
    said = by_one_person(
        {"bias": "no", "round": 1, "reason": "tie-break"},
        {"bias": "no", "round": 2},
        {"bias": "yes", "round": 2},
        {"bias": "no", "round": 3},
    )
    assert (labels(said, "first-pass"), labels(said)) == ({"bias": "yes"}, {"bias": "no"})
    assert list(count_votes(said, SCHEME, "every-round")["label"]) == ["no", "yes", "no"]


def test_a_hidden_leftover_is_no_vote():
    said = by_one_person({"bias": "no", "stereotype": "no", "category": "race"})
    assert labels(said) == {"bias": "no", "stereotype": "no"}
    assert count_non_votes(said, SCHEME) == {"leftover": 1}


YES = {"bias": "yes", "stereotype": "yes", "category": "race"}


def test_the_order_of_rounds_comes_before_times():
    said = by_one_person({"bias": "yes", "day": 5.4}, {"bias": "no", "day": 5, "round": 2})
    assert (labels(said, "first-pass"), labels(said)) == ({"bias": "yes"}, {"bias": "no"})


def test_a_revisit_that_was_imported_first_still_comes_last():
    said = by_one_person({"bias": "no", "reason": "revisit"}, {"bias": "yes", "round": 2})
    assert (labels(said, "first-pass"), labels(said)) == ({"bias": "yes"}, {"bias": "no"})


@pytest.mark.parametrize(
    ("later", "standing"),
    [
        ({"bias": "no"}, {**YES, "bias": "no"}),
        ({"status": "skipped"}, YES),
        ({"bias": "no", "stereotype": "no"}, {"bias": "no", "stereotype": "no"}),
        (
            {"stereotype": "no", "category": "gender"},
            {**YES, "stereotype": "no", "category": "gender"},
        ),
    ],
)
@pytest.mark.parametrize("look", [{"round": 2}, {"reason": "second-look"}])
def test_a_later_blank_leaves_the_earlier_answer_unless_it_is_ruled_out(later, standing, look):
    said = by_one_person(YES, {**later, **look})
    assert (labels(said), labels(said, "first-pass")) == (standing, YES)


def test_an_answer_that_was_ruled_out_does_not_come_back():
    said = by_one_person(
        YES, {"bias": "no", "stereotype": "no", "round": 2}, {"bias": "yes", "round": 3}
    )
    assert labels(said) == {"bias": "yes", "stereotype": "no"}


@pytest.mark.parametrize("reason", ["planned", "revisit"])
def test_a_new_questions_first_votes_are_its_first_pass(reason):
    said = by_one_person(
        {"bias": "yes"},
        {"bias": "no", "stereotype": "no", "round": 2, "reason": reason},
        {"stereotype": "yes", "round": 3, "reason": reason},
    )
    assert labels(said, "first-pass") == {"bias": "yes", "stereotype": "no"}


@pytest.mark.parametrize("reason", ["planned", "revisit"])
def test_an_answer_that_only_a_change_of_mind_called_for_is_no_first_pass(reason):
    said = by_one_person({"bias": "no", "stereotype": "no"}, {**YES, "round": 2, "reason": reason})
    assert labels(said, "first-pass") == {"bias": "no", "stereotype": "no"}
    votes = marked_votes(said, SCHEME)
    assert votes["label"][votes["first"]].tolist() == ["no", "no", "race"]


def test_a_retraction_voids_a_second_look_too():
    said = by_one_person(YES, {"bias": "no", "reason": "second-look"}, {"status": "retracted"})
    assert labels(said, "every-round") == {}
