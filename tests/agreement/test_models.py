"""The Alternative Annotator Test, against its authors' figures and a plain restatement."""

import json
import random

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control, ttest_1samp
from sklearn.metrics import cohen_kappa_score

from tercet.agreement.measure import measure_agreement
from tercet.agreement.report.html import render_html
from tercet.agreement.report.paper import render_latex
from tercet.core.annotators import anonymous_name, is_model_name
from tercet.core.errors import InputError
from tercet.core.spans import Span, mark


def votes_of(people):
    rows = [(item, who, str(label)) for who, own in people.items() for item, label in own.items()]
    return pd.DataFrame(rows, columns=["item", "annotator", "label"]).assign(question="q")


def answers_of(models):
    answers = votes_of(models).rename(columns={"annotator": "model"})
    return answers.assign(status="labelled")


def judged(people, model, *, kind="single", change=lambda answers: answers, **options):
    answers = change(answers_of({"m": model}))
    report = measure_agreement(
        votes_of(people), kinds={"q": kind}, model_answers=answers, details=False, **options
    )
    return report.questions["q"].models["m"]


def simulated(items=120, people=4, labels="abc", noise=0.2, seed=0):
    """Return the true labels, and people who each miss a tenth of the items."""
    rng = random.Random(seed)
    truth = {f"i{n}": rng.choice(labels) for n in range(items)}

    def person(noise, seen=0.9):
        return {
            item: rng.choice(labels) if rng.random() < noise else label
            for item, label in truth.items()
            if rng.random() < seen
        }

    return truth, {f"p{n}": person(noise) for n in range(people)}, person


def restated(people, model, epsilon, score):
    p, advantages = [], []
    for who, own in people.items():
        d = []
        for item, label in own.items():
            others = [one[item] for name, one in people.items() if name != who and item in one]
            if others and item in model:
                d.append(np.sign(score(label, others) - score(model[item], others)))
        p.append(ttest_1samp(d, epsilon, alternative="less").pvalue)
        advantages.append(np.mean(np.array(d) <= 0))
    return p, np.mean(false_discovery_control(p, method="by") <= 0.05), np.mean(advantages)


SCORES = {
    "single": ("abc", lambda one, others: others.count(one) / len(others)),
    "ordinal": ([1, 2, 4, 9], lambda one, others: -np.sqrt(np.mean((np.array(others) - one) ** 2))),
}


@pytest.mark.parametrize("kind", SCORES)
@pytest.mark.parametrize("noise", [0.1, 0.25, 0.3, 0.5])
def test_the_figures_match_a_plain_restatement(kind, noise):
    labels, score = SCORES[kind]
    _, people, person = simulated(people=6, labels=labels)
    model = person(noise)
    p, rate, advantage = restated(people, model, 0.15, score)
    found = judged(people, model, kind=kind, epsilon=0.15)
    assert [one.p for one in found.contests] == pytest.approx(p)
    assert (found.winning_rate, found.advantage) == pytest.approx((rate, advantage))


def test_a_good_model_passes_and_a_bad_one_fails():
    truth, people, person = simulated()
    good, bad = judged(people, truth), judged(people, person(0.9))
    assert (good.verdict, bad.verdict) == ("pass", "fail")
    assert good.sentence.startswith("The model m passed the Alternative Annotator Test")
    assert "ε = 0.1, on 120 items, it won against 4 of 4 annotators" in good.sentence


def test_a_model_that_always_ties_has_no_variance_and_passes():
    truth, people, _ = simulated(noise=0)
    assert judged(people, truth).verdict == "pass"
    assert judged(people, truth, epsilon=0).verdict == "fail"


def test_where_a_label_is_rare_a_pass_proves_nothing_but_a_fail_does():
    truth, people, _ = simulated(items=600, labels=["no"] * 39 + ["yes"], noise=0.05)
    found = judged(people, truth)
    assert (found.winning_rate, found.verdict) == (1, "inconclusive")
    assert found.reason == "always answering “no” passes too"
    assert judged(people, dict.fromkeys(truth, "yes")).verdict == "fail"


@pytest.mark.parametrize(
    ("size", "reason"),
    [({"items": 45}, "the test needs 50"), ({"people": 2}, "2 annotators, and the test needs 3")],
)
def test_too_few_items_or_people_give_no_verdict(size, reason):
    truth, people, _ = simulated(**size)
    found = judged(people, truth)
    assert found.verdict == "inconclusive"
    assert found.reason.endswith(reason)


def test_counts_of_votes_give_no_verdict():
    truth, people, _ = simulated()
    people = {anonymous_name(n): own for n, own in enumerate(people.values())}
    assert "do not say who gave them" in judged(people, truth).reason


def test_an_excluded_spammer_is_no_easy_win():
    _, people, person = simulated(people=3, noise=0.05)
    people |= {f"spam{n}": person(1) for n in range(3)}
    model = person(0.4)
    assert judged(people, model).winning_rate >= 0.5
    assert judged(people, model, excluded=["spam0", "spam1", "spam2"]).verdict == "fail"


