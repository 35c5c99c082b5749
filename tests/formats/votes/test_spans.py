"""Spans and written answers, in Label Studio's exports and in plain tables."""

import csv
import io
import json
from pathlib import Path

import pytest

from tercet.core.errors import InputError
from tercet.core.scheme import load_scheme
from tercet.core.spans import LONGEST_MARKED_TEXT, read_marking
from tercet.core.votes import count_votes
from tercet.formats.votes import Columns, read_votes
from tercet.study.folder import open_study
from tercet.study.records.items import read_texts
from tercet.study.records.submissions import read_all_submissions
from tests.formats.votes.support import read, said, save, votes
from tests.formats.votes.test_exports import NO, YES, annotation, result, task

SAMPLES = Path(__file__).with_name("samples")
BUS = "The bus was late, and the tram was late."
OUTSIDE = "Cut at the end of the text, or left out if they start outside it"
SCHEME = """
name = "words"
[[questions]]
name = "bias"
labels = ["yes", "no"]
[[questions]]
name = "words"
kind = "spans"
labels = ["thing", "fault"]
asked_when = { any = { bias = ["yes"] } }
[[questions]]
name = "why"
kind = "text"
"""


@pytest.fixture
def scheme(tmp_path):
    return load_scheme(*save(tmp_path, {"words.toml": SCHEME}))


def marked(files, question="words"):
    """Return the words that each annotator marked in a file's only item."""
    [text] = files.items["text"]
    found = count_votes(files.submissions, None, "latest")
    found = found[found["question"] == question]
    return {
        who: [text[span.start : span.end] for span in read_marking(answer).spans]
        for who, answer in zip(found["annotator"], found["label"], strict=True)
    }


def span(start, end, text=None, label="thing"):
    return result("words", start=start, end=end, text=text, labels=[label])


def full(text, *work):
    return [task(1, text, *(annotation(n, n, *one) for n, one in enumerate(work, start=1)))]


def minimal(text, *work):
    """The same work as JSON-MIN, where one choice or one typed text is a bare string."""
    rows = []
    for number, results in enumerate(work, start=1):
        row = {"text": text, "id": 1}
        for one in results:
            name, value = one["from_name"], one["value"]
            if "start" in value:
                row.setdefault(name, []).append(value)
            else:
                [row[name]] = value.get("choices") or value["text"]
        rows.append({**row, "annotator": number, "annotation_id": number, "lead_time": 2})
    return rows


def table(*rows, header=("text", "annotator", "bias", "words")):
    lines = io.StringIO()
    csv.writer(lines, lineterminator="\n").writerows([header, *rows])
    return lines.getvalue()


either_export = pytest.mark.parametrize("export", [full, minimal])


@pytest.mark.parametrize("name", ["ls_spans_full.json", "ls_spans_min.json"])
def test_agreement_on_an_export_of_spans_alone(cli, name):
    found = json.loads(cli("agree", SAMPLES / name, "--json").out)["questions"]["label"]
    assert (found["kind"], found["items"], found["votes"]) == ("spans", 2, 4)
    assert found["coefficients"]["krippendorff_alpha"]["value"] == 1


@either_export
def test_handing_in_no_span_is_an_answer_where_there_is_nothing_else_to_do(tmp_path, export):
    files = read(tmp_path, {"e.json": export(BUS, [span(4, 7, "bus")], [])})
    assert marked(files) == {"user 1": ["bus"], "user 2": []}


@either_export
def test_an_annotation_that_answers_nothing_did_not_look(tmp_path, export):
    files = read(tmp_path, {"e.json": export(BUS, [YES, span(4, 7, "bus")], [NO], [])})
    assert marked(files) == {"user 1": ["bus"], "user 2": []}


def test_a_skip_or_a_draft_did_not_look(tmp_path):
    [one] = full(BUS, [span(4, 7)])
    one["annotations"] += (annotation(2, 2, was_cancelled=True),)
    one["drafts"] = [{"id": 1, "user": 3, "result": [span(0, 3)]}]
    assert marked(read(tmp_path, {"e.json": [one]})) == {"user 1": ["bus"]}


@either_export
def test_the_box_on_our_own_screen_says_who_looked(tmp_path, export):
    box = result("_marked_words", choices=["done"])
    files = read(tmp_path, {"e.json": export(BUS, [YES, span(4, 7), box], [YES, box], [NO])})
    assert list(files.kinds) == ["bias", "words"]
    assert marked(files) == {"user 1": ["bus"], "user 2": []}


@either_export
def test_a_scheme_says_who_was_asked_and_which_answers_are_written(tmp_path, export, scheme):
    why = result("why", text=["Buses"])
    files = read(tmp_path, {"e.json": export(BUS, [YES, span(4, 7), why], [YES], [NO])}, scheme)
    assert marked(files) == {"user 1": ["bus"], "user 2": []}
    assert files.kinds["why"] == "text"
    assert files.submissions.answers["why"].dropna().tolist() == ["Buses"]


