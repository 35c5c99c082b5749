import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.inter_rater import fleiss_kappa
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from tercet.agreement.estimates import difference, wilson
from tercet.agreement.measure import measure_agreement
from tests.agreement.samples import from_grid, measured, simulated, written


def kappa_interval(votes, **options):
    return measured(votes, details=False, **options).coefficients["fleiss_kappa"].ci


@pytest.mark.parametrize("group_size", [1, 3])
def test_the_interval_is_that_of_a_bca_bootstrap_over_groups(group_size):
    grid, truth = simulated(450, [0.85] * 3, shares=(0.88, 0.12))
    grid = grid[np.argsort(grid.sum(axis=1) + 2 * truth, kind="stable")]  # groups of alike items
    counts = np.column_stack([grid.sum(axis=1), 3 - grid.sum(axis=1)]).reshape(-1, group_size, 2)
    expected = stats.bootstrap(
        (np.arange(len(counts)),),
        lambda picked: fleiss_kappa(counts[picked].reshape(-1, 2)),
        vectorized=False,
        n_resamples=4000,
        random_state=np.random.default_rng(0),
    ).confidence_interval
    votes = from_grid(grid)
    items = pd.DataFrame({"group": np.arange(450) // group_size}, index=votes["item"].unique())
    assert kappa_interval(votes, items=items) == pytest.approx(tuple(expected), abs=0.012)


def test_copies_of_an_item_in_its_group_add_no_certainty():
    grid = simulated(150, [0.8] * 3)[0]
    copies = from_grid(grid.repeat(4, axis=0))
    items = pd.DataFrame({"id": copies["item"].unique(), "group": np.arange(600) // 4})
    assert kappa_interval(copies, items=items) == pytest.approx(kappa_interval(from_grid(grid)))
    assert np.ptp(kappa_interval(copies)) < 0.55 * np.ptp(kappa_interval(copies, items=items))


def test_items_with_no_group_are_not_one_group():
    votes = from_grid(simulated(60, [0.8] * 3)[0])
    items = pd.DataFrame({"group": ["", None] * 10}, index=votes["item"].unique()[:20])
    assert kappa_interval(votes, items=items) == kappa_interval(votes)


def test_perfect_agreement_is_not_certain():
    question = measured(written("YY NN " * 15))
    exact_binomial = stats.binomtest(30, 30).proportion_ci().low
    assert question.coefficients["percent_agreement"].ci == pytest.approx((exact_binomial, 1))
    assert question.coefficients["fleiss_kappa"].ci == pytest.approx((2 * exact_binomial - 1, 1))


def test_shares_and_their_differences_equal_statsmodels():
    before, after = (
        wilson(np.array([45.0]), np.array([50.0])),
        wilson(np.array([30.0]), np.array([60.0])),
    )
    assert np.ravel(before[1:]) == pytest.approx(proportion_confint(45, 50, method="wilson"))
    expected = confint_proportions_2indep(30, 60, 45, 50, method="newcomb")
    assert np.ravel(difference(before, after)[1:]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("YY NN YN " * 20, "only 60 items can be compared"),
        ("YY NN " * 100 + "YN", "the votes differ on only 1 item"),
        ("NN " * 200 + "YN " * 20 + "YY " * 3, "other than the commonest in only 3 items"),
    ],
)
def test_small_samples_are_warned_of(text, why):
    assert any(why in warning for warning in measure_agreement(written(text)).warnings)


def test_few_groups_are_a_small_sample_and_many_are_not():
    votes = written("YY NN YN " * 100)
    assert measure_agreement(votes).warnings == ()
    items = pd.DataFrame({"group": np.arange(300) % 7}, index=votes["item"].unique())
    assert "only 7 groups" in measure_agreement(votes, items=items).warnings[0]
