import shutil
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from tercet.annotation.importing.files import import_files
from tercet.annotation.round_commands import (
    close_round,
    open_round,
    pull_round,
    reassign_round,
    reopen_round,
    round_status,
)
from tercet.core.errors import InputError
from tercet.formats.tables import read_table, write_table
from tercet.formats.votes import Columns
from tercet.study.folder import open_study
from tercet.study.records.items import Candidate, add_items
from tercet.study.records.revisions import correct_item
from tercet.study.records.submissions import study_votes
from tercet.workflows.withdraw import withdraw
from tests.annotation.kit import NO, YES, add_sentences, fill_sheet, sentence
from tests.snapshots import dump


def sheets(study, team=("a", "b", "c"), **options):
    loads = open_round(study, team=team, via="sheets", **options).loads
    return dict(zip(loads["annotator"], map(Path, loads["place"]), strict=True))


def one_sheet(study):
    return sheets(study, ["a"], votes_per_item=1)["a"]


def test_a_sheet_has_drop_downs_guidelines_and_inert_text(study):
    texts = ["=cmd()", "007", "<r>x</r>", "https://example.org/a", "Two\nlines"]
    add_items(study, [Candidate(text, "made") for text in texts])
    (path,) = sheets(study, ["../../a"], votes_per_item=1).values()
    assert path.parent == study.path / "rounds" / "r1"
    book = openpyxl.load_workbook(path)
    cells = [row[1] for row in book["Items"].iter_rows(min_row=2)]
    assert {(cell.value, cell.data_type) for cell in cells} == {(text, "s") for text in texts}
    rules = {
        str(rule.sqref): rule.formula1 for rule in book["Items"].data_validations.dataValidation
    }
    assert rules["E2:E6"] == "Lists!$C$2:$C$7"
    assert book["Lists"]["C4"].value == "socio-economic status"
    guidelines = " ".join(cell.value or "" for cell in book["Guidelines"]["A"])
    assert "Content warning" in guidelines
    assert "**" not in guidelines
    assert import_files(study, fill_sheet(path, lambda _: NO)).submissions == 5


def test_sheets_go_out_and_come_back_in_parts(study, cli):
    add_sentences(study, 4)
    paths = sheets(study, ["a", "b", "c", "d"])
    fill_sheet(paths["a"], lambda _: {"skip": "yes", "bias": "yes"})
    fill_sheet(paths["b"], lambda _: {**NO, "category": "race", "comment": "+cmd()"})
    untouched = paths["c"].read_bytes()
    back = cli("--study", study.path, "import", paths["a"], paths["b"], paths["c"])
    assert "Not votes: leftover 3, skipped 3" in back.out
    assert "Next: send out any of these that are new" in back.err
    assert paths["c"].read_bytes() == untouched
    later = sorted(paths["a"].parent.glob("*.part2.xlsx"))
    assert [path.name[0] for path in later] == ["b", "c", "d"]
    import_files(
        study, [fill_sheet(path, lambda _: YES) for path in (*later, paths["c"], paths["d"])]
    )
    closed = close_round(study)
    assert len(study_votes(study).query("question == 'bias'")) == 12
    assert closed.pay["pay"].tolist() == [0.25, 0.33, 0.33, 0.33]
    assert " 0.0833  0.25 " in cli("--study", study.path, "round", "close").out
    assert "'+cmd()" in (closed.pay_sheet.parent / "comments.csv").read_text()


