"""Published data sets, and the removal of leaks between neighbours."""

import shutil

import pandas as pd
import pytest

from tercet.core.errors import InputError
from tercet.core.text import loose_key
from tercet.modeling.data.joining import joined
from tercet.modeling.data.loading import load_corpus
from tests.modeling.samples import labelled_rows, write_splits


def sizes(corpus):
    return [len(corpus.only(corpus.defaults).split(s)) for s in ("train", "validation", "test")]


def keys(corpus):
    return set(map(loose_key, corpus.texts))


def test_a_neighbour_loses_what_the_target_evaluates_on_and_the_reverse(data, tmp_path):
    rows = labelled_rows(240)
    shouted = pd.DataFrame(
        {"text": rows["Sentence"].str.upper().str.rstrip("."), "bias": rows["Bias"]}
    )
    write_splits(
        tmp_path / "other",
        shouted.iloc[[*range(150, 230), *range(5), *range(230, 240)]],
        (80, 5, 10),
    )
    target = load_corpus(data)
    corpus = joined(target, [load_corpus(tmp_path / "other")])

    assert list(corpus.tasks) == ["bias", "stereotype", "category", "other:bias"]
    assert corpus.about[1]["removed"] == 50
    assert corpus.only(["bias"]).texts == target.texts
    assert corpus.only(["other:bias"]).rows["split"].value_counts().to_dict() == {
        "train": 30,
        "test": 10,
    }
    assert corpus.target_tasks() == ["bias", "stereotype", "category"]


def test_babe_is_split_by_article_whatever_the_row_order(tmp_path):
    rows = pd.DataFrame(
        {"text": labelled_rows(100)["Sentence"], "news_link": [f"a{n // 4}" for n in range(100)]}
    )
    rows["label_bias"] = ["No agreement", *["Biased", "Non-biased", "Biased"] * 33]
    found = []
    for frame in (rows, rows[::-1]):
        frame.to_csv(tmp_path / "final_labels_SG2.csv", sep=";", index=False, encoding="utf-8-sig")
        corpus = load_corpus(tmp_path)
        assert corpus.rows.groupby("group")["split"].nunique().max() == 1
        assert corpus.gold["bias"][corpus.known("bias")].sum(axis=0).tolist() == [33, 66]
        found.append(keys(corpus.split("test")))
    assert found[0] == found[1]
    assert len(found[0]) == 20

    rows.replace("No agreement", "Unsure").to_csv(tmp_path / "final_labels_SG2.csv", index=False)
    with pytest.raises(InputError, match=r"line 2.*'unsure'"):
        load_corpus(tmp_path)


def test_only_sst2_itself_is_read_as_sentiment(tmp_path):
    rows = labelled_rows().rename(columns={"Sentence": "sentence", "Bias": "label"})[
        ["sentence", "label"]
    ]
    assert list(load_corpus(write_splits(tmp_path / "mine", rows)).tasks) == ["label"]
    sst2 = load_corpus(write_splits(tmp_path / "SST-2", rows))
    assert list(sst2.tasks) == ["sentiment"]
    assert sst2.split("test").texts == rows["sentence"][120:160].tolist()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "task", "expected", "positives"),
    [
        ("toxicbias", "bias", [4327, 432, 650], 3460 + 346 + 519),
        ("babe", "bias", [2644, 292, 737], 1810),
        ("stereoset", "stereotype", [6088, 678, 1692], 4229),
        ("sst2", "sentiment", [66002, 1347, 872], 37569 + 444),
    ],
)
def test_published_sizes(real_data, name, task, expected, positives):
    corpus = load_corpus(real_data / name)
    assert corpus.defaults == (task,)
    assert sizes(corpus) == expected
    assert (corpus.gold[task][:, 1] == 1).sum() == positives
    if name in ("babe", "stereoset"):  # the two that are split here
        assert corpus.rows.groupby("group")["split"].nunique().max() == 1


@pytest.mark.slow
def test_stereoset_reads_alike_in_both_forms_and_gives_up_stereobias_test_texts(
    real_data, tmp_path
):
    stereoset, target = (
        load_corpus(real_data / name) for name in ("stereoset/dev.json", "stereobias")
    )
    for file in (real_data / "stereoset").glob("*.parquet"):
        shutil.copy(file, tmp_path)
    assert keys(load_corpus(tmp_path).split("test")) == keys(stereoset.split("test"))
    assert target.split("test").rows["text"].map(loose_key).isin(keys(stereoset)).sum() == 728

    corpus = joined(target, [stereoset])
    learnt = keys(corpus.only(["stereoset:stereotype"]).split("train"))
    assert len(learnt) > 4000
    marks = corpus.split("train").only(["stereoset:stereotype"]).gold["stereoset:stereotype"]
    assert marks[:, 1].mean() == 0.5  # whole contexts went, not only their stereotypes
    assert not learnt & keys(target.split("validation", "test"))
