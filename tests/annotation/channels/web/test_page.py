"""What the server stores and sends, without a browser."""

import json
import re
from unittest.mock import Mock

import pytest

import tercet
from tercet.annotation.channels.web import app
from tercet.annotation.channels.web.overview import read_overview
from tercet.annotation.rounds.live import LiveRound
from tercet.study.records.items import Candidate, add_items
from tercet.study.records.rounds import find_round
from tercet.study.records.submissions import read_all_submissions
from tests.annotation.channels.web.kit import TEAM, Visitor, in_process, votes_of
from tests.annotation.kit import NO, YES, add_controls, add_sentences, entries, sentence

PATHS = ["welcome", "guidelines", "item", "end"]


@pytest.fixture
def client(study):
    with in_process(study) as client:
        yield client


def team_at(client, study, items=4, team=TEAM, **options):
    add_sentences(study, items)
    links = tercet.open_round(study, team=team, via="web", **options).links
    return [Visitor(client, links[name]).get() for name in team]


def stored(study):
    return len(read_all_submissions(study))


def test_the_commands_give_each_person_a_long_link_of_their_own(cli, study):
    add_sentences(study, 2)
    command = ("--study", study.path, "round")
    opened = cli(*command, "open", "--via", "web", "--team", "ann,bo,cy", "--json").json
    assert len(set(opened["links"].values())) == 3
    assert re.fullmatch(r"http://127\.0\.0\.1:8300/#[0-9a-f]{48}", opened["links"]["ann"])
    assert cli(*command, "links", "--json").json["rounds"] == {"r1": opened["links"]}
    assert "for newer work" not in cli(*command, "status").err
    assert "no annotator 'dee'" in cli(*command, "links", "--revoke", "dee", status=2).err


def test_a_link_reads_and_writes_nothing_of_another_person(client, study):
    ann, bo, _ = team_at(client, study)
    answered = bo.form(YES, comment="only bo's words")
    bo.post(answered)
    before = votes_of(study)
    for uid in (answered["uid"], bo.uid):
        assert ann.get(f"item?uid={uid}").uid != uid
        for after in "01":
            assert ann.post({**ann.form(NO), "uid": uid, "after": after}).status == 410
    assert (votes_of(study), stored(study)) == (before, 1)
    for path in PATHS:
        assert not re.search(r"only bo|\bbo\b|\" checked|Fleiss", ann.get(path).html)
    ann.get().answer(NO, annotator="bo", account="bo")
    assert {person for person, _, _ in votes_of(study).keys() - before.keys()} == {"ann"}


def test_a_link_does_not_reach_the_same_persons_other_round(client, study):
    first = team_at(client, study, name="one", items=2)[0]
    second = team_at(client, study, name="two", items=4)[0]
    assert first.post(second.form(NO)).status == 410
    assert stored(study) == 0


def _changed(study, visitor):
    visitor.headers["Authorization"] = visitor.headers["Authorization"][:-1]


ENDINGS = {
    "Check that you copied the whole link": _changed,
    "This link was withdrawn": lambda study, _: tercet.round_links(study, revoke=["ann"]),
    "for a new one": lambda study, _: tercet.round_links(study, replace=["ann"]),
    "This round is closed": lambda study, _: tercet.close_round(study, force=True),
    "no longer part": lambda study, _: tercet.reassign_round(study, remove=["ann"]),
    "part of this round": lambda study, _: tercet.exclude_annotator(study, "ann", reason="fast"),
}


@pytest.mark.parametrize("advice", ENDINGS)
def test_a_link_that_has_ended_gets_a_page_that_says_what_to_do(client, study, advice):
    ann = team_at(client, study)[0]
    form = ann.form(NO)
    ENDINGS[advice](study, ann)
    for path in PATHS:
        assert ann.get(path).status == 403
        assert advice in ann.html
        assert "baker" not in ann.html
    assert ann.post(form).status == 403
    assert stored(study) == 0


def test_a_new_link_carries_on_and_a_revoked_one_stays_revoked(client, study):
    team_at(client, study)[0].answer(NO)
    tercet.round_links(study, revoke=["ann"])
    tercet.pull_round(study)
    assert "ann" not in tercet.open_round(study, team=TEAM, via="web").links
    link = tercet.round_links(study, replace=["ann"]).rounds["r1"]["ann"]
    assert "1 of 4 done" in Visitor(client, link).get().html


def test_the_curators_link_gives_no_answers_and_can_be_replaced(client, study):
    ann = team_at(client, study)[0]
    curator = Visitor(client, tercet.round_links(study).curator)
    assert "curator's page" in curator.get("welcome").html
    assert curator.post(ann.form(NO)).status == 403
    new = tercet.round_links(study, replace_curator=True).curator
    assert (curator.get("welcome").status, Visitor(client, new).get("welcome").status) == (403, 200)
    ann.answer("skip", comment="Not for me")
    ((status, comments),) = read_overview(study)
    assert [(one.annotator, one.comment) for one in comments] == [("ann", "Not for me")]
    assert not status.annotators["place"].any()


