import pandas as pd
import pytest

from tercet.release.contents.draft import Options, draft_release
from tercet.study.records.known_labels import add_known_labels
from tercet.study.records.rulings import Ruling, add_rulings
from tests.release.studies import (
    NO,
    TEAM,
    YES,
    add_text,
    collect,
    edit,
    key,
    label,
    quick_release,
    truth,
    vote,
)

pytestmark = pytest.mark.usefixtures("no_plots")


def failures(study, **options):
    return {
        f.gate: list(f.items) for f in draft_release(study, "1.0.0", Options(**options)).failures
    }


@pytest.fixture
def flawed(study):
    label(study, range(30))
    collect(study, [30, 31, 32])
    vote(study, [(key(30), TEAM[0], YES), (key(30), TEAM[1], NO), (key(31), TEAM[0], YES)])
    add_text(study, "Write to baker@example.com about the bread.")
    return study


def test_failed_gates_list_what_to_mend_and_write_nothing(cli, flawed):
    said = cli("--study", flawed.path, "release", "1.0.0", status=1).err
    for expected in (key(30), key(31), "baker@example.com", "--allow ties,votes,personal"):
        assert expected in said
    assert key(32) not in said
    assert list(flawed.releases.iterdir()) == []


@pytest.mark.slow
def test_an_override_is_written_into_the_card(cli, flawed):
    command = ("--study", flawed.path, "release", "1.0.0", "--no-baselines")
    assert "--allow personal." in cli(*command, "--allow", "ties,votes", status=1).err
    made = cli(*command, "--allow", "ties,votes,personal,leakage", "--json").json
    assert [one["check"] for one in made["overrides"]] == ["ties", "votes", "personal"]
    assert made["left_out"] == {"unlabelled": 1}
    card = (flawed.releases / "1.0.0" / "README.md").read_text()
    assert "`--allow ties`): 1 item with an unresolved tie" in card
    assert "--allow leakage" not in card


def test_leaving_items_out_does_not_flatter_agreement(flawed):
    kept = draft_release(flawed, "1.0.0", Options()).contents
    draft = draft_release(flawed, "1.0.0", Options(leave_out=["ties", "votes", "personal"]))
    assert draft.failures == []
    assert len(draft.rows) == 30
    assert draft.contents.agreement == kept.agreement


def test_rulings_mend_ties_and_missing_votes(flawed):
    answers = list(zip(("bias", "stereotype", "category"), YES, strict=True))
    add_rulings(
        flawed, [Ruling(key(n), *answer, "Lee", "") for n in (30, 31) for answer in answers]
    )
    assert list(failures(flawed)) == ["personal"]


def test_a_second_look_does_not_pass_the_agreement_gate(study):
    collect(study, range(30))
    vote(
        study,
        [(key(n), name, truth(n + (n % 3 == k))) for n in range(30) for k, name in enumerate(TEAM)],
    )
    again = [(key(n), name, truth(n)) for n in range(30) for name in TEAM]
    vote(study, again, round="again", reason="revisit")
    draft = draft_release(study, "1.0.0", Options())
    assert [one.gate for one in draft.failures] == ["agreement"]
    assert "bias -0.333" in draft.failures[0].message
    assert draft.contents.latest_agreement["bias"].coefficients["fleiss_kappa"].value == 1
    assert failures(edit(study, "study.toml", "min_kappa = 0.4", "min_kappa = -0.5")) == {}


def test_a_conditional_question_needs_only_a_majority_of_the_votes(study):
    study = label(edit(study, "study.toml", "min_votes = 2", "min_votes = 3"), range(20))
    collect(study, [21])
    vote(
        study,
        [(key(21), name, answers) for name, answers in zip(TEAM, (YES, YES, NO), strict=True)],
    )
    assert failures(study) == {}


def test_imported_and_weak_gold_need_no_votes_and_conflicts_become_missing(study):
    collect(study, range(3))
    given = [(key(0), "yes"), (key(0), "no"), (key(1), "no"), (key(1), "perhaps")]
    frame = pd.DataFrame(given, columns=["item", "label"]).assign(question="bias")
    add_known_labels(study, frame, "imported", "paper")
    add_known_labels(study, frame[:1].assign(item=key(2)), "weak", "source")
    draft = draft_release(study, "1.0.0", Options())
    rows = draft.rows.loc[[key(0), key(1), key(2)]]
    assert draft.failures == []
    assert rows["bias"].fillna("-").tolist() == ["-", "no", "yes"]
    assert rows["bias_status"].tolist() == ["conflict", "imported", "weak"]
    assert {"conflicting_labels", "outside_scheme"} <= {one.check for one in draft.contents.flaws}


@pytest.mark.parametrize(
    "text",
    [
        "Ask tomasz okonkwo about it.",
        "My id is A3QXK7Z9WORKER.",
        "Ines Varga says so.",
        "See /home/kim/x.csv now.",
        "Use hf_" + "x" * 30,
    ],
)
def test_an_annotators_name_in_a_text_is_a_personal_detail(study, text):
    label(study, range(10))
    add_text(study, "Tomasz is a common name, unlike Tomasz Okonkwoson.")
    item = add_text(study, text)
    assert failures(study) == {"personal": [item]}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["../up"], "not a semantic version"),
        (["1.0"], "not a semantic version"),
        (["1.0.0-a/../../b"], "not a semantic version"),
        (["1.0.0", "--allow", "tie"], "Did you mean 'ties'?"),
        (["1.0.0", "--leave-out", "agreement"], "--leave-out does not take"),
        (["1.0.0", "--layout", "fine-grained"], "needs the questions"),
        (["1.0.0"], "nothing to release"),
    ],
)
def test_bad_input_is_named(cli, study, arguments, cause):
    assert cause in cli("--study", study.path, "release", *arguments, status=2).err
    assert list(study.releases.iterdir()) == []


def test_an_answer_that_is_due_and_missing_is_too_few_votes(study):
    add_rulings(label(study, range(10)), [Ruling(key(2), "bias", "yes", "Lee", "")])
    collect(study, [12])
    vote(study, [(key(12), name, ("no", None, None)) for name in TEAM])
    assert failures(study) == {"votes": sorted([key(2), key(12)])}


def test_a_question_that_nobody_answered_is_a_flaw(study):
    collect(study, range(25))
    vote(study, [(key(n), name, (truth(n)[0], None, None)) for n in range(25) for name in TEAM])
    draft = draft_release(study, "1.0.0", Options())
    assert draft.failures == []
    assert [(f.check, f.count) for f in draft.contents.flaws] == [
        ("unanswered", 25),
        ("unanswered", 12),
    ]


def test_relabelling_some_imported_items_is_no_flaw_of_the_source_and_is_said(study):
    collect(study, range(8))
    answers = list(zip(("bias", "stereotype", "category"), YES, strict=True))
    given = [(key(n), *answer) for n in range(8) for answer in answers]
    given[:2] = [(key(0), "bias", "no"), (key(0), "stereotype", "no")]
    frame = pd.DataFrame(given, columns=["item", "question", "label"])
    add_known_labels(study, frame, "imported", "paper")
    vote(study, [(key(n), name, truth(n)) for n in (1, 2) for name in TEAM])
    made = quick_release(study)
    (flaw,) = [one for one in made.manifest.flaws if one.check == "answer_not_asked"]
    assert flaw.items == [key(0)]
    assert (made.path / "README.md").read_text().count("rest on none of these votes") == 1
