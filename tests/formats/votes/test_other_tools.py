"""The exports of Prodigy, doccano, Argilla, Potato and CrowdFlower, and LeWiDi's format."""

import json

import pandas as pd
import pytest

from tercet.core.errors import InputError
from tercet.formats.votes import NoAnnotators, read_votes
from tests.formats.votes.support import SAMPLES, read, said, votes

# Each sample's question, annotators, votes and Krippendorff's alpha.
FIGURES = {
    "doccano/*.jsonl": ("label", 2, 14, 1.0),
    "prodigy_ignore.jsonl": ("label", 3, 21, 0.6364),
    "potato.tsv": ("news", 3, 24, 0.6806),
    "potato.jsonl": ("news", 3, 24, 0.6806),
    "crowdflower.csv": ("news", 3, 24, 0.6806),
    "keyed_by_id.json": ("label", 3, 24, 0.6806),
    "argilla.json": ("label", 3, 24, 0.6806),
}


def sample(pattern):
    return sorted(SAMPLES.glob(pattern))


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def figures(outcome):
    [(name, found)] = json.loads(outcome.out)["questions"].items()
    alpha = found["coefficients"]["krippendorff_alpha"]["value"]
    return name, found["annotators"], found["votes"], round(alpha, 4)


@pytest.mark.parametrize("pattern", FIGURES)
def test_each_sample_gives_its_figures_with_no_flag(cli, pattern):
    assert figures(cli("agree", *sample(pattern), "--json")) == FIGURES[pattern]


@pytest.mark.parametrize("pattern", FIGURES)
def test_a_study_gives_the_same_figures_after_import(cli, tmp_path, monkeypatch, pattern):
    scheme = tmp_path / "news.toml"
    scheme.write_text('name = "news"\n[[questions]]\nname = "news"\nlabels = ["good", "bad"]\n')
    cli("init", tmp_path / "study", "--scheme", scheme)
    monkeypatch.chdir(tmp_path / "study")
    cli("import", *sample(pattern))
    assert figures(cli("agree", "--json"))[1:] == FIGURES[pattern][1:]


@pytest.mark.parametrize("name", ["prodigy_ignore.jsonl", "potato.jsonl", "argilla.json"])
def test_a_frame_or_parquet_serves_for_the_file(tmp_path, name):
    frame = pd.read_json(SAMPLES / name, lines=name.endswith("l"), dtype=False)
    frame = frame.drop(columns="span_annotations", errors="ignore")
    frame.to_parquet(tmp_path / "saved.parquet")
    expected = votes(read_votes(SAMPLES / name))
    assert votes(read_votes(frame)) == votes(read_votes(tmp_path / "saved.parquet")) == expected


def test_hs_brexit(cli, real_data):
    outcome = cli("agree", *real_data.glob("hs-brexit/*.json"), "--json")
    assert figures(outcome) == ("label", 6, 6720, 0.3475)


def test_inception_is_refused_by_name(cli):
    refusal = cli("agree", *sample("webanno/*/doc.tsv"), status=2).err
    assert "INCEpTION or WebAnno" in " ".join(refusal.split())


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("doc.json", '{"%TYPES": {}}', "UIMA CAS JSON"),
        ("doc.xmi", '<?xml version="1.0"?><xmi:XMI>', "UIMA XMI"),
        ("doc.ann", "T1\tThing 4 7\tbus\n", "brat"),
        ("job.jsonl", '{"id":1,"data":{},"results":{"judgments":[]}}', "Appen JSON report"),
    ],
)
def test_other_formats_are_refused_by_name(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, {name: content})


def task(number, who, answer, **more):
    hashes = {"_input_hash": number, "_task_hash": number}
    return {"text": f"Text {number}", **hashes, "_session_id": who, "answer": answer, **more}


def test_prodigy_rejected_choices_are_no_votes(tmp_path):
    export = lines(task(1, "a", "accept", accept=["x"]), task(1, "b", "reject", accept=["x"]))
    assert votes(read(tmp_path, {"p.jsonl": export})) == ["1/a/label/x"]


def test_prodigy_no_choice_is_an_answer_only_in_multiple_choice(tmp_path):
    tasks = [task(1, "a", "accept", accept=["x"]), task(1, "b", "accept", accept=[])]
    assert votes(read(tmp_path, {"p.jsonl": lines(*tasks)})) == ["1/a/label/x"]
    several = lines(*({**one, "config": {"choice_style": "multiple"}} for one in tasks))
    assert votes(read(tmp_path, {"p.jsonl": several})) == ['1/a/label/["x"]', "1/b/label/[]"]


