"""Files that could give a plausible wrong κ. Each gives the right one, or stops."""

import json

import openpyxl
import pytest

from tercet.core.errors import CheckFailed, InputError
from tercet.formats.votes import Columns
from tercet.workflows.agree import agree


@pytest.fixture
def files(tmp_path):
    """Write each keyword as a CSV file, with `` / `` for a line break."""

    def write(**tables):
        for name, text in tables.items():
            (tmp_path / f"{name}.csv").write_text(text.replace(" / ", "\n") + "\n", "utf-8")
        return [tmp_path / f"{name}.csv" for name in tables]

    return write


def figure(report, name="fleiss_kappa"):
    (question,) = report.questions.values()
    return question.coefficients[name].value


def warned(report, words):
    return any(words in warning for warning in report.warnings)


@pytest.mark.parametrize(
    "header",
    [
        "label_ana,label_ben,label_mohammed",
        "label_ana,label_ben,label_joy",
        "annotator_ana,annotator_ben,annotator_albert",
        "label_ana,label_ben,label_josé maría",
        "Christian,Hope,Ned",
    ],
)
def test_no_annotator_is_dropped_for_their_name(files, header):
    assert agree(files(votes=f"id,{header} / 1,Y,Y,N / 2,N,N,Y / 3,Y,Y,N")).annotators == 3


@pytest.mark.parametrize("header", ["Ana,Ben,Lang", "label,label2,label3"])
def test_a_column_that_may_be_an_annotator_stops(files, header):
    with pytest.raises(InputError, match="--annotators"):
        agree(files(votes=f"id,{header} / 1,Y,Y,N / 2,N,N,Y / 3,Y,Y,N"))


def test_rounds_with_different_names_go_by_time_or_else_stop(files):
    pilot = ["1,a,Y,pilot 1", "1,b,N,pilot 1", "2,a,N,pilot 1", "2,b,Y,pilot 1"]
    main = ["1,a,Y,main 1", "1,b,Y,main 1", "2,a,N,main 1", "2,b,N,main 1"]
    with pytest.raises(InputError, match="--round-order 'pilot 1,main 1'"):
        agree(files(votes=" / ".join(["item,annotator,label,round", *pilot, *main])))
    dated = [f"{row},2025-02-01" for row in main] + [f"{row},2025-01-01" for row in pilot]
    by_time = agree(files(votes=" / ".join(["item,annotator,label,round,date", *dated])))
    assert figure(by_time) == -1


def test_a_file_named_after_a_round_is_that_round(files):
    first, second = "id,ann1,ann2 / 1,Y,N / 2,N,Y / 3,Y,Y", "id,ann1,ann2 / 1,Y,Y / 2,N,N / 3,Y,Y"
    assert figure(agree(files(round2=second, round1=first))) == -0.5


def test_one_worksheet_does_not_replace_another(tmp_path):
    book = openpyxl.Workbook()
    for name, label in (("bias", "Y"), ("stereotype", "N")):
        sheet = book.create_sheet(name)
        for row in (["id", "ann1", "ann2"], [1, "Y", label], [2, "N", "N"]):
            sheet.append(row)
    book.save(tmp_path / "votes.xlsx")
    with pytest.raises(InputError, match="--sheet"):
        agree(tmp_path / "votes.xlsx")
    assert figure(agree(tmp_path / "votes.xlsx", columns=Columns(sheet="bias"))) == 1


def test_one_text_with_two_targets_is_two_items(tmp_path):
    def task(number, text, target, *answers):
        result = {"from_name": "bias", "to_name": "text", "type": "choices"}
        annotations = [
            {"id": 9 * number + user, "completed_by": user}
            | {"result": [result | {"value": {"choices": [answer]}}]}
            for user, answer in enumerate(answers, 1)
        ]
        return {"id": number, "data": {"text": text, "target": target}, "annotations": annotations}

    tasks = [task(1, "Tea.", "women", "yes", "no"), task(2, "Tea.", "age", "no", "no")]
    paths = [tmp_path / "one.json", tmp_path / "two.json"]
    paths[0].write_text(json.dumps([*tasks, task(3, "Ice.", "age", "yes", "yes")]))
    paths[1].write_text(json.dumps(tasks))
    assert figure(agree(paths[0])) == pytest.approx(1 / 3)
    with pytest.raises(InputError, match="--item"):
        agree(paths)
    (joined,) = agree(paths, columns=Columns(item=["text", "target"])).questions.values()
    assert joined.items == 3


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("item,cat1,cat2,cat3 / 1,2,1,0 / 2,3,0,0 / 3,0,3,0 / 4,1,1,1", "--counts cat1,cat2,cat3"),
        ("name,s1,s2,s3,s4 / ana,Y,N,Y,N / ben,Y,N,N,N / cy,Y,N,Y,Y", "--item-columns s1,s2,s3,s4"),
        ("id,ana_r1,ben_r1,ana_r2,ben_r2 / 1,Y,N,Y,Y / 2,N,Y,N,N", "--annotators ana_r1,ben_r1$"),
        ("item,annotator,label / 1,a,Y / 1,b,N / 1,adjudicator,Y", "--ignore adjudicator"),
    ],
)
def test_a_doubtful_reading_stops(files, table, words):
    with pytest.raises(InputError, match=words):
        agree(files(votes=table))


def test_no_question_is_dropped_for_a_word_in_its_name(files):
    table = "item,annotator,bias,offensive_language / 1,a,Y,Y / 1,b,Y,N"
    assert list(agree(files(votes=table)).questions) == ["bias", "offensive_language"]


@pytest.mark.parametrize(
    "table",
    [
        "a,b,c / Y,Y,– / —,N,N / Y,Y,Y",
        "item,annotator,label,skip / 1,a,Y,NA / 1,b,Y, / 2,a,N,F / 2,b,N,",
        "id,ann1,ann2 / 1,race;gender,gender;race / 2,age,age / 3,race,race",
    ],
)
def test_other_spellings_leave_perfect_agreement_perfect(files, table):
    assert figure(agree(files(votes=table)), "krippendorff_alpha") == 1


def test_named_annotators_are_not_read_as_questions(cli, files):
    (path,) = files(votes="id,ana_r1,ben_r1 / 1,Y,N / 2,N,Y")
    assert cli("agree", path, "--annotators", "ana_r1,ben_r1", "--json").json["annotators"] == 2


def test_ids_join_after_a_spreadsheet_took_their_zeros(files):
    paths = files(ana="id,label / 001,Y / 002,N / 100,N", ben="id,label / 1,N / 2,Y / 100,N")
    report = agree(paths)
    assert (report.items, figure(report)) == (3, -0.5)


def test_several_files_of_one_person_are_not_several_people(files):
    names = ("ana_bias", "ana_stereotype", "ben_bias", "ben_stereotype")
    with pytest.raises(InputError, match="several tables for each person"):
        agree(files(**dict.fromkeys(names, "id,label / 1,Y / 2,N")))


def test_a_question_with_no_votes_fails_the_gate(files):
    table = "item,annotator,bias,stereotype / 1,a,yes, / 1,b,yes, / 2,a,no, / 2,b,no,"
    report = agree(files(votes=table), scheme="stereobias")
    assert warned(report, "stereotype: there are no votes")
    with pytest.raises(CheckFailed, match="no votes on stereotype"):
        report.check(min_kappa=0.8)
