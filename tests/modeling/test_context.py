import json
import random

import numpy as np
import pandas as pd
import pytest

from tercet.core.errors import InputError
from tercet.core.items import Item
from tercet.modeling.linear.ngrams import Ngrams
from tercet.modeling.prediction import predict
from tercet.modeling.reports.significance import compare_runs
from tercet.modeling.training import train
from tercet.workflows.release import release_study
from tests.modeling.samples import labelled_rows, write_splits
from tests.release.explained import judge_all, new_study, reply
from tests.release.studies import sentence


@pytest.fixture(scope="module")
def replies(tmp_path_factory):
    """Only the parent gives the label away."""
    rows = labelled_rows().rename(columns={"Sentence": "parent"})[["parent", "Bias"]]
    rows["text"] = [sentence(2 * n) for n in range(len(rows))]
    return write_splits(tmp_path_factory.mktemp("replies") / "replies", rows)


@pytest.fixture(scope="module")
def run(replies, tmp_path_factory):
    return train(replies, context=["parent"], out=tmp_path_factory.mktemp("runs"))


def test_the_linear_model_reads_the_context_and_can_leave_it_out(cli, replies, run, tmp_path):
    flags = ("--context", "parent", "--no-context", "--out", tmp_path, "--json")
    blind = cli("train", replies, *flags).json
    assert run.scores["bias"].macro_f1 > 0.95 > 0.7 > blind["scores"]["bias"]["macro_f1"]
    assert (run.context, blind["context"]) == (["parent"], [])
    assert blind["sizes"] == run.sizes
    assert blind["key"] != run.key
    assert "without_context" not in run.settings


def test_a_model_that_learnt_with_context_needs_it(replies, run):
    rows = pd.read_csv(replies / "test.csv")
    said = predict(run.folder, rows).frame
    tested = run.predictions[run.predictions["split"] == "test"]
    assert (
        said[["id", "bias"]].to_numpy().tolist() == tested[["id", "predicted"]].to_numpy().tolist()
    )
    stored = pd.DataFrame({"text": rows["text"], "context": said["context"]})
    assert predict(run.folder, stored).frame.equals(said)
    for frame, options in [
        (rows[["text"]], {}),
        (rows.assign(parent=""), {}),
        (rows, {"context": ["none"]}),
        (rows.rename(columns={"parent": "title"}), {"context": ["title"]}),
    ]:
        with pytest.raises(InputError, match="trained with the context 'parent'"):
            predict(run.folder, frame, text="text", **options)


def test_a_zero_shot_set_needs_the_context_too(replies, data):
    with pytest.raises(InputError, match="--no-context"):
        train(replies, context=["parent"], zero_shot=data, scheme="stereobias")


def test_predictions_keep_the_ids_of_the_file(run):
    rows = pd.DataFrame({"id": ["r7"], "text": ["So it is."], "parent": ["Paid unfairly."]})
    said = predict(run.folder, rows).frame.iloc[0]
    assert (said["id"], said["item"]) == ("r7", Item("So it is.", {"parent": "Paid unfairly."}).id)


def test_words_are_whole_in_any_script_and_english_ones_are_as_ever():
    mixed = Ngrams.learn(["किताब पढ़ो", "读书"])[0]
    assert {"किताब", "किताब पढ़ो", "书"} <= set(mixed.words.tolist())
    english = Ngrams.learn([*["so_called ❤️ experts"] * 200, "读书"])[0]
    assert set(english.words.tolist()) == {"so_called", "experts", "so_called experts", "读书"}


def test_a_hindi_model_predicts_as_it_was_trained(tmp_path):
    draw, words = random.Random(0), ["किताब", "पानी", "दिल्ली", "सुबह", "रात", "घर", "नदी"]
    texts = [" ".join([*draw.sample(words, 5), ("कभी", "हमेशा")[n % 2]]) for n in range(200)]
    rows = pd.DataFrame({"text": texts, "label": [n % 2 for n in range(200)]})
    run = train(write_splits(tmp_path / "hindi", rows), out=tmp_path)
    assert "हमेशा" in json.loads((run.folder / "model/terms.json").read_text())[0]
    said = predict(run.folder, pd.DataFrame({"text": ["हमेशा", "कभी"]})).frame
    assert said["label"].tolist() == ["1", "0"]
    assert said["p_label_1"][0] > 0.9


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    study = judge_all(new_study(tmp_path_factory.mktemp("marked")), [*map(reply, range(100))])
    return release_study(study, "1.0.0", baselines=False).path


