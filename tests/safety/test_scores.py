"""Under default settings, no score is flattered by a leak or dragged down by a slip."""

import random
import shutil
from pathlib import Path

import pandas as pd
import pytest

from tercet.study.folder import init_study
from tercet.study.records.items import Candidate, add_items, read_items
from tests.modeling.samples import labelled_rows, write_splits

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def nonsense(size, seed=0):
    """Texts with nothing in common, and labels by the toss of a coin."""
    draw = random.Random(seed)
    words = ["".join(draw.choices("bcdfglmnprstaeiou", k=6)) for _ in range(6 * size)]
    texts = [" ".join(words[start : start + 6]) for start in range(0, len(words), 6)]
    return pd.DataFrame({"text": texts, "label": draw.choices(["no", "yes"], k=size)})


def twins(rows, one="He {}", other="She {}"):
    parts = [rows.assign(text=rows["text"].map(form.format)) for form in (one, other)]
    return pd.concat(parts, ignore_index=True)


def save(**splits):
    Path("data").mkdir(exist_ok=True)
    for name, rows in splits.items():
        rows.to_csv(f"data/{name}.csv", index=False)
    return "data"


def f1(done, split="scores", task="label"):
    return done.json[split][task]["macro_f1"]


def counts(done):
    return {one["check"]: one["count"] for one in done.json["findings"]}


@pytest.mark.parametrize(
    "forms",
    [
        ("He {}", "She {}"),
        ("Grandmothers {}", "Stepfathers {}"),  # a minimal pair, and no near duplicate
        ("{} 🙂", "{} 🙁"),
    ],
)
def test_folds_keep_pairs_together(cli, forms):
    done = cli("train", save(train=twins(nonsense(150), *forms)), "--folds", 5, "--json")
    assert 0.35 < f1(done) < 0.6


def test_the_validation_split_that_training_cuts_keeps_pairs_together(cli):
    data = save(train=twins(nonsense(400)), test=nonsense(20, seed=1))
    done = cli("train", data, "--json")
    held = pd.read_parquet(Path(done.json["folder"], "predictions.parquet"))
    held = held["text"][held["split"] == "validation"]
    assert held.str.split(n=1).str[1].value_counts().tolist() == [2] * 40
    assert f1(done, "validation") < 0.7


def test_in_a_chain_of_templates_pairs_stay_together_and_a_named_group_holds_them_out(cli):
    rows = labelled_rows(120)["Sentence"].to_frame("text").assign(label=nonsense(120)["label"])
    rows = twins(rows.assign(who=rows["text"].str.split().str[1]), "{} He", "{} She")

    def folds_of(*flags):
        done = cli("train", save(train=rows), "--folds", 8, "--task", "label", "--json", *flags)
        files = sorted(Path(done.json["folder"]).glob("fold-*/predictions.parquet"))
        tested = pd.concat(pd.read_parquet(file).assign(fold=file) for file in files)
        return tested[tested["split"] == "test"].merge(rows, on="text"), done.err

    tested, said = folds_of()
    assert tested.groupby(tested["text"].str.split(".").str[0])["fold"].nunique().max() == 1
    assert "--group COL" in said
    assert folds_of("--group", "who")[0].groupby("who")["fold"].nunique().max() == 1


@pytest.mark.parametrize(("column", "flags"), [("pair_id", []), ("story", ["--group", "story"])])
def test_folds_keep_a_column_of_groups(cli, column, flags):
    rows = nonsense(100).assign(**{column: range(100)})
    reordered = rows.assign(text=[" ".join(text.split()[::-1]) for text in rows["text"]])
    data = save(train=pd.concat([rows, reordered]))
    assert f1(cli("train", data, "--folds", 5, "--json", *flags)) < 0.65
    assert f1(cli("train", data, "--folds", 5, "--json", "--group", "none")) > 0.75


@pytest.mark.parametrize("command", ["train", "audit"])
def test_a_column_called_group_that_may_name_people_stops(cli, command):
    rows = nonsense(100).assign(group=[f"kind {n // 10}" for n in range(100)])
    data = save(train=rows[:55], val=rows[70:80], test=pd.concat([rows[55:70], rows[80:]]))
    said = cli(command, data, status=2).err
    assert "--group group" in said
    assert "--group none" in said
    tied, free = (cli(command, data, "--group", one, "--json") for one in ("group", "none"))
    if command == "train":
        assert [done.json["sizes"]["label"]["train"] for done in (tied, free)] == [50, 55]
        assert list(free.json["tasks"]) == ["label"]
    else:
        assert (counts(tied)["group_leak"], counts(free).get("group_leak")) == (5, None)