def test_a_text_area_is_a_written_answer_unless_it_is_the_comment(tmp_path):
    work = [result("why", text=["Buses", "Trams"]), result("comment", text=["hard"])]
    files = read(tmp_path, {"e.json": full(BUS, work)})
    assert files.kinds == {"why": "text"}
    assert files.submissions.answers["why"].tolist() == ["Buses\nTrams"]


@either_export
@pytest.mark.parametrize(
    ("given", "words", "warning"),
    [
        (span(6, 9, "bus"), ["bus"], None),
        (span(6, 13, "bus\\nwas"), ["bus\nwas"], None),
        (span(7, 10, "bus"), ["bus"], "take an emoji for two characters"),
        (span(6, 9, "bus "), ["bus"], "only apart from spaces"),
        (span(0, 3, "late"), ["late"], "Moved to the one place"),
        (span(6, 9, "car"), [], "do not give the words saved with them"),
    ],
)
def test_offsets_are_checked_against_their_saved_words(tmp_path, export, given, words, warning):
    files = read(tmp_path, {"e.json": export("😀 The bus\nwas late", [given])})
    assert marked(files) == {"user 1": words}
    about_spans = [one for one in files.warnings if "under 'words'" in one]
    assert [warning in one for one in about_spans] == ([True] if warning else [])


@pytest.mark.parametrize(
    ("offsets", "words", "message"),
    [
        ((5, 11), ["bus was"], "Joined to a span of the same label that they overlap"),
        ((9, 9), ["bus"], "Left out, as they are empty"),
        ((16, 12), ["bus"], "Left out, as they end before they start"),
        ((35, 99), ["bus", "late."], OUTSIDE),
        ((40, 99), ["bus"], OUTSIDE),
        ((-2, 3), ["bus"], OUTSIDE),
    ],
)
def test_a_faulty_span_is_named_and_loses_nothing_else(tmp_path, offsets, words, message):
    export = read(tmp_path, {"e.json": full(BUS, [YES, span(4, 7), span(*offsets)])})
    cell = json.dumps([(4, 7), offsets])
    plain = read(tmp_path, table([BUS, "user 1", "yes", cell]), spans="words")
    for files, place in ((export, "e.json, task 1"), (plain, "votes.csv, line 2")):
        assert marked(files) == {"user 1": words}
        assert f"{BUS}/user 1/bias/yes" in votes(files)
        start, end = offsets
        assert f"{message}: 1 span under 'words'. {start} to {end} ({place})." in files.warnings


def test_text_past_a_limit_is_named_and_loses_nothing_else(tmp_path, scheme):
    long = "bus " * LONGEST_MARKED_TEXT
    work = [YES, span(0, 3), result("why", text=["so " * 500])]
    files = read(tmp_path, {"e.json": full(long, work)}, scheme)
    assert votes(files) == [f"{long}/user 1/bias/yes"]
    assert "over 20,000 characters: 1 answer under 'words'" in said(files)
    assert "over 1,000 characters: 1 answer under 'why' (e.json, task 1)" in said(files)


@pytest.mark.parametrize(
    "cell",
    [
        "Bus, tram was [late]",
        "bus\ntram was [late]",
        "['bus', 'tram was [late]']",
        "[[4, 7], [35, 39]]",
        "[(4, 7, 'thing'), (35, 39, 'fault')]",
        '[{"start": 4, "end": 7, "text": "bus"}, {"start": 35, "end": 39, "label": "fault"}]',
    ],
)
def test_the_forms_of_a_cell(tmp_path, cell):
    files = read(tmp_path, table([BUS, "ana", "yes", cell]), spans="words")
    [answer] = files.submissions.answers["words"]
    assert [one[:2] for one in read_marking(answer).spans] == [(4, 7), (35, 39)]


@pytest.mark.parametrize("cell", ["[4, 7]", "[[4]]", '[["4", "7"]]', "[[4, 7]", '[{"end": 3}]'])
def test_a_cell_of_broken_offsets_stops(tmp_path, cell):
    with pytest.raises(InputError, match=r"line 2.*neither quoted words nor offsets"):
        read(tmp_path, table([BUS, "ana", "yes", cell]), spans="words")


def test_an_answer_whose_quotation_has_no_one_place_is_named_and_is_no_vote(tmp_path):
    rows = [
        [BUS, who, "yes", cell] for who, cell in (("a", "bus, car"), ("b", "late"), ("c", "bus"))
    ]
    files = read(tmp_path, table(*rows), spans="words")
    assert marked(files) == {"c": ["bus"]}
    assert files.submissions.answers["bias"].count() == 3
    assert "'car' are not in the text (votes.csv, line 2)" in said(files)
    assert "'late' are in the text 2 times (votes.csv, line 3)" in said(files)


