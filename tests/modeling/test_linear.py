import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from tercet.core.errors import InputError
from tercet.core.text import words_of
from tercet.modeling.corpus import NothingToLearn
from tercet.modeling.linear.ngrams import Ngrams
from tercet.modeling.linear.regression import Option, probabilities, regress
from tercet.modeling.training import train
from tests.modeling.samples import labelled_rows, write_splits


@pytest.mark.parametrize(
    ("english", "words"),
    [(120, {"token_pattern": r"\w+"}), (30, {"tokenizer": words_of, "token_pattern": None})],
)
def test_features_equal_scikit_learns(english, words):
    texts = [*labelled_rows(english)["Sentence"], "A naïve   CAFÉ, a café.", "东京 is far"]
    new = ["The café was paid.", "zzz", "?"]
    ngrams, learnt = Ngrams.learn(texts)
    characters = {"analyzer": "char_wb", "ngram_range": (2, 5)}
    peers = []
    for terms, kind in (
        (ngrams.words.tolist(), {"ngram_range": (1, 2), **words}),
        (ngrams.characters.tolist(), characters),
    ):
        assert set(terms) == set(TfidfVectorizer(**kind).fit(texts).vocabulary_)
        peers.append(TfidfVectorizer(sublinear_tf=True, vocabulary=terms, **kind).fit(texts))
    for ours, some in ((learnt, texts), (ngrams.features(new), new)):
        expected = sparse.hstack([peer.transform(some) for peer in peers])
        np.testing.assert_allclose(ours.toarray(), expected.toarray(), atol=1e-6)


def test_each_regression_equals_scikit_learns_on_a_weighted_row_for_each_answer():
    random = np.random.default_rng(0)
    features = Ngrams.learn(labelled_rows()["Sentence"].tolist())[1]
    shares, rows = random.dirichlet([0.2, 0.3, 0.6], 200), random.random(200) < 0.7
    options = [Option(0.3), Option(30, balance=True), Option(3, rows=rows)]
    with_intercept = np.column_stack([features.toarray(), np.ones(200)])
    for option, weights in zip(options, regress(features, shares, options), strict=True):
        ours = probabilities(weights, features, multiple=True)
        for label, held in enumerate(shares.T):
            counts = np.stack([held, 1 - held]) * (1 if option.rows is None else rows)
            counts *= 100 / counts.sum(axis=1, keepdims=True) if option.balance else 1
            peer = LogisticRegression(
                C=option.strength, fit_intercept=False, tol=1e-8, max_iter=999
            )
            peer.fit(np.tile(with_intercept, (2, 1)), np.repeat([1, 0], 200), counts.ravel())
            expected = peer.predict_proba(with_intercept)[:, 1]
            np.testing.assert_allclose(ours[:, label], expected, atol=0.02)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "texts", [["?", "!"], ["same", "same"], ["\N{MATHEMATICAL BOLD CAPITAL B}", "a\0b"]]
)
def test_texts_with_nothing_to_go_by_give_finite_probabilities(texts):
    ngrams, features = Ngrams.learn(texts)
    (weights,) = regress(features, np.eye(2), [Option(30)])
    assert np.isfinite(probabilities(weights, ngrams.features([*texts, "new"]))).all()
    assert ngrams.features([]).shape == (0, len(ngrams.idf))


def test_it_learns_and_scores_a_conditional_question_only_where_it_is_asked(tmp_path):
    rows = labelled_rows()
    asked = rows["Category"] != ""
    run = train(write_splits(tmp_path, rows.assign(Category=rows["Category"].where(asked, "Race"))))
    assert min(score.macro_f1 for score in run.scores.values()) > 0.9
    assert run.scores["category"].items == asked[160:].sum() < 40
    assert set(run.scores["category"].classes) == {"profession", "others"}
    assert f"in {(~asked).sum()} rows where the scheme does not ask it" in run.warnings[0]


def test_test_labels_change_neither_the_choice_nor_the_predictions(tmp_path):
    rows = labelled_rows()[["Sentence", "Bias", "Stereotype"]]
    flipped = rows.assign(Bias=rows["Bias"].where(rows.index < 160, 1 - rows["Bias"]))
    one, other = (train(write_splits(tmp_path / n, r)) for n, r in (("a", rows), ("b", flipped)))
    assert one.chosen == other.chosen
    assert one.predictions["predicted"].equals(other.predictions["predicted"])
    assert other.scores["bias"].accuracy == pytest.approx(1 - one.scores["bias"].accuracy)


def test_a_search_leaves_the_test_split_out(data):
    run = train(data, test=False)
    assert run.scores == {}
    assert set(run.predictions["split"]) == {"validation"}


