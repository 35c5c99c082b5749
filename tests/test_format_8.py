"""What format 8 holds must open whole in every later version. See the fixture's README."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import tercet
from tests.annotation.channels.web.kit import Visitor, in_process

FIXTURE = Path(__file__).parent / "fixtures" / "format-8" / "study"


@pytest.fixture
def study(tmp_path):
    """A copy, as opening a study may migrate it."""
    return tercet.open_study(shutil.copytree(FIXTURE, tmp_path / "study"))


def test_the_study_keeps_its_votes_answers_and_attributes(study):
    status = tercet.study_status(study)
    assert (status.items, status.groups, status.withdrawn) == (47, 16, 1)
    assert status.splits == {"train": 31, "test": 10, "validation": 3}
    assert tercet.study_votes(study)["question"].value_counts().to_dict() == {
        "biased": 135, "biased_words": 49, "targeted_group": 49, "implication": 49
    }  # fmt: skip
    assert len(tercet.model_answers(study)) == 56
    assert tercet.read_attributes(study)["value"].tolist() == ["English", "another", "English"]
    kappa = tercet.agree(study).questions["biased"].coefficients["fleiss_kappa"]
    assert kappa.value == pytest.approx(0.837718, abs=1e-6)


def test_the_open_round_goes_on_under_its_links_to_a_new_release(study):
    links = tercet.round_links(study).rounds["open"]
    assert links["simulated-2"].endswith("#19f17c1561abe905bf3f4b32e66db8e0f17a09d784e977ef")
    with in_process(study) as client:
        done = [Visitor(client, link).finish(lambda _: {"biased": "no"}) for link in links.values()]
    assert list(map(len, done)) == [0, 3, 3]
    tercet.close_round(study)
    tercet.release_study(study, "1.1.0", details=["forum"], baselines=False)
    for version in ("1.0.0", "1.1.0"):
        assert not any(tercet.verify_release(study.releases / version).checks.values())


def test_the_saved_run_predicts_what_it_did(study):
    (folder,) = study.runs.iterdir()
    run = tercet.load_run(folder)
    assert run.scores["biased"].macro_f1 == pytest.approx(0.761905, abs=1e-6)
    test = pd.read_parquet(study.releases / "1.0.0" / "data" / "test.parquet")
    then = run.predictions.set_index("id")["predicted"][test["id"]]
    assert tercet.predict(folder, test).frame["biased"].tolist() == then.tolist()
