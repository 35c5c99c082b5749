"""The coefficients against independent implementations, and against their definitions."""

import itertools

import krippendorff
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from tercet.agreement.coefficients import COEFFICIENTS
from tercet.agreement.kinds import TREATMENTS
from tercet.agreement.measure import measure_agreement
from tercet.core.errors import InputError
from tercet.core.estimates import landis_koch
from tercet.core.kinds import KINDS, encode_choices
from tests.agreement.samples import from_grid, grids, measured, one_question, values, written

ORDINAL = {"q": "ordinal"}


def exactly(value):
    return pytest.approx(value, abs=1e-9)


def compared_labels(grid):
    rows = [[label for label in row if label] for row in grid]
    return {label for row in rows if len(row) > 1 for label in row}


@given(grids(blanks=False))
def test_fleiss_and_brennan_prediger_equal_statsmodels(grid):
    assume(len(compared_labels(grid)) > 1)
    counts = aggregate_raters(np.array(grid))[0]
    found = values(measured(from_grid(grid), details=False))
    assert found["fleiss_kappa"] == exactly(fleiss_kappa(counts))
    assert found["brennan_prediger"] == exactly(fleiss_kappa(counts, method="uniform"))


@given(grids())
def test_alpha_equals_krippendorff_at_every_level(grid):
    found = values(measured(from_grid(grid), kinds=ORDINAL, details=False))
    for level, suffix in (("ordinal", ""), ("nominal", "_nominal"), ("interval", "_interval")):
        if len(compared_labels(grid)) < 2:
            assert found[f"krippendorff_alpha{suffix}"] is None
        else:
            expected = krippendorff.alpha(np.array(grid, float).T, level_of_measurement=level)
            assert found[f"krippendorff_alpha{suffix}"] == exactly(expected)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.slow
@given(grids(annotators=(2, 3)), st.booleans())
def test_every_pair_equals_scikit_learn(grid, ordinal):
    # scikit-learn weighs by position, which is by value once the scale has no gaps.
    scale = list(range(1, max(label or 0 for row in grid for label in row) + 1))
    question = measured(from_grid(grid), kinds=ORDINAL if ordinal else None)
    found = {(pair.first, pair.second): pair for pair in question.pairs}
    for one, other in itertools.combinations(range(len(grid[0])), 2):
        shared = [(row[one], row[other]) for row in grid if row[one] and row[other]]
        pair = found.get((f"a{one}", f"a{other}"))
        assert (pair.items if pair else 0) == len(shared)
        if len({*itertools.chain(*shared)}) > 1:
            weights = "quadratic" if ordinal else None
            expected = cohen_kappa_score(*zip(*shared, strict=True), labels=scale, weights=weights)
            assert pair.cohen_kappa.value == exactly(expected)
        elif pair:
            assert pair.cohen_kappa.value is None


@given(grids())
def test_unequal_votes_follow_gwets_formulas(grid):
    assume(len(compared_labels(grid)) > 1)
    labels = {label for row in grid for label in row if label}
    counts = np.array([[row.count(label) for label in labels] for row in grid if any(row)])
    size = counts.sum(axis=1)
    paired = size > 1
    observed = np.mean((counts * (counts - 1)).sum(axis=1)[paired] / (size * (size - 1))[paired])
    shares = (counts / size[:, None])[paired].mean(axis=0)
    fleiss, gwet = shares @ shares, shares @ (1 - shares) / (len(labels) - 1)
    found = values(measured(from_grid(grid), details=False))
    assert found["percent_agreement"] == exactly(observed)
    assert found["fleiss_kappa"] == exactly((observed - fleiss) / (1 - fleiss))
    assert found["gwet_ac1"] == exactly((observed - gwet) / (1 - gwet))


def masi(one, other):
    if one == other:
        return 0
    nested = one <= other or other <= one
    return 1 - len(one & other) / len(one | other) * (2 / 3 if nested else 1 / 3)


@given(
    st.lists(st.lists(st.frozensets(st.sampled_from("abc")), min_size=3, max_size=3), min_size=2)
)
def test_multiple_choice_equals_krippendorff_with_masi(grid):
    sets = sorted({*itertools.chain(*grid)}, key=sorted)
    assume(len(sets) > 1)
    table = np.array([[masi(one, other) for other in sets] for one in sets])
    codes = np.array([[sets.index(one) for one in row] for row in grid]).T
    expected = krippendorff.alpha(
        codes, level_of_measurement=lambda v1, v2, **_: table[v1.astype(int), v2.astype(int)]
    )
    votes = from_grid([[encode_choices(one) for one in row] for row in grid])
    found = measured(votes, kinds={"q": "multiple"}, details=False)
    assert values(found)["krippendorff_alpha"] == exactly(expected)


