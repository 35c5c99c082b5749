"""MTurk itself is not reached. Its pasting of cells and its results file are imitated."""

import csv
import os
import re
from pathlib import Path

import pandas as pd
import pytest

from tercet.annotation.importing.files import import_files
from tercet.annotation.round_commands import close_round, open_round, round_status
from tercet.study.records.items import Candidate, add_items
from tercet.study.records.submissions import study_votes
from tests.annotation.kit import NO, YES, add_controls, add_sentences
from tests.browser import browser_page


def batch(study, **options):
    folder = Path(open_round(study, via="mturk", **options).loads["place"][0])
    with (folder / "input.csv").open(newline="") as file:
        return folder, list(csv.DictReader(file))


def result(hit, worker, fields, status="Submitted"):
    return {
        "HITId": hit["uid_1"], "AssignmentId": hit["uid_1"] + worker, "WorkerId": worker,
        "AssignmentStatus": status, "SubmitTime": "Fri May 02 06:07:52 PDT 2025",
        "WorkTimeInSeconds": 60,
        **{f"Input.{name}": cell for name, cell in hit.items()},
        **{f"Answer.{name}": cell for name, cell in fields.items()},
    }  # fmt: skip


def everywhere(answers):
    return {f"{name}_{slot}": label for name, label in answers.items() for slot in range(1, 11)}


def results_file(folder, rows):
    pd.DataFrame(rows).to_csv(folder / "results.csv", index=False)
    return folder / "results.csv"


def test_a_batch_comes_back_and_a_later_rejection_voids_its_votes(study, tmp_path):
    add_sentences(study, 23)
    _, hits = batch(study)
    assert [sum(cell != "none" for cell in hit.values()) // 2 for hit in hits] == [10, 10, 3]
    rows = [result(hit, worker, everywhere(NO)) for hit in hits for worker in ("W1", "W2", "W3")]
    assert import_files(study, results_file(tmp_path, rows)).submissions == 69
    assert set(study_votes(study)["seconds"]) == {6, 20}
    rows[-1]["AssignmentStatus"] = "Rejected"
    assert import_files(study, results_file(tmp_path, rows)).non_votes["rejected"] == 3
    assert len(study_votes(study)) == 2 * 66
    assert len(round_status(study)[0].unfilled) == 3
    assert close_round(study).pay.set_index("annotator")["answered"].to_dict() == {
        "W1": 23,
        "W2": 23,
        "W3": 20,
    }


def test_those_who_pass_are_listed_for_the_next_batch(study, tmp_path):
    add_sentences(study, 3)
    add_controls(study, 10)
    _, (hit,) = batch(study, qualification=True)
    rows = [result(hit, "GOOD", everywhere(NO)), result(hit, "POOR", everywhere(YES))]
    import_files(study, results_file(tmp_path, rows))
    close_round(study)
    folder, _ = batch(study)
    assert pd.read_csv(folder / "qualified-workers.csv")["Worker ID"].tolist() == ["GOOD"]


@pytest.mark.slow
def test_the_layout_in_a_browser(study, tmp_path):
    texts = ["<script>document.title = 'run'</script> ${text_2} 🙂", "=cmd() & 'more'", "Plain."]
    add_items(study, [Candidate(text, "made") for text in texts])
    folder, (hit,) = batch(study)
    assert all(cell.isascii() and cell[0] != "=" for cell in hit.values())
    layout = re.sub(r"\$\{(\w+)\}", lambda m: hit[m[1]], (folder / "layout.html").read_text())
    (tmp_path / "hit.html").write_text(f"<!doctype html><meta charset=utf-8><form>{layout}</form>")
    with browser_page() as page:
        page.goto((tmp_path / "hit.html").as_uri())
        assert sorted(page.locator(".text:visible").all_inner_texts()) == sorted(texts)
        assert page.title() == ""
        for field in ("bias_1=yes", "stereotype_1=no", "bias_2=yes", "category_2=race", "bias_2=no",
                      "stereotype_2=no", "skip_3=yes"):  # fmt: skip
            page.check("input[name={}][value={}]".format(*field.split("=")))
        assert not page.evaluate("document.forms[0].checkValidity()")
        page.check("input[name=category_1][value=gender]")
        assert page.evaluate("document.forms[0].checkValidity()")
        if shots := os.environ.get("TERCET_SCREENSHOTS"):
            page.screenshot(path=Path(shots) / "mturk.png")
        fields = page.evaluate("Object.fromEntries(new FormData(document.forms[0]))")
    done = import_files(study, results_file(tmp_path, [result(hit, "W1", fields)]))
    assert done.non_votes == {"skipped": 1}
    assert sorted(study_votes(study)["label"]) == ["gender", "no", "no", "no", "yes"]


def test_a_rejection_can_be_reversed_and_rejected_work_is_asked_for_again(study, tmp_path):
    add_sentences(study, 2)
    _, (hit,) = batch(study)

    def bring(status, workers=("W1", "W2", "W3")):
        rows = [result(hit, worker, everywhere(NO), status) for worker in workers]
        import_files(study, results_file(tmp_path, rows))
        return len(study_votes(study, which="first-pass").query("question == 'bias'"))

    assert (bring("Submitted", ["W1", "W2"]), round_status(study)[0].owed) == (4, 2)
    assert [bring("Submitted"), bring("Rejected"), bring("Approved", ["W1"])] == [6, 0, 2]
    assert close_round(study).pay["annotator"].tolist() == ["W1"]
    _, (hit,) = batch(study)
    assert bring("Approved", ["W4", "W5", "W6"]) == 8