def test_spans_are_learnt_scored_over_words_and_predicted(marked, tmp_path):
    run = train(marked, tasks=["words"], out=tmp_path)
    score, texts = run.scores["words"], run.predictions.query("split == 'test'")["text"]
    words = sum(len(text.split()) - 1 for text in texts)  # the emoji is no word
    assert (score.macro_f1, score.items, score.classes["claim"].items) == (1, 10, 10)
    assert score.majority_f1 == pytest.approx(2 * 10 / (10 + words))
    assert compare_runs([run], [run], "words").compared == words
    frame = pd.DataFrame({"text": ["🙂 Poets are late often.", "Not today.", "?!"]})
    assert list(map(json.loads, predict(run.folder, frame).frame["words"])) == [
        [{"start": 17, "end": 22, "label": "claim", "text": "often"}],
        [],
        [],
    ]
    assert train(marked, tasks=["words"], folds=3).scores["words"].items == 50


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tasks": ["target"]}, "written"),
        ({"tasks": ["words"], "method": "stl"}, "labels whole texts"),
        ({"context": ["text"]}, "its own context"),
    ],
)
def test_what_cannot_be_learnt_is_refused(marked, options, cause):
    with pytest.raises(InputError, match=cause):
        train(marked, **options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "kind", "settings"),
    [
        ("stl", "bert", {"epochs": 1}),
        ("stl", "llama", {"train_layers": 0, "epochs": 1}),
        ("frozen", "bert", {"epochs": 1}),
        ("prompt", "llama", {"shots": 1, "max_validation": 4, "max_test": 4}),
    ],
)
def test_language_models_read_the_context(replies, tiny, tmp_path, method, kind, settings):
    options = {"method": method, "model": tiny(kind), "settings": settings, "out": tmp_path}
    parents = ["The poet was paid fairly.", "The judge was always paid unfairly."]
    frame = pd.DataFrame({"text": "The clerk was paid.", "parent": parents})
    for hidden in (False, True):
        run = train(replies, context=["parent"], without_context=hidden, **options)
        shares = predict(run.folder, frame, text="text", context=["parent"]).frame["p_bias_1"]
        assert np.isclose(*shares, rtol=0, atol=1e-7) == hidden


def test_a_prompt_shows_the_context_of_its_shots_and_its_item():
    prompt = pytest.importorskip("tercet.modeling.methods.prompt")
    shots = (prompt.Shot("No.", 0, None, {"parent": "Late?"}),)
    text = prompt.Prompt("Decide.", ("a", "b"), shots).text("Yes.", None, {"parent": "So?\nA. b"})
    assert "Context (parent): Late?\nSentence: No.\n" in text
    assert text.endswith("Context (parent): So? A. b\nSentence: Yes.\nA. a\nB. b\nAnswer:")


@pytest.mark.slow
def test_a_pair_loses_the_start_of_its_context_before_any_of_its_text():
    transformers = pytest.importorskip("transformers")
    from tercet.modeling.neural.pretrained import Pretrained
    from tercet.modeling.neural.tokens import model_inputs, padded, tokens_within

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"abcdefgxy"]
    tokenizer = transformers.BertTokenizer({word: n for n, word in enumerate(words)})
    sizes = {"hidden_size": 12, "num_hidden_layers": 1, "intermediate_size": 12, "vocab_size": 20}
    model = transformers.BertModel(transformers.BertConfig(**sizes))
    pretrained = Pretrained(model, tokenizer, None, False)
    inputs = [("a", "x y"), ("a b c d e f g", "x y"), ("x", "a b c d e f g"), "x y"]
    ids, cut = tokens_within(pretrained, inputs, 7)
    assert [" ".join(words[n] for n in one) for one in ids] == [
        "[CLS] a [SEP] x y [SEP]",
        "[CLS] f g [SEP] x y [SEP]",
        "[CLS] a b c d e [SEP]",
        "[CLS] x y [SEP]",
    ]
    assert cut == [1, 2]
    segments = model_inputs(pretrained, *padded(ids))["token_type_ids"].tolist()
    assert segments == [[0, 0, 0, 1, 1, 1, 0], [0, 0, 0, 0, 1, 1, 1], [0] * 7, [0] * 7]
