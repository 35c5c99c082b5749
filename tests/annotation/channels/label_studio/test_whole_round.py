"""Rounds on a real server."""

import csv
from datetime import timedelta

import pandas as pd
import pytest

import tercet
from tercet.annotation.channels.label_studio import answers
from tercet.annotation.gold import gold
from tercet.annotation.importing.files import import_files
from tercet.annotation.round_commands import open_round, pull_round
from tercet.study.records.items import read_texts
from tercet.study.records.rulings import read_rulings
from tercet.study.records.submissions import study_votes
from tercet.workflows.agree import agree
from tercet.workflows.withdraw import withdraw
from tests.annotation.channels.label_studio.kit import project_of, result
from tests.annotation.channels.label_studio.replay import hatecheck_study, replay
from tests.annotation.kit import FOURTH, NO, TEAM, YES, add_controls, add_sentences, sentence

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _short_overlap(monkeypatch):
    """Otherwise every pull of a quick test would read everything."""
    monkeypatch.setattr(answers, "OVERLAP", timedelta(seconds=1))


def links_of(opened):
    return dict(zip(opened.loads["annotator"], opened.loads["place"], strict=True))


def by_text(account, link):
    return {task["data"]["text"]: task for task in account.tasks(link)}


def test_a_whole_round_from_open_to_close(study, cli, curator, accounts):
    add_sentences(study, 6)

    def run(*words, **options):
        return cli("--study", study.path, *words, **options)

    opened = run("round", "open", "--team", ",".join(TEAM), "--json").json
    links = {row["annotator"]: row["place"] for row in opened["loads"]}
    first, second, third = (accounts[email] for email in TEAM)
    tasks = {email: by_text(accounts[email], links[email]) for email in TEAM}
    assert len(set(links.values())) == len({tuple(own) for own in tasks.values()}) == 3
    shown = [task["data"] for own in tasks.values() for task in own.values()]
    assert {frozenset(data) for data in shown} == {frozenset({"text", "uid", "shown_context"})}
    assert len({data["uid"] for data in shown}) == 18

    edited = first.answer(tasks[first.email][sentence(0)], YES)
    third.answer(tasks[third.email][sentence(1)], {"bias": "yes"}, was_cancelled=True)
    for account, category in zip((first, second, third), ("race", "gender", "others"), strict=True):
        account.answer(tasks[account.email][sentence(2)], {**YES, "category": category})
    pulled = run("round", "pull")
    assert "5 new submissions" in pulled.out
    assert "Nobody is left" in pulled.err

    first.edit(edited, NO)
    for account in (first, second, third):
        account.finish(links[account.email], lambda _: NO)
    moved = run("round", "reassign", "--add", FOURTH)
    assert "reassigned 1" in moved.out
    assert f"{FOURTH} owes 1 item" in run("round", "close", status=1).err
    (status,) = run("round", "status", "--json").json["rounds"]
    link = next(row["place"] for row in status["annotators"] if row["annotator"] == FOURTH)
    assert list(by_text(accounts[FOURTH], link)) == [sentence(1)]
    accounts[FOURTH].finish(link, lambda _: NO)
    run("round", "pull")

    sent = run("adjudicate", "--by", FOURTH, "--via", "label-studio", "--json").json
    (task,) = accounts[FOURTH].tasks(sent["place"])
    assert "gender ×1, others ×1, race ×1" in task["data"]["votes"]
    accounts[FOURTH].answer(task, {"category": "profession", "comment": "It is about bakers."})
    run("round", "close", sent["name"])
    run("round", "close")

    texts, settled = read_texts(study), gold(study)
    reached = {
        (texts[r.item], r.question): (r.label, r.status, r.votes) for r in settled.itertuples()
    }
    assert reached[sentence(0), "bias"] == reached[sentence(1), "bias"] == ("no", "unanimous", 3)
    assert reached[sentence(2), "category"] == ("profession", "ruling", 3)
    with (study.path / "rounds" / "r1" / "pay.csv").open() as file:
        pay = {
            row["annotator"]: (row["answered"], row["skipped"], row["pay"])
            for row in csv.DictReader(file)
        }
    assert pay[third.email] == ("5", "1", "0.5")
    assert pay[FOURTH] == ("1", "0", "0.08")
    late = first.ask("PATCH", f"/api/annotations/{edited}/", json={"result": result(YES)})
    assert (late.status_code, late.json()["detail"][:21]) == (403, "This round is closed,")
    assert "No round is open" in run("round", "pull").out
    assert gold(study).equals(settled)
    run("round", "reopen", "r1")
    first.edit(edited, YES)


