"""An open call, with simulated participants on the page in this process."""

import csv
import json
import os
import random
import re
import time
from collections import Counter

import pytest

import tercet
from tercet.study.records.attributes import read_attributes
from tercet.study.records.web import save_address
from tercet.study.store import now
from tests.annotation.channels.web.kit import Visitor, in_process
from tests.annotation.kit import NO, YES, add_controls, add_sentences, study_with_scheme
from tests.annotation.rounds.test_other_kinds import CONTROL, SCHEME, answers

CONSENT = "We keep your answers, and *publish* them under a pseudonym."


def with_terms(study, batch, test=0, consent=CONSENT):
    path = study.path / "study.toml"
    text = path.read_text().replace('consent = ""', f'consent = "{consent}"')
    text = text.replace("batch = 30", f"batch = {batch}").replace("test = 0\n", f"test = {test}\n")
    path.write_text(text.replace("# about =", "about =").replace("# pay_per_item", "pay_per_item"))
    return tercet.open_study(study.path)


def opened(study, **options):
    save_address(study, "https://label.example.org")
    name = tercet.open_round(study, via="prolific", **options).name
    return json.loads((study.path / "rounds" / name / "prolific.json").read_text())


def ids(number):
    return f"{number:024x}", f"5{number:023x}"


def link_for(offer, number):
    """Fill in the address as Prolific does."""
    link = offer["external_study_url"].replace("{{%STUDY_ID%}}", "7" * 24)
    person, session = ids(number)
    return link.replace("{{%PROLIFIC_PID%}}", person).replace("{{%SESSION_ID%}}", session)


def arrive(client, offer, number):
    return Visitor(client, link_for(offer, number)).get("welcome").post({}, "consent").get()


def code_shown(visitor, offer):
    """Return the position of the screen's code among those in the study file."""
    found = re.search(r"app\.prolific\.com/submissions/complete\?cc=(\w+)", visitor.html)
    return found and [one["code"] for one in offer["completion_codes"]].index(found[1])


FINISHED, NO_CONSENT, FAILED, NO_WORK = range(4)


def export(folder, statuses):
    path = folder / "export.csv"
    with path.open("w", newline="") as file:
        rows = [(*ids(number)[::-1], status, "31") for number, status in statuses.items()]
        csv.writer(file).writerows([("Submission id", "Participant id", "Status", "Age"), *rows])
    os.utime(path, (time.time() + 10**6,) * 2)  # after everybody, wherever the test's clock is
    return path


@pytest.fixture
def wait(monkeypatch):
    """Puts the clock forward by some minutes."""
    passed = [0]
    for module in ("web.crowd", "web.prolific", "web.prolific.pay"):
        monkeypatch.setattr(f"tercet.annotation.channels.{module}.now", lambda: now() + passed[0])
    return lambda minutes: passed.__setitem__(0, passed[0] + minutes * 60_000_000)


