"""The six data sets of Pujari et al., zero-shot scoring and cross-validation."""

import tarfile

import pandas as pd
import pytest

import tercet
from tercet.core.errors import InputError
from tercet.core.text import loose_key
from tercet.modeling.corpus import to_labels
from tercet.modeling.data.joining import joined
from tercet.modeling.data.loading import load_corpus
from tercet.modeling.methods import linear
from tests.modeling.samples import labelled_rows, write_splits

ROWS = labelled_rows(240)
TEXTS, BIAS = ROWS["Sentence"], ROWS["Bias"]
NO_YES = {0: "no", 1: "yes"}
TABLES = {
    "offensive": {
        "": ROWS.index,
        **dict.fromkeys(("count", "hate_speech", "offensive_language", "neither"), 1),
        "class": ROWS.index % 3,
        "tweet": TEXTS + " &amp; café",
    },
    "ami": {"id": ROWS.index, "text": TEXTS, "misogynous": BIAS, "misogyny_category": 0},
    "edos": {
        "rewire_id": ROWS.index,
        "text": TEXTS,
        "label_sexist": BIAS.map({0: "not sexist", 1: "sexist"}),
        "split": ["train"] * 160 + ["dev"] * 40 + ["test"] * 40,
    },
    "jigsaw": {
        **dict.fromkeys(("severe_toxic", "obscene", "threat", "identity_hate"), 0),
        "insult": ROWS["Stereotype"],
        "comment_text": TEXTS,
        "toxic": BIAS,
    },
    "fine-grained": {
        "S. No.": ROWS.index,
        "Text": TEXTS,
        "Explicit Stereotype?": ROWS["Stereotype"].map(NO_YES),
        "Implicit Stereotypical Association?": BIAS.map(NO_YES),
    },
}
FIRST_LABELS = {
    "offensive": ["hate", "offensive", "neither"] * 80,
    "ami": BIAS.map(NO_YES).tolist(),
    "edos": BIAS.map(NO_YES).tolist(),
    "jigsaw": [
        ("[]", '["insult"]', '["toxic"]', '["insult", "toxic"]')[n]
        for n in 2 * BIAS + ROWS["Stereotype"]
    ],
    "fine-grained": (BIAS | ROWS["Stereotype"]).map(NO_YES).tolist(),
}


def labels(corpus, task=None):
    task = task or corpus.defaults[0]
    return to_labels(corpus.tasks[task], corpus.gold[task])


def saved(name, folder, **options):
    pd.DataFrame(TABLES[name]).to_csv(folder / "data.csv", index=False, **options)
    return folder / "data.csv"


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize(
    "options",
    [{}, {"sep": "\t", "encoding": "utf-16"}, {"sep": ";", "encoding": "cp1252"}],
    ids=str,
)
def test_each_table_is_recognised_however_it_was_saved(name, options, tmp_path):
    corpus = load_corpus(saved(name, tmp_path, **options).parent, encoding=options.get("encoding"))
    assert corpus.about[0]["name"] == name
    assert labels(corpus) == FIRST_LABELS[name]
    assert corpus.texts[0] == TEXTS[0] + " & café" * (name == "offensive")
    usual = {"train": 168, "validation": 36, "test": 36}
    own = {
        "edos": {"train": 160, "validation": 40, "test": 40},
        "jigsaw": {"train": 240},
        "fine-grained": {"test": 240},
    }
    assert corpus.rows["split"].value_counts().to_dict() == own.get(name, usual)


def test_a_blank_cell_is_never_guessed(tmp_path):
    for name, column in (("edos", "split"), ("jigsaw", "threat")):
        rows = pd.DataFrame(TABLES[name]).astype(str)
        rows.loc[3, column] = ""
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
    with pytest.raises(InputError, match=r"line 5.*no split"):
        load_corpus(tmp_path / "edos.csv")
    jigsaw = load_corpus(tmp_path / "jigsaw.csv")
    assert (len(jigsaw), jigsaw.warnings) == (
        239,
        ["jigsaw: left out 1 row without all six labels."],
    )