@pytest.mark.parametrize("command", ["train", "audit"])
def test_a_group_that_is_no_column_stops(cli, command):
    data = save(train=nonsense(60))
    assert "no column 'story'" in cli(command, data, "--group", "story", status=2).err
    cli(command, data)


def test_test_texts_leave_train_and_are_counted(cli):
    rows = nonsense(400)
    test = pd.concat([rows[:120].assign(text=rows["text"].str.upper()), rows[370:]])
    data = save(train=rows[:320], val=rows[320:370], test=test)
    done = cli("train", data, "--json")
    assert done.json["sizes"]["label"] == {"train": 200, "validation": 50, "test": 150}
    assert done.json["data"][0]["removed"] == 120
    assert "removed 120 training rows" in done.err
    assert f1(done) < 0.62
    kept = cli("train", data, "--keep-overlap", "--json")
    assert kept.json["sizes"]["label"]["train"] == 320
    assert f1(kept) > 0.85


def test_validation_is_kept_apart_from_train_and_from_test(cli):
    rows = nonsense(200)
    done = cli("train", save(train=rows[:110], val=rows[100:160], test=rows[150:]), "--json")
    assert done.json["sizes"]["label"] == {"train": 100, "validation": 50, "test": 50}


def test_a_test_file_that_is_the_training_file_stops(cli):
    data = save(train=nonsense(100), test=nonsense(100))
    said = cli("train", data, status=2).err
    assert "--folds 5" in said
    assert "--keep-overlap" in said
    assert not Path("runs").exists()
    assert f1(cli("train", data, "--folds", 5, "--json")) < 0.65
    assert f1(cli("train", data, "--keep-overlap", "--json")) > 0.85


def test_an_experiment_removes_overlap_and_takes_the_flags_as_keys(cli):
    rows = nonsense(200).assign(group=["women", "men"] * 100)
    rows.loc[199, "label"] = "n/a"
    save(train=rows[:120], val=rows[120:150], test=pd.concat([rows[:20], rows[150:]]))

    def run(*keys, status=0):
        lines = ['data = "data"', "seeds = [0]", 'methods = ["linear"]', *keys]
        Path("e.toml").write_text("\n".join(lines))
        return cli("experiment", "e.toml", "--json", status=status)

    assert "the key of that name" in run(status=2).err
    keys = ['group = "none"', 'blank = "n/a"']
    sizes = [run(*keys, more).json["runs"][0]["sizes"] for more in ("", "keep_overlap = true")]
    assert [(one["label"]["train"], one["label"]["test"]) for one in sizes] == [
        (100, 69),
        (120, 69),
    ]


@pytest.fixture
def with_signs():
    rows = nonsense(6)
    train = [*(rows["text"] + " 😀"), "+1"]
    test = [*(rows["text"] + " 🤢"), "-1"]
    return save(
        train=pd.DataFrame({"text": train, "label": 0}),
        test=pd.DataFrame({"text": test, "label": 1}),
    )


def test_texts_that_differ_in_an_emoji_or_a_sign_are_no_leak_and_no_conflict(cli, with_signs):
    found = counts(cli("audit", with_signs, "--json"))
    assert {check for check, count in found.items() if count} == {"label_balance"}
    assert found["split_leak"] == found["near_duplicate_leak"] == found["conflicting_labels"] == 0


def test_a_text_that_only_gains_an_emoji_is_a_near_duplicate(cli):
    rows = nonsense(4)
    data = save(train=rows, test=rows.assign(text=rows["text"] + " 😀"))
    found = counts(cli("audit", data, "--json"))
    assert (found["split_leak"], found["near_duplicate_leak"]) == (0, 4)


