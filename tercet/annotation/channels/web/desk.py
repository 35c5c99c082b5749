"""The server's hold on the study: which link is whose, and the rounds that are being worked on."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from tercet.annotation.channels.web.answers import Form, Task, field
from tercet.annotation.channels.web.crowd import Crowd, read_ids
from tercet.annotation.rounds.briefing import Briefing, read_briefing
from tercet.annotation.rounds.live import LiveRound
from tercet.core.attributes import DECLINED, attribute_frame
from tercet.core.errors import TercetError
from tercet.study.folder import Study, open_study
from tercet.study.records.annotators import forgotten_among
from tercet.study.records.attributes import save_attributes
from tercet.study.records.items import read_texts
from tercet.study.records.quotations import WithdrawnTexts, withdrawn_texts
from tercet.study.records.rounds import Round, read_rounds
from tercet.study.records.web import Link, read_given, read_links
from tercet.study.store import ServingStore, now


class Refused(Exception):
    """A link opens nothing. The message tells its holder what to do."""


class _Opened(NamedTuple):
    live: LiveRound
    briefing: Briefing
    crowd: Crowd | None


class Desk:
    """What is known of the study, for as long as no other command writes to it.

    Use it only inside `turn`, which one thread has at a time.

    Attributes:
        readings: how often it has had to read the study anew.
        saves: how many submissions it has stored.
    """

    def __init__(self, study: Study) -> None:
        self._store = ServingStore(study.store.path)
        self.study = replace(study, store=self._store)
        self.readings = self.saves = 0
        self.withdrawn = WithdrawnTexts()
        self._version: int | None = None
        self._rounds: dict[int, Round] = {}
        self._live: dict[int, _Opened] = {}

    @contextmanager
    def turn(self) -> Iterator[None]:
        """One transaction, in which no other command can close a round or withdraw a text."""
        with self._store.connection():
            try:
                with self._store.writing():
                    if (version := self._store.outside_version()) != self._version:
                        self._read_anew()
                        self._version = version
                    yield
            except BaseException:
                self._version = None  # what is in memory may be ahead of what was stored
                raise

    def make_durable(self) -> None:
        self._store.make_durable()

    def _read_anew(self) -> None:
        with suppress(TercetError):  # the curator may be half way through editing a file
            self.study = replace(open_study(self.study.path), store=self._store)
        self._rounds = {one.id: one for one in read_rounds(self.study)}
        self._live, self.withdrawn = {}, withdrawn_texts(self.study)
        self.readings += 1

    def _opened(self, round_: Round) -> _Opened:
        if round_.id not in self._live:
            live = LiveRound(self.study, round_)
            crowd = Crowd(self.study, live) if round_.is_open_call else None
            self._live[round_.id] = _Opened(live, read_briefing(self.study, round_), crowd)
        return self._live[round_.id]

    def prepare(self) -> list[str]:
        """Read the open rounds that have links before anybody waits. Returns their names."""
        served = [r for r in self._rounds.values() if r.is_open and read_links(self.study, r.id)]
        return [self._opened(one).live.round.name for one in served]

    def set_flagged(self, people: Mapping[str, list[str]]) -> None:
        """Take note of who is flagged now, by the name of the round."""
        for live, _, _ in self._live.values():
            if live.dealer and live.round.name in people:
                live.dealer.flagged = set(people[live.round.name])

    def visit(self, link: Link | None, ids: str) -> "Visit":
        """Return the work that a link opens, or refuse it. `ids` is the query of its address."""
        words = self.study.scheme.wording
        if link is None or link.round is None:
            raise Refused(words.page_revoked_link if link else words.page_unknown_link)
        if link.is_revoked:
            raise Refused(words.page_revoked_link)
        if not self._rounds[link.round].is_open:
            raise Refused(words.page_round_closed)
        live, briefing, crowd = self._opened(self._rounds[link.round])
        if crowd:
            return self._visit_of_participant(live, briefing, crowd, ids)
        if link.account is None or link.account not in live.people:
            raise Refused(words.page_not_in_round)
        return Visit(self, live, briefing, link.account)

    def _visit_of_participant(
        self, live: LiveRound, briefing: Briefing, crowd: Crowd, ids: str
    ) -> "Visit":
        account, session = read_ids(ids) or ("", "")
        known = crowd.participants.get(account)
        is_forgotten = not known and forgotten_among(self.study, [account])
        if not account or is_forgotten or (known and known.session != session):
            raise Refused(briefing.wording.crowd_no_ids)
        if known and not known.ending and account not in live.people:
            raise Refused(briefing.wording.page_not_in_round)
        if known:
            crowd.move_on(account)
        return Visit(self, live, briefing, account, crowd, session)

    def close(self) -> None:
        self._store.close()


@dataclass
class Visit:
    """One person's work in one round, during one request. It reaches nobody else's."""

    desk: Desk
    live: LiveRound
    briefing: Briefing
    account: str
    crowd: Crowd | None = None
    session: str = ""

    @property
    def needs_consent(self) -> bool:
        return self.crowd is not None and self.account not in self.crowd.participants

    @property
    def ending(self) -> str | None:
        """Why a participant's part is over, if it is."""
        participant = self.crowd.participants.get(self.account) if self.crowd else None
        return participant.ending if participant else None

    @property
    def total(self) -> int:
        """The items in all, with the batch that follows a participant's test."""
        crowd = self.crowd
        to_come = crowd.call.batch if crowd and not crowd.has_batch(self.account) else 0
        return len(self.done) + len(self.owed) + to_come

    @cached_property
    def owed(self) -> dict[str, None]:
        return self.live.owed[self.account]

    @cached_property
    def done(self) -> list[str]:
        return self.live.done[self.account]

    def has(self, uid: str) -> bool:
        return uid in self.owed or uid in self.done

    def task(self, uid: str) -> Task:
        item, questions = self.live.entries[uid].assignment.item, self.briefing.questions
        if self.briefing.is_adjudication:
            to_rule_on = self.live.round.settings["to_rule_on"][item]
            questions = [one for one in questions if one.name in to_rule_on]
        return Task(self.briefing, questions, read_texts(self.desk.study, [item])[item])

    def save(self, uid: str, form: Form) -> bool:
        """Store what the form hands in, unless it is stored already.

        The form says how many submissions on the item it was drawn after. That tells a correction
        from a request that was sent twice, and from an old form in another tab.

        Returns:
            False if it was left out, because another answer was given after the form was drawn.

        Raises:
            Unusable: the form is not filled in.
        """
        given = self.task(uid).read(form, self.desk.withdrawn)
        earlier = read_given(self.desk.study, self.live.entries[uid].assignment)
        last = earlier[-1] if earlier else None
        if last and last.says == given.says:
            return True
        if field(form, "after") != str(len(earlier)):
            return False
        moment, seconds = now(), given.seconds
        if last:  # a correction must rank last even if the clock was set back
            moment = max(moment, (last.submitted_at or 0) + 1)
            seconds = (last.seconds or 0) + (seconds or 0) or None
        self.live.take(uid, given._replace(seconds=seconds, submitted_at=moment))
        self.desk.saves += 1
        if self.crowd:
            self.crowd.move_on(self.account)
        return True

    def save_about(self, form: Form) -> None:
        """Store what a participant says of themselves. Only the offered answers are taken."""
        questions = self.crowd.call.about if self.crowd else {}
        rows = [
            (self.account, name, answer if answer in offered else DECLINED)
            for number, (name, offered) in enumerate(questions.items())
            if (answer := field(form, f"about-{number}"))
        ]
        if rows:
            save_attributes(self.desk.study, attribute_frame(rows))
