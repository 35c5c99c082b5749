"""Finished labels in the shapes that public data sets have, through every command that reads them.

The files in ``labelled_cases`` have invented texts.
"""

import shlex
import shutil
import warnings
from pathlib import Path

import pandas as pd
import pytest

from tercet.annotation.importing.files import import_files
from tercet.collection.own_files import collect_file
from tercet.core.errors import InputError
from tercet.formats.labelled import read_labelled
from tercet.modeling.data.loading import load_corpus
from tercet.modeling.training import train
from tercet.study.folder import init_study
from tercet.study.records.placement import read_splits
from tercet.workflows.audit import audit_data
from tercet.workflows.status import study_items

CASES = Path(__file__).with_name("labelled_cases")


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    """Run a command line among the cases, in a study whose one question is ``rude``."""
    monkeypatch.chdir(CASES)
    study = init_study(tmp_path / "study", scheme=CASES / "rude_renamed.toml")
    return lambda line, status=0: cli("--study", study.path, *shlex.split(line), status=status)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        *(
            (f"{command} split_column", "in 5 rows the column 'split' says 'train'")
            for command in ("import", "audit", "train", "collect file")
        ),
        ("import split_column/train.csv split_column/dev.csv", "in 5 rows"),
        ("import split_column/dev.csv", "in 5 rows"),
        *(
            (f"{command} extra_split", "devtest.csv: This file has the columns of the splits")
            for command in ("import", "audit", "train", "collect file")
        ),
        ("train shares.csv", "holds scores"),
        ("train shares.csv --task share_rude", "holds scores"),
        ("train spellings", "'0', '1' in this split, and 'False', 'True' in train"),
        ("audit spellings", "'0', '1' in this split, and 'False', 'True' in train"),
        ("train null_not_asked.csv --scheme null_not_asked.toml", "--blank 'NULL'"),
        *(
            (f"{command} pairs --text sentence_B", "add --context sentence_A")
            for command in ("audit", "train", "collect file")
        ),
        ("collect file turkish.csv", "--encoding"),
        ("collect file unquoted.tsv", "line 3: The row has 3 cells"),
    ],
)
def test_a_doubtful_file_stops_with_its_cause(run, line, message):
    assert message in " ".join(run(line, status=2).err.split())


NO_LEAK = dict.fromkeys(
    ("split_leak", "near_duplicate_leak", "minimal_pair_leak", "conflicting_labels"), 0
)


@pytest.mark.parametrize(
    ("arguments", "rows", "counts"),
    [
        ("emoji", 14, NO_LEAK),
        ("testset_name", 30, {"split_leak": 4, "validation_leak": None}),
        ("no_header", 30, {"split_leak": 0, "missing_label": 0}),
        ("joined_labels.csv", 120, {"split_leak": None, "label_balance": None}),
        ("lines.txt.dev", 5, {"conflicting_labels": None, "missing_label": None}),
        (
            "pairs --text sentence_B --context sentence_A",
            8,
            NO_LEAK | {"repeated_text": 0, "near_duplicate": 0, "shared_context": 4},
        ),
        ("pairs --text sentence_B --context none", 8, {"split_leak": 4, "conflicting_labels": 4}),
    ],
)
def test_an_audit_counts_what_it_checked_and_nothing_else(run, arguments, rows, counts):
    audit = run(f"audit {arguments} --no-label-errors --json").json
    found = {one["check"]: one["count"] for one in audit["findings"]}
    assert sum(audit["splits"].values()) == rows
    assert {check: found.get(check) for check in counts} == counts


@pytest.mark.parametrize(
    ("line", "new", "said"),
    [
        ("collect file lines.txt.dev", 5, ""),
        ("collect file no_header", 30, "passed over 'column 2'"),
        ("collect file turkish.csv --encoding cp1254", 2, ""),
        ("collect file pairs --text sentence_B --context sentence_A", 8, "context from"),
        ("collect crows-pairs crows_one_blank.csv --source mine", 2, "the first in line 3"),
    ],
)
def test_collecting_loses_no_row_silently(run, line, new, said):
    collected = run(f"{line} --json").json
    assert collected["new"] == new
    assert said in " ".join(collected["reading"] + collected["warnings"])


@pytest.mark.parametrize("command", ["audit --no-label-errors", "train"])
def test_a_label_column_that_is_passed_over_is_named(run, command):
    extra = "--folds 2" if command == "train" else ""
    assert "'tone', which has 60 values" in run(f"{command} joined_labels.csv {extra}").err


def test_training_leaves_out_the_rows_that_a_test_set_repeats(run):
    assert "removed 4 training rows" in run("train testset_name").err


def test_a_conditional_question_is_learnt_where_it_was_asked():
    corpus = load_corpus(
        CASES / "null_not_asked.csv", scheme=CASES / "null_not_asked.toml", blanks=["NULL"]
    )
    assert corpus.split("train").known("aimed").sum() == 14


