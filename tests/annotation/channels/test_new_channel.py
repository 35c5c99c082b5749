"""A channel is one class and one line in a table. This one is a tray of notes, held in memory."""

import pytest

import tercet
from tercet.annotation.channels import CHANNELS
from tercet.annotation.rounds.briefing import shown_fields
from tercet.annotation.rounds.channel import Channel, Delivery, Pulled
from tercet.annotation.rounds.intake import Work, take_in
from tests.annotation.kit import NO, YES, study_with_scheme

TEXTS = [
    "Poets are always late.", "The tea is hot.", "It rained all day.", "Pilots love to boast.",
    "A cat slept on the wall.", "Our train leaves at two.",
]  # fmt: skip


class Tray(Channel):
    name = "tray"
    kinds = frozenset({"single"})
    is_pulled = True

    def __init__(self):
        self.notes_out, self.answers = {}, {}

    def deliver(self, study, ledger, *, rebuild):
        for member in ledger.active:
            for note in shown_fields(study, ledger.round, ledger.owed(member.account)):
                self.notes_out[note["uid"]] = member.account, note["text"]
        return Delivery({one.account: [f"tray of {one.account}"] for one in ledger.active})

    def pull(self, study, ledger, *, full):
        work = [
            Work(one, one.account, "answered", self.answers[one.uid], comment="Read twice")
            for one in ledger.assignments
            if one.uid in self.answers
        ]
        return Pulled(take_in(study, ledger.round, work).new if work else 0)

    def erase(self, study, ledger, items):
        for one in ledger.assignments:
            if one.item in items:
                del self.notes_out[one.uid]
        return "The notes are out of the tray."

    def answer(self, decide):
        for uid, (who, text) in self.notes_out.items():
            self.answers.setdefault(uid, decide(who, text))


@pytest.fixture
def tray(monkeypatch):
    monkeypatch.setitem(CHANNELS, "tray", Tray())
    return CHANNELS["tray"]


def test_a_new_channel_takes_a_round_to_a_release(study, cli, tray, tmp_path):
    def run(*words):
        return cli("--study", study.path, *words)

    doubters = {}

    def decide(who, text):
        is_doubter = text == TEXTS[1] and doubters.setdefault(text, who) == who
        return YES if text in TEXTS[::3] or is_doubter else NO

    (tmp_path / "texts.txt").write_text("\n".join(TEXTS))
    run("collect", "file", tmp_path / "texts.txt")
    flags = ("--via", "tray", "--team", "ana,ben,cem", "--adaptive", "--full-share", "0")
    assert "tray of ana" in run("round", "open", *flags).out
    for _ in ("first votes", "tie-breaks"):
        tray.answer(decide)
        run("round", "pull")
    run("round", "close")
    run("adjudicate", "--by", "senior", "--via", "tray", "--split-votes")
    tray.answer(lambda *_: NO)
    run("round", "close")
    run("withdraw", TEXTS[5])
    assert TEXTS[5] not in {text for _, text in tray.notes_out.values()}

    released = tercet.release_study(study, "1.0.0", baselines=False)
    assert tercet.verify_release(released.path).passed
    assert released.manifest.labels["bias"].reached == {"unanimous": 4, "ruling": 1}
    assert [one.via for one in released.manifest.process.rounds] == ["tray"]


def test_a_kind_that_the_channel_cannot_ask_is_refused(tray, tmp_path):
    scheme = 'name = "t"\n[[questions]]\nname = "topics"\nkind = "multiple"\nlabels = ["a", "b"]\n'
    study = study_with_scheme(tmp_path, scheme)
    (tmp_path / "texts.txt").write_text("\n".join(TEXTS))
    tercet.collect_file(study, tmp_path / "texts.txt")
    with pytest.raises(tercet.InputError, match="cannot be asked via tray"):
        tercet.open_round(study, team=["ana", "ben", "cem"], via="tray")
    assert tercet.study_status(study).rounds.empty
    tercet.open_round(study, team=["ana", "ben", "cem"], via="sheets")
    assert len(tercet.study_status(study).rounds) == 1