def test_a_sheet_saved_as_csv_in_another_order_and_half_done(study, tmp_path):
    add_sentences(study, 3)
    path = fill_sheet(
        one_sheet(study), lambda text: {sentence(0): NO, sentence(1): {"bias": "Y"}}.get(text)
    )
    write_table(read_table(path, sheet="Items").frame[::-1], tmp_path / "renamed.csv")
    import_files(study, tmp_path / "renamed.csv")
    (status,) = round_status(study)
    assert (status.owed, status.incomplete, len(study_votes(study))) == (1, 1, 3)


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ({"bias": "perhaps"}, "'perhaps' is no answer"),
        ({"text": sentence(1), **NO}, "sorted without the others"),
        ({"uid": "u" + "0" * 14}, "no round of this study"),
        ({"skip": "later"}, "under skip"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_stored(study, typed, words):
    add_sentences(study, 3)
    path = fill_sheet(one_sheet(study), lambda text: typed if text == sentence(0) else NO)
    before = dump(study)
    with pytest.raises(InputError, match=rf"row \d of worksheet 'Items'.*{words}"):
        import_files(study, path)
    assert dump(study) == before


def test_a_closed_round_is_frozen_until_it_is_reopened(study):
    add_sentences(study, 2)
    path = one_sheet(study)
    assert close_round(study, force=True).pay.empty
    before = dump(study)
    close_round(study)
    with pytest.raises(InputError, match="round reopen r1"):
        import_files(study, fill_sheet(path, lambda _: NO))
    assert dump(study) == before
    reopen_round(study, "r1")
    import_files(study, path)
    assert close_round(study).pay["answered"].tolist() == [2]


def test_withdrawing_blanks_the_text_and_keeps_answers_not_yet_imported(study):
    ids = add_sentences(study, 3)
    path = fill_sheet(one_sheet(study), lambda _: NO)
    withdraw(study, ids[0])
    with zipfile.ZipFile(path) as packed:
        assert not any(sentence(0).encode() in packed.read(name) for name in packed.namelist())
    import_files(study, path)
    assert set(study_votes(study)["item"]) == set(ids[1:])


def test_a_sheet_without_its_uids_is_not_taken_for_gold(study, tmp_path):
    add_sentences(study, 3)
    filled = read_table(fill_sheet(one_sheet(study), lambda _: NO), sheet="Items").frame
    write_table(filled.drop(columns="uid"), tmp_path / "a.csv")
    with pytest.raises(InputError, match="uid column"):
        import_files(study, tmp_path / "a.csv")


def test_a_correction_during_a_round_neither_loses_nor_doubles_its_votes(study):
    (old,) = add_sentences(study, 1)
    paths = sheets(study)
    new = correct_item(study, old, "The baker opened the shop at dawn.", keep_votes=True)
    with pytest.raises(InputError, match="No item is waiting"):
        sheets(study, name="again")
    import_files(study, [fill_sheet(path, lambda _: NO) for path in paths.values()])
    assert study_votes(study)["item"].tolist() == [new] * 6
    correct_item(study, new, "The butcher shut the shop at dusk.", keep_votes=False)
    assert study_votes(study, which="first-pass").empty


def test_a_later_rate_does_not_change_a_closed_rounds_pay(study):
    add_sentences(study, 3)
    import_files(study, fill_sheet(one_sheet(study), lambda _: NO))
    assert close_round(study).pay["pay"].tolist() == [0.25]
    settings = study.path / "study.toml"
    settings.write_text(settings.read_text().replace("pay_per_hour = 15", "pay_per_hour = 30"))
    reopen_round(study, "r1")
    assert close_round(open_study(study.path)).pay["pay"].tolist() == [0.25]


def test_a_study_that_was_moved_names_its_sheets_where_they_now_are(study, tmp_path):
    add_sentences(study, 2)
    one_sheet(study)
    moved = open_study(study.path.rename(tmp_path / "moved"))
    (place,) = round_status(moved)[0].annotators["place"]
    assert Path(place) == moved.path / "rounds" / "r1" / "a.xlsx"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_wrong_worksheet_saved_as_csv_is_named(study, tmp_path, encoding):
    add_sentences(study, 2)
    page = pd.read_excel(one_sheet(study), "Guidelines", engine="calamine")
    page.to_csv(tmp_path / "a.csv", index=False, encoding=encoding)
    with pytest.raises(InputError, match="Guidelines worksheet"):
        import_files(study, tmp_path / "a.csv")


def test_a_newcomer_with_nothing_to_do_is_pointed_out(study):
    add_sentences(study, 2)
    sheets(study)
    assert "no work yet for 'D'" in " ".join(reassign_round(study, add=["D"]).warnings)
    assert reassign_round(study, add=["D", "E"], remove=["a"]).warnings == []


def edit_items(path, change):
    book = openpyxl.load_workbook(path)
    change(book["Items"])
    book.save(path)
    return path


def test_two_people_on_one_sheet_lose_no_vote(study, tmp_path):
    add_sentences(study, 3)
    own = sheets(study)["a"]
    borrowed = fill_sheet(Path(shutil.copy(own, tmp_path / "from-b.xlsx")), lambda _: YES)
    before = dump(study)
    with pytest.raises(InputError, match=r"one person's sheet, and differ on 3 items.*--by NAME"):
        import_files(study, [fill_sheet(own, lambda _: NO), borrowed])
    assert dump(study) == before
    assert import_files(study, own).reading == ["a.xlsx: 3 submissions by 'a'."]
    edit_items(borrowed, lambda sheet: sheet.delete_cols(1))
    import_files(study, borrowed, columns=Columns(by="b"))
    votes = study_votes(study, which="first-pass").query("question == 'bias'")
    assert votes.value_counts(["annotator", "label"]).loc[[("a", "no"), ("b", "yes")]].sum() == 6


def test_a_corrected_copy_can_come_with_the_sheet_that_it_corrects(study, tmp_path):
    add_sentences(study, 2)
    first = fill_sheet(one_sheet(study), lambda _: NO)
    import_files(study, first)
    second = fill_sheet(Path(shutil.copy(first, tmp_path / "v2.xlsx")), lambda _: YES)
    assert import_files(study, [second, first], replace=True).counting == 2
    assert set(study_votes(study).query("question == 'bias'")["label"]) == {"yes"}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda sheet: sheet.move_range("C2:D4", rows=1), r"row 5.*answers and no item"),
        (lambda sheet: sheet.append([sheet["A2"].value, sheet["B2"].value, "yes"]), "1 item twice"),
    ],
)
def test_answers_that_fit_no_single_row_stop_the_import(study, change, words):
    add_sentences(study, 3)
    with pytest.raises(InputError, match=words):
        import_files(study, edit_items(fill_sheet(one_sheet(study), lambda _: NO), change))
    assert study_votes(study).empty


def test_a_note_does_no_harm_and_a_lone_comment_is_pointed_out(study):
    add_sentences(study, 2)
    path = fill_sheet(one_sheet(study), lambda t: NO if t == sentence(0) else {"comment": "Who?"})
    assert "tercet import" in pull_round(study)[0].warnings[0]
    done = import_files(study, edit_items(path, lambda sheet: sheet.append(["Done, thanks"])))
    assert done.submissions == 1
    assert "1 row with a comment, and no answer" in done.warnings[0]
