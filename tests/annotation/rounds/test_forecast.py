"""A dry run's forecast, against the simulated round that follows it."""

import random

import pytest

import tercet
from tercet.study.records.items import Candidate, add_items
from tests.annotation.kit import TEAM, add_sentences, work_through
from tests.release.studies import sentence


def expected_over_actual(folder, seed, pilot, items, *, adaptive=False, group=1):
    """Items of one group are equally hard. Returns the ratio for each width, and for the cost."""
    study, draw = tercet.init_study(folder), random.Random(seed)
    hard = [draw.random() < 0.3 for _ in range(pilot + items)]
    facts = {
        sentence(n): (draw.random() < 0.3, draw.random() < 0.5, hard[n // group])
        for n in range(pilot + items)
    }

    def decide(_, text):
        *truths, is_hard = facts[text]
        slip = 0.35 if is_hard else 0.03
        bias, stereotype = ("yes" if true != (draw.random() < slip) else "no" for true in truths)
        category = draw.choice(["race", "gender"]) if is_hard else ("race", "gender")[len(text) % 2]
        asked = {"category": category} if "yes" in (bias, stereotype) else {}
        return {"bias": bias, "stereotype": stereotype, **asked}

    for name, numbers in (("pilot", range(pilot)), ("main", range(pilot, pilot + items))):
        add_items(study, [Candidate(sentence(n), "own", group=str(n // group)) for n in numbers])
        request = {
            "team": TEAM,
            "via": "web",
            "name": name,
            "adaptive": adaptive and name == "main",
        }
        expected = tercet.open_round(study, **request, dry_run=True).forecast
        tercet.open_round(study, **request)
        work_through(study, name, decide)
        (status,) = tercet.round_status(study, name)
    assert expected.based_on == pilot
    actual = status.agreement.set_index("question")
    widths = expected.agreement.set_index("question")["width"] / (actual["high"] - actual["low"])
    paid = tercet.close_round(study, "main").pay["pay"].sum()
    return {**widths, "cost": expected.cost / paid}


@pytest.mark.slow
def test_an_adaptive_round_gives_about_what_was_expected(tmp_path):
    # The pilot is large, so that this tests the method and not the pilot's luck.
    ratios = expected_over_actual(tmp_path, 0, 900, 900, adaptive=True)
    assert set(ratios) == {"bias", "stereotype", "category", "cost"}
    assert ratios == pytest.approx(dict.fromkeys(ratios, 1), abs=0.15)


def test_with_no_votes_the_forecast_says_what_it_assumes(study, cli):
    add_sentences(study, 100)
    command = ["--study", study.path, "round", "open", "--via", "web", "--dry-run", "--team"]
    forecast = cli(*command, ",".join(TEAM), "--votes", 2, "--json").json["forecast"]
    bias = forecast["agreement"][0]
    # With two votes and even labels, κ's variance is (1 − κ²) / n.
    assert bias["width"] == pytest.approx(2 * 1.96 * (0.75 / 100) ** 0.5, rel=0.03)
    assert bias["items_needed"] == pytest.approx(1152, rel=0.06)
    assert (forecast["based_on"], forecast["tie_breaks"]) == (0, 0)
    said = cli(*command, ",".join(TEAM), "--adaptive").out
    assert "assuming a κ of 0.5" in said
    assert "tie-breaks, and so" in said
    assert cli(*command, TEAM[0], "--votes", 1, "--json").json["forecast"] is None
