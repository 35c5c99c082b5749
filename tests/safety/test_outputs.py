"""An output replaces only an earlier output of its own kind, and no text is cut to fit."""

import shutil
import stat
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import tercet
from tercet.core.errors import InputError
from tercet.formats.tables import read_table, write_table
from tercet.study.records.items import Candidate, add_items
from tests.annotation.kit import add_sentences

PEOPLE = {"ana.csv": "yynny", "ben.csv": "ynnny", "cy.csv": "y-nyy"}
REPORTS = {"--html": "report.html", "--markdown": "table.md", "--latex": "table.tex"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder, with a file of votes from each of three people. Item s1 is tied."""
    monkeypatch.chdir(tmp_path)
    for name, labels in PEOPLE.items():
        rows = [f"s{n},{label.strip('-')}" for n, label in enumerate(labels)]
        Path(name).write_text("\n".join(["item,label", *rows]) + "\n")
    return tmp_path


def everything(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def edit(path, change):
    write_table(change(read_table(path).frame), path, own_file=True)


@pytest.mark.parametrize(
    ("command", "flag"), [*(("agree", flag) for flag in REPORTS), ("aggregate", "--out")]
)
def test_a_forgotten_name_before_a_glob_keeps_the_first_annotators_file(cli, folder, command, flag):
    before = everything(folder)
    stop = cli(command, flag, *PEOPLE, status=2)
    assert "ana.csv" in stop.err
    assert "another name" in stop.err
    assert everything(folder) == before
    cli(command, flag, REPORTS.get(flag, "labels.csv"), *PEOPLE)
    assert len(everything(folder)) == 4


def test_one_refused_output_keeps_the_others_from_being_written(cli, folder):
    Path("guidelines.md").write_text("# Guidelines\n\nRead each sentence twice.\n")
    before = everything(folder)
    command = ["agree", *PEOPLE, "--html", "report.html", "--markdown", "guidelines.md"]
    assert "move this file away" in cli(*command, status=2).err
    assert everything(folder) == before
    Path("guidelines.md").rename("kept.md")
    cli(*command)
    assert Path("guidelines.md").read_text().startswith("| Question |")


@pytest.mark.parametrize(("flag", "name"), REPORTS.items())
def test_a_report_replaces_its_own_kind_alone(cli, flag, name):
    cli("agree", *PEOPLE, flag, name)
    of_three = Path(name).read_bytes()
    cli("agree", "ana.csv", "ben.csv", flag, name)
    assert Path(name).read_bytes() != of_three
    for other in set(REPORTS) - {flag}:
        cli("agree", *PEOPLE, other, name, status=2)
    for paper in (b"Our results\n\n" + of_three, of_three + b"\nWe conclude.\n"):
        Path(name).write_bytes(paper)
        cli("agree", *PEOPLE, flag, name, status=2)
        assert Path(name).read_bytes() == paper


def test_two_outputs_cannot_share_a_name(cli):
    assert "its own" in cli("agree", *PEOPLE, "--markdown", "x", "--latex", "x", status=2).err
    assert not Path("x").exists()
    cli("agree", *PEOPLE, "--markdown", "x", "--latex", "y")


def test_an_empty_file_is_replaced(cli):
    Path("made-by-mktemp").touch()
    cli("agree", *PEOPLE, "--html", "made-by-mktemp")
    assert "Findings" in Path("made-by-mktemp").read_text()


def test_write_html_keeps_other_files():
    with pytest.raises(InputError, match="not an earlier agreement report"):
        tercet.agree(list(PEOPLE)).write_html("ana.csv")
    assert Path("ana.csv").read_text().startswith("item,label")


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "json", "jsonl", "parquet"])
def test_labels_replace_earlier_labels_until_somebody_fills_them_in(cli, suffix):
    out = Path(f"labels.{suffix}")
    cli("aggregate", *PEOPLE, "--out", out)
    cli("aggregate", *PEOPLE, "--out", out, "--details")
    assert "soft_label" in read_table(out).frame
    for by_hand in (
        lambda rows: rows.assign(label=rows["label"].replace("", "y")),
        lambda rows: rows.assign(dana="y"),
    ):
        cli("aggregate", *PEOPLE, "--out", out)
        edit(out, by_hand)
        filled = out.read_bytes()
        cli("aggregate", *PEOPLE, "--out", out, status=2)
        assert out.read_bytes() == filled
        out.unlink()


def test_a_workbook_with_a_worksheet_added_is_kept(cli):
    cli("aggregate", *PEOPLE, "--out", "labels.xlsx")
    book = openpyxl.load_workbook("labels.xlsx")
    book.create_sheet("Mine").append(["s1", "y"])
    book.save("labels.xlsx")
    cli("aggregate", *PEOPLE, "--out", "labels.xlsx", status=2)


def test_an_input_is_kept_even_if_it_is_an_earlier_output():
    rows = pd.DataFrame({"item": ["s1"], "label": ["y"]})
    with pytest.raises(InputError, match="one of the inputs"):
        write_table(rows, "ana.csv", inputs=[Path("ana.csv").resolve()])


def test_items_replace_earlier_items_and_not_a_copy_with_votes(cli, study):
    add_sentences(study, 3)
    command = ["--study", study.path, "items", "--out"]
    cli(*command, "ana.csv", status=2)
    cli(*command, "items.csv")
    edit("items.csv", lambda rows: rows.drop(columns=["category", "category_status"]))
    cli(*command, "items.csv")  # the scheme has gained a question since
    edit("items.csv", lambda rows: rows.assign(bias="yes"))
    cli(*command, "items.csv", status=2)
    assert list(read_table("items.csv").frame["bias"]) == ["yes"] * 3


def test_predictions_replace_predictions_and_not_corrected_ones():
    def predictions(task):
        row = {"id": "a1", "text": "A mild sentence.", task: "no"}
        return pd.DataFrame([row | {f"p_{task}_no": 0.8, f"p_{task}_yes": 0.2}])

    write_table(predictions("bias")[["id", "text"]], "texts.csv")
    write_table(predictions("bias"), "out.csv")
    write_table(predictions("hate"), "out.csv")
    edit("out.csv", lambda rows: rows.assign(hate="yes"))
    for kept in ("texts.csv", "out.csv"):
        with pytest.raises(InputError, match="not an earlier table"):
            write_table(predictions("hate"), kept)


def test_nothing_is_written_into_a_release(cli, folder):
    fixtures = Path(__file__).parents[1] / "fixtures" / "format-1"
    shutil.copytree(next(fixtures.rglob("SHA256SUMS")).parent, "release")
    before = everything(folder)
    report = next(Path("release").rglob("*.html"), "release/agreement.html")
    assert "elsewhere" in cli("agree", *PEOPLE, "--html", report, status=2).err
    cli("aggregate", *PEOPLE, "--out", "release/data/labels.parquet", status=2)
    assert everything(folder) == before


def test_a_report_that_names_annotators_is_private(cli):
    cli("agree", *PEOPLE, "--html", "report.html")
    Path("report.html").chmod(0o644)
    cli("agree", *PEOPLE, "--html", "report.html")
    write_table(pd.DataFrame({"annotator": ["ana"], "pay": [3]}), "pay.csv", private=True)
    assert {stat.S_IMODE(Path(name).stat().st_mode) for name in ("report.html", "pay.csv")} == {
        0o600
    }


@pytest.mark.parametrize("text", ["a" * 40_000, "a" * 31_000 + "🙂" * 1000], ids=["long", "emoji"])
def test_a_text_too_long_for_a_cell_stops_and_another_format_holds_it(cli, text):
    votes = pd.DataFrame({"item": "s1", "text": text, "annotator": ["a", "b"], "label": "y"})
    write_table(votes, "votes.jsonl")
    command = ["aggregate", "votes.jsonl", "--details", "--out"]
    assert ".csv" in cli(*command, "labels.xlsx", status=2).err
    assert not Path("labels.xlsx").exists()
    cli(*command, "labels.csv")
    assert list(read_table("labels.csv").frame["text"]) == [text]


def test_the_longest_text_that_fits_a_cell_is_whole():
    text = "a" * 30_767 + "🙂" * 1000
    write_table(pd.DataFrame({"text": [text]}), "texts.xlsx")
    assert list(read_table("texts.xlsx").frame["text"]) == [text]


@pytest.mark.parametrize(
    "long_text", ["An oven. " * 4500, "Ovens 🙂 " * 4000], ids=["long", "emoji"]
)
def test_a_round_on_sheets_stops_before_it_opens_if_a_text_would_be_cut(cli, study, long_text):
    add_sentences(study, 2)
    (item,) = add_items(study, [Candidate(long_text, source="made")]).ids
    run = ["--study", study.path]
    opening = [*run, "round", "open", "--via", "sheets", "--team", "ana,ben,cy"]
    assert f"tercet correct {item} TEXT" in cli(*opening, status=2).err
    assert tercet.study_status(study).rounds.empty
    assert not list(study.path.rglob("*.xlsx"))
    cli(*run, "correct", item, "An oven.")
    cli(*opening)
    sheet = openpyxl.load_workbook(next(study.path.rglob("*.xlsx")))["Items"]
    assert "An oven." in [row[1].value for row in sheet.iter_rows()]


def test_so_does_a_paragraph_of_the_guidelines(cli, study):
    add_sentences(study, 2)
    opening = ["--study", study.path, "round", "open", "--via", "sheets", "--team", "ana,ben,cy"]
    half = "Read it twice. " * 1500
    (study.path / "guidelines.md").write_text(half + half)
    assert "blank line" in cli(*opening, status=2).err
    assert tercet.study_status(study).rounds.empty
    (study.path / "guidelines.md").write_text(f"{half}\n\n{half}")
    cli(*opening)