def test_refusals_and_training_items_are_counted_and_left_out():
    truth, people, _ = simulated()

    def refusing(answers):
        answers.loc[:9, ["label", "status"]] = None, "refused"
        return answers

    found = judged(people, truth, change=refusing)
    assert (found.items, found.unanswered) == (110, {"refused": 10})
    assert "10 items to which it gave no label (10 refused)" in found.sentence
    found = judged(people, truth, change=lambda rows: rows.assign(trained_on=rows.index >= 20))
    assert (found.verdict, found.items, found.trained_on) == ("inconclusive", 20, 100)
    assert "not trained on" in found.reason


def test_a_word_is_no_step_on_a_scale_of_numbers():
    truth, people, _ = simulated(labels=[1, 2, 3])
    found = judged(people, truth | {"i0": "high"}, kind="ordinal")
    assert found.unanswered == {"outside the scheme": 1}


def test_agreement_and_errors_by_label_and_category():
    truth = {f"i{n}": "ab"[n % 2] for n in range(60)}
    people = dict.fromkeys(["p", "q", "r"], truth)
    model = truth | {f"i{n}": "c" for n in range(0, 20, 2)}
    items = pd.DataFrame({"id": list(truth), "category": ["age"] * 20 + ["job"] * 40})
    found = judged(people, model, items=items)
    assert found.observed.model.value == pytest.approx(50 / 60)
    kappa = cohen_kappa_score(list(truth.values()), list(model.values()))
    assert (found.kappa.model.value, found.kappa.people.value) == pytest.approx((kappa, 1))
    assert [tuple(vars(one).values()) for one in found.labels] == [
        ("a", 30, 20, 20, "c"), ("b", 30, 30, 30, None), ("c", 0, 10, 0, None),
    ]  # fmt: skip
    assert [tuple(vars(one).values()) for one in found.categories] == [
        ("age", 20, 0, 0.5, 1), ("job", 40, 0, 1, 1),
    ]  # fmt: skip


def test_sets_and_spans_are_judged_by_their_overlap():
    sets = ['["a"]', '["a", "b"]', '["c"]', "[]"]
    truth, people, person = simulated(labels=sets)
    assert judged(people, truth, kind="multiple").verdict == "pass"
    assert judged(people, person(1), kind="multiple").verdict == "fail"
    text = "one two three"
    marks = [mark(text, [Span(*ends, "x")])[0] for ends in [(0, 3), (0, 7), (8, 13)]]
    truth, people, person = simulated(labels=marks)
    found = judged(people, truth, kind="spans")
    assert (found.verdict, found.constant, found.kappa) == ("pass", "nothing", None)
    assert found.observed.model.value > found.observed.people.value
    assert judged(people, person(1), kind="spans").verdict == "fail"


def test_the_margin_is_checked():
    truth, people, _ = simulated()
    with pytest.raises(InputError, match="ε cannot be 15"):
        judged(people, truth, epsilon=15)


def test_a_models_name_and_labels_stay_text():
    truth, people, _ = simulated()
    answers = answers_of({"<script>_m": truth | {"i0": "<img src=x>"}})
    report = measure_agreement(votes_of(people), model_answers=answers)
    page = render_html(report)
    assert "&lt;script&gt;_m" in page
    assert "<img" not in page
    assert r"\_m passed" in render_latex(report)


def test_which_names_are_plainly_a_models():
    models = "gpt-4o ChatGPT GPT4 llama-31 gemini_flash mistral-v03 claude-3-opus Qwen2.5-7B LLM"
    models += " model model_a roberta-base o3-mini gemma-2-9b claude-sonnet-4 gpt4@lab.example"
    people = "Claude Gemma Roberta Albert Phil claude.m@lab.example A3GPT4XQ gemma2 Allman Modela"
    assert all(map(is_model_name, models.split()))
    assert not any(map(is_model_name, [*people.split(), "Gabriela Mistral", "Bert 2", "G. P. T."]))


@pytest.mark.parametrize("name", ["framing", "cebab_aspects", "cebab_stars"])
def test_the_authors_winning_rates_and_advantages(real_data, name):
    expected = pd.read_csv(real_data / "alttest" / "expected.csv").query("dataset == @name")
    people, models = (
        json.loads((real_data / "alttest" / name / f"{who}_annotations.json").read_text())
        for who in ("human", "llm")
    )
    report = measure_agreement(
        votes_of(people),
        kinds={"q": "ordinal" if expected["score"].iloc[0] == "rmse" else "single"},
        model_answers=answers_of(models),
        epsilon=expected["epsilon"].iloc[0],
        details=False,
    )
    assert len(expected) == 6
    for row in expected.itertuples():
        found = report.questions["q"].models[row.model]
        assert len(found.contests) == row.annotators
        assert round(found.winning_rate, 2) == row.published_winning_rate
        assert round(found.advantage, 2) == row.published_advantage
        assert found.verdict == ("pass" if row.published_winning_rate >= 0.5 else "fail")
