import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from tercet.formats.labelled.columns import Task
from tercet.modeling.evaluation import commonest, macro_f1, score

TASK = Task("mood", ("a", "b", "c", "d"))


def marks(labels):
    return np.eye(4, dtype=np.int8)[list(labels)]


def scored(gold, predicted, groups=None, categories=""):
    rows = pd.DataFrame(
        {"group": range(len(gold)) if groups is None else groups, "category": categories}
    )
    return score(TASK, rows, marks(gold), marks(predicted), commonest(TASK, marks(gold)))


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=300))
def test_macro_f1_equals_scikit_learns(pairs):
    gold, predicted = zip(*pairs, strict=True)
    expected = metrics.f1_score(gold, predicted, average="macro")
    assert macro_f1(marks(gold), marks(predicted)) == pytest.approx(expected)


def test_classes_categories_and_the_majority_in_a_worked_example():
    result = scored(
        [0, 0, 0, 1, 1, 2], [0, 0, 1, 1, 0, 0], categories=["x", "x", "y", "y", "y", ""]
    )
    assert (result.classes["a"].precision, result.classes["a"].recall) == (2 / 4, 2 / 3)
    assert (result.classes["c"].precision, result.classes["c"].f1) == (None, 0)
    assert "d" not in result.classes
    assert result.majority_f1 == pytest.approx(2 / 3 / 3)
    assert result.categories["y"].macro_f1 == pytest.approx((0 + 1 / 2) / 2)
    assert (result.categories["x"].macro_f1, result.categories["x"].accuracy) == (None, 1)


def test_the_interval_matches_a_plain_bootstrap_and_counts_a_group_once():
    random = np.random.default_rng(1)
    gold = random.integers(3, size=300)
    predicted = np.where(random.random(300) < 0.6, gold, random.integers(3, size=300))
    draws = [
        macro_f1(marks(gold[at]), marks(predicted[at]))
        for at in random.integers(300, size=(3000, 300))
    ]
    alone = scored(gold, predicted)
    assert alone.ci == pytest.approx(np.quantile(draws, [0.025, 0.975]), abs=0.006)

    copies = np.repeat(gold, 9), np.repeat(predicted, 9)
    assert scored(*copies, groups=np.repeat(range(300), 9)).ci == pytest.approx(alone.ci, abs=0.006)
    assert np.ptp(scored(*copies).ci) == pytest.approx(np.ptp(alone.ci) / 3, rel=0.15)
