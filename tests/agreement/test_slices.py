"""Slices, rounds, disputed items, and the findings drawn from them."""

import numpy as np
import pandas as pd
import pytest

from tercet.agreement.cautions import failed_gate
from tercet.agreement.measure import measure_agreement
from tercet.core.errors import InputError
from tercet.core.items import write_fields
from tests.agreement.samples import from_grid, measured, simulated, written


@pytest.fixture
def easy_then_hard():
    """300 items with good agreement, then 200 with poor."""
    grid = np.vstack([simulated(300, [0.95] * 3)[0], simulated(200, [0.5] * 3, seed=1)[0]])
    votes = from_grid(grid)
    return votes, (votes["item"] >= "i0300").to_numpy()


def finding(agreement, kind):
    return next((one for one in agreement.findings if one.kind == kind), None)


def test_a_slice_has_the_figures_of_its_own_votes(easy_then_hard):
    votes, hard = easy_then_hard
    category = ["hobby"] * 300 + ["profession"] * 200
    items = pd.DataFrame({"id": votes["item"].unique(), "bias_type": category, "source": "one"})
    agreement = measure_agreement(votes, items=items.iloc[::-1])
    slices = agreement.questions["q"].slices
    assert [(one.by, one.name, one.items) for one in slices] == [
        ("category", "hobby", 300),
        ("category", "profession", 200),
    ]
    assert slices[1].coefficients == measured(votes[hard]).coefficients
    assert "lowest in the category “profession”" in finding(agreement, "slice").text
    assert "“profession” items, which are 40% of the items" in finding(agreement, "confusion").text


def test_no_category_is_blamed_where_all_are_alike():
    votes = from_grid(simulated(600, [0.7] * 3)[0])
    items = pd.DataFrame({"category": list("abcdef") * 100}, index=votes["item"].unique())
    agreement = measure_agreement(votes, items=items)
    assert finding(agreement, "slice") is None
    assert finding(agreement, "confusion") is None


def test_a_category_question_says_where_the_disagreement_is(easy_then_hard):
    votes, hard = easy_then_hard
    category = votes.assign(question="category", label=np.where(hard, "profession", "hobby"))
    agreement = measure_agreement(pd.concat([votes, category]))
    assert "gathers in “profession” items" in finding(agreement, "confusion").text


def test_the_confused_pair_and_the_weak_label_are_named():
    agreement = measure_agreement(written("AAA " * 60 + "BBB " * 40 + "BBC " * 30 + "ABB " * 5))
    confusion = agreement.questions["q"].confusion.set_index(["first", "second"])["pairs"]
    assert confusion.to_dict() == {("A", "A"): 180, ("A", "B"): 10, ("B", "B"): 155, ("B", "C"): 60}
    assert "Most disagreement on q is “B” against “C”: 86%" in finding(agreement, "confusion").text
    assert "least reliable label on q is “C”" in finding(agreement, "label").text


def test_rounds_keep_their_order_and_their_change_has_an_interval(easy_then_hard):
    votes, hard = easy_then_hard
    votes["round"] = pd.Categorical(
        np.where(hard, "pilot", "main"), ["pilot", "main"], ordered=True
    )
    votes["guidelines"] = np.where(hard, "v1", "v2")
    agreement = measure_agreement(votes)
    question = agreement.questions["q"]
    assert [one.name for one in question.slices] == ["pilot", "main", "v1", "v2"]
    before, after = (one.coefficients["fleiss_kappa"] for one in question.slices[:2])
    change = question.changes[0].fleiss_kappa
    assert change.value == pytest.approx(after.value - before.value)
    width = np.hypot(np.ptp(before.ci), np.ptp(after.ci))
    assert np.ptp(change.ci) == pytest.approx(width, rel=0.02)
    assert "κ on q rose" in finding(agreement, "change").text


def test_the_change_on_the_same_items_is_paired():
    grid = simulated(300, [0.7] * 3)[0]
    again = grid.copy()
    again[:15] = again[:15, :1]
    rounds = pd.CategoricalDtype(["one", "two"], ordered=True)
    first, second = (
        from_grid(one).assign(round=name).astype({"round": rounds})
        for one, name in ((grid, "one"), (again, "two"))
    )
    question = measured(first, second_looks=second)
    assert question.coefficients == measured(first).coefficients
    assert [one.first_pass for one in question.slices] == [True, False]
    (change,) = question.changes
    assert not change.first_pass
    assert np.ptp(change.fleiss_kappa.ci) < 0.4 * np.ptp(question.coefficients["fleiss_kappa"].ci)


def test_disputes_are_ranked_by_distance_then_by_name():
    votes = written("112 111 115 123 112").iloc[::-1]
    items = pd.DataFrame({"text": ["The third."]}, index=["i0002"])
    disputed = measured(votes, items=items).disputed
    assert [one.item for one in disputed] == ["i0003", "i0000", "i0002", "i0004"]
    assert [one.tie for one in disputed] == [True, False, False, False]
    assert [one.text for one in disputed] == [None, None, "The third.", None]
    assert disputed[1].votes == {"1": ["a0", "a1"], "2": ["a2"]}
    assert measured(votes, kinds={"q": "ordinal"}).disputed[0].item == "i0002"


def test_the_gate_passes_at_the_minimum_and_fails_on_undefined():
    agreement = measure_agreement(written("YY NN " * 4 + "YN NY"), details=False)
    assert failed_gate(agreement, 0.6) == []
    assert "0.600, under the minimum of 0.61" in failed_gate(agreement, 0.61)[0]
    assert "undefined" in failed_gate(measure_agreement(written("NN NN")), 0)[0]


def test_a_detail_slices_only_when_it_is_asked_for():
    votes = written("YY NN YY NN YN NY YY NN")
    details = [write_fields({"Forum": "calm" if n < 4 else "loud", "round": "x"}) for n in range(8)]
    items = pd.DataFrame({"details": details}, index=votes["item"].unique())
    assert measured(votes, items=items).slices == ()
    question = measured(votes, items=items, slice_by=["forum", "round"])
    assert [(s.by, s.name, s.coefficients["fleiss_kappa"].value) for s in question.slices] == [
        ("Forum", "calm", 1),
        ("Forum", "loud", 0),
        ("round (detail)", "x", 0.5),
    ]
    with pytest.raises(InputError, match="Did you mean 'Forum'"):
        measured(votes, items=items, slice_by=["Forums"])
