import json
import shutil
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

from tercet.core.errors import InputError
from tercet.modeling.experiments import design as units_module
from tercet.modeling.experiments import work
from tercet.modeling.experiments.design import expand, read_design
from tercet.modeling.experiments.running import estimate_experiment, run_experiment
from tercet.modeling.experiments.work import Pace
from tests.core.ray_cluster import two_nodes

SHIPPED = sorted((Path(__file__).parents[2] / "experiments").glob("*.toml"))
LINEAR = """
tasks = ["bias"]
seeds = [0, 1]
[[methods]]
method = "linear"
name = "Few <b>|50%_&"
settings = { max_train = 4, strengths = [1] }
[[methods]]
method = "linear"
settings = { strengths = [10] }
grid = { max_train = [4, 100, 5] }
"""


@pytest.fixture
def design(data, tmp_path):
    def write(text):
        path = tmp_path / "trial.toml"
        path.write_text(f"data = {json.dumps(str(data))}\n{text}", encoding="utf-8")
        return path

    return write


def test_the_grid_is_searched_without_test_and_the_tables_are_marked(design, tmp_path):
    result = run_experiment(design(LINEAR), out=tmp_path / "runs")
    records = [json.loads(path.read_text()) for path in tmp_path.glob("runs/*/run.json")]
    tested = sorted(record["settings"]["max_train"] for record in records if record["scores"])
    assert (len(records), tested) == (7, [4, 4, 100, 100])

    weak, strong = result.scores.to_dict("records")
    assert strong["chosen"] == {"max_train": 100}
    assert (weak["marks"], strong["marks"]) == ("", "↑†")
    assert result.comparisons["difference"][0] == pytest.approx(
        strong["macro_f1"] - weak["macro_f1"]
    )

    markdown, latex = (
        (result.folder / f"tables.{end}").read_text("utf-8") for end in ("md", "tex")
    )
    assert r"| Few \<b\>\|50%\_\& |" in markdown
    assert f"| Linear | {strong['macro_f1']:.3f} ± " in markdown
    assert r"Few \textless{}b\textgreater{}\textbar{}50\%\_\& & " in latex
    assert r"$\uparrow$" in latex
    assert latex.isascii()
    saved = json.loads((result.folder / "results.json").read_text())
    assert saved["scores"][1]["by_seed"] == strong["by_seed"]
    assert {"data_checksum", "settings", "versions"} <= saved["runs"][0].keys()
    differing = pd.read_csv(result.folder / "differences.csv")
    assert len(differing) == result.comparisons[["only_method", "only_baseline"]].sum(axis=1)[0] > 0


def test_a_stopped_experiment_goes_on_with_only_the_unfinished_runs(design, tmp_path, monkeypatch):
    started, carry_out = [], work.carry_out

    def stopping(plan, *arguments, **options):
        started.append(plan.key)
        if len(started) == 5:
            raise KeyboardInterrupt
        return carry_out(plan, *arguments, **options)

    monkeypatch.setattr(work, "carry_out", stopping)
    file, reports = design(LINEAR), []
    with pytest.raises(KeyboardInterrupt):
        run_experiment(file, out=tmp_path)
    run_experiment(file, out=tmp_path, on_progress=reports.append)
    run_experiment(file, out=tmp_path)
    assert (len(started), len(set(started))) == (8, 7)
    assert [(report.finished, report.runs) for report in reports] == [(n, 7) for n in (4, 5, 6, 7)]
    assert reports[0].seconds_left > reports[-1].seconds_left == 0


def test_workers_with_a_disk_of_their_own_are_noticed(design, tmp_path, monkeypatch):
    shared, carry_out = tmp_path / "shared", work.carry_out

    def on_another_node(plan, folder, **options):
        there = folder if folder.is_relative_to(shared) else tmp_path / "node" / folder.name
        return carry_out(plan, there, **options)

    monkeypatch.setattr(work, "carry_out", on_another_node)
    with pytest.raises(InputError, match="--out on a disk that every node has"):
        run_experiment(design(LINEAR), out=tmp_path / "local")
    run_experiment(design(LINEAR), out=shared)
    assert any((shared / "trial").iterdir())


def test_changed_data_is_run_again_and_moved_data_is_not(design, data, tmp_path):
    file = design('seeds = [0]\ntasks = ["bias"]\nmethods = ["linear"]')
    copy = shutil.copytree(data, tmp_path / "copy")
    run_experiment(file, out=tmp_path / "runs")
    assert estimate_experiment(file, out=tmp_path / "runs", data=copy).finished == 1
    with (copy / "train.csv").open("a") as table:
        table.write("One more sentence is here.,0,0,\n")
    assert estimate_experiment(file, out=tmp_path / "runs", data=copy).finished == 0