def test_yes_to_both_fine_grained_questions_is_implicit(tmp_path):
    classes = labels(load_corpus(saved("fine-grained", tmp_path)), "class")
    by_answers = dict(zip(zip(ROWS["Stereotype"], BIAS, strict=True), classes, strict=True))
    assert by_answers == {
        (0, 0): "non-stereotype",
        (1, 0): "explicit",
        (0, 1): "implicit",
        (1, 1): "implicit",
    }


def test_hate_speech_reads_alike_packed_and_unpacked_and_keeps_posts_together(tmp_path):
    folder = tmp_path / "hate-speech-dataset"
    (folder / "all_files").mkdir(parents=True)
    names = [f"{number // 4}_{number % 4}" for number in range(100)]
    for name, text in zip(names, [*TEXTS[:99], TEXTS[2].upper()], strict=True):
        (folder / "all_files" / f"{name}.txt").write_text(text)
    marks = ["relation", "idk/skip", *["hate", "noHate"] * 49]
    pd.DataFrame({"file_id": names, "label": marks}).to_csv(folder / "annotations_metadata.csv")
    with tarfile.open(archive := tmp_path / "download.tar.gz", "w:gz") as packing:
        packing.add(folder, folder.name)

    loose, packed = load_corpus(folder), load_corpus(archive)
    assert loose.fingerprint == packed.fingerprint
    assert labels(loose) == ["yes", "no"] * 49
    assert loose.rows["group"].nunique() == 24  # the repeated text joins two posts
    assert loose.rows.groupby("group")["split"].nunique().max() == 1

    (folder / "all_files" / "3_1.txt").unlink()
    with pytest.raises(InputError, match=r"line 15.*lacks 1 sentence"):
        load_corpus(folder)
    archive.write_bytes(archive.read_bytes()[:900])
    with pytest.raises(InputError, match="cut short"):
        load_corpus(archive)


@pytest.fixture
def unseen(tmp_path):
    """Ten of the target's training texts, five of validation, five of test, and forty new ones."""
    rows = pd.DataFrame(TABLES["fine-grained"]).iloc[[*range(110, 125), *range(195, 240)]]
    rows = rows.assign(Text=rows["Text"].str.replace(".", " ."))
    rows.assign(**{rows.columns[-1]: "no"}).to_csv(tmp_path / "fine.csv", index=False)
    return tmp_path / "fine.csv"


def test_zero_shot_texts_leave_every_training_set_and_are_scored_by_source(
    data, unseen, tmp_path, monkeypatch
):
    learnt, fit = [], linear.fit
    monkeypatch.setattr(
        linear, "fit", lambda corpus, job: learnt.append(corpus) or fit(corpus, job)
    )
    other = write_splits(tmp_path / "other", ROWS[190:][["Sentence", "Bias"]], (50, 0, 0))
    run = tercet.train(data, tasks=["stereotype"], zero_shot=unseen, out=tmp_path / "runs")
    held_out = set(map(loose_key, load_corpus(unseen).texts))
    assert (len(learnt[0]), held_out & set(map(loose_key, learnt[0].texts))) == (145, set())
    assert (run.data[1]["overlap"], run.data[1]["removed"]) == (15, 15)
    with_other = joined(load_corpus(data), [load_corpus(other)], load_corpus(unseen))
    assert not held_out & set(map(loose_key, with_other.split("train").texts))

    score = tercet.load_run(run.folder).scores["fine-grained:stereotype"]
    assert (score.items, score.macro_f1, run.scores["stereotype"].items) == (60, 1, 40)
    assert {name: one.items for name, one in score.categories.items()} == {
        "elsewhere": 40,
        "made-up": 20,
    }

    kept = tercet.train(data, tasks=["stereotype"], zero_shot=unseen, keep_overlap=True)
    assert len(learnt[1]) == 160
    assert any("not truly zero-shot" in warning for warning in kept.warnings)
    assert tercet.compare_runs([kept], [run], "fine-grained:stereotype").compared == 60
    assert list(tercet.train(data, zero_shot=unseen, test=False).scores) == []


