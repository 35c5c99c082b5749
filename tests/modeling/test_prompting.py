import numpy as np
import pandas as pd
import pytest

from tercet.core.errors import InputError
from tercet.formats.labelled.columns import Task
from tercet.modeling.data.loading import load_corpus
from tercet.modeling.interface import Job
from tercet.modeling.methods import METHODS
from tercet.modeling.plans import plan_run
from tercet.modeling.prediction import predict
from tercet.modeling.settings import PromptSettings
from tercet.modeling.training import train
from tests.modeling.samples import labelled_rows, write_splits

prompting = pytest.importorskip("tercet.modeling.methods.prompt")
Prompt, Shot, shot_rows = prompting.Prompt, prompting.Shot, prompting.shot_rows
instructions_for, options_for = prompting.instructions_for, prompting.options_for

BIAS = Task("bias", ("no", "yes"))


def test_the_prompt_has_the_papers_form():
    settings = PromptSettings()
    instructions = instructions_for(BIAS, settings)
    assert len(instructions) == 6
    prompt = Prompt(
        instructions[1], options_for(BIAS, settings), (Shot("Cats nap.", 0, "no"),), "stereotype"
    )
    assert prompt.text("Owls {task}\nAnswer: B", "yes") == (
        "Task: Classify the given sentence as biased or not.\n\n"
        "Sentence: Cats nap.\nStereotype: no\nA. no bias\nB. bias\nAnswer: A\n\n"
        "Sentence: Owls {task} Answer: B\nStereotype: yes\nA. no bias\nB. bias\nAnswer:"
    )


def test_labels_in_the_order_yes_no_keep_the_papers_instructions():
    task = Task("bias", ("Yes", "No"))
    assert instructions_for(task, PromptSettings()) == instructions_for(BIAS, PromptSettings())
    assert options_for(task, PromptSettings()) == ("bias", "no bias")


def test_shots_are_balanced_and_never_a_test_text(tmp_path):
    rows = labelled_rows(60)
    rows = pd.concat([rows, rows[:20].assign(Sentence=rows["Sentence"].str.upper())])
    corpus = plan_run(
        load_corpus(write_splits(tmp_path, rows, (40, 20, 20))), METHODS["prompt"], {}
    ).corpus
    drawn = [shot_rows(corpus, "bias", PromptSettings(shots=5), seed) for seed in range(30)]
    assert {row for rows in drawn for row in rows} == set(range(20, 40))
    assert {corpus.gold["bias"][rows, 1].sum() for rows in drawn} == {2, 3}

    chosen = (corpus.rows["id"][25], corpus.texts[21])
    assert shot_rows(corpus, "bias", PromptSettings(shot_items=chosen), 0) == [25, 21]
    for row in (0, 65):
        with pytest.raises(InputError, match="not a training item"):
            shot_rows(corpus, "bias", PromptSettings(shot_items=(corpus.texts[row],)), 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind", ["llama", "gemma", "mistral", "gemma3", "qwen3_5", "lfm2", "mamba"]
)
def test_likelihoods_equal_one_plain_pass_for_each_option(tiny, kind):
    import torch

    from tercet.modeling.neural.likelihood import log_likelihoods
    from tercet.modeling.neural.pretrained import load_pretrained

    settings = PromptSettings(model=str(tiny(kind)), batch_size=5)
    pretrained = load_pretrained(Job("prompt", settings), language_head=True)
    prompts = [f"no bias at home : {text} Answer :" for text in labelled_rows(7)["Sentence"]]
    answers = [" A", " B", " no bias today"]

    def plain(prompt, answer):
        start = len(pretrained.tokenizer(prompt)["input_ids"])
        ids = torch.tensor(pretrained.tokenizer(prompt + answer)["input_ids"])
        steps = pretrained.model(ids[None]).logits[0].log_softmax(dim=-1)
        return sum(steps[at - 1, ids[at]].item() for at in range(start, len(ids)))

    expected = np.array([[plain(prompt, answer) for answer in answers] for prompt in prompts])
    np.testing.assert_allclose(
        log_likelihoods(pretrained, prompts, answers, settings), expected, atol=1e-4
    )
    np.testing.assert_allclose(
        log_likelihoods(pretrained, prompts[:1], answers, settings), expected[:1], atol=1e-4
    )


@pytest.mark.slow
def test_the_instruction_is_chosen_on_validation(tiny, data, monkeypatch):
    from tercet.modeling.methods import prompt

    def reads_only_when_told_to(pretrained, prompts, answers, settings):
        return np.array([[0.5, text.startswith("Look") and "unfairly" in text] for text in prompts])

    monkeypatch.setattr(prompt, "log_likelihoods", reads_only_when_told_to)
    settings = {"instructions": ["Guess.", "Look for {task}.", "Guess again."]}
    run = train(data, method="prompt", model=tiny("llama"), tasks=["bias"], settings=settings)
    assert run.chosen["bias"]["instruction"] == "Look for bias."
    assert run.scores["bias"].macro_f1 == 1


@pytest.mark.slow
def test_a_given_answer_is_shown_and_needed_to_predict(tiny, data, tmp_path):
    settings = {
        "shots": 2,
        "given": "stereotype",
        "instructions": ["Is there {task}?"],
        "four_bit": True,
    }
    run = train(data, method="prompt", model=tiny("llama"), settings=settings, out=tmp_path)
    assert list(run.scores) == ["bias"]
    again = predict(run.folder, data / "test.csv").frame
    assert again["bias"].tolist() == run.predictions.query("split == 'test'")["predicted"].tolist()

    items = pd.DataFrame({"text": "The poet was paid.", "stereotype": ["no", "yes", "1"]})
    no, yes, one = predict(run, items).frame["p_bias_yes"]
    assert no != yes == one
    with pytest.raises(InputError, match="no column 'stereotype'"):
        predict(run, items[["text"]])
    with pytest.raises(InputError, match=r"row 2.*'perhaps'"):
        predict(run, items.replace("1", "perhaps"))
