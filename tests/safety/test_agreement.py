"""Agreement is never flattered, and the report leaves out nothing without saying so."""

import json
import re
import stat
from pathlib import Path

import pandas as pd
import pytest

import tercet
from tercet.core.errors import InputError
from tercet.formats.tables import read_table, write_table
from tests.agreement.samples import written
from tests.annotation.kit import add_sentences
from tests.browser import browser_page
from tests.release.studies import sentence
from tests.workflows.test_agree import hand_in, kappa

FIRST_PASS = "YYN NNY YYY NNN " * 3  # κ is 1/3
AFTER_A_MEETING = "YYY NNN --- --- " * 3
RELEASE = Path(__file__).parents[1] / "fixtures/format-1/study/releases/1.0.0"


def bias_kappa(source, **options):
    return kappa(tercet.agree(source, **options).questions["bias"])


def page_of(study):
    return (study.reports / "agreement.html").read_text(encoding="utf-8")


@pytest.fixture
def ids(study):
    ids = add_sentences(study, 24)
    hand_in(study, "first", ids, FIRST_PASS)
    return ids


@pytest.fixture
def revisited(study, ids):
    hand_in(study, "again", ids, AFTER_A_MEETING, "revisit")
    return study


@pytest.fixture(params=["frame", "filtered", "csv", "read back", "xlsx", "parquet", "jsonl"])
def passed_on(request, tmp_path):
    """Do to a frame one of the things that a notebook does before it calls `agree`."""

    def pass_on(votes):
        if request.param == "frame":
            return votes
        if request.param == "filtered":
            return votes[votes["question"] == "bias"]
        if request.param in ("csv", "read back"):
            votes.to_csv(path := tmp_path / "votes.csv")
            return path if request.param == "csv" else pd.read_csv(path, index_col=0)
        write_table(votes, path := tmp_path / f"votes.{request.param}", own_file=True)
        return path

    return pass_on


def test_the_latest_votes_of_a_study_never_pass_for_its_first_pass(revisited, passed_on):
    with pytest.raises(InputError, match='which="first-pass"'):
        tercet.agree(passed_on(tercet.study_votes(revisited)))
    assert bias_kappa(revisited) == pytest.approx(1 / 3)
    for which in ("first-pass", "every-round"):
        votes = passed_on(tercet.study_votes(revisited, which=which))
        assert bias_kappa(votes) == pytest.approx(1 / 3)


def test_the_votes_left_after_an_exclusion_do_not_either(study, ids):
    tercet.exclude_annotator(study, "a2", reason="Too fast.")
    with pytest.raises(InputError, match="first pass"):
        tercet.agree(tercet.study_votes(study))
    assert bias_kappa(tercet.study_votes(study, which="first-pass")) == pytest.approx(1 / 3)


def test_latest_votes_that_hold_the_whole_first_pass_give_the_headline(study, ids):
    assert bias_kappa(tercet.study_votes(study)) == pytest.approx(1 / 3)
    hand_in(study, "extra", ids, "---Y ---N", "tie-break")
    assert bias_kappa(tercet.study_votes(study)) == pytest.approx(1 / 3)


def test_every_round_cut_down_to_later_votes_stops(revisited):
    votes = tercet.study_votes(revisited, which="every-round")
    for later in (votes["latest"], votes["round"] == "again"):
        with pytest.raises(InputError, match="first pass"):
            tercet.agree(votes[later])


def test_a_marked_table_aggregates_to_the_labels_of_its_study(study, ids):
    hand_in(study, "again", ids, "NN-", "revisit")
    tercet.exclude_annotator(study, "a2", reason="Too fast.")

    def outcome(source):
        labels = tercet.aggregate(source).labels.set_index("item")
        return tuple(labels.loc[ids[0], ["label", "status"]])

    every_round = tercet.study_votes(study, which="every-round")
    assert outcome(every_round) == outcome(tercet.study_votes(study)) == ("no", "unanimous")
    assert outcome(every_round[every_round["first_pass"]]) == ("yes", "unanimous")


def test_a_releases_table_of_votes_gives_the_figure_on_its_card(cli, tmp_path):
    path = RELEASE / "records/votes.parquet"
    stated = json.loads((RELEASE / "manifest.json").read_text("utf-8"))["agreement"]
    measured = cli("agree", path, "--json").json["questions"]
    for name, figures in stated.items():
        value = measured[name]["coefficients"]["fleiss_kappa"]["value"]
        assert value == pytest.approx(figures["coefficients"]["fleiss_kappa"]["value"], abs=1e-6)
    assert stated
    write_table(written("YY NN"), tmp_path / "more.csv")
    assert "alone" in cli("agree", path, tmp_path / "more.csv", status=2).err


