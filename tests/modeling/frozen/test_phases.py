"""The three methods as a user runs them."""

import json
import shutil

import pandas as pd
import pytest

pytest.importorskip("torch")

import torch

import tercet
from tercet.core.errors import InputError
from tercet.modeling.frozen import phases
from tercet.modeling.methods import frozen
from tercet.modeling.neural import checkpoints
from tests.modeling.samples import labelled_rows, write_splits

pytestmark = pytest.mark.slow

QUICK = {"epochs": 4, "batch_size": 16, "learning_rate": 1e-3}
RL = {**QUICK, "episodes": 3, "final_epochs": 1}


@pytest.fixture(scope="module")
def neighbours(tmp_path_factory):
    """One neighbour with a softmax head, and one in Jigsaw's form, which needs sigmoids."""
    folder, rows = tmp_path_factory.mktemp("neighbours"), labelled_rows(100, seed=1)
    mood = pd.DataFrame({"text": "Sentence " + rows["Sentence"], "mood": rows["Bias"]})
    toxic = pd.DataFrame({"comment_text": "Answer " + rows["Sentence"], "toxic": rows["Bias"]})
    others = dict.fromkeys(("severe_toxic", "obscene", "threat", "identity_hate"), 0)
    toxic.assign(insult=rows["Stereotype"], **others).to_csv(folder / "comments.csv", index=False)
    return [write_splits(folder / "mood", mood, (80, 10, 10)), folder / "comments.csv"]


@pytest.fixture
def fit(data, tiny, neighbours):
    def run(method, settings, **more):
        more = {"neighbours": [] if method == "frozen" else neighbours, "tasks": ["bias"], **more}
        return tercet.train(data, method=method, model=tiny("bert"), settings=settings, **more)

    return run


@pytest.mark.parametrize(
    ("method", "settings"), [("frozen", QUICK), ("mtl", QUICK), ("rl-mtl", RL)]
)
def test_each_method_learns_every_target_and_predicts_the_same_when_reloaded(
    fit, method, settings, tmp_path
):
    run = fit(method, settings, tasks=[], out=tmp_path)
    assert {name: score.macro_f1 > 0.9 for name, score in run.scores.items()} == {
        "bias": True,
        "stereotype": True,
    }
    shutil.rmtree(tmp_path / "cache")
    for task, tested in run.predictions[run.predictions["split"] == "test"].groupby("task"):
        again = tercet.predict(run.folder, tested[["text"]]).frame
        assert again[task].tolist() == tested["predicted"].tolist()
    assert tercet.load_run(run.folder).episodes == run.episodes
    helpers = {"mood", "toxicity"} if method == "rl-mtl" else set()
    assert {one["neighbour"] for one in run.episodes} == helpers


def test_mtl_learns_the_neighbours_before_the_target(fit, monkeypatch):
    passes, plain_pass = [], phases.plain_pass

    def spy(classifier, head, examples, *rest):
        passes.append((examples.task.name, classifier.heads[head].multiple))
        return plain_pass(classifier, head, examples, *rest)

    monkeypatch.setattr(phases, "plain_pass", spy)
    fit("mtl", {"epochs": 2, "neighbour_epochs": 2})
    assert passes == [("mood", False), ("toxicity", True)] * 2 + [("bias", False)] * 2


def test_any_task_can_be_the_target(fit, neighbours):
    own = fit("rl-mtl", {**RL, "target": "stereotype"}, tasks=[], neighbours=[])
    assert (list(own.scores), set(own.wanted["neighbour"])) == (["stereotype"], {"bias"})
    other = fit("mtl", {**QUICK, "target": "mood", "max_neighbour": 30})
    assert list(other.scores) == ["mood"]
    assert [other.sizes[task]["train"] for task in ("mood", "bias", "toxicity")] == [80, 30, 30]
    with pytest.raises(InputError, match="learns the target alone"):
        fit("frozen", QUICK, neighbours=neighbours)
    with pytest.raises(InputError, match="needs a neighbour task"):
        fit("mtl", QUICK, neighbours=[])
    with pytest.raises(InputError, match="'stereotype' is not learnt"):
        fit("mtl", {"target": "stereotype"})


def test_the_reward_and_the_checkpoint_have_separate_halves_of_validation(fit, monkeypatch):
    problems = []
    monkeypatch.setattr(
        frozen,
        "Phases",
        lambda problem, *rest: problems.append(problem) or phases.Phases(problem, *rest),
    )
    assert fit("rl-mtl", RL).validation["bias"].items == 20
    fit("frozen", QUICK)
    reward, choice = problems[0].reward.features, problems[0].choice.features
    assert (len(reward), len(choice)) == (20, 20)
    assert len(torch.cat([reward, choice]).unique(dim=0)) == 40
    torch.testing.assert_close(problems[1].choice.features, choice, atol=1e-3, rtol=0)
    with pytest.raises(InputError, match="gives the reward lacks two classes"):
        fit("rl-mtl", {**RL, "max_validation": 2})