def test_what_is_never_a_vote_is_counted(study, curator, accounts):
    add_sentences(study, 9)
    owner, colleague = accounts[TEAM[0]], curator  # as anybody can be, with no guard
    link = links_of(open_round(study, team=TEAM[:1], votes_per_item=1))[owner.email]
    tasks = owner.tasks(link)
    paid = owner.answer(tasks[0], NO)
    pull_round(study)
    colleague.edit(paid, YES)
    colleague.edit(owner.answer(tasks[1], NO), YES)
    owner.answer(tasks[2], {})
    owner.call("POST", f"tasks/{tasks[3]['id']}/drafts", json={"result": result(YES)})
    curator.call("POST", "predictions/", json={"task": tasks[4]["id"], "result": result(YES)})
    colleague.answer(tasks[5], YES)
    owner.answer(tasks[6], {**NO, "bias": "maybe"})
    owner.answer(tasks[7], {**NO, "category": "race"})
    owner.answer(tasks[8], YES)
    owner.answer(tasks[8], NO)

    (update,) = pull_round(study)
    once = ("draft", "empty", "invalid", "leftover", "prediction", "replaced", "unassigned")
    assert update.non_votes == {**dict.fromkeys(once, 1), "overwritten": 2}
    votes, texts = study_votes(study), read_texts(study)
    assert set(votes["label"]) == {"no"}
    assert {texts[item] for item in votes["item"]} == {tasks[n]["data"]["text"] for n in (0, 7, 8)}
    assert len(update.unfilled) == 4
    assert pull_round(study, full=True)[0].new == 0


def test_a_deleted_project_loses_no_vote_and_is_rebuilt(study, cli, curator, accounts):
    add_sentences(study, 4)
    account = accounts[TEAM[0]]
    link = links_of(open_round(study, team=TEAM[:1], votes_per_item=1))[account.email]
    done, *rest = account.tasks(link)
    account.answer(done, YES)
    pull_round(study)
    curator.call("DELETE", f"tasks/{rest[0]['id']}/")
    pull_round(study)
    assert len(account.tasks(link)) == 4

    curator.call("DELETE", f"projects/{project_of(link)}/")
    assert "round rebuild" in cli("--study", study.path, "round", "pull").err
    assert len(study_votes(study)) == 3
    rebuilt = cli("--study", study.path, "round", "rebuild").out.split()[-1]
    assert {t["data"]["uid"] for t in account.tasks(rebuilt)} == {t["data"]["uid"] for t in rest}
    account.finish(rebuilt, lambda _: NO)
    pull_round(study)
    assert study_votes(study)["item"].nunique() == 4


def test_an_edited_description_does_not_hide_the_project(study, curator, accounts):
    add_sentences(study, 2)
    link = links_of(open_round(study, team=TEAM[:1], votes_per_item=1))[TEAM[0]]
    curator.call("PATCH", f"projects/{project_of(link)}/", json={"description": "Mine"})
    pull_round(study)  # which gives it back to its annotator
    accounts[TEAM[0]].finish(link, lambda _: NO)
    (update,) = pull_round(study)
    assert (update.new, update.warnings) == (2, [])


def test_tie_breaks_and_controls_reach_the_projects(study, curator, accounts):
    add_sentences(study, 6)
    controls = add_controls(study, 2)
    links = links_of(open_round(study, team=TEAM, adaptive=True, full_share=0))
    doubter = accounts[TEAM[0]]
    disputed = [text for text in by_text(doubter, links[doubter.email]) if "9000" not in text]
    for email, link in links.items():
        said = YES if email == doubter.email else NO
        accounts[email].finish(link, lambda _, said=said: said)
    assert pull_round(study)[0].tie_breaks == len(disputed) == 4
    for email, link in links.items():
        accounts[email].finish(link, lambda _: NO)
    pull_round(study)
    bias = gold(study).query("question == 'bias'")
    assert sorted(bias["votes"]) == [2, 2, 3, 3, 3, 3]
    assert set(bias["label"]) == {"no"}
    assert not set(controls) & set(bias["item"])