@pytest.mark.slow
@given(grids(), st.randoms(use_true_random=False))
def test_values_and_intervals_ignore_row_order_and_names(grid, random):
    votes = from_grid(grid)
    changed = votes.sample(frac=1, random_state=random.randrange(1000))
    for column in ("item", "annotator", "label"):
        names = list(changed[column].unique())
        renamed = [f"x{n}" for n in random.sample(range(len(names)), len(names))]
        changed[column] = changed[column].map(dict(zip(names, renamed, strict=True)))
    before, after = (measured(one, details=False).coefficients for one in (votes, changed))
    assert before.keys() == after.keys()
    for name, estimate in before.items():
        assert after[name].reason == estimate.reason
        if estimate.value is not None:
            assert after[name].value == exactly(estimate.value)
            assert after[name].ci == pytest.approx(estimate.ci, abs=2e-8)
            assert estimate.ci[0] <= estimate.value <= estimate.ci[1] <= 1


@pytest.mark.slow
@given(grids(blanks=False))
def test_each_label_has_the_kappa_of_that_label_against_the_rest(grid):
    assume(len(compared_labels(grid)) > 1)
    for label in measured(from_grid(grid)).labels:
        chosen = (np.array(grid) == int(label.label)).sum(axis=1)
        size = len(grid[0])
        expected = fleiss_kappa(np.column_stack([chosen, size - chosen]))
        assert label.fleiss_kappa.value == exactly(expected)
        assert label.agreement.value == exactly(chosen @ (chosen - 1) / chosen.sum() / (size - 1))


def test_a_scheme_gives_the_order_and_the_unused_labels():
    scheme = one_question("ordinal", ["low", "mid", "high", "top"])
    words = from_grid([["low", "mid"], ["mid", "high"], ["high", "high"], ["low", "low"]])
    found = values(measured(words, scheme=scheme))
    numbers = np.array([[1, 2], [2, 3], [3, 3], [1, 1]]).T
    assert found["krippendorff_alpha"] == exactly(
        krippendorff.alpha(numbers, level_of_measurement="ordinal")
    )
    assert found["brennan_prediger"] == exactly((0.5 - 0.25) / 0.75)


def test_one_label_has_an_ac1_only_where_a_scheme_names_another():
    assert values(measured(written("NN NN")))["gwet_ac1"] is None
    found = values(measured(written("NN NN"), scheme=one_question("single", "NY")))
    assert (found["gwet_ac1"], found["fleiss_kappa"]) == (1, None)


def test_lone_votes_do_not_move_kappa():
    alone = measured(written("NN NN NY " + "Y- " * 9)).coefficients["fleiss_kappa"]
    assert alone.value == exactly(-1 / 5)
    assert alone.ci == measured(written("NN NN NY")).coefficients["fleiss_kappa"].ci
    assert values(measured(written("NN NN Y-")))["fleiss_kappa"] is None


def test_choosing_nothing_is_a_label_of_its_own():
    votes = from_grid([["[]", "[]"], ['["a"]', '["a", "b"]'], ['["b"]', "[]"]])
    labels = measured(votes, kinds={"q": "multiple"}).labels
    assert [(one.label, one.votes) for one in labels] == [("a", 2), ("b", 2), ("(none)", 3)]
    assert [one.agreement.value for one in labels] == exactly([1, 0, 2 / 3])


@pytest.mark.parametrize(
    ("kappa", "band"),
    [(-0.01, "poor"), (0, "slight"), (0.4, "fair"), (0.6, "moderate"), (0.81, "almost perfect")],
)
def test_landis_koch_bands_include_their_upper_end(kappa, band):
    assert landis_koch(kappa) == band


@pytest.mark.parametrize(
    ("votes", "options", "message"),
    [
        (written("YN YN").assign(item="one"), {}, "two votes"),
        (written("YN").drop(columns="label"), {}, "no column 'label'"),
        (written("YM"), {"scheme": one_question("single", "NY")}, "outside the scheme: 'M'"),
        (written("YN"), {"kinds": ORDINAL}, "order of the labels"),
        (from_grid([[n] for n in range(1001)]), {}, "free text"),
    ],
)
def test_votes_that_would_give_a_wrong_figure_are_refused(votes, options, message):
    with pytest.raises(InputError, match=message):
        measure_agreement(votes, **options)


def test_every_kind_of_question_has_a_treatment_with_known_coefficients():
    assert TREATMENTS.keys() == KINDS.keys()
    for name, treatment in TREATMENTS.items():
        assert treatment.answers is KINDS[name]
        assert set(treatment.coefficients) <= set(COEFFICIENTS)


def test_the_example_in_the_docstrings():
    expected = {
        "fleiss_kappa": 0.467,
        "krippendorff_alpha": 0.533,
        "gwet_ac1": 0.529,
        "brennan_prediger": 0.5,
        "percent_agreement": 0.75,
        "cohen_kappa": 0.5,
    }
    assert values(measured(written("YY YY YN NN"))) == pytest.approx(expected, abs=5e-4)


def test_cohens_weights_go_by_value_where_the_labels_are_numbers():
    grid = [[1, 1], [1, 2], [2, 2], [2, 5], [5, 5], [5, 1], [2, 1], [5, 5]]
    expected = cohen_kappa_score(*zip(*grid, strict=True), labels=range(1, 6), weights="quadratic")
    question = measured(from_grid(grid), kinds={"q": "ordinal"})
    assert question.coefficients["cohen_kappa"].value == pytest.approx(expected)