@pytest.mark.parametrize("preset", [None, "paper"])
def test_a_stopped_run_goes_on_and_ends_with_the_same_weights(fit, tmp_path, monkeypatch, preset):
    settings = {**RL, "neighbour_epochs": 2, "preset": preset}
    whole = fit("rl-mtl", settings, out=tmp_path / "whole")
    monkeypatch.setattr(checkpoints, "CHECKPOINT_SECONDS", 0)
    calls, selective_pass = [], phases.selective_pass

    def stop_in_the_second_episode(*arguments):
        calls.append(arguments)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return selective_pass(*arguments)

    monkeypatch.setattr(phases, "selective_pass", stop_in_the_second_episode)
    with pytest.raises(KeyboardInterrupt):
        fit("rl-mtl", settings, out=tmp_path / "stopped")
    resumed = fit("rl-mtl", settings, out=tmp_path / "stopped")
    assert len(calls) == 4 + 4
    assert resumed.episodes == whole.episodes
    saved = [next(run.folder.glob("model/*")).read_bytes() for run in (whole, resumed)]
    assert saved[0] == saved[1]


def test_rl_mtl_can_be_cross_validated(fit):
    run = fit("rl-mtl", RL, folds=2)
    assert (list(run.scores), run.scores["bias"].items) == (["bias"], 200)
    assert run.scores["bias"].macro_f1 > 0.8
    with pytest.raises(InputError, match="own tasks are cross-validated"):
        fit("mtl", {"target": "mood"}, folds=2)


def test_runs_that_share_stages_end_as_they_would_alone(fit, tmp_path):
    for method, settings in [
        ("mtl", QUICK),
        ("rl-mtl", RL),
        ("rl-mtl", {**RL, "select": "random"}),
        ("rl-mtl", {**RL, "from_mtl": False}),
        ("rl-mtl", {**RL, "max_neighbour": 40}),
    ]:
        shared, alone = fit(method, settings, out=tmp_path), fit(method, settings)
        losses = [[point["loss"] for point in run.curve] for run in (shared, alone)]
        assert losses[0] == pytest.approx(losses[1], rel=1e-3)


def test_the_wanted_examples_become_a_round(fit, cli, study, tmp_path):
    idle = fit("rl-mtl", {**RL, "episode_learning_rate": 1e-9})
    assert "not confirm the agent's ranking of 'mood'" in tercet.agent_report(idle).warnings[0]
    run = fit("rl-mtl", {**RL, "episode_learning_rate": 3}, out=tmp_path / "runs")
    report = cli("agent", run.folder, "--top", 5, "--json").json
    most, least = (pd.DataFrame(report[end]) for end in ("most_wanted", "least_wanted"))
    assert most["neighbour"].value_counts().to_dict() == {"mood": 5, "toxicity": 5}
    by_neighbour = [frame.groupby("neighbour")["keep_chance"] for frame in (most, least)]
    assert (by_neighbour[0].min() > by_neighbour[1].max()).all()

    file, picture = tmp_path / "candidates.csv", tmp_path / "agent.svg"
    shown = cli("agent", run.folder, "--top", 5, "--out", file, "--plot", picture)
    assert most["text"][0] in shown.out
    assert b"<svg" in picture.read_bytes()
    cli("agent", run.folder, "--top", 5, "--out", file, "--plot", picture)
    for flag, mine in (("--out", tmp_path / "votes.csv"), ("--plot", tmp_path / "figure.svg")):
        mine.write_text("item,label\n1,yes\n")
        assert "would be overwritten" in cli("agent", run.folder, flag, mine, status=2).err
        assert mine.read_text() == "item,label\n1,yes\n"
    cli("--study", study.path, "collect", "file", file)
    team = ("--team", "a,b,c", "--via", "sheets")
    cli("--study", study.path, "round", "open", *team, "--from", file)
    sheet = pd.read_excel(next(study.path.glob("rounds/*/a*.xlsx")), None, engine="calamine")
    cells = {cell for table in sheet.values() for cell in table.to_numpy().ravel()}
    assert set(most["text"]) <= cells

    baseline = fit("frozen", QUICK, out=tmp_path / "runs")
    assert "has no agent" in cli("agent", baseline.folder, status=2).err


def test_an_experiment_takes_each_target_and_each_neighbour(data, tiny, neighbours, tmp_path):
    mood, toxic = (json.dumps(str(path)) for path in neighbours)
    (tmp_path / "trial.toml").write_text(
        f"""
        data = {json.dumps(str(data))}
        tasks = ["bias"]
        neighbours = [{mood}, {toxic}]
        also_targets = [{mood}]
        models = [{json.dumps(str(tiny("bert")))}]
        seeds = [0, 1]
        paper_test = "mcnemar"
        methods = ["frozen", {{ method = "rl-mtl", each_neighbour = true }}]
        settings = {{ epochs = 2, episodes = 2, batch_size = 16 }}
        """
    )
    assert tercet.estimate_experiment(tmp_path / "trial.toml", out=tmp_path).seconds_left > 0
    result = tercet.run_experiment(tmp_path / "trial.toml", out=tmp_path)
    assert result.comparisons[["task", "method", "against"]].to_numpy().tolist() == [
        ["bias", "RL-MTL with mood", "Baseline"],
        ["bias", "RL-MTL with jigsaw", "Baseline"],
        ["mood", "RL-MTL with made-up", "Baseline"],
        ["mood", "RL-MTL with jigsaw", "Baseline"],
    ]
    assert "McNemar's test, uncorrected" in (result.folder / "tables.md").read_text("utf-8")
    assert (result.folder / "agent.png").stat().st_size > 10_000
