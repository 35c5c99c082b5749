"""Takes the participants of an open call from their consent to their completion code."""

import re
from urllib.parse import parse_qs

from tercet.annotation.rounds.ledger import compared_questions
from tercet.annotation.rounds.live import LiveRound
from tercet.annotation.rounds.quality import is_right, known_answers, passes
from tercet.core.submissions import CONTROL
from tercet.study.folder import Study
from tercet.study.records.annotators import read_exclusions
from tercet.study.records.participants import (
    Ending,
    Participant,
    call_of,
    read_participants,
    save_participant,
)
from tercet.study.records.rounds import Plan
from tercet.study.store import now

ID_NAMES = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
_ID = re.compile("[0-9a-f]{24}")


def read_ids(query: str) -> tuple[str, str] | None:
    """Return the participant's id and that of their session, if the address has both."""
    given = parse_qs(query)
    account, _, session = (given.get(name, [""])[0].lower() for name in ID_NAMES)
    return (account, session) if _ID.fullmatch(account) and _ID.fullmatch(session) else None


class Crowd:
    """The participants of one live round. It lasts as long as that does."""

    def __init__(self, study: Study, live: LiveRound) -> None:
        self._study, self._live = study, live
        self.call = call_of(live.round)
        self.participants = read_participants(study, live.round)
        self._known = known_answers(study, live.round).filter(self.call.test, axis=0)

    def admit(self, account: str, session: str) -> None:
        """Record somebody's consent, and give them the test or their batch."""
        live = self._live
        for late in [p for p in self.participants.values() if p.is_overdue(self.call, now())]:
            self._end(late, "out of time")
        name = live.join(account)
        participant = self._saved(Participant(account, session, now()))
        if name is None or name in read_exclusions(self._study) or not live.vacant:
            return self._end(participant, "no work left")
        test = [item for item in self.call.test if item not in live.retired]
        live.assign([Plan(item, account, CONTROL) for item in test])
        return self.move_on(account)

    def move_on(self, account: str) -> None:
        """Take the step that the participant's work, or the clock, now calls for."""
        live, participant = self._live, self.participants[account]
        if participant.ending or account not in live.people:
            return
        if participant.is_overdue(self.call, now()):
            self._end(participant, "out of time")
        elif live.owed[account]:
            return
        elif self.has_batch(account):
            self._end(participant, "finished")
        elif not self._has_passed(account):
            self._end(participant, "failed the test")
        elif not live.give_batch(account, self.call.batch):
            self._end(participant, "no work left")

    def has_batch(self, account: str) -> bool:
        uids = [*self._live.done[account], *self._live.owed[account]]
        return any(self._live.entries[uid].assignment.reason != CONTROL for uid in uids)

    def _has_passed(self, account: str) -> bool:
        entries = [self._live.entries[uid] for uid in self._live.done[account]]
        entries = [one for one in entries if one.assignment.item in self._known.index]
        questions, right = compared_questions(self._study.scheme), []
        for entry in (one for one in entries if one.state == "answered"):
            given = dict(zip(questions, entry.answers or (), strict=True))
            known = self._known.loc[entry.assignment.item].to_dict()
            right.append(is_right(self._study.scheme, given, known))
        share = sum(right) / len(right) if right else 0
        return not entries or passes(self._live.round, len(right), share, len(entries))

    def _end(self, participant: Participant, ending: Ending) -> None:
        self._saved(participant._replace(ending=ending, ended_at=now()))
        if ending != "finished":
            self._live.leave(participant.account)

    def _saved(self, participant: Participant) -> Participant:
        save_participant(self._study, self._live.round, participant)
        self.participants[participant.account] = participant
        return participant