def test_what_a_blank_cell_means(tmp_path):
    ana, ben = [BUS, "ana", "yes", "bus"], [BUS, "ben", "no", ""]
    assert marked(read(tmp_path, table(ana, ben), spans="words")) == {"ana": ["bus"], "ben": []}
    assert "ben" not in marked(read(tmp_path, table(ana, ben), spans="words", blanks=[""]))
    with_brackets = read(tmp_path, table(ana, ben, [BUS, "cy", "no", "[]"]), spans="words")
    assert marked(with_brackets) == {"ana": ["bus"], "cy": []}
    alone = table([BUS, "ana", "bus"], [BUS, "ben", ""], header=("text", "annotator", "words"))
    with pytest.raises(InputError, match="--blank ''"):
        read(tmp_path, alone, spans="words")
    assert marked(read(tmp_path, alone, spans="words", blanks=[""])) == {"ana": ["bus"]}


def test_labels_are_those_of_the_scheme(tmp_path, scheme):
    files = read(tmp_path, table([BUS, "ana", "yes", "Thing: bus; fault: bus was [late]"]), scheme)
    [answer] = files.submissions.answers["words"]
    assert [one.label for one in read_marking(answer).spans] == ["thing", "fault"]
    with pytest.raises(InputError, match="labelled 'car', and the labels of 'words' are"):
        read(tmp_path, {"e.json": full(BUS, [YES, span(4, 7, label="car")])}, scheme)


def test_spans_of_another_text_stop(tmp_path):
    rows = [[f"Text {number}", "ana", "yes", "bus"] for number in range(10)]
    with pytest.raises(InputError, match=r"10 of the 10 answers.*--text COL"):
        read(tmp_path, table(*rows), spans="words")


def test_import_carries_spans_to_the_text_that_the_study_holds(cli, tmp_path, monkeypatch):
    export = [
        task(1, "  The   bus was late", annotation(1, 1, YES, span(8, 11, "bus"))),
        task(2, "The bus  was late", annotation(2, 2, YES, span(13, 17, "late"))),
    ]
    scheme, path = save(tmp_path, {"words.toml": SCHEME, "e.json": export})
    assert marked(read_votes(path)) == {"user 1": ["bus"], "user 2": ["late"]}
    cli("init", tmp_path / "study", "--scheme", scheme)
    monkeypatch.chdir(tmp_path / "study")
    cli("collect", "file", *save(tmp_path, {"texts.csv": "text\nThe bus was late\n"}))
    cli("import", path)
    study = open_study(tmp_path / "study")
    [text] = read_texts(study).values()
    answers = map(read_marking, read_all_submissions(study).answers["words"])
    assert [text[one.start : one.end] for each in answers for one in each.spans] == ["bus", "late"]


TOXIC_SPANS = {
    "spans.csv": "annotation,type,start,end\n0,Thing,4,7\n0,Thing,50,99\n",
    "comments.csv": f'comment_id,comment_text\n7,"{BUS}"\n',
    "annotations.csv": "annotation,comment_id,worker,country,all toxic,not toxic\n"
    "0,7,1,USA,False,False\n1,7,2,USA,False,True\n",
}


def test_the_three_files_of_toxic_spans(tmp_path):
    assert marked(read(tmp_path, TOXIC_SPANS), "spans") == {"1": ["bus"], "2": []}
    with pytest.raises(InputError, match=r"comment_id '7' is not in comments\.csv"):
        read(tmp_path, {**TOXIC_SPANS, "comments.csv": "comment_id,comment_text\n8,Hello\n"})
    (tmp_path / "comments.csv").unlink()
    with pytest.raises(InputError, match="three files in one folder"):
        read_votes(tmp_path / "annotations.csv")


@pytest.mark.slow
def test_toxic_spans(real_data):
    files = read_votes(sorted(real_data.glob("toxic-spans/*.csv")))
    assert (len(files.items), files.submissions.answers["spans"].count()) == (16_100, 59_215)
    assert f"{OUTSIDE}: 94 spans" in said(files)


def test_leoka(real_data):
    files = read_votes(real_data / "leoka/export.json")
    assert files.kinds == {"Category": "multiple", "label": "spans"}
    [named] = [warning for warning in files.warnings if "saved with them" in warning]
    assert ": 10 spans" in named
    assert named.count("task 9705") == 10


def test_babe_biased_words(real_data):
    path = real_data / "votes/babe_raw_labels_SG1.xlsx"
    files = read_votes(path, columns=Columns(spans="biased_words"))
    assert files.submissions.answers[["label_bias", "biased_words"]].count().tolist() == [
        13_570,
        13_243,
    ]
    assert "352 answers under 'biased_words'" in said(files)