@pytest.mark.parametrize("sizes", [(6, 0, 0), (6, 0, 6), (6, 1, 1), (6, 6, 0)])
def test_tiny_and_empty_splits_give_a_score_or_a_reason(tmp_path, sizes):
    run = train(write_splits(tmp_path, labelled_rows(), sizes))
    assert set(run.scores) | set(run.unscored) == {"bias", "stereotype", "category"}
    assert bool(run.scores) == (sizes[2] == 6)
    json.dumps(run.to_dict(), allow_nan=False)


def test_a_missing_validation_split_is_held_out_of_train(tmp_path):
    run = train(write_splits(tmp_path, labelled_rows(), (160, 0, 40)))
    assert run.sizes["bias"] == {"train": 143, "validation": 17, "test": 40}


def test_a_one_class_split_is_named(tmp_path):
    rows = labelled_rows()[["Sentence", "Bias", "Stereotype"]]
    folder = write_splits(tmp_path, rows.assign(Bias=0))
    assert train(folder).unscored == {
        "bias": "The train split has only one class for 'bias': 'no'."
    }
    with pytest.raises(NothingToLearn, match="only one class for 'bias'"):
        train(folder, tasks=["Bias"])
    with pytest.raises(NothingToLearn):
        train(write_splits(tmp_path, rows.assign(Bias=0, Stereotype=1)))
    run = train(write_splits(tmp_path, rows.assign(Bias=rows["Bias"].where(rows.index < 160, 1))))
    assert list(run.scores) == ["stereotype"]
    assert "test split has only one class" in run.unscored["bias"]


def test_a_label_outside_the_scheme_names_its_line(tmp_path):
    rows = labelled_rows().astype(str)
    rows.loc[122, "Bias"] = "perhaps"
    with pytest.raises(InputError, match=r"val\.csv, line 4: 'bias' has 'perhaps'"):
        train(write_splits(tmp_path, rows))


def test_a_sample_is_the_same_whichever_tasks_are_learnt(tmp_path):
    rows = labelled_rows().astype(str)
    rows.loc[::7, "Bias"] = ""
    folder, settings = write_splits(tmp_path, rows), {"max_train": 60, "max_test": 20}
    alone, both = (
        train(folder, tasks=t, settings=settings) for t in (["bias"], ["bias", "stereotype"])
    )
    assert alone.sizes["bias"] == both.sizes["bias"]
    assert (
        alone.predictions["id"].tolist() == both.predictions.query("task == 'bias'")["id"].tolist()
    )


def test_a_group_column_of_demographics_is_no_cluster_and_categories_add_up(tmp_path):
    rows = labelled_rows()
    rows.loc[::5, "Bias"] = 1 - rows["Bias"]
    plain = train(write_splits(tmp_path / "a", rows), tasks=["bias"]).scores["bias"]
    folder = write_splits(tmp_path / "b", rows.assign(group="women"))
    grouped = train(folder, tasks=["bias"], group="none")
    assert grouped.scores["bias"].ci == plain.ci
    assert sum(category.items for category in plain.categories.values()) == plain.items


def test_a_multiple_choice_question_is_learnt_label_by_label(tmp_path):
    rows = labelled_rows()
    answers = [
        json.dumps(["unfair"] * b + ["general"] * s)
        for b, s in zip(rows["Bias"], rows["Stereotype"], strict=True)
    ]
    write_splits(tmp_path, pd.DataFrame({"text": rows["Sentence"], "flaws": answers}))
    (tmp_path / "scheme.toml").write_text(
        'name = "s"\n[[questions]]\nname = "flaws"\nkind = "multiple"\n'
        'labels = ["unfair", "general", "rude"]\n'
    )
    run = train(tmp_path)
    assert run.scores["flaws"].macro_f1 > 0.95
    assert set(run.predictions["predicted"]) == {
        "[]",
        '["unfair"]',
        '["general"]',
        '["general", "unfair"]',
    }


@pytest.mark.slow
def test_stereobias_reaches_its_floor_without_torch(real_data, tmp_path):
    code = (
        "import atexit, sys; from tercet.cli.main import main; "
        "atexit.register(lambda: print('torch' in sys.modules, file=sys.stderr)); main()"
    )
    command = ["train", real_data / "stereobias", "--method", "linear", "--json", "--out", tmp_path]
    done = subprocess.run(
        [sys.executable, "-c", code, *command], capture_output=True, text=True, check=True
    )
    scores = json.loads(done.stdout)["scores"]
    assert scores["bias"]["macro_f1"] >= 0.67
    assert scores["stereotype"]["macro_f1"] >= 0.83
    assert done.stderr.endswith("False\n")
