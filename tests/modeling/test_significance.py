from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar

from tercet.core.errors import InputError
from tercet.formats.labelled.columns import Task
from tercet.modeling.reports import significance
from tercet.modeling.reports.significance import compare_runs, holm

GOLD = np.arange(200) % 2


def run_of(right, first_id=0):
    """What a comparison reads of a run that is right on these items."""
    ids = [f"t{first_id + number}" for number in range(len(GOLD))]
    names = np.array(["no", "yes"])
    columns = {"gold": names[GOLD], "predicted": names[np.where(right, GOLD, 1 - GOLD)]}
    frame = pd.DataFrame(
        {"split": "test", "task": "bias", "id": ids, "text": ids, "group": ids, **columns}
    )
    return SimpleNamespace(predictions=frame, task=lambda name: Task("bias", ("no", "yes")))


def test_the_tests_equal_scipys_and_statsmodels_whatever_the_row_order():
    old, new = np.arange(200) < 140, (np.arange(200) >= 10) & (np.arange(200) < 170)
    shuffled = run_of(new)
    shuffled.predictions = shuffled.predictions.sample(frac=1, random_state=0)
    found = compare_runs([run_of(old)], [shuffled], "bias")
    assert (found.only_method, found.only_baseline) == (30, 10)
    assert found.difference == pytest.approx(0.1)
    assert found.p_t_test == pytest.approx(stats.ttest_rel(new * 1.0, old * 1.0).pvalue)
    assert found.p_mcnemar == pytest.approx(mcnemar([[130, 10], [30, 30]]).pvalue)
    assert 0 < found.ci[0] < 0.1 < found.ci[1]
    assert found.p_bootstrap < 0.01
    assert set(found.items.query("baseline_right == 1")["id"]) == {f"t{n}" for n in range(10)}


def test_equal_runs_do_not_differ():
    run = run_of(np.arange(200) < 150)
    found = compare_runs([run], [run], "bias")
    assert (found.p_bootstrap, found.p_t_test, found.p_mcnemar, found.ci) == (1, 1, 1, (0, 0))


def test_one_lucky_seed_is_not_significant_by_the_bootstrap():
    usual, lucky = run_of(np.arange(200) < 140), run_of(np.arange(200) < 190)
    found = compare_runs([usual] * 3, [usual, usual, lucky], "bias")
    assert found.p_t_test < 0.001
    assert found.p_bootstrap > 0.2
    assert found.only_method == 0


@pytest.mark.parametrize(("seeds", "seed_spread"), [(1, 0), (3, 0.08)])
@pytest.mark.slow
def test_methods_of_equal_skill_are_seldom_told_apart(monkeypatch, seeds, seed_spread):
    monkeypatch.setattr(significance, "RESAMPLES", 200)
    random = np.random.default_rng(0)

    def side():
        skills = random.normal(0.75, seed_spread, seeds)
        return [run_of(random.random(200) < skill) for skill in skills]

    p_values = np.array([compare_runs(side(), side(), "bias").p_bootstrap for _ in range(100)])
    assert (p_values < 0.05).sum() <= 8
    assert 0.4 < p_values.mean() < 0.65


def test_holm_in_a_worked_example():
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


def test_runs_on_other_items_are_refused():
    with pytest.raises(InputError, match="share no test item"):
        compare_runs([run_of(True)], [run_of(True, first_id=500)], "bias")
