"""Models' answers from files and saved runs: never votes, and of use."""

import shutil

import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import tercet
from tercet.core.errors import InputError
from tercet.formats.release.reading import open_release
from tercet.study.records.models import set_kind
from tests.release.studies import TEAM, key, label, sentence, truth

QUESTIONS = ["bias", "stereotype", "category"]


def rows_of(name, numbers, wrong=()):
    rows = [(sentence(n), name, *truth(n + (n in wrong))) for n in numbers]
    return pd.DataFrame(rows, columns=["text", "annotator", *QUESTIONS])


def about_people(report):
    figures = report.to_dict()
    for question in figures["questions"].values():
        del question["models"]
    # What is said of the file itself names its rows, which move.
    figures["warnings"] = [one for one in figures["warnings"] if "DataFrame" not in one]
    return {name: part for name, part in figures.items() if name != "reading"}


@settings(max_examples=5, phases=[Phase.generate])  # shrinking would make hundreds of studies
@given(st.data())
def test_model_answers_change_no_figure_about_people_and_no_gold(tmp_path_factory, data):
    some = st.sets(st.integers(0, 11))
    people = [rows_of(name, {0, 1} | data.draw(some), data.draw(some)) for name in "abc"]
    people = pd.concat(people, ignore_index=True)
    model = rows_of("m", {0} | data.draw(some), data.draw(some))
    both, as_model = pd.concat([model, people], ignore_index=True), tercet.Columns(models="m")
    assert about_people(tercet.agree(both, columns=as_model, scheme="stereobias")) == about_people(
        tercet.agree(people, scheme="stereobias")
    )

    def figures():
        return about_people(tercet.agree(study)), tercet.gold(study).to_csv()

    study = tercet.init_study(tmp_path_factory.mktemp("study"))
    tercet.import_files(study, people)
    before = figures()
    tercet.import_files(study, model, columns=as_model)
    assert "m" in tercet.agree(study).questions["bias"].models
    assert figures() == before
    tercet.remove_model(study, "m")
    assert tercet.model_answers(study).empty
    assert figures() == before
    tercet.import_files(study, model.assign(annotator="n"))
    set_kind(study, "n", "model")
    assert figures() == before


@pytest.fixture
def mixed(tmp_path):
    frames = [rows_of(name, range(60), [n]) for n, name in enumerate(["a", "b", "c", "GPT-4o"])]
    pd.concat(frames).to_csv(tmp_path / "votes.csv", index=False)
    return tmp_path / "votes.csv"


def test_a_models_name_stops_each_command_until_it_is_explained(mixed, study, cli, tmp_path):
    out = ["--out", tmp_path / "labels.csv"]
    for command in (["agree"], ["aggregate", *out], ["--study", study.path, "import"]):
        assert "Add --model GPT-4o." in cli(*command, mixed, status=2).err
    assert "Did you mean" in cli("agree", mixed, "--model", "GPT4o", status=2).err
    assert cli("agree", mixed, "--person", "gpt-4o", "--json").json["annotators"] == 4
    report = cli("agree", mixed, "--model", "gpt-4o", "--epsilon", 0.2, "--json").json
    assert report["annotators"] == 3
    assert report["questions"]["bias"]["models"]["GPT-4o"]["epsilon"] == 0.2
    first = cli("--study", study.path, "import", mixed, "--model", "gpt-4o").out
    assert "Imported 180 submissions" in first
    assert "nothing changed" in cli("--study", study.path, "import", mixed).out


def test_one_command_corrects_a_model_that_was_imported_as_a_person(mixed, study, cli):
    tercet.import_files(study, mixed, columns=tercet.Columns(persons="gpt-4o"))
    as_person = tercet.agree(study).to_dict()
    with study.store.writing() as db:  # as an earlier version left it
        db.execute("UPDATE annotators SET kind_is_stated = 0")
    for command in (["agree"], ["release", "1.0.0"], ["import", mixed, "--model", "gpt-4o"]):
        stop = cli("--study", study.path, *command, status=2)
        assert "tercet annotator kind GPT-4o model" in stop.err
    assert (
        "no longer count" in cli("--study", study.path, "annotator", "kind", "gpt-4o", "model").out
    )
    report = tercet.agree(study)
    assert (report.annotators, report.questions["bias"].models["GPT-4o"].verdict) == (3, "pass")
    assert tercet.remove_model(study, "gpt-4o") > 0
    assert tercet.model_answers(study).empty
    set_kind(study, "gpt-4o", "person")
    assert tercet.agree(study).to_dict() == as_person