def test_one_round_is_measured_alone(cli, study, ids):
    hand_in(study, "revised", ids[12:], "YYY NNN " * 6)
    agree = ["--study", study.path, "agree"]
    for name, value in (("first", 1 / 3), ("revised", 1)):
        found = cli(*agree, "--round", name, "--json").json
        bias = found["questions"]["bias"]
        assert (found["round"], bias["items"]) == (name, 12)
        assert bias["coefficients"]["fleiss_kappa"]["value"] == pytest.approx(value)
        assert f"round “{name}” alone" in page_of(study)
    cli(*agree, "--round", "revised", "--min-kappa", 0.9)
    assert "'first', 'revised'" in cli(*agree, "--round", "third", status=2).err


def test_a_rounds_tie_breaks_stay_out_of_its_figure(study, ids):
    hand_in(study, "first", ids, "---Y ---N", "tie-break")
    assert bias_kappa(study, round="first") == pytest.approx(1 / 3)


def test_a_round_of_second_looks_says_so_and_passes_no_gate(cli, revisited):
    report = tercet.agree(revisited, round="again")
    assert kappa(report.questions["bias"]) == 1
    for form in (report.to_html(), report.to_markdown(), report.to_latex(), report.notice):
        assert "not first-pass agreement" in form
        assert "are for first-pass votes" not in form
    gate = ["--study", revisited.path, "agree", "--min-kappa", 0.3, "--round"]
    assert "no first pass" in cli(*gate, "again", status=1).err
    cli(*gate, "first")


def test_a_file_with_a_round_column_has_rounds_too(cli, tmp_path):
    first, second = (written(text).assign(question="bias") for text in (FIRST_PASS, "YYY NNN"))
    path = tmp_path / "votes.csv"
    write_table(first, path)
    assert "column named round" in cli("agree", path, "--round", "Pilot", status=2).err
    second["item"] += "b"
    rounds = [first.assign(round="Pilot"), second.assign(round="Main")]
    write_table(pd.concat(rounds), path, own_file=True)
    assert bias_kappa(path, round="Pilot") == pytest.approx(1 / 3)
    assert bias_kappa(path, round="Main") == 1


def test_settled_disputes_are_marked_and_get_no_advice(cli, study):
    ids = add_sentences(study, 5)
    hand_in(study, "first", ids, "YN- YN- YN- YYN YYN")
    hand_in(study, "extra", ids, "--Y", "tie-break")
    hand_in(study, "again", ids, "--- --- --- --Y --N", "revisit")
    tercet.add_ruling(study, ids[1], {"bias": "no"}, by="Dana", reason="It is about bread.")

    def ties():
        return next(one for one in tercet.agree(study).findings if one.kind == "ties")

    disputed = tercet.agree(study).questions["bias"].disputed
    settled_by = {ids.index(one.item): one.settled_by for one in disputed}
    assert settled_by == {0: "later votes", 1: "a ruling", 2: None, 3: "later votes", 4: None}
    assert [one.item for one in disputed[:2]] == [ids[2], ids[4]]
    assert "Still open: 1." in ties().text
    assert "adjudicate" in cli("--study", study.path, "agree").err
    assert page_of(study).count("settled by later votes") == 2

    tercet.add_ruling(study, ids[2], {"bias": "yes"}, by="Dana", reason="It is about bakers.")
    assert ties().advice == ""
    assert "adjudicate" not in cli("--study", study.path, "agree").err


def test_a_tie_on_a_question_that_is_ruled_out_since_is_settled():
    votes = pd.DataFrame(
        [
            *(("s1", "ana", 1, "yes", "gender"), ("s1", "ben", 1, "yes", "race")),
            *(("s2", "ana", 1, "yes", "gender"), ("s2", "ben", 1, "yes", "race")),
            *(("s1", "ana", 2, "no", ""), ("s1", "ben", 2, "no", "")),
        ],
        columns=["item", "annotator", "round", "bias", "category"],
    ).assign(stereotype="no")
    disputed = tercet.agree(votes, scheme="stereobias").questions["category"].disputed
    assert {one.item: one.settled_by for one in disputed} == {"s1": "other answers", "s2": None}


