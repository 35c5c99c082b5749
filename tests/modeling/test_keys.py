"""A saved run is found again wherever its result would be the same, and only there."""

import shutil
from pathlib import Path

import pytest

from tercet.modeling.data.joining import joined
from tercet.modeling.data.loading import load_corpus
from tercet.modeling.keys import keyed_settings
from tercet.modeling.methods import METHODS
from tercet.modeling.plans import plan_run
from tercet.modeling.prediction import predict
from tercet.modeling.runs import load_run
from tercet.modeling.settings import LinearSettings
from tercet.modeling.training import train
from tests.safety.test_scores import nonsense, twins

FIXTURES = Path(__file__).parents[1] / "fixtures"


class LaterSettings(LinearSettings):
    balance: bool = False  # a name that other methods have always had


@pytest.fixture
def first_solver(monkeypatch):
    """Key a linear run as before its solver changed, which leaves the rest of the key to test."""
    monkeypatch.setattr(LinearSettings, "keyed_choices", lambda *_: [])


@pytest.mark.parametrize("fixture", ["format-1", "format-1-at-work"])
def test_a_linear_run_of_format_1_stays_and_predicts(cli, tmp_path, monkeypatch, fixture):
    for name in ("releases", "runs"):
        shutil.copytree(FIXTURES / fixture / "study" / name, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    (saved,) = Path("runs").iterdir()
    record = (saved / "run.json").read_bytes()
    cli("train", "releases/1.0.0", "--method", "linear")
    assert len(list(Path("runs").iterdir())) == 2
    assert (saved / "run.json").read_bytes() == record
    scored = load_run(saved).predictions
    said = predict(saved, scored[["text"]]).frame
    for task, rows in scored.groupby("task"):
        assert said[task][rows.index].tolist() == rows["predicted"].tolist()


def test_a_later_option_counts_once_it_is_set():
    assert keyed_settings(LaterSettings(balance=False)) == keyed_settings(LinearSettings())
    assert keyed_settings(LaterSettings(balance=True))["balance"] is True


def write(folder, **splits):
    for name, rows in splits.items():
        rows.to_csv(folder / f"{name}.csv", index=False, lineterminator="\n")
    return folder


ROWS = nonsense(120)
PAIRED = ROWS.assign(pair_id=ROWS.index // 2)
# The data, the options, and whether the result is still that of Tercet 0.1.0.
CASES = {
    "clean": ({"train": ROWS[:80], "test": ROWS[80:]}, {}, True),
    "folds": ({"train": ROWS}, {"folds": 2}, True),
    "group": ({"train": PAIRED.rename(columns={"pair_id": "group"})}, {"folds": 2}, True),
    "overlap kept": ({"train": ROWS[:90], "test": ROWS[80:]}, {"keep_overlap": True}, True),
    "overlap": ({"train": ROWS[:90], "test": ROWS[80:]}, {}, False),
    "pairs in folds": ({"train": twins(ROWS)}, {"folds": 2}, False),
    "pairs held out": ({"train": twins(ROWS[:80]), "test": ROWS[80:]}, {}, False),
    "pair_id": ({"train": PAIRED[:60], "val": PAIRED[60:80], "test": PAIRED[80:]}, {}, False),
}
# What Tercet 0.1.0 gave them, with no --keep-overlap.
FIRST_KEYS = {
    "clean": "f3838fbff9b1",
    "folds": "38cc400df3f8",
    "group": "45974e9955f2",
    "overlap kept": "75a01a1c2d4b",
    "overlap": "75a01a1c2d4b",
    "pairs in folds": "194de1cd06da",
    "pairs held out": "6bcfd270b85e",
    "pair_id": "76c3fba30041",
}
FIRST_KEYS_BY_METHOD = {
    "linear": "f3838fbff9b1",
    "stl": "ee0cced8c058",
    "shared-mtl": "51417259d4fb",
    "full-mtl": "9c0e51254da5",
    "prompt": "20789e061aae",
    "frozen": "2974adce9cec",
    "mtl": "818dcab44237",
    "rl-mtl": "586b93f53342",
}


@pytest.mark.parametrize("case", CASES)
def test_a_key_is_the_earlier_one_only_where_the_result_is(tmp_path, first_solver, case):
    splits, options, same = CASES[case]
    run = train(write(tmp_path, **splits), tasks=["label"], **options)
    assert (run.key == FIRST_KEYS[case]) is same


@pytest.mark.parametrize("method", FIRST_KEYS_BY_METHOD)
def test_every_method_keeps_its_keys(tmp_path, first_solver, method):
    corpus = joined(load_corpus(write(tmp_path, **CASES["clean"][0])))
    assert plan_run(corpus, METHODS[method], {}).key == FIRST_KEYS_BY_METHOD[method]


def test_a_linear_run_of_the_first_solver_is_not_taken_as_finished(tmp_path):
    assert train(write(tmp_path, **CASES["clean"][0])).key != FIRST_KEYS["clean"]