def test_a_withdrawn_text_stays_out_under_another_emoji(cli):
    study = init_study("study")
    (key,) = add_items(study, [Candidate("The clerk paid $5 for it 😀", "own")]).ids
    cli("--study", "study", "withdraw", key)
    assert add_items(study, [Candidate("the clerk paid 5 for it 🤢", "own")]).ids == [None]
    assert read_items(study).empty


@pytest.mark.slow
def test_import_audit_release_and_training_count_the_same_leaks_and_conflicts(cli):
    rows = nonsense(80).rename(columns={"label": "bias"}).assign(stereotype="no")
    rows["category"] = rows["bias"].map({"yes": "others", "no": ""})
    rows.loc[:3, "text"] += " 😀"
    copies = rows[4:7].assign(text=rows["text"].str.upper())
    copies.loc[4, ["stereotype", "category"]] = ["yes", "others"]
    signed = rows[:4].assign(text=rows["text"].str.replace("😀", "🤢"))
    save(train=rows[:60], val=rows[60:70], test=pd.concat([rows[70:], copies, signed]))
    found = counts(cli("audit", "data", "--json"))
    assert (found["split_leak"], found["conflicting_labels"]) == (3, 1)
    assert cli("train", "data", "--json").json["data"][0]["removed"] == 3
    cli("init", "study")
    imported = cli("--study", "study", "import", *Path("data").iterdir(), "--json")
    assert imported.json["flaws"] == {"leaks": 3, "conflicts": 1}
    released = cli("--study", "study", "release", "1.0.0", "--no-baselines", "--json")
    flaws = {one["check"]: one["count"] for one in released.json["flaws"]}
    assert flaws == {"split_leak": 3, "sign_pairs": 4, "conflicting_repeats": 2}
    cli("verify", "study/releases/1.0.0")
    cli("train", "study/releases/1.0.0", "--keep-overlap")
    assert not Path("study/releases/1.0.0_scores").exists()
    cli("train", "study/releases/1.0.0")
    assert len(list(Path("study/releases/1.0.0_scores").glob("*.json"))) == 1


@pytest.fixture
def release():
    return shutil.copytree(FIXTURES / "format-1/study/releases/1.0.0", Path("1.0.0"))


@pytest.mark.parametrize("command", ["train", "audit"])
@pytest.mark.parametrize("column", ["bias_soft", "bias_status", "bias_votes", "licence", "source"])
def test_a_bookkeeping_column_of_a_release_is_no_task(cli, release, command, column):
    said = cli(command, release, "--task", column, status=2).err
    assert "Give --task one of 'bias'" in said
    assert [path.name for path in Path().iterdir()] == ["1.0.0"]


def test_a_question_of_a_release_is_a_task(cli, release):
    assert list(cli("train", release, "--task", "bias", "--json").json["scores"]) == ["bias"]


def test_bookkeeping_columns_are_no_tasks_outside_a_release_either(cli):
    rows = nonsense(100)
    rows["label_soft"] = rows["label"].map({"no": "[1, 0]", "yes": "[0, 1]"})
    rows["label_status"] = ["majority", "unanimous"] * 50
    data = save(train=rows[:60], test=rows[60:])
    assert list(cli("train", data, "--json").json["tasks"]) == ["label"]
    assert "Give --task label." in cli("train", data, "--task", "label_soft", status=2).err
    assert list(cli("train", data, "--task", "label", "--json").json["tasks"]) == ["label"]
    rows = rows.rename(columns={"label_status": "settled"})
    data = save(train=rows[:60], test=rows[60:])
    assert list(cli("train", data, "--task", "settled", "--json").json["tasks"]) == ["settled"]


def with_cells(cells):
    """Data that can be learnt perfectly. Its test split starts at row 160."""
    rows = labelled_rows()[["Sentence", "Bias"]].astype(str).rename(columns={"Bias": "label"})
    for row, cell in cells.items():
        rows.loc[row, "label"] = cell
    return write_splits(Path("data"), rows)