def test_prodigy_binary_tasks_ask_one_question_for_each_label(tmp_path):
    export = lines(
        task(1, "a", "accept", label="RUDE"),
        task(1, "a", "reject", label="SAD"),
        task(1, "b", "reject", label="RUDE"),
        task(1, "b", "ignore", label="SAD"),
    )
    found = votes(read(tmp_path, {"p.jsonl": export}))
    assert found == ["1/a/RUDE/yes", "1/a/SAD/no", "1/b/RUDE/no"]


def test_prodigy_unnamed_sessions_belong_to_the_file(tmp_path):
    files = {
        f"{who}.jsonl": lines(
            task(1, "2025-03-01_10-00-00", "accept", accept=["x"]),
            task(2, "news-2025-03-02_10-00-00", "accept", accept=["y"]),
        )
        for who in ("ana", "ben")
    }
    assert set(read(tmp_path, files).submissions.records["annotator"]) == {"ana", "ben"}


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (task(1, "a", "accept", accept=["x"], versions=[]), "Prodigy review"),
        (task(1, "a", "accept", spans=[{"start": 0}]), "kind that Tercet does not read"),
        (task(1, "a", "maybe", accept=["x"]), "not as Prodigy writes it"),
    ],
)
def test_prodigy_refusals(tmp_path, record, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, {"p.jsonl": lines(record, record)})


def test_doccano_csv_joins_labels_with_a_hash(tmp_path):
    files = {
        "ana.csv": "id,text,label,Comments\n1,One,x#y,\n2,Two,,\n",
        "ben.csv": "id,text,label,Comments\n1,One,x,\n2,Two,y,\n",
    }
    expected = ['1/ana/label/["x", "y"]', '1/ben/label/["x"]', '2/ben/label/["y"]']
    assert votes(read(tmp_path, files)) == expected


def test_doccano_shared_labels_and_spans_are_no_votes(tmp_path):
    row = {"id": 1, "text": "One", "label": ["x"], "Comments": []}
    with pytest.raises(NoAnnotators, match="share one set of labels"):
        read(tmp_path, {"all.jsonl": lines(row)})
    with pytest.raises(InputError, match="kind that Tercet does not read"):
        read(tmp_path, {"ana.jsonl": lines({**row, "label": [[0, 3, "Word"]]})})


def test_argilla_counts_only_submitted_responses(tmp_path):
    record = {"id": "r", "text": "One", "stars.suggestion": 5}
    for question, values in {"stars": [1, 2, 3], "marks": [[], [{"start": 0}], []]}.items():
        record[f"{question}.responses"] = values
        record[f"{question}.responses.users"] = ["a", "b", "c"]
        record[f"{question}.responses.status"] = ["submitted", "draft", "discarded"]
    files = read(tmp_path, {"a.json": [record]})
    assert (votes(files), files.kinds) == (["r/a/stars/1"], {"stars": "ordinal"})
    assert "passed over: 'marks'" in said(files)


def test_argilla_version_1(tmp_path):
    given = [{"user_id": "a", "value": ["x", "y"]}, {"user_id": "b", "value": []}]
    record = {"text": "One", "q": given, "q-suggestion": None, "q-suggestion-metadata": {}}
    assert votes(read(tmp_path, {"a.json": [record]})) == ['One/a/q/["x", "y"]', "One/b/q/[]"]


def test_argilla_nested_records_hide_drafts_and_are_refused(tmp_path):
    responses = {"q": [{"user_id": "a", "value": "x"}]}
    record = {"id": "1", "fields": {"text": "One"}, "responses": responses, "suggestions": {}}
    with pytest.raises(InputError, match="flatten=True"):
        read(tmp_path, {"a.json": [record]})


def test_potato_two_stored_answers_to_a_single_choice_are_refused(tmp_path):
    with pytest.raises(InputError, match="repair-annotations"):
        read(tmp_path, "instance_id,user_id,q.x,q.y,q\n1,a,x,y,y\n1,b,x,,\n")


def test_doccano_csv_with_uploaded_columns(tmp_path):
    files = read(tmp_path, {"ana.csv": "id,text,site,label,Comments\n1,One,a,x#y,\n"})
    assert votes(files) == ['1/ana/label/["x", "y"]']


