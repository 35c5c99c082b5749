import tracemalloc
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tercet.agreement.measure import measure_agreement
from tests.agreement.samples import from_grid, grids, measured, simulated, values, written


def findings(votes, kind, **options):
    return [one for one in measure_agreement(votes, **options).findings if one.kind == kind]


@pytest.mark.slow
@given(grids(), st.sampled_from(["single", "ordinal", "multiple"]))
def test_alpha_without_someone_is_alpha_on_the_other_votes(grid, kind):
    votes = from_grid(grid)
    if kind == "multiple":
        sets = {"1": "[]", "2": '["a"]', "3": '["a", "b"]', "5": '["b", "c"]', "10": '["c"]'}
        votes["label"] = votes["label"].map(sets)
    for person in measured(votes, kinds={"q": kind}).by_annotator.itertuples():
        rest = votes[votes["annotator"] != person.annotator]
        expected = None
        if len(rest):
            expected = values(measured(rest, kinds={"q": kind}, details=False))[
                "krippendorff_alpha"
            ]
        assert person.alpha_without == pytest.approx(
            np.nan if expected is None else expected, abs=1e-9, nan_ok=True
        )


@pytest.mark.slow
@given(grids())
def test_confusion_and_agreement_are_against_the_majority_of_the_others(grid):
    expected = Counter()
    for row in grid:
        for annotator, label in enumerate(row):
            top = Counter(filter(None, row[:annotator] + row[annotator + 1 :])).most_common(2)
            if label and top and (len(top) == 1 or top[0][1] > top[1][1]):
                expected[f"a{annotator}", str(top[0][0]), str(label)] += 1
    question = measured(from_grid(grid))
    found = question.annotator_confusion.dropna().set_index(["annotator", "others", "label"])
    assert found["votes"].to_dict() == expected
    for person in question.by_annotator.itertuples():
        own = {key: n for key, n in expected.items() if key[0] == person.annotator}
        assert person.compared == sum(own.values())
        if own:
            matches = sum(n for key, n in own.items() if key[1] == key[2])
            assert person.agreement == pytest.approx(matches / person.compared)


def test_volume_shares_speed_and_controls():
    votes = written("YY YN Y- NN").assign(seconds=[1, 10, 2, 30, 9, 4, np.nan])
    controls = pd.DataFrame(
        {"annotator": "a0", "question": ["q", "q", "other"], "right": [True, False, False]}
    )
    people = measured(votes, controls=controls).by_annotator
    assert people["votes"].tolist() == [4, 3]
    assert people["label_shares"][0] == {"N": 0.25, "Y": 0.75}
    assert people["median_seconds"].tolist() == [3, 20]
    assert people["controls"].tolist() == [2, 0]
    assert people["control_accuracy"].tolist() == pytest.approx([0.5, np.nan], nan_ok=True)


def test_the_careless_annotator_is_named_and_nobody_else():
    votes = from_grid(simulated(400, [0.9, 0.9, 0.9, 0.9, 0.3])[0])
    (finding,) = findings(votes, "annotator")
    assert finding.text.startswith("a4 agrees with the majority of the others")
    assert "Without them α would be" in finding.text


def test_nobody_in_an_even_crowd_is_named():
    agreement = measure_agreement(from_grid(simulated(100, [0.7] * 60)[0]))
    assert {"annotator", "leaning"}.isdisjoint(one.kind for one in agreement.findings)


def test_constant_answers_are_pointed_out():
    grid = simulated(200, [0.9] * 4)[0]
    grid[:, 0] = 1
    assert "Every one of their votes is “1”" in findings(from_grid(grid), "annotator")[0].text


def test_a_lean_is_measured_on_the_same_items():
    # a2 says Y far more than the others do overall, but only because of the items they were given.
    fair = written("NN- " * 100 + "Y-Y -YY " * 30)
    assert measured(fair).by_annotator["lean"].tolist() == [0, 0, 0]
    (finding,) = findings(written("NNN " * 40 + "YYY " * 30 + "NNY " * 30), "leaning")
    assert "one way: a2 to “Y” by 30 points" in finding.text


def test_drift_follows_the_times_and_not_the_rows():
    steady, tired = simulated(200, [0.9] * 4)[0], simulated(200, [0.9, 0.9, 0.9, 0.2], seed=1)[0]
    votes = from_grid(np.vstack([steady, tired]))
    votes["submitted_at"] = pd.date_range("2025-01-01", periods=len(votes), freq="min", tz="UTC")
    (finding,) = findings(votes.sample(frac=1, random_state=0), "drift")
    assert "of the work of a3 (from 9" in finding.text
    people = measured(votes).by_annotator
    assert people["drift_high"][3] < -0.2
    assert people["drift"][:3].abs().max() < 0.1


def test_haste_and_failed_controls_are_found():
    votes = from_grid(simulated(50, [0.9] * 3)[0])
    votes["seconds"] = np.where(votes["annotator"] == "a1", 1.5, 12)
    assert "a1 (1.5 s)" in findings(votes, "speed")[0].text
    controls = pd.DataFrame({"annotator": ["a0", "a2"] * 20, "question": "q"})
    controls["right"] = (controls["annotator"] == "a0") | (controls.index < 16)
    assert findings(votes, "controls", controls=controls)[0].text.endswith("for a2 (40% of 20).")


def test_a_crowd_needs_no_items_by_annotators_matrix():
    items, annotators = 40_000, 5_000
    votes = pd.DataFrame(
        {"item": np.arange(3 * items) // 3, "annotator": np.arange(3 * items) % annotators}
    ).assign(question="q", label=simulated(items, [0.8] * 3)[0].ravel())
    tracemalloc.start()
    try:
        question = measured(votes)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(question.by_annotator) == annotators
    assert peak < items * annotators / 4  # even one byte a cell would be four times this