def test_a_projects_own_export_joins_its_round(study, tmp_path, curator, accounts):
    add_sentences(study, 3)
    link = links_of(open_round(study, team=TEAM[:1], votes_per_item=1))[TEAM[0]]
    for task, author in zip(
        curator.tasks(link), (accounts[TEAM[0]], curator, curator), strict=True
    ):
        author.answer(task, NO)
    flat = curator.ask(
        "GET",
        f"/api/projects/{project_of(link)}/export?exportType=CSV",
        headers={"Authorization": f"Token {curator.token}"},
    )
    (tmp_path / "export.csv").write_bytes(flat.content)
    with pytest.raises(tercet.InputError, match=r"round pull.*export the project as JSON"):
        import_files(study, tmp_path / "export.csv")
    pd.Series(curator.tasks(link)).to_json(tmp_path / "export.json", orient="values")
    assert import_files(study, tmp_path / "export.json").non_votes == {"unassigned": 2}
    assert pull_round(study)[0].new == 0
    assert set(study_votes(study)["annotator"]) == {TEAM[0]}


def test_withdrawing_deletes_the_tasks(study, curator, accounts):
    ids = add_sentences(study, 3)
    links = links_of(open_round(study, team=TEAM))
    withdraw(study, ids[:1])
    pull_round(study)
    for link in links.values():
        assert set(by_text(curator, link)) == {sentence(1), sentence(2)}


def test_hatecheck_votes_come_back_identical(tmp_path, real_data, host, curator):
    study, votes = hatecheck_study(tmp_path, real_data, sample=40)
    replay(study, host, votes)
    pull_round(study)
    texts = read_texts(study)
    pulled = {(texts[v.item], v.annotator, v.label) for v in study_votes(study).itertuples()}
    assert pulled == set(votes[["text", "annotator", "label"]].itertuples(index=False, name=None))
    votes.to_csv(tmp_path / "votes.csv", index=False)
    from_file, from_server = (
        agree(source).questions["label"].coefficients["fleiss_kappa"].value
        for source in (tmp_path / "votes.csv", study)
    )
    assert 0.5 < from_server < 1
    assert from_server == pytest.approx(from_file, abs=1e-12)


def test_an_adjudicator_rules_only_on_what_was_asked_and_can_take_it_back(
    study, curator, accounts, tmp_path
):
    texts = ("Poets are late.", "Pilots boast.", "Bakers hum.")
    rows = [f"{text},{who},no" for text in texts for who in ("a,yes", "b,no")]
    (tmp_path / "v.csv").write_text("\n".join(["text,annotator,bias,stereotype", *rows]))
    tercet.import_files(study, tmp_path / "v.csv")
    senior = accounts[TEAM[0]]
    tasks = senior.tasks(tercet.open_adjudication(study, by=senior.email).place)
    made = [senior.answer(task, {**YES, "comment": "It judges"}) for task in tasks]
    pull_round(study)
    assert read_rulings(study)["question"].tolist() == ["bias", "category"] * 3

    senior.edit(made[0], {"bias": "no", "comment": "A joke"})
    senior.edit(made[1], {})
    curator.call("DELETE", f"annotations/{made[2]}/")
    pull_round(study)
    assert read_rulings(study)[["question", "label"]].to_numpy().tolist() == [["bias", "no"]]
    assert len(tercet.disputes(study)) == 2


def test_an_edit_after_colleagues_answers_were_pulled_leaves_the_first_pass(
    study, curator, accounts
):
    add_sentences(study, 1)
    links = links_of(open_round(study, team=TEAM[:2], votes_per_item=2))
    one, other = accounts[TEAM[0]], accounts[TEAM[1]]
    made = one.answer(one.tasks(links[one.email])[0], NO)
    pull_round(study)
    one.edit(made, YES)  # a slip, mended before anybody else had answered
    other.finish(links[other.email], lambda _: NO)
    pull_round(study)
    one.edit(made, NO)
    pull_round(study)
    for which, labels in (("first-pass", ["no", "yes"]), ("latest", ["no", "no"])):
        votes = tercet.study_votes(study, which=which)
        assert sorted(votes["label"][votes["question"] == "bias"]) == labels