def test_potato_inputs(tmp_path):
    files = read(
        tmp_path,
        "user,instance_id,displayed_text,tone:::scale_1,tone:::scale_2,tone:::bad_text,"
        "kind:::select-one,how:::clear,how:::kind,ok:::Yes\n"
        "a,consent.html,consent,,,,,,,true\n"
        "a,1,One,1.0,,,news,high,low,\n"
        "b,1,One,,2.0,,joke,low,low,\n"
        "c,1,One,,,0,,,,\n",
    )
    assert votes(files) == [
        *("1/a/how clear/high", "1/a/how kind/low", "1/a/kind/news", "1/a/tone/1"),
        *("1/b/how clear/low", "1/b/how kind/low", "1/b/kind/joke", "1/b/tone/2"),
    ]
    assert files.kinds["tone"] == "ordinal"


def test_potato_folders_and_version_2(tmp_path):
    chosen = {"a": "x", "b": "y"}
    folders = {
        f"{who}/annotated_instances.jsonl": lines(
            {"id": "1", "displayed_text": "One", "label_annotations": {"q": {label: "true"}}}
        )
        for who, label in chosen.items()
    }
    second = lines(
        *(
            {"instance_id": "1", "user_id": who, "labels": {"q": {label: label}}, "spans": {}}
            for who, label in chosen.items()
        )
    )
    table = "instance_id,user_id,annotator_origin,q.x,q.y\n1,a,human,x,\n1,b,human,,y\n1,m,llm,x,\n"
    for files in (folders, {"annotations.jsonl": second}, table):
        assert votes(read(tmp_path, files)) == ["1/a/q/x", "1/b/q/y"]


def test_crowdflower_bookkeeping_does_not_fail_the_gate(cli):
    assert "_tainted" not in cli("agree", SAMPLES / "crowdflower.csv", "--min-kappa", "0.6").out


@pytest.mark.parametrize("flags", [[], ["--label", "topics"]])
def test_crowdflower_has_a_choice_on_each_line(cli, flags):
    outcome = cli("agree", SAMPLES / "crowdflower_multi.csv", *flags, "--json")
    assert json.loads(outcome.out)["questions"]["topics"]["kind"] == "multiple"
    exact_match = json.loads(outcome.out)["questions"]["topics"]["coefficients"]
    assert round(exact_match["krippendorff_alpha_nominal"]["value"], 4) == 0.2053


def test_crowdflower_tainted_work_and_test_questions_are_no_votes(tmp_path):
    files = read(
        tmp_path,
        "_unit_id,_golden,_id,_tainted,_worker_id,_country,q,why,lang,q_gold,text\n"
        "1,false,1,false,70,NLD,x,it reads that way to me,en,,One\n"
        "1,false,2,false,71,USA,y,I was not so sure,en,,One\n"
        "1,false,3,true,72,USA,y,,en,,One\n"
        "2,true,4,false,70,NLD,x,,de,x,Two\n",
    )
    assert votes(files) == ["1/70/q/x", "1/71/q/y"]
    assert "1 judgment on test questions left out; 1 judgment marked as tainted" in said(files)


def test_crowdflower_hidden_field_with_the_units_id_is_no_question(tmp_path):
    rows = [
        f"{n},{n}{who},false,{who},f{n},,{'YN'[n * who % 2]}" for n in range(10) for who in (1, 2)
    ]
    header = "_unit_id,_id,_tainted,_worker_id,frame,frame_gold,answer"
    assert list(read(tmp_path, "\n".join([header, *rows])).kinds) == ["answer"]


def test_crowdflower_aggregated_report_holds_no_votes(tmp_path):
    with pytest.raises(NoAnnotators, match="Aggregated report"):
        read(tmp_path, "_unit_id,_trusted_judgments,q,q:confidence,text\n1,3,x,1.0,One\n")


def test_lewidi_by_annotator_and_with_a_label_missing(tmp_path):
    item = {"text": "One", "annotators": "a,b,b", "annotations": {"a": "x", "b": "x,y"}}
    found = votes(read(tmp_path, {"l.json": {"7": item}}))
    assert found == ['7/a/label/["x"]', '7/b/label/["x", "y"]']
    with pytest.raises(InputError, match="3 annotators and 2 labels"):
        read(tmp_path, {"l.json": {"7": {**item, "annotations": "x,y"}}})


def test_potato_numbers_and_named_boxes_hold_their_answers(tmp_path):
    files = read(tmp_path, "instance_id,user_id,age.number,who.group\n1,a,3,us\n1,b,4,them\n")
    assert votes(files) == ["1/a/age/3", "1/a/who group/us", "1/b/age/4", "1/b/who group/them"]
