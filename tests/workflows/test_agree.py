"""`agree` and `aggregate` on studies and frames."""

import pandas as pd
import pytest

from tercet.core.errors import CheckFailed, InputError
from tercet.core.submissions import Submissions
from tercet.study.folder import init_study
from tercet.study.records.annotators import set_excluded
from tercet.study.records.appending import add_submissions
from tercet.study.records.rounds import imported_round
from tercet.workflows.aggregate import aggregate
from tercet.workflows.agree import agree
from tests.agreement.samples import written
from tests.annotation.kit import add_controls, add_sentences

NOTICE = "The votes are simulated and the labels model-labelled."


def hand_in(study, round_name, ids, text, reason="planned"):
    """Add ``"YYN -NN"`` as answers on bias by a0, a1 and so on."""
    votes = written(text)
    votes["item"] = [ids[int(name[1:])] for name in votes["item"]]
    records = votes[["item", "annotator"]].assign(status="answered", reason=reason)
    answers = pd.DataFrame({"bias": votes["label"].map({"Y": "yes", "N": "no"})})
    add_submissions(study, imported_round(study, round_name), Submissions(records, answers))


def kappa(figures):
    return figures.coefficients["fleiss_kappa"].value


@pytest.fixture
def voted(tmp_path):
    study = init_study(tmp_path / "study", notice=NOTICE)
    ids = add_sentences(study, 4)
    hand_in(study, "first", ids, "YYN NNY YYY NNN")
    return study, ids


def test_second_looks_and_tie_breaks_leave_the_headline_alone(voted):
    study, ids = voted
    before = agree(study).questions["bias"]
    assert kappa(before) == pytest.approx(1 / 3)
    assert before.apart == ()
    hand_in(study, "again", ids, "YYY NNN", "revisit")
    hand_in(study, "extra", ids, "---Y", "tie-break")
    after = agree(study).questions["bias"]
    assert after.coefficients == before.coefficients
    assert [(part.by, part.votes, kappa(part)) for part in after.apart] == [("latest", 13, 1)]
    assert [(part.name, part.first_pass) for part in after.slices if part.by == "round"] == [
        ("first", True),
        ("again", False),
    ]


def test_an_exclusion_changes_the_labels_and_not_the_headline(voted):
    study, _ = voted
    set_excluded(study, "a2", True, "Too fast.")
    question = agree(study).questions["bias"]
    assert kappa(question) == pytest.approx(1 / 3)
    assert [(part.name, kappa(part)) for part in question.apart] == [
        ("First pass, after excluding a2", 1)
    ]
    assert question.by_annotator["excluded"].tolist() == [False, False, True]
    assert set(aggregate(study).labels["status"]) == {"unanimous"}


def test_controls_give_accuracy_and_are_no_votes(voted):
    study, _ = voted
    hand_in(study, "first", add_controls(study, 2), "NNY NYY", "control")
    question = agree(study).questions["bias"]
    assert (question.items, question.votes) == (4, 12)
    assert question.by_annotator["control_accuracy"].tolist() == [1, 0.5, 0]
    assert len(aggregate(study).labels) == 4


def test_the_command_saves_the_report_and_every_form_has_the_notice(cli, voted):
    study, _ = voted
    assert cli("--study", study.path, "agree").out.startswith(NOTICE)
    page = (study.reports / "agreement.html").read_text(encoding="utf-8")
    assert page.index(NOTICE) < page.index("<h2>Findings")
    assert "The baker opened shop number 0 at dawn." in page
    report = agree(study)
    assert NOTICE in report.to_markdown()
    assert NOTICE in report.to_latex()
    assert report.to_dict()["notice"] == NOTICE


def test_the_report_cannot_take_the_place_of_the_store(cli, voted):
    study, _ = voted
    cli("--study", study.path, "agree", "--html", study.path / "study.db", status=2)
    assert agree(study).votes == 12


def test_a_study_without_votes_says_how_to_get_some(cli, study):
    assert "tercet import" in cli("--study", study.path, "agree", status=2).err


def test_a_study_takes_no_other_scheme(voted):
    with pytest.raises(InputError, match="own scheme"):
        agree(voted[0], scheme="fine-grained")


def test_a_frame_may_be_long_or_wide():
    long = written("YYN NNY YYY NNN")
    wide = long.pivot(index="item", columns="annotator", values="label").add_prefix("annotator_")
    for frame in (long, wide.reset_index()):
        table = agree(frame).to_frame().set_index("coefficient")
        assert table["value"]["fleiss_kappa"] == pytest.approx(1 / 3)
        assert aggregate(frame).labels["label"].tolist() == ["Y", "N", "Y", "N"]
    with pytest.raises(CheckFailed, match=r"0\.333"):
        agree(long).check(min_kappa=0.5)


def test_a_notebook_shows_the_figures_as_a_table_and_names_as_text():
    votes = written("YYN NNY YYY NNN").assign(question="<b>")
    shown = agree(votes)._repr_html_()
    assert "<td>0.333</td>" in shown
    assert "<td>&lt;b&gt;</td>" in shown