@pytest.mark.parametrize("name", ["label", "question", "key", "row", "file", "place", "value"])
def test_a_question_may_have_the_name_of_a_column_of_tercets_own(tmp_path, name):
    scheme = (CASES / "rude.toml").read_text().replace('"label"', f'"{name}"')
    scheme += '[[rules]]\nname = "mood"\nlabels = ["calm", "cross"]\n'
    scheme += f'cases = [{{ label = "cross", when = {{ {name} = "1" }} }}, {{ label = "calm" }}]\n'
    (tmp_path / "own.toml").write_text(scheme)
    frame = pd.read_csv(CASES / "label_question.csv").rename(columns={"label": name})
    study = init_study(tmp_path / "study", scheme=tmp_path / "own.toml")
    import_files(study, frame)
    assert dict(study_items(study)[["text", name]].to_numpy()) == {
        "The baker opened early.": "0",
        "The pilot was rude today.": "1",
    }
    audit = audit_data(frame.assign(mood="calm"), scheme=study.scheme, label_errors=False)
    assert audit.finding("rule_mismatch").count == 1


def tweet_eval(folder):
    for split, name in (("train", "train"), ("val", "validation")):
        frame = pd.read_csv(CASES / "hidden_test" / f"{name}.csv")
        for column, ending in (("text", "text"), ("label", "labels")):
            lines = "".join(f"{cell}\n" for cell in frame[column])
            (folder / f"{split}_{ending}.txt").write_text(lines)
    (folder / "mapping.txt").write_text("0\tcalm\n1\trude\n")


def with_json_and_the_whole_set(folder):
    first, test = (pd.read_csv(CASES / "bold_letters" / f"{s}.csv") for s in ("train", "test"))
    first.to_csv(folder / "trainset.csv", index=False)
    test.to_json(folder / "test.json", orient="records")
    pd.concat([first, test]).to_csv(folder / "all.csv", index=False)


@pytest.mark.parametrize(
    ("write", "sizes", "unread"),
    [
        (tweet_eval, {"train": 40, "validation": 12}, "'mapping.txt'"),
        (with_json_and_the_whole_set, {"train": 40, "test": 12}, "'all.csv'"),
    ],
)
def test_every_command_gives_a_folder_the_same_splits(tmp_path, write, sizes, unread):
    (folder := tmp_path / "set").mkdir()
    write(folder)
    corpus, audit = load_corpus(folder), audit_data(folder, label_errors=False)
    splits = dict(corpus.rows[["id", "split"]].to_numpy())
    assert audit.splits == corpus.rows["split"].value_counts().to_dict() == sizes
    assert unread in " ".join(audit.warnings)
    assert unread in " ".join(corpus.warnings)
    for bring in (import_files, collect_file):
        study = init_study(tmp_path / bring.__name__, scheme=CASES / "rude_renamed.toml")
        assert unread in " ".join(bring(study, folder).warnings)
        assert read_splits(study) == splits


def test_labels_must_have_as_many_lines_as_their_texts(tmp_path):
    tweet_eval(tmp_path)
    (tmp_path / "val_labels.txt").write_text("0\n1\n")
    with pytest.raises(InputError, match=r"has 12 lines, and val_labels\.txt has 2"):
        read_labelled(tmp_path)


def test_one_split_divides_nothing_and_splits_can_be_declined(study):
    collect_file(study, CASES / "hidden_test" / "test.csv")
    collect_file(study, CASES / "no_header", splits=False)
    assert read_splits(study) == {}


def test_a_file_that_lacks_a_label_column_is_named(tmp_path):
    shutil.copy(CASES / "hidden_test" / "train.csv", tmp_path)
    (tmp_path / "test.csv").write_text("text\nThe baker opened early.\n")
    assert "test.csv has no column 'label'" in read_labelled(tmp_path).passed_over[0]


def test_a_split_with_no_test_set_is_not_released(run):
    run("import hidden_test/train.csv --licence CC0-1.0")
    with pytest.raises(AssertionError, match="test"):
        run("release 1.0.0")


def test_a_placeholder_for_an_address_is_released(run):
    run("import url_placeholder.csv --licence CC0-1.0")
    assert "1.0.0" in run("release 1.0.0").out


def test_letters_with_no_lower_case_train_without_a_warning(run):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert "UserWarning" not in run("train bold_letters").err


def test_predictions_keep_the_files_own_ids(run, tmp_path):
    saved = train(CASES / "bold_letters", out=tmp_path / "runs").folder
    run(f"predict {saved} own_ids.csv --out {tmp_path / 'said.csv'}")
    given = pd.read_csv(CASES / "own_ids.csv")["id"].tolist()
    assert pd.read_csv(tmp_path / "said.csv")["id"].tolist() == given
