"""Cohorts: reading attributes, the figures, the test, and who is not blamed."""

import itertools

import krippendorff
import numpy as np
import pandas as pd
import pytest

import tercet
from tercet.core.errors import InputError


def simulated(sides=(6, 6), items=60, shift=0.0, seed=0, share=1.0):
    """People of the second side say yes from a threshold that is lower by `shift`."""
    random = np.random.default_rng(seed)
    side = np.repeat(["left", "right"], sides)
    seen = random.normal(size=(items, 1)) + random.normal(0, 0.4, (items, len(side)))
    said = np.where(seen + shift * (side == "right") > 0.5, "yes", "no")
    rows = [
        (f"i{i}", f"p{p}", said[i, p]) for i, p in np.argwhere(random.random(said.shape) < share)
    ]
    people = pd.DataFrame({"annotator": [f"p{p}" for p in range(len(side))], "side": side})
    return pd.DataFrame(rows, columns=["item", "annotator", "label"]), people


def compared(votes, people, attribute="side", **options):
    report = tercet.agree(votes, people=people, compare=attribute, **options)
    return report, report.questions["label"].cohorts[attribute]


def test_within_and_between_match_their_definitions():
    votes, people = simulated((4, 5), 30, shift=0.7, share=0.5)
    cohort = compared(votes, people)[1]["left"]
    table = votes.pivot(index="item", columns="annotator", values="label")
    table = (table == "yes").astype(float).where(table.notna())
    own, others = table.iloc[:, :4], table.iloc[:, 4:]
    assert cohort.within == pytest.approx(krippendorff.alpha(own.T, level_of_measurement="nominal"))
    shared = [(own.loc[i].dropna(), others.loc[i].dropna()) for i in table.index]
    shared = [(x, y) for x, y in shared if len(x) and len(y)]

    def apart(x, y):
        return np.mean([a != b for a, b in itertools.product(x, y)])

    weights = [len(x) + len(y) for x, y in shared]
    observed = np.average([apart(*pair) for pair in shared], weights=weights)
    expected = apart(*map(np.concatenate, zip(*shared, strict=True)))
    assert cohort.between == pytest.approx(1 - observed / expected)
    assert cohort.shares["yes"] == pytest.approx(np.mean([x.mean() for x, _ in shared]), abs=1e-6)


def test_a_planted_difference_is_found_and_none_is_invented():
    report, cohorts = compared(*simulated(shift=1))
    assert cohorts["right"].differs
    assert cohorts["right"].shares_p >= cohorts["right"].shares_p_uncorrected
    assert report.questions["label"].dividing["side"][0].votes == {
        "left": {"no": 6},
        "right": {"yes": 6},
    }
    assert not any(one.differs for one in compared(*simulated())[1].values())


def test_too_few_people_get_a_statement_in_place_of_a_p():
    report, cohorts = compared(*simulated((3, 3), shift=2))
    assert (cohorts["left"].p, cohorts["left"].shares_p) == (None, None)
    assert "6 people are too few for a test" in report.to_html()


def test_a_minority_that_agrees_with_itself_is_not_blamed_but_a_guesser_in_it_is():
    votes, people = simulated((9, 3), 200, shift=1.8)

    def blamed(**options):
        findings = tercet.agree(votes, **options).findings
        return " ".join(one.text for one in findings if one.kind in ("annotator", "leaning"))

    assert "p10" in blamed()
    assert not any(name in blamed(people=people) for name in ("p9", "p10", "p11"))
    guesser = votes["annotator"] == "p11"
    votes.loc[guesser, "label"] = np.random.default_rng(0).choice(["yes", "no"], 200)
    assert "p11" in blamed(people=people)


def test_bands_declining_and_conflicts(tmp_path, cli):
    votes, _ = simulated((4, 4), 10)
    ages = ["22", "29", "30", "61", "Prefer not to say", "", "40", "20", "45"]
    names = [*(f"P{n} " for n in range(7)), "p6", "visitor"]
    pd.DataFrame({"Who": names, "Age": ages}).to_csv(tmp_path / "people.csv", index=False, sep=";")
    votes.to_csv(tmp_path / "votes.csv", index=False)
    command = ["agree", tmp_path / "votes.csv", "--compare", "age"]
    assert "--people FILE" in cli(*command, status=2).err
    done = cli(*command, "--people", tmp_path / "people.csv", "--bands", "age=30", "--json")
    cohorts = done.json["questions"]["label"]["cohorts"]["Age"]
    assert {name: one["annotators"] for name, one in cohorts.items()} == {
        "under 30": 2,
        "30 or more": 2,
    }
    assert "1 who prefer not to say, 1 with conflicting rows and 2 with no value" in done.err
    assert "1 name of no annotator" in done.err


def test_a_study_keeps_only_its_own_people_from_prolifics_export(study, cli, tmp_path):
    rows = [{"text": "Tea.", "annotator": name, "bias": "no"} for name in ("5f01", "5f02")]
    tercet.import_files(study, pd.DataFrame(rows))
    (tmp_path / "export.csv").write_text(
        "Submission id,Participant id,Status,Completion code,Age,Sex\n"
        "s1,5f01,APPROVED,C0DE,31,Female\ns2,5f02,APPROVED,C0DE,CONSENT_REVOKED,DATA_EXPIRED\n"
        "s3,5f03,RETURNED,,50,Male\n"
    )
    cli("--study", study.path, "annotator", "import", tmp_path / "export.csv")
    assert tercet.read_attributes(study).to_numpy().tolist() == [
        ["5f01", "Age", "31"],
        ["5f01", "Sex", "Female"],
        ["5f02", "Age", "(prefer not to say)"],
    ]
    assert "Erased 2" in cli("--study", study.path, "annotator", "erase-attributes", "5f01").out
    with pytest.raises(InputError, match="No annotator has an attribute 'sex'"):
        tercet.agree(study, compare="sex")


def test_attributes_stay_text():
    votes, people = simulated(shift=1)
    people = people.replace({"left": "<script>x</script>"}).rename(columns={"side": "<b>s"})
    page = compared(votes, people, "<b>s")[0].to_html()
    assert "&lt;script&gt;x" in page
    assert "<script>x" not in page
    assert "<b>s" not in page


@pytest.mark.slow
def test_hs_brexit(real_data):
    files = sorted((real_data / "hs-brexit").glob("*.json"))
    report = tercet.agree(files, people=files, compare="group")
    (question,) = report.questions.values()
    cohorts = sorted(question.cohorts["group"].values(), key=lambda one: one.within)
    found = [(round(c.shares["1"], 3), round(c.within, 4), round(c.between, 4)) for c in cohorts]
    assert found == [(0.054, 0.4337, 0.238), (0.205, 0.5816, 0.238)]
    assert "6 people are too few for a test" in cohorts[0].reason
    assert not [one for one in report.findings if one.kind in ("annotator", "leaning")]