def test_a_crowd_of_sixty_finishes_an_adaptive_round(study, tmp_path, cli, wait):
    study = with_terms(study, batch=8, test=3)
    add_controls(study, 6)
    items = add_sentences(study, 100)
    offer = opened(study, adaptive=True)
    roles = ["refuses", "fails", "leaves", "returns", "is rejected", "is unknown"] * 3
    roles += ["works"] * 18
    random.Random(0).shuffle(roles)
    roles += ["works"] * 24
    seen, statuses, finished = {}, {}, set()

    def view(number):
        slips = random.Random(number)
        return lambda text: YES if "9000" not in text and slips.random() < 0.15 else NO

    with in_process(study) as client:
        for number, role in enumerate(roles):
            if number == 36:
                wait(offer["maximum_allowed_time"] + 6)
                tercet.import_files(study, export(tmp_path, statuses))
            if role == "refuses":
                person = Visitor(client, link_for(offer, number)).get("no-consent")
                assert code_shown(person, offer) == NO_CONSENT
                statuses[number] = "RETURNED"
                continue
            person = arrive(client, offer, number)
            if role in ("leaves", "returns"):
                seen[number] = [person.text, *(person.answer(NO).text for _ in range(5))][:5]
                statuses[number] = "TIMED-OUT" if role == "leaves" else "RETURNED"
                continue
            wait(1)
            seen[number] = person.finish((lambda _: YES) if role == "fails" else view(number))
            code = code_shown(person, offer)
            assert code in ([FAILED] if role == "fails" else [FINISHED, NO_WORK])
            finished |= {number} if code == FINISHED else set()
            if role != "is unknown":
                waits = "AWAITING REVIEW" if code == FINISHED else "RETURNED"
                statuses[number] = "REJECTED" if role == "is rejected" else waits
    assert all(len(set(texts)) == len(texts) for texts in seen.values())
    assert {len(seen[n]) for n, role in enumerate(roles) if role == "fails"} == {3}
    assert Counter(len(seen[n]) for n in finished).most_common(1)[0][0] == 3 + 8 + 1

    run = ("--study", study.path)
    assert "has not confirmed" in cli(*run, "round", "close", status=1).err
    said = cli(*run, "import", export(tmp_path, statuses)).out
    assert all(f"{status} 3" in said for status in ("rejected", "unknown", "timed out"))
    closed = tercet.close_round(study)
    votes = tercet.study_votes(study).query("question == 'bias'")
    voters = {int(name, 16) for name in votes["annotator"].unique()}
    assert {roles[number] for number in voters} == {"works", "leaves"}
    assert set(votes["item"]) == set(items)
    for _, own in votes.groupby("item", observed=True):
        assert own["annotator"].is_unique
        assert len(own) >= (3 if own["label"].nunique() > 1 else 2)
    assert "tie-break" in set(votes["reason"])

    folder = study.path / "rounds" / "r1"
    approved = {n for n in finished if roles[n] == "works"}
    assert (folder / "approve.csv").read_text().split() == [ids(n)[1] for n in sorted(approved)]
    bonuses = {
        ids(n)[0]: len(texts) * 0.08
        for n, texts in seen.items()
        if texts and statuses.get(n) in ("RETURNED", "TIMED-OUT")
    }
    assert len(bonuses) >= 9
    lines = [f"{who},{amount:.2f}" for who, amount in bonuses.items()]
    assert (folder / "bonuses.csv").read_text().split() == lines
    total = len(approved) * offer["reward"] / 100 + sum(bonuses.values())
    assert closed.pay["pay"].sum() == pytest.approx(total)
    assert re.search(r"The median time is 1\.\d minutes", closed.status.notes[1])
    assert len(tercet.study_annotators(study)) == 57
    assert "(vote" not in cli(*run, "round", "status").out

    (folder / "bonuses.csv").write_text(typed := f"{lines[0]}\n")
    assert "Rename it" in cli(*run, "round", "close", status=2).err
    (folder / "bonuses.csv").rename(folder / "bonuses-paid.csv")
    cli(*run, "round", "close")
    assert (folder / "bonuses-paid.csv").read_text() == typed
    assert (folder / "bonuses.csv").read_text().split() == lines


@pytest.fixture
def small(study):
    study = with_terms(study, batch=2)
    add_sentences(study, 2, licence="CC0-1.0")
    offer = opened(study)
    with in_process(study) as client:
        yield study, offer, client


def test_the_study_file_has_the_reward_in_cents_and_pays_for_reading(small):
    study, offer, _ = small
    reading = len(f"{CONSENT} {study.guidelines}".split()) / 200
    assert offer["reward"] == pytest.approx(100 * (2 * 0.08 + reading * 15 / 60), rel=0.1)
    minutes = offer["estimated_completion_time"]
    assert offer["maximum_allowed_time"] >= 2 + 2 * minutes + 2 * minutes**0.5
    assert offer["total_available_places"] == 3
    assert offer["external_study_url"].startswith(
        "https://label.example.org/?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID="
    )


def test_nothing_is_shown_or_kept_before_consent(small):
    study, offer, client = small
    person = Visitor(client, link_for(offer, 1))
    for path in ("welcome", "item", "end", "guidelines"):
        assert "<em>publish</em>" in person.get(path).html
    assert "I agree" in person.post({"about-0": "English"}, "about").html
    assert code_shown(person.get("no-consent"), offer) == NO_CONSENT
    assert tercet.study_annotators(study).empty


def test_only_their_own_ids_bring_somebody_back(small):
    _, offer, client = small
    arrive(client, offer, 1).answer(NO)
    assert "1 of 2 done" in arrive(client, offer, 1).html
    other_session = link_for(offer, 1).replace(ids(1)[1], ids(2)[1])
    for link in (other_session, offer["external_study_url"]):
        assert Visitor(client, link).post({}, "consent").status == 403
    person = arrive(client, offer, 1)
    last = person.form(NO)
    assert [person.post(last).status, person.post(last).status] == [200, 200]
    assert code_shown(arrive(client, offer, 1), offer) == FINISHED


def test_an_abandoned_batch_goes_back_only_after_prolifics_limit(small, wait):
    study, offer, client = small
    slow = arrive(client, offer, 1).answer(NO)
    form = slow.form(NO)
    for number in (2, 3):
        arrive(client, offer, number).finish(lambda _: NO)
    wait(offer["maximum_allowed_time"])
    assert code_shown(arrive(client, offer, 4), offer) == NO_WORK
    wait(6)
    assert "need 1 more place" in tercet.round_status(study)[0].notes[-1]
    assert len(arrive(client, offer, 5).finish(lambda _: NO)) == 1
    assert (slow.post(form).status, code_shown(slow, offer)) == (410, None)
    assert "Your time is up" in slow.html
    assert len(tercet.study_votes(study)) == 2 * 3 * 2


