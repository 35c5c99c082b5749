import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

from tercet.agreement.aggregation import METHODS, aggregate_votes
from tercet.agreement.aggregators import PRIOR_VOTES, Ballots, dawid_skene
from tercet.core.errors import InputError
from tests.agreement.samples import from_grid, grids, one_question, simulated, written

MODELS = ["dawid-skene", "mace"]


def settled(votes, **options):
    frame = aggregate_votes(votes, **options).fillna({"label": ""})
    return frame[["label", "confidence", "status", "votes"]].to_numpy().tolist()


def test_majority_is_the_most_voted_label_and_never_breaks_a_tie():
    assert settled(written("YYY YYN YN AABC AABB Y")) == [
        ["Y", 1, "unanimous", 3],
        ["Y", 2 / 3, "majority", 3],
        ["", 0.5, "tie", 2],
        ["A", 0.5, "majority", 4],
        ["", 0.5, "tie", 4],
        ["Y", 1, "unanimous", 1],
    ]


def test_multiple_choice_is_settled_label_by_label():
    grid = [
        ['["a", "b"]', '["a", "c"]', '["b"]'],
        ['["a"]', '["b"]', '["c"]'],
        ['["a"]', '["a", "b"]'],
        ["[]", "[]"],
    ]
    assert settled(from_grid(grid), scheme=one_question("multiple", "abc")) == [
        ['["a", "b"]', pytest.approx(2 / 3), "majority", 3],
        ["[]", pytest.approx(2 / 3), "majority", 3],
        ["", 0.5, "tie", 2],
        ["[]", 1, "unanimous", 2],
    ]


def test_soft_labels_cover_the_scheme_in_its_order():
    frame = aggregate_votes(written("YYYN"), scheme=one_question("single", "YMN"), soft=True)
    assert frame["soft_label"][0] == '{"Y": 0.75, "M": 0.0, "N": 0.25}'


@pytest.mark.parametrize("method", METHODS)
def test_an_even_split_is_a_tie_for_every_method(method):
    assert settled(written("YN"), method=method) == [["", pytest.approx(0.5), "tie", 2]]
    assert settled(written("NN NN"), method=method)[0] == ["N", 1, "unanimous", 2]


@pytest.mark.parametrize("method", MODELS)
def test_models_outvote_guessers_and_say_so(method):
    grid, truth = simulated(500, [0.95, 0.95, 0.05, 0.05, 0.05], shares=(0.7, 0.2, 0.1))
    majority, model = (aggregate_votes(from_grid(grid), method=m) for m in ("majority", method))
    right = [(one["label"] == truth.astype(str)).mean() for one in (majority, model)]
    assert right[1] > max(0.95, right[0] + 0.1)
    assert ((model["status"] == "weak") == (model["label"] != majority["label"])).all()


@pytest.mark.slow
@given(grids())
def test_soft_labels_sum_to_one_whatever_the_row_order(grid):
    votes = from_grid(grid)
    forward, backward = (aggregate_votes(one, soft=True) for one in (votes, votes.iloc[::-1]))
    pd.testing.assert_frame_equal(forward, backward)
    totals = [sum(json.loads(cell).values()) for cell in forward["soft_label"]]
    assert totals == pytest.approx([1] * len(forward), abs=1e-5)


@pytest.mark.parametrize("method", MODELS)
def test_models_ignore_row_order_and_label_names(method):
    votes = from_grid(simulated(200, [0.9, 0.6, 0.4, 0.7])[0])
    swap = {"0": "1", "1": "0"}
    changed = votes.sample(frac=1, random_state=0).replace({"label": swap})
    after = aggregate_votes(changed, method=method).replace({"label": swap})
    pd.testing.assert_frame_equal(aggregate_votes(votes, method=method), after)


def test_one_step_of_dawid_skene_by_its_definition():
    grid = np.array([[0, 0, 1], [1, 1, 1], [0, 1, 0], [0, 0, 0]])
    belief = np.array([[np.mean(row == label) for label in (0, 1)] for row in grid])
    counts = np.array([[belief[votes == said].sum(axis=0) for said in (0, 1)] for votes in grid.T])
    team = counts.sum(axis=0) + 1
    counts += PRIOR_VOTES * team / team.sum(axis=0)
    confusion = counts / counts.sum(axis=1, keepdims=True)
    joint = np.array([belief.mean(axis=0) * confusion[range(3), row].prod(axis=0) for row in grid])
    item, annotator = np.indices(grid.shape).reshape(2, -1)
    found = dawid_skene(Ballots(item, annotator, grid.ravel(), 4, 3, 2), iterations=1)
    assert pytest.approx(joint / joint.sum(axis=1, keepdims=True)) == found.T


def test_an_unknown_method_lists_the_methods():
    with pytest.raises(InputError, match="Did you mean 'dawid-skene'"):
        aggregate_votes(written("YY"), method="dawid_skene")


@pytest.mark.parametrize("method", MODELS)
def test_a_wide_crowd_with_many_labels_is_not_refused(method):
    """A full table for each of these 1,800 people would hold 162 million numbers."""
    vote = np.arange(1_800)
    votes = pd.DataFrame(
        {"item": vote // 3, "annotator": vote, "label": vote // 6, "question": "q"}
    )
    found = aggregate_votes(votes, method=method)
    assert list(found["label"]) == [str(item // 2) for item in range(600)]


def test_dawid_skene_is_the_same_however_many_labels_it_takes_at_once(monkeypatch):
    votes = from_grid(simulated(100, [0.9, 0.6, 0.4], shares=(0.5, 0.3, 0.2))[0])
    whole = aggregate_votes(votes, method="dawid-skene")
    monkeypatch.setattr("tercet.agreement.aggregators._CELLS_AT_ONCE", 18)
    pd.testing.assert_frame_equal(aggregate_votes(votes, method="dawid-skene"), whole)