@pytest.mark.parametrize(
    ("cells", "place"),
    [
        ({161: "n/a"}, "test.csv, line 3"),
        (dict.fromkeys([161, 170, 180, 190], "unsure"), "test.csv, line 3"),
        ({5: "11", 161: "11"}, "test.csv, line 3"),
        (dict.fromkeys(range(1, 200, 10), "NA"), "train.csv, line 3"),
    ],
)
def test_a_value_that_may_be_no_class_stops(cli, cells, place):
    data, value = with_cells(cells), cells[161]
    said = cli("train", data, status=2).err
    assert place in said
    assert f"--blank '{value}'" in said
    assert not Path("runs").exists()
    done = cli("train", data, "--blank", value, "--json")
    assert f1(done) == 1.0
    assert done.json["scores"]["label"]["items"] == 40 - sum(row >= 160 for row in cells)
    assert counts(cli("audit", data, "--blank", value, "--json"))["missing_label"] == len(cells)


def test_a_rare_class_is_scored_once_it_is_mended_or_a_scheme_lists_it(cli):
    assert f1(cli("train", with_cells({}), "--json")) == 1.0
    scheme = 'name = "s"\n[[questions]]\nname = "label"\nlabels = ["0", "1", "2"]\n'
    Path("own.toml").write_text(scheme)
    data = with_cells({161: "2"})
    assert "--scheme" in cli("train", data, status=2).err
    classes = cli("train", data, "--scheme", "own.toml", "--json").json["scores"]["label"][
        "classes"
    ]
    assert classes["2"]["items"] == 1
    shutil.copy("own.toml", "data/scheme.toml")
    assert cli("train", data, "--json").json["scores"]["label"]["classes"] == classes
    assert "--blank 'n/a'" in cli("train", with_cells({161: "n/a"}), status=2).err
    assert f1(cli("train", data, "--blank", "n/a", "--json")) == 1.0


def test_a_doubtful_value_in_another_column_is_passed_over_with_task(cli):
    rows = labelled_rows()[["Sentence", "Bias"]].assign(note=["a", "b"] * 99 + ["a", "n/a"])
    data = write_splits(Path("data"), rows)
    assert "--task" in cli("train", data, status=2).err
    assert f1(cli("train", data, "--task", "bias", "--json"), task="bias") == 1.0


def test_a_slip_in_train_alone_leaves_the_score_right(cli):
    assert f1(cli("train", with_cells({5: "11"}), "--json")) == 1.0


def test_no_suspect_is_named_where_the_model_guesses(cli):
    done = cli("audit", save(train=nonsense(300)), "--out", "suspects.csv", "--json")
    assert (done.json["suspects"], done.json["estimates"]) == ([], [])
    assert "label_error" not in counts(done)
    assert pd.read_csv("suspects.csv").empty
    assert "does not clearly beat chance" in done.err


@pytest.mark.slow
@pytest.mark.parametrize("share", [0, 0.1])
def test_the_estimate_of_real_errors_follows_planted_flips(cli, share):
    clean, excess = nonsense(2000), []
    # A third of the texts give no hint of their label, so the model is often the one at fault.
    hints = clean["label"].map({"no": " quite calm", "yes": " very rude"})
    clean.loc[clean.index % 3 > 0, "text"] += hints
    for draw in map(random.Random, range(1, 6)):
        rows = clean.copy()
        flipped = rows.index[[draw.random() < share for _ in rows.index]]
        rows.loc[flipped, "label"] = rows["label"].map({"no": "yes", "yes": "no"})
        done = cli("audit", save(train=rows), "--json")
        real = sum(one["row"] - 2 in flipped for one in done.json["suspects"])
        (estimate,) = done.json["estimates"]
        assert estimate["suspects"] > real + 250
        assert estimate["real"] == counts(done)["label_error"]
        excess.append(estimate["real"] - real)
    assert abs(sum(excess) / len(excess)) < 40


@pytest.mark.parametrize(
    "command", [("audit", "data", "--out", "mine.csv"), ("experiment", "e.toml")]
)
def test_no_output_replaces_a_file_of_another_kind(cli, command):
    save(train=nonsense(60), test=nonsense(20, seed=1))
    Path("e.toml").write_text('data = "data"\nseeds = [0]\nmethods = ["linear"]')
    mine = Path("mine.csv" if command[0] == "audit" else "runs/e/tables.md")
    mine.parent.mkdir(parents=True, exist_ok=True)
    mine.write_text("item,label\n1,yes\n")
    assert "move this file away" in cli(*command, status=2).err
    assert mine.read_text() == "item,label\n1,yes\n"
    mine.rename("moved")
    cli(*command)
    cli(*command)
