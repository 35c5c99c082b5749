import pandas as pd
import pytest

from tercet.core.scheme import load_scheme
from tercet.core.submissions import Submissions, count_non_votes, count_votes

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