def test_a_rejection_can_be_undone_and_an_early_export_voids_nobody(small, tmp_path):
    study, offer, client = small
    for number in (1, 2):
        arrive(client, offer, number).finish(lambda _: NO)
    early = export(tmp_path, {1: "REJECTED"})
    os.utime(early, (0, 0))
    for _ in range(2):
        tercet.import_files(study, early)
        assert set(tercet.study_votes(study)["annotator"]) == {ids(2)[0]}
        assert tercet.round_status(study)[0].owed == 4
    tercet.import_files(study, export(tmp_path, {1: "APPROVED", 2: "AWAITING REVIEW"}))
    assert len(tercet.study_votes(study, which="first-pass")) == 8
    assert tercet.round_status(study)[0].owed == 2
    with pytest.raises(tercet.InputError, match="right study"):
        tercet.import_files(study, export(tmp_path, {9: "APPROVED"}))
    tercet.close_round(study, force=True)
    with pytest.raises(tercet.InputError, match="reopen"):
        tercet.import_files(study, export(tmp_path, {1: "APPROVED", 2: "REJECTED"}))
    assert len(tercet.study_votes(study)) == 8
    tercet.reopen_round(study, "r1")
    tercet.import_files(study, export(tmp_path, {1: "APPROVED", 2: "REJECTED"}))
    assert len(tercet.study_votes(study)) == 4


def test_the_card_states_consent_and_pay_and_a_forgotten_id_is_not_let_in(small, tmp_path, wait):
    study, offer, client = small
    for number in range(3):
        person = arrive(client, offer, number)
        wait(10)
        person.finish(lambda text: YES if "0" in text else NO)
    tercet.import_files(study, export(tmp_path, dict.fromkeys(range(3), "APPROVED")))
    made = tercet.release_study(study, "1.0.0", baselines=False)
    tercet.verify_release(made.path)
    card = (made.path / "README.md").read_text()
    assert "3 participants from Prolific agreed" in card
    hourly = float(re.search(r"10\.\d minutes a batch, that is ([\d.]+) USD an hour", card)[1])
    assert hourly == pytest.approx(offer["reward"] / 100 * 6, rel=0.05)
    assert ids(1)[0] not in (made.path / "manifest.json").read_text() + card

    tercet.forget_annotator(study, ids(1)[0])
    assert Visitor(client, link_for(offer, 1)).post({}, "consent").status == 403
    assert len(arrive(client, offer, 7).finish(lambda _: NO)) == 2


def test_optional_questions_become_attributes(small):
    study, offer, client = small
    for number, answer in enumerate(["English", "Prefer not to say", ""]):
        assert arrive(client, offer, number).post({"about-0": answer}, "about").uid
    assert read_attributes(study).to_numpy().tolist() == [
        [ids(0)[0], "First language", "English"],
        [ids(1)[0], "First language", "(prefer not to say)"],
    ]


def test_a_round_needs_consent_controls_for_its_test_and_a_public_address(study, cli):
    add_sentences(study, 2)
    command = ("--study", study.path, "round", "open", "--via", "prolific")
    assert "must consent" in cli(*command, status=2).err
    with_terms(study, batch=2, test=1)
    assert "needs 1 control" in cli(*command, status=2).err
    add_controls(study, 1)
    assert "nobody can be named" in cli(*command, "--team", "a,b,c", status=2).err
    assert "3 places" in cli(*command, "--dry-run").out
    assert "--public-url" in cli(*command).err
    assert not (study.path / "rounds" / "r1" / "prolific.json").exists()
    assert "6 submissions owed" in cli(*command[:3], "status").out
    save_address(study, "https://label.example.org")
    cli(*command[:3], "pull")
    assert (study.path / "rounds" / "r1" / "prolific.json").exists()


def test_only_people_who_worked_or_came_are_counted(small, tmp_path):
    study, offer, client = small
    arrive(client, offer, 1).answer(NO)
    arrive(client, offer, 2)
    path = export(tmp_path, {1: "RETURNED", 2: "RETURNED"})
    assert "The work of 1 participant is" in " ".join(tercet.import_files(study, path).report)
    ages = tercet.import_attributes(study, path).attributes
    assert ages[["stated", "missing"]].to_numpy().tolist() == [[2, 0]]


def test_the_test_forgives_an_edge_and_wording(tmp_path):
    study = with_terms(study_with_scheme(tmp_path, SCHEME), batch=2, test=2)
    add_controls(study, 2, answers(CONTROL))
    add_sentences(study, 4)
    offer = opened(study)
    marks = {FINISHED: "[[0, 1, 0], [7, 7, 1]]", FAILED: "[[0, 7, 0]]"}  # "The baker" and "dawn"
    with in_process(study) as client:
        for number, (ending, words) in enumerate(marks.items()):
            person = arrive(client, offer, number)
            person.finish(lambda _, words=words: {"early": "yes", "words": words, "why": "Dawn."})
            assert code_shown(person, offer) == ending
