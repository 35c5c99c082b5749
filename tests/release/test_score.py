"""`score`, against a run's own figures and against scikit-learn."""

import random

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, f1_score
from statsmodels.stats.multitest import multipletests

from tercet import InputError, publish_release, score_predictions
from tests.release.studies import contents_of


@pytest.fixture(scope="module")
def test_rows(whole_release):
    return pd.read_json(whole_release / "jsonl/test.jsonl", lines=True, dtype=False)


def guesses(rows, wrong, seed=0):
    """Predictions of bias, of which `wrong` are."""
    flipped = random.Random(seed).sample(range(len(rows)), wrong)
    said = [(x == "yes") != (n in flipped) for n, x in enumerate(rows["bias"])]
    return rows[["id", "text"]].assign(bias=["yes" if one else "no" for one in said])


def test_a_saved_run_gets_its_own_figures(cli, copy, tmp_path):
    trained = cli("train", copy, "--method", "linear", "--out", tmp_path / "runs", "--json").json
    (folder,) = (path.parent for path in (tmp_path / "runs").rglob("run.json"))
    assert cli("score", copy, folder, "--json").json["scores"] == trained["scores"]
    assert trained["scores"]["bias"]["cross_entropy"]


def test_probabilities_are_scored_against_the_votes(whole_release, test_rows):
    said = np.random.default_rng(0).uniform(0.1, 0.9, len(test_rows))
    votes = np.array(test_rows["bias_soft"].tolist())
    file = test_rows[["id"]].assign(p_bias_yes=said)
    score = score_predictions(whole_release, file).entries[0].scores["bias"]
    assert score.cross_entropy == pytest.approx(-(votes * np.log([1 - said, said]).T).sum(1).mean())
    assert score.manhattan == pytest.approx(2 * np.abs(votes[:, 1] - said).mean())
    labels_only = score_predictions(whole_release, guesses(test_rows, 2))
    assert labels_only.entries[0].scores["bias"].cross_entropy is None


FORMS = {
    "by id": lambda f: f.drop(columns="text"),
    "by text": lambda f: f.drop(columns="id"),
    "shuffled, with more columns": lambda f: f.sample(frac=1, random_state=1).assign(note="x"),
    "other spellings": lambda f: f.assign(bias=f["bias"].map({"yes": "YES ", "no": "No"})),
    "numbers": lambda f: f.assign(bias=f["bias"].map({"yes": 1, "no": 0})),
    "one probability": lambda f: f.assign(bias=f["bias"].map({"yes": 0.8, "no": 0.3})),
    "a probability each": lambda f: f[["id"]].assign(
        p_bias_yes=(f["bias"] == "yes") * 0.5 + 0.25, p_bias_no=(f["bias"] == "no") * 0.5 + 0.25
    ),
    "beside a copy of the gold": lambda f: f.assign(bias_pred=f["bias"], bias="yes"),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_file_gives_what_scikit_learn_does(whole_release, test_rows, tmp_path, form):
    said = guesses(test_rows, 5)
    FORMS[form](said).to_csv(tmp_path / "said.csv", index=False)
    score = score_predictions(whole_release, tmp_path / "said.csv").entries[0].scores["bias"]
    gold = test_rows["bias"]
    assert score.macro_f1 == pytest.approx(f1_score(gold, said["bias"], average="macro"))
    assert score.accuracy == pytest.approx(accuracy_score(gold, said["bias"]))
    assert score.items == len(gold)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: f.iloc[1:], "no prediction for 1 of"),
        (lambda f: f.assign(bias=["", *f["bias"][1:]]), "no prediction for 1 of"),
        (lambda f: f.assign(bias=["maybe", *f["bias"][1:]]), "maybe"),
        (lambda f: pd.concat([f, f[:1].assign(id="t0", text="Other.")]), "--ignore-extra"),
        (
            lambda f: pd.concat([f.assign(bias="no"), f[:1].assign(bias="yes")]),
            "another prediction",
        ),
        (lambda f: f.assign(bias=2.5), "no probabilities"),
        (lambda f: f[["bias"]], "which item"),
    ],
)
def test_a_missing_or_unknown_prediction_stops_it(whole_release, test_rows, spoil, message):
    with pytest.raises(InputError, match=message):
        score_predictions(whole_release, spoil(guesses(test_rows, 2)).reset_index(drop=True))


def test_several_files_are_ranked_and_their_tests_corrected(whole_release, test_rows, tmp_path):
    files = {f"{n} wrong": guesses(test_rows, n, seed=n) for n in (6, 1, 11)}
    scored = score_predictions(whole_release, files)
    assert list(scored.ranking["entry"]) == ["1 wrong", "6 wrong", "11 wrong"]
    alone = [
        score_predictions(whole_release, {name: files[name] for name in pair}).comparisons["p"][0]
        for pair in scored.comparisons[["better", "worse"]].to_numpy()
    ]
    assert list(scored.comparisons["p"]) == pytest.approx(multipletests(alone, method="holm")[1])
    scored.draw(tmp_path / "ranking.svg")
    assert "11 wrong" in (tmp_path / "ranking.svg").read_text()


def test_a_kept_entry_joins_the_cards_one_table_and_not_the_release(cli, copy, test_rows, tmp_path):
    before, file = contents_of(copy), tmp_path / "said.csv"
    guesses(test_rows, 8).to_csv(file, index=False)
    cli("score", copy, file, "--keep", "Lab | <b>X</b>")
    card = publish_release(copy, "owner/name", dry_run=True).card
    rows = [line.split(" | ")[1] for line in card.splitlines() if line.startswith("| bias |")]
    assert card.count("| task | run |") == 1
    assert rows[rows.index("linear") + 1].endswith(r"(submitted)")
    assert "<b>" not in card.replace("\\<", "")
    assert contents_of(copy) == before
    guesses(test_rows, 1).to_csv(file, index=False)
    again = cli("score", copy, file, "--keep", "lab | <b>x</b>", status=2)
    assert "already an entry" in again.err


def test_plain_labelled_files_can_be_scored(test_rows, tmp_path):
    test_rows[["text", "bias"]].to_csv(tmp_path / "test.csv", index=False)
    scored = score_predictions(tmp_path / "test.csv", guesses(test_rows, 4).drop(columns="id"))
    assert scored.entries[0].scores["bias"].accuracy == 1 - 4 / len(test_rows)


@pytest.mark.parametrize("cell", ["(no answer)", "not_applicable"])
def test_giving_no_label_counts_against_the_model(whole_release, test_rows, cell):
    said = guesses(test_rows, 0)
    said.loc[:2, "bias"] = cell
    score = score_predictions(whole_release, said).entries[0].scores["bias"]
    assert (score.items, score.accuracy) == (len(said), 1 - 3 / len(said))