def test_an_answer_sent_twice_is_stored_once_and_an_old_tab_overwrites_nothing(client, study):
    ann = team_at(client, study)[0]
    first, other_tab = ann.form(NO), ann.form(YES)
    assert [ann.post(first).status, ann.post(first).status, stored(study)] == [200, 200, 1]
    assert ann.post(other_tab).status == 409
    assert "another tab" in ann.html
    assert set(votes_of(study).values()) == {"no"}
    ann.answer(YES)
    assert ann.post(first).status == 409  # the first request, arriving late
    assert set(votes_of(study).values()) == {"yes", "profession"}
    assert "1 of 4 done" in ann.html


@pytest.mark.parametrize(
    "answers",
    [{}, {"bias": "no"}, {**NO, "bias": "maybe"}, {**NO, "bias": ["no", "yes"]},
     {"bias": "yes", "stereotype": "no"}],
)  # fmt: skip
def test_a_half_filled_form_is_not_stored(client, study, answers):
    ann = team_at(client, study)[0].answer(answers)
    assert (ann.status, ann.html[:14], stored(study)) == (422, "Please answer:", 0)


def test_an_answer_is_not_acknowledged_until_the_disk_has_it(client, study, monkeypatch):
    ann = team_at(client, study)[0]
    form = ann.form(NO)
    with monkeypatch.context() as failing:
        failing.setattr("os.fsync", Mock(side_effect=OSError))
        assert ann.post(form).status == 500
    assert (ann.post(form).status, stored(study)) == (200, 1)


def test_a_hidden_answer_is_left_out(client, study):
    team_at(client, study)[0].answer({**NO, "category": "race"})
    assert read_all_submissions(study).answers["category"].isna().all()


@pytest.mark.parametrize(
    "marks", ["[[0,99,0]]", "[[-1,0,0]]", "[[2,1,0]]", "[[0,1,1]]", "[1]", "x", "[[0.5,1,0]]", "7"]
)
def test_marks_outside_the_text_are_refused(tmp_path, marks):
    study = tercet.init_study(tmp_path / "s", scheme="bias-explained")
    with in_process(study) as client:
        answers = {"biased": "yes", "targeted_group": "a", "implication": "b"}
        ann = team_at(client, study)[0]
        form = ann.form({**answers, "biased_words": marks})
        assert ann.post(form).status == 422
        assert ann.post({**form, "answer-biased_words": json.dumps([[0, 1, 0]])}).status == 200


def test_skips_and_disagreements_bring_work_at_once_as_a_pull_would(client, study):
    add_controls(study, 3)
    options = {"adaptive": True, "full_share": 0, "control_share": 0.2}
    people = team_at(client, study, 12, [*TEAM, "dee"], **options)
    views = [
        lambda text: "skip" if text == sentence(0) else NO,
        lambda text: NO if "9000" in text else YES,
        *[lambda text: NO] * 2,
    ]
    for _ in range(3):
        for person, view in zip(people, views, strict=True):
            person.finish(view)
    (update,) = tercet.pull_round(study)
    assert (update.reassigned, update.tie_breaks, update.warnings) == (0, 0, [])
    voters = tercet.study_votes(study).query("question == 'bias'").groupby("item")["annotator"]
    assert [len(set(own)) for _, own in voters] == [2 + ("bo" in set(own)) for _, own in voters]
    assert voters.ngroups == 12
    assert not any(LiveRound(study, find_round(study, "r1")).owed.values())
    assert "tie-break" in {entry.assignment.reason for entry in entries(study)}
    assert tercet.close_round(study).status.owed == 0


def test_a_withdrawn_text_is_sent_no_more_and_takes_no_answer(client, study):
    ann = team_at(client, study)[0]
    text, form = ann.text, ann.form(NO)
    tercet.withdraw(study, [text])
    assert ann.post(form).status == 410
    assert "0 of 3 done" in ann.html
    assert text not in ann.answer(NO, comment=f"Like: {text}").html
    assert read_all_submissions(study).records["comment"].tolist() == ["Like: [withdrawn]."]


def test_details_are_never_sent(client, study):
    add_items(study, [Candidate("Tea is at four.", "wiki", item_details={"hidden": "zebra"})])
    ann = team_at(client, study, items=0)[0]
    assert ann.text == "Tea is at four."
    assert not re.search("zebra|wiki|t[0-9a-f]{16}", ann.html)


def test_requests_are_limited_and_another_site_can_send_none(client, study, monkeypatch):
    ann, bo, _ = team_at(client, study)
    form = ann.form(NO)
    assert ann.post({**form, "comment": "x" * 2001}).status == 422
    assert ann.post({**form, "comment": "x" * app.LARGEST_REQUEST}).status == 413
    assert client.post("/item", data=form).status_code == 403  # as a form on another site sends it
    for response in (client.options("/item"), client.get("/")):
        assert not any(name.startswith(("Access-", "Set-Cookie")) for name, _ in response.headers)
        assert response.headers["Referrer-Policy"] == "no-referrer"
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    monkeypatch.setattr(app, "MOST_REQUESTS", 2)
    monkeypatch.setattr(app, "PER_SECONDS", 3600)
    assert [ann.get().get().post(form).status, bo.get().status, stored(study)] == [429, 200, 0]


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--host", "0.0.0.0"], "--public-url"), (["--public-url", "label.example.org"], "https://")],
)
def test_an_unsafe_address_is_refused_before_anything_listens(cli, study, flags, message):
    assert message in cli("--study", study.path, "serve", *flags, status=2).err