@pytest.mark.parametrize("method", ["majority", "dawid-skene"])
def test_aggregate_gives_a_ruling_its_place(cli, study, tmp_path, method):
    ids = add_sentences(study, 3)
    hand_in(study, "first", ids, "YYN YN- NNN")
    for item in ids[:2]:
        tercet.add_ruling(study, item, {"bias": "no"}, by="Dana", reason="It is about bread.")
    out = tmp_path / "labels.csv"
    cli("--study", study.path, "aggregate", "--method", method, "--details", "--out", out)
    rows = read_table(out).frame.query("question == 'bias'").set_index("item").loc[ids]
    assert list(rows["label"]) == ["no"] * 3
    assert list(rows["status"]) == ["ruling", "ruling", "unanimous"]
    assert list(rows["votes"]) == ["3", "2", "3"]


def test_a_gate_is_not_passed_on_a_handful_of_items(cli, tmp_path):
    write_table(written("YY NN " + "Y- N- " * 50), path := tmp_path / "votes.csv")
    assert "rests on 2 items" in cli("agree", path, "--min-kappa", 0.8, status=1).err
    write_table(written("YY NN " * 5), path)
    cli("agree", path, "--min-kappa", 0.8)


@pytest.fixture
def many_disputes():
    """350 ties, and 350 items that are disputed more and are no tie. Two votes have comments."""
    votes = written("YYNN " * 350 + "YYNM " * 350 + "YYYY")
    votes["text"] = "The baker opened shop " + votes["item"] + " at dawn."
    votes["comment"] = ""
    votes.loc[votes["item"].isin(["i0349", "i0700"]) & (votes["annotator"] == "a0"), "comment"] = [
        "Hard to say <b>which</b> shop.",
        "An easy one.",
    ]
    return votes


def test_the_page_holds_every_tie_and_counts_what_it_leaves_out(many_disputes):
    page = tercet.agree(many_disputes).to_html()
    assert len(re.findall(r"<div [^>]*data-tie", page)) == 350
    assert "leaves out 50 other disputes" in page


def test_the_curators_page_shows_comments_and_the_json_does_not(many_disputes):
    report = tercet.agree(many_disputes)
    disputed, others = report.to_html().split('<section id="comments">')
    assert "Hard to say &lt;b&gt;which&lt;/b&gt; shop." in disputed
    assert "An easy one." in others
    assert "easy" not in str(report.to_dict())


def test_a_studys_report_is_private_and_a_released_one_has_no_comments(cli, study, tmp_path):
    votes = written("YYY NNY " + "YYY NNN " * 9).rename(columns={"label": "bias"})
    votes = votes.assign(
        text=[sentence(int(item[1:])) for item in votes["item"]],
        bias=votes["bias"].map({"Y": "yes", "N": "no"}),
        stereotype="no",
        comment=[f"Remark number {n}." for n in range(len(votes))],
    )
    write_table(votes.drop(columns=["question", "item"]), tmp_path / "votes.csv")
    cli("--study", study.path, "import", tmp_path / "votes.csv")
    tercet.retract_votes(study, votes["text"][0], votes["annotator"][0], reason="Wrong name.")
    cli("--study", study.path, "agree")
    assert "Remark number 1." in page_of(study)
    assert "Remark number 0." not in page_of(study)
    assert stat.S_IMODE((study.reports / "agreement.html").stat().st_mode) == 0o600
    cli("--study", study.path, "release", "1.0.0", "--no-baselines")
    released = next((study.releases / "1.0.0").rglob("*.html")).read_text("utf-8")
    assert "Disputed items" in released
    assert "Remark" not in released


@pytest.mark.slow
def test_in_a_browser_a_filter_says_what_it_leaves_out(many_disputes, tmp_path):
    path = tercet.agree(many_disputes).write_html(tmp_path / "report.html")
    with browser_page() as page:
        page.goto(path.as_uri())
        page.check("#ties")
        assert page.inner_text("#count") == "Showing 25 of 350. No tie is left out of this page."
        page.uncheck("#ties")
        page.fill("#words", "hard to say")
        assert "i0349" in page.inner_text(".disputes li:visible")
        page.fill("#words", "i0699")
        assert page.inner_text("#count").endswith("and so of the search: 50.")


def test_a_tie_on_a_question_that_gold_rules_out_asks_for_no_ruling(cli, study, tmp_path):
    answers = ["yes,no,race", "no,yes,gender", "no,no,"]
    rows = [
        f"The baker came at dawn.,{name},{own}" for name, own in zip("abc", answers, strict=True)
    ]
    (tmp_path / "votes.csv").write_text(
        "\n".join(["text,annotator,bias,stereotype,category", *rows])
    )
    cli("--study", study.path, "import", tmp_path / "votes.csv")
    assert tercet.disputes(study).empty
    assert tercet.agree(study).questions["category"].open_ties == 0