def test_a_file_of_a_models_labels_never_becomes_gold(voted):
    labels, said = rows_of("", range(5), [1]).drop(columns="annotator"), tercet.Columns(models="m")
    assert tercet.import_files(voted, labels, columns=said).model_answers == {"m": 11}
    assert "imported" not in set(tercet.gold(voted)["status"])
    with pytest.raises(InputError, match="--replace"):
        tercet.import_files(voted, rows_of("m", range(5)))
    with pytest.raises(InputError, match="not gold"):
        tercet.import_files(voted, labels, columns=said, kind="gold")


def test_a_model_cannot_do_a_persons_work(voted):
    tercet.import_files(voted, rows_of("m", range(5)), columns=tercet.Columns(models="m"))
    with pytest.raises(InputError, match="as a model"):
        tercet.alias_annotator(voted, TEAM[0], "m")
    with pytest.raises(InputError, match="as a model"):
        tercet.add_ruling(voted, key(1), {"bias": "no"}, by="m", reason="x")


def test_people_look_again_where_a_model_disagrees(voted, cli, tmp_path):
    tercet.import_files(voted, rows_of("m", range(60), [3, 4]), columns=tercet.Columns(models="m"))
    file = tmp_path / "again.csv"
    cli("--study", voted.path, "model", "answers", "m", "--disagreeing", "--out", file)
    table = pd.read_csv(file, index_col="id")
    assert table["category"].to_dict() == {key(3): "(no answer)", key(4): "profession"}
    opening = ["round", "open", "--via", "sheets", "--team", ",".join(TEAM), "--from", file]
    assert cli("--study", voted.path, *opening, "--json").json["items"] == 2


def test_a_release_keeps_the_answers_apart_and_the_same_labels(voted):
    plain = tercet.release_study(voted, "1.0.0", baselines=False)
    tercet.import_files(voted, rows_of("m", range(60), [3]), columns=tercet.Columns(models="m"))
    made = tercet.release_study(voted, "1.1.0", baselines=False)
    assert made.manifest.data_checksum == plain.manifest.data_checksum
    assert made.manifest.agreement == plain.manifest.agreement
    assert len(open_release(made.path).record("model_answers")) == 149
    assert "answers of m (60 items). They are no votes" in (made.path / "README.md").read_text()
    assert "The model m passed" in (made.path / "agreement.html").read_text()
    assert not tercet.release_study(voted, "1.1.0", baselines=False).created
    assert tercet.verify_release(made.path).passed


def test_a_saved_run_is_judged_only_on_items_that_are_new_to_it(voted, tmp_path):
    made = tercet.release_study(voted, "1.0.0", baselines=False)
    data = shutil.copytree(made.path, tmp_path / "data")
    folder = tercet.train(data, method="linear", out=voted.runs).folder
    tercet.add_model(voted, "linear", run=folder)
    tercet.label_with_model(voted, "linear")
    verdict, tested = tercet.agree(voted).questions["bias"].models["linear"], made.manifest.splits
    assert (verdict.verdict, verdict.items) == ("inconclusive", tested["test"])
    assert "not trained on" in verdict.reason

    label(voted, range(60, 120))
    assert tercet.label_with_model(voted, "linear").calls == 60
    verdict = tercet.agree(voted).questions["bias"].models["linear"]
    assert (verdict.verdict, verdict.items) == ("pass", 60 + tested["test"])

    shutil.rmtree(data)
    tercet.add_model(voted, "blind", run=folder)
    assert "no longer at" in tercet.label_with_model(voted, "blind").warnings[0]
    assert tercet.agree(voted).questions["bias"].models["blind"].items == tested["test"]


@pytest.mark.slow
def test_on_hs_brexit_a_model_that_always_says_no_is_inconclusive(real_data):
    files = tercet.read_votes(sorted((real_data / "hs-brexit").glob("*.json"))).submissions
    votes = files.records[["item", "annotator"]].assign(label=files.answers.iloc[:, 0]).astype(str)
    never = votes.drop_duplicates("item").assign(annotator="never", label="0")
    report = tercet.agree(pd.concat([votes, never]), columns=tercet.Columns(models="never"))
    verdict = report.questions["label"].models["never"]
    assert (verdict.verdict, verdict.winning_rate) == ("inconclusive", 1)
