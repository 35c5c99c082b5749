"""Several seeds as one model, and a run as a table."""

import shutil

import numpy as np
import pytest

from tercet.core.errors import InputError
from tercet.modeling.prediction import predict
from tercet.modeling.runs import load_run
from tercet.modeling.training import train


@pytest.mark.slow
def test_an_ensemble_is_the_mean_of_its_seeds_and_resumes_by_member(tiny, data, tmp_path):
    settings = {"epochs": 1, "learning_rate": 1e-3}
    options = {"method": "stl", "model": tiny("bert"), "tasks": ["bias"], "settings": settings}
    run = train(data, ensemble=2, seed=1, out=tmp_path, **options)
    alone = [train(data, seed=seed, out=tmp_path, **options) for seed in (2, 3)]
    whole, *each = (predict(one.folder, data / "test.csv").frame for one in (run, *alone))
    assert not np.allclose(each[0]["p_bias_yes"], each[1]["p_bias_yes"], atol=1e-3)
    np.testing.assert_allclose(whole["p_bias_yes"], sum(one["p_bias_yes"] for one in each) / 2)
    scored = run.predictions.query("split == 'test'")
    assert whole["bias"].tolist() == scored["predicted"].tolist()
    members, by_seed = run.scores["bias"].members, [one.scores["bias"].macro_f1 for one in alone]
    assert members.by_seed == by_seed
    assert (members.mean, members.sd) == pytest.approx((np.mean(by_seed), np.std(by_seed, ddof=1)))

    first = (run.folder / "member-1" / "run.json").stat().st_mtime_ns
    shutil.rmtree(run.folder / "member-2")
    with pytest.raises(InputError, match="damaged"):
        predict(run.folder, data / "test.csv")
    (run.folder / "run.json").unlink()
    assert train(data, ensemble=2, seed=1, out=tmp_path, **options).scores == run.scores
    assert (run.folder / "member-1" / "run.json").stat().st_mtime_ns == first


def test_members_that_cannot_differ_are_called_so(cli, data, tmp_path):
    said = cli("train", data, "--task", "bias", "--ensemble", "2", "--out", tmp_path)
    assert "1.000 ± 0.000" in said.out
    assert "the ensemble gains nothing" in said.err
    assert "ensemble" in cli("train", data, "--ensemble", "0", status=2).err


def test_a_saved_run_shows_as_a_table(data, tmp_path):
    run = load_run(train(data, out=tmp_path).folder)
    frame = run.to_frame().set_index("task")
    assert frame["macro_f1"].to_dict() == {name: one.macro_f1 for name, one in run.scores.items()}
    assert "cross_entropy" not in frame
    assert "<td>stereotype</td>" in run._repr_html_()
