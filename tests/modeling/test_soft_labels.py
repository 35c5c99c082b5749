"""Learning from the shares of the votes, and the scores against votes. The votes are simulated."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from tercet.annotation.importing.files import import_files
from tercet.core.errors import InputError
from tercet.formats.labelled.columns import Task
from tercet.modeling.data.loading import load_corpus
from tercet.modeling.prediction import predict
from tercet.modeling.runs import load_run
from tercet.modeling.scores.votes import cross_entropies, human_reference, manhattan
from tercet.modeling.training import train
from tercet.study.folder import init_study
from tercet.workflows.attributes import import_attributes
from tests.release.studies import label, quick_release, sentence

SCHEME = 'name = "s"\n[[questions]]\nname = "rude"\nlabels = ["0", "1"]\n'
PEOPLE = [f"person {number}" for number in range(10)]
# A text's last word says how many of the ten call it rude. Five is a tie.
YESES = {"once": 0, "fairly": 3, "always": 5, "unfairly": 9}
TEXTS = [f"{sentence(n)} {[*YESES][n % 4]}" for n in range(160)]
SHARES = np.array([YESES[text.split()[-1]] / 10 for text in TEXTS])
SPLITS = np.repeat(["train", "validation", "test"], [96, 40, 24])
TESTED = pd.DataFrame({"text": TEXTS, "share": SHARES})[SPLITS == "test"]


def new_study(folder, name="rude"):
    (folder / "s.toml").write_text(SCHEME.replace("rude", name))
    return init_study(folder / "study", scheme=folder / "s.toml")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = new_study(tmp_path_factory.mktemp("voted"))
    votes = [
        {"text": text, "split": split, "annotator": name, "rude": int(number < 10 * share)}
        for text, split, share in zip(TEXTS, SPLITS, SHARES, strict=True)
        for number, name in enumerate(PEOPLE)
    ]
    import_files(study, pd.DataFrame(votes))
    return study


@pytest.fixture(scope="module")
def release(study):
    return quick_release(study, allow=["ties", "agreement"]).path


def cross_entropy(shares, said):
    return -np.mean(shares * np.log(said) + (1 - shares) * np.log(1 - said))


def test_soft_labels_teach_the_shares_and_the_score_is_that_of_predict(release, tmp_path):
    soft, gold = (train(release, labels=kind, out=tmp_path) for kind in ("soft", "gold"))
    score, shares = soft.scores["rude"], TESTED["share"].to_numpy()
    said = predict(soft.folder, TESTED[["text"]]).frame["p_rude_1"].to_numpy()
    assert (score.items, score.votes.items) == (18, 24)  # a tie has shares, and no gold
    assert score.cross_entropy == pytest.approx(cross_entropy(shares, said))
    assert score.manhattan == pytest.approx(2 * np.abs(shares - said).mean())
    assert score.votes.floor == pytest.approx(cross_entropy(shares, shares.clip(1e-12)))
    assert score.votes.prior_cross_entropy == pytest.approx(cross_entropy(shares, 0.425))
    assert score.votes.floor < score.cross_entropy < gold.scores["rude"].cross_entropy - 0.02
    assert load_run(soft.folder) == soft


def test_calibration_is_fitted_on_validation_alone(release):
    tested, untested = (train(release, labels="soft", test=test) for test in (True, False))
    assert tested.calibration == untested.calibration != {}


def test_the_command_prints_each_table_and_folds_pool_every_vote(cli, release, tmp_path):
    said = cli("train", release, "--labels", "soft", "--folds", "2", "--out", tmp_path).out
    assert "cross-entropy" in said
    assert "one person" in said
    assert load_run(next(tmp_path.iterdir())).scores["rude"].votes.items == 160


def test_soft_labels_are_refused_where_they_cannot_be_had(release, data, tmp_path):
    with pytest.raises(InputError, match="no soft labels"):
        train(data, labels="soft")
    with pytest.raises(InputError, match="full-mtl cannot learn from soft labels"):
        train(release, method="full-mtl", labels="soft")
    changed = shutil.copytree(release, tmp_path / "changed", copy_function=shutil.copyfile)
    votes = next(changed.rglob("votes*.parquet"))
    pd.read_parquet(votes)[1:].to_parquet(votes)
    with pytest.raises(InputError, match="does not match the manifest"):
        train(changed)


def test_each_cohort_is_scored_against_its_own_votes(study, tmp_path):
    people = pd.DataFrame({"annotator": PEOPLE, "shift": ["early"] * 5 + ["late"] * 5})
    import_attributes(study, people)
    release = quick_release(study, "2.0.0", allow=["ties", "agreement"], attributes=["shift"])
    run = train(release.path, labels="soft", out=tmp_path)
    said = predict(run.folder, TESTED[["text"]]).frame["p_rude_1"].to_numpy()
    yeses, cohorts = 10 * TESTED["share"].to_numpy(), run.scores["rude"].cohorts["shift"]
    for name, before in (("early", 0), ("late", 5)):
        assert (cohorts[name].annotators, cohorts[name].items) == (5, 24)
        shares = (yeses - before).clip(0, 5) / 5
        assert cohorts[name].cross_entropy == pytest.approx(cross_entropy(shares, said))


def test_a_multiple_choice_is_scored_label_by_label():
    task = Task("flaws", ("a", "b"), "multiple")
    shares, said = np.array([[1, 0.5]]), np.array([[0.8, 0.25]])
    assert cross_entropies(task, shares, said) == pytest.approx(cross_entropy(shares, said))
    assert manhattan(task, shares, said) == pytest.approx((0.4 + 0.5) / 2)


def test_a_person_and_the_model_are_scored_against_the_same_majorities():
    items, model = ["YYY", "YYN", "NNN", "NNY", "N"], np.eye(2, dtype=np.int8)[[1, 1, 0, 1, 0]]
    given = pd.DataFrame(
        [(row, label) for row, votes in enumerate(items) for label in votes],
        columns=["row", "label"],
    )
    found = human_reference(Task("t", ("N", "Y")), given, model, pd.Series(list("abcde")))
    # Where the other two differ, or nobody else voted, there is no majority.
    others, person, said = map(list, ("YYYYNNNN", "YYYNNNNY", "YYYYNNNY"))
    assert (found.votes, found.items) == (8, 4)
    assert found.person_f1 == pytest.approx(f1_score(others, person, average="macro"))
    assert found.model_f1 == pytest.approx(f1_score(others, said, average="macro"))


@pytest.mark.slow
@pytest.mark.parametrize("method", ["stl", "shared-mtl"])
def test_a_network_learns_the_shares(release, tiny, method):
    settings = {"epochs": 8, "learning_rate": 2e-3, "pooling": "mean"}
    run = train(release, method=method, model=tiny("bert"), labels="soft", settings=settings)
    score = run.scores["rude"]
    assert score.cross_entropy < score.votes.floor + 0.03
    assert run.curve[-1]["loss"] > score.votes.floor - 0.001  # on gold it would fall to 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "kind", "settings"),
    [
        ("full-mtl", "bert", {"epochs": 1}),
        ("frozen", "bert", {"epochs": 1, "ensemble": 2}),
        ("prompt", "llama", {"shots": 2}),
    ],
)
def test_every_method_is_scored_against_the_votes(release, tiny, method, kind, settings):
    run = train(release, method=method, model=tiny(kind), settings=settings)
    score = run.scores["rude"]
    assert (run.sizes["rude"]["train"], score.items, score.votes.items) == (72, 18, 24)
    assert score.votes.floor < score.cross_entropy < 1


def test_a_conditional_question_has_shares_only_where_gold_asks_it(tmp_path):
    study = label(init_study(tmp_path / "study", scheme="stereobias"), range(40))
    corpus = load_corpus(quick_release(study).path)
    assert corpus.voted("bias").all()
    # On four more items, one person said yes and named a category.
    assert corpus.voted("category").tolist() == corpus.known("category").tolist()
    assert corpus.voted("category").sum() == 20


@pytest.mark.slow
def test_hs_brexit_keeps_its_splits_and_gains_from_soft_labels(real_data, tmp_path):
    import_files(study := new_study(tmp_path, "hate"), real_data / "hs-brexit")
    release = quick_release(study, allow=["ties", "agreement"]).path
    soft, gold = (train(release, labels=kind).scores["hate"] for kind in ("soft", "gold"))
    published = json.loads((real_data / "hs-brexit" / "HS-Brexit_test.json").read_text())
    shares = np.array([one["annotations"].count("1") / 6 for one in published.values()])
    assert soft.votes.items == len(shares) == 168
    floor = cross_entropy(shares, shares.clip(1e-12, 1 - 1e-12))
    assert soft.votes.floor == pytest.approx(floor, abs=1e-5)
    assert soft.votes.prior_cross_entropy == pytest.approx(0.388, abs=5e-4)
    assert soft.cross_entropy < min(gold.cross_entropy, 0.324)