@pytest.mark.parametrize(
    ("options", "seconds"),
    [({}, 7), ({"workers": 2}, 2 + 2), ({"workers": 8}, 2 + 1), ({"workers": 8, "ray": "a:1"}, 2)],
)
def test_an_estimate_allows_for_workers(design, tmp_path, monkeypatch, options, seconds):
    """Three runs of the search, and then four final ones, take a second each on three cores."""
    monkeypatch.setattr("tercet.modeling.experiments.running.usable_cores", lambda: 3)
    monkeypatch.setattr("tercet.modeling.experiments.work._effort", lambda plan: 1)
    monkeypatch.setattr(Pace, "try_out", lambda pace, work: pace.note(work.plan, 1))
    assert estimate_experiment(design(LINEAR), out=tmp_path, **options).seconds_left == seconds


def test_an_estimate_saves_nothing(design, tmp_path):
    estimate = estimate_experiment(design(LINEAR), out=tmp_path / "runs")
    assert (estimate.runs, estimate.finished) == (7, 0)
    assert estimate.seconds_left > 0
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('methods = ["sttl"]', "no method 'sttl'"),
        ('methods = ["linear", "linear"]', "give each a name"),
        ('methods = ["stl"]\n[settings]\nepoch = 3', "none of the methods has the setting 'epoch'"),
        ('methods = ["stl"]\n[grid]\nepochs = [2, 0]', r"trial\.toml: The setting epochs"),
        ('methods = ["linear"]\nseeds = [1, 1]', "seed is given twice"),
        ('[[methods]]\nmethod = "linear"\nagainst = ["STL"]', "no other method"),
        ('[[methods]]\nmethod = "linear"\nneighbours = ["absent"]', "--data-folder"),
    ],
)
def test_mistakes_are_found_before_any_training(design, tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        run_experiment(design(text), out=tmp_path / "runs")
    assert not (tmp_path / "runs").exists()


@pytest.mark.slow
def test_networks_with_a_diverging_point_give_tables_and_curves(design, tiny, tmp_path):
    text = f"""
    models = [{json.dumps(str(tiny("bert")))}]
    seeds = [0, 1]
    methods = ["stl", "shared-mtl", "full-mtl"]
    settings = {{ epochs = 2, max_train = 48 }}
    grid = {{ learning_rate = [1e30, 1e-3] }}
    """
    result = run_experiment(design(text), out=tmp_path)
    assert result.search["validation_f1"].isna().tolist() == [True, False] * 4
    assert result.scores["chosen"].tolist() == [{"learning_rate": 1e-3}] * 6
    assert result.comparisons[["method", "against"]].drop_duplicates().to_numpy().tolist() == [
        ["Shared-MTL", "STL"],
        ["Full-MTL", "STL"],
    ]
    assert len(result.curves) == 3 * 2 * 2 * 2
    assert (result.folder / "curves.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_a_ray_cluster_gives_the_same_scores(design, tmp_path):
    here = run_experiment(design(LINEAR), out=tmp_path / "here")
    with two_nodes() as (address, _):
        there = run_experiment(design(LINEAR), out=tmp_path / "there", ray=address)
    pd.testing.assert_frame_equal(here.scores, there.scores)


@pytest.fixture(scope="module")
def read_once():
    return cache(units_module.load_corpus)


@pytest.mark.slow
@pytest.mark.parametrize("file", SHIPPED, ids=lambda file: file.stem)
def test_the_shipped_files_plan_on_the_published_data(real_data, file, read_once, monkeypatch):
    monkeypatch.setattr(units_module, "load_corpus", read_once)
    units = expand(read_design(file, data_folder=real_data))
    paper = {"table-1": (12, 108), "table-2": (12, 135), "table-7": (18, 108), "table-8": (18, 135)}
    paper |= {"table-9": (9, 108), "table-10": (12, 1)}
    paper |= {"neighbours-table-3": (4 * 5 * 4, 1), "neighbours-table-4": (4 * 4, 1)}
    assert all(unit.finals[0].corpus.within("train").any() for unit in units)
    assert not any(plan.corpus.within("test").any() for unit in units for plan in unit.searches[:1])
    if file.stem in paper:
        assert (len(units), len(units[0].points)) == paper[file.stem]