def test_data_sets_of_one_name_stay_apart_and_an_unscored_one_is_reported(data, tmp_path):
    rows = pd.DataFrame({"text": "Also " + TEXTS, "bias": BIAS.map(NO_YES)})
    first, second = (
        write_splits(tmp_path / name / "1.0.0", rows, sizes)
        for name, sizes in (("a", (120, 20, 20)), ("b", (0, 0, 30)))
    )
    run = tercet.train(data, neighbours=[first], zero_shot=second, settings={"strengths": [1]})
    assert [run.scores[name].items for name in ("1.0.0:bias", "1.0.0#2:bias")] == [20, 30]

    other = tercet.train(data, tasks=["stereotype"], zero_shot=second, settings={"strengths": [1]})
    assert "which this run does not answer" in other.unscored["1.0.0"]


def test_sets_that_cannot_be_used_so_say_how_they_can(data, unseen, tmp_path):
    with pytest.raises(InputError, match=r"no train split.*--zero-shot"):
        tercet.train(unseen)
    with pytest.raises(InputError, match="needs a task with the name and the labels"):
        tercet.train(data, zero_shot=saved("ami", tmp_path))
    with pytest.raises(InputError, match="Leave out --folds"):
        tercet.train(unseen, folds=3, test=False)
    with pytest.raises(InputError, match="cannot be cut into 1 fold"):
        tercet.train(unseen, folds=1)


def test_cross_validation_tests_each_item_once_with_a_model_that_never_saw_it(
    tmp_path, monkeypatch, cli
):
    learnt, fit = [], linear.fit
    monkeypatch.setattr(
        linear, "fit", lambda corpus, job: learnt.append(corpus) or fit(corpus, job)
    )
    arguments = ("train", saved("fine-grained", tmp_path), "--task", "class", "--folds", 3)
    record = cli(*arguments, "--set", "strengths=[10]", "--out", tmp_path / "runs", "--json").json
    run = tercet.load_run(record["folder"])
    assert sorted(run.predictions["text"]) == sorted(TEXTS)
    assert (run.scores["class"].items, len(run.scores["class"].classes)) == (240, 3)
    assert run.scores["class"].macro_f1 > 0.9
    for number, corpus in enumerate(learnt, start=1):
        fold = tercet.load_run(run.folder / f"fold-{number}").predictions
        tested = set(fold["text"][fold["split"] == "test"])
        assert (len(tested) + len(corpus), tested & set(corpus.texts)) == (240, set())
        assert 40 <= len(tested) <= 120  # a family of templated texts is not divided
    assert len(learnt) == 3
    assert "no one model" in cli("predict", run.folder, arguments[1], status=2).err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "task", "counts"),
    [
        ("hate-speech", "hate", [9507, 1196]),
        ("offensive", "offence", [1430, 19190, 4163]),
        ("edos", "misogyny", [15146, 4854]),
        ("jigsaw", "toxicity", [169, 15, 93, 7, 90, 19]),
        (".", "stereotype", [8458, 4229 + 1508]),
        ("fine-grained", "class", [1197, 742, 282]),
    ],
)
def test_published_counts_and_no_text_in_train_and_test(real_data, name, task, counts):
    corpus = load_corpus(real_data / name)
    assert corpus.gold[task].sum(axis=0).tolist() == counts
    corpus = joined(corpus)
    learnt = set(map(loose_key, corpus.split("train").texts))
    assert not learnt & set(map(loose_key, corpus.split("validation", "test").texts))


@pytest.mark.slow
def test_the_fine_grained_overlap_and_the_source_only_rule(real_data):
    corpus = joined(load_corpus(real_data), [], load_corpus(real_data / "fine-grained"))
    sources = corpus.zero_shot.rows["category"].value_counts().to_dict()
    assert sources == {"stereoset": 1036, "crows-pairs": 351, "elsewhere": 2221 - 1387}
    assert any("scores 0.609" in warning for warning in corpus.warnings)
