"""The figures on the curator's page, and who is flagged, kept fresh while the server runs.

They take seconds on a large study. Another process works them out, so that no annotator waits.
"""

import logging
import os
import pickle
import subprocess
import sys
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from tercet.annotation.channels.web.desk import Desk
from tercet.annotation.rounds.progress import RoundStatus, describe_round
from tercet.core.errors import TercetError
from tercet.core.submissions import standing_rows
from tercet.study.folder import Study, open_study
from tercet.study.records.items import read_texts
from tercet.study.records.rounds import Round, read_rounds
from tercet.study.records.submissions import read_all_submissions

NEWEST_COMMENTS = 50
# The shortest rests between two counts, in seconds: while the page is watched, and otherwise.
_REST_WATCHED, _REST_UNWATCHED = 5, 60
_WATCHED_SECONDS = 30
_REST_PER_SECOND_OF_WORK = 4


class Comment(NamedTuple):
    annotator: str
    status: str
    text: str
    comment: str


class RoundOverview(NamedTuple):
    """A round's status without its links, and its comments, newest first."""

    status: RoundStatus
    comments: list[Comment]


def read_overview(study: Study) -> list[RoundOverview]:
    """Describe the open rounds of every channel, or else the last round."""
    with study.store.reading():
        rounds = [one for one in read_rounds(study) if one.kind.is_assigned]
        return [
            RoundOverview(describe_round(study, one, None), _comments(study, one))
            for one in [one for one in rounds if one.is_open] or rounds[-1:]
        ]


def _comments(study: Study, round_: Round) -> list[Comment]:
    records = read_all_submissions(study, round_).records
    records = records.iloc[standing_rows(records)]
    newest = records[records["comment"] != ""][::-1][:NEWEST_COMMENTS]
    texts = read_texts(study, newest["item"].tolist())
    return [
        Comment(row.annotator, row.status, texts.get(row.item, ""), row.comment)
        for row in newest.itertuples()
    ]


def count_for_server(path: str) -> None:
    """The other process: write the overview, or the fault, to standard output."""
    if hasattr(os, "nice"):
        os.nice(10)
    try:
        result: list[RoundOverview] | str = read_overview(open_study(path))
    except TercetError as error:
        result = str(error)
    with suppress(BrokenPipeError):  # the server has gone
        sys.stdout.buffer.write(pickle.dumps(result))


class Overview(threading.Thread):
    """Counts again after each change, as often as is cheap."""

    def __init__(self, desk: Desk) -> None:
        super().__init__(daemon=True)
        self._desk, self._stopped = desk, threading.Event()
        self._asked_at: float | None = None
        self._counted_state = (0, 0)
        self._counted: dict[str, Any] = {}
        self._process: subprocess.Popen[bytes] | None = None

    def latest(self) -> dict[str, Any]:
        """Return what the curator's template needs. Call it in a turn at the desk."""
        self._asked_at = time.monotonic()
        # After another command's change, the old count could show a text that is withdrawn.
        is_safe = self._counted_state[0] == self._desk.readings
        return {"study": self._desk.study.settings.name, **(self._counted if is_safe else {})}

    def run(self) -> None:
        ended, took, saves = time.monotonic(), 0.0, 0
        while not self._stopped.wait(0.2):
            state, now = (self._desk.readings, self._desk.saves), time.monotonic()
            if self._asked_at is not None and now - self._asked_at < _WATCHED_SECONDS:
                is_blank = state[0] != self._counted_state[0]
                is_due, rest = state != self._counted_state, 0 if is_blank else _REST_WATCHED
            else:
                is_due, rest = state[1] != saves, _REST_UNWATCHED
            if is_due and now - ended >= max(rest, took * _REST_PER_SECOND_OF_WORK * bool(rest)):
                self._count(state)
                ended, saves = time.monotonic(), state[1]
                took = ended - now

    def _count(self, state: tuple[int, int]) -> None:
        started = datetime.now(UTC)
        code = f"import sys, {__name__} as job; job.count_for_server(sys.argv[1])"
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", code, str(self._desk.study.path)],
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl+C is for the server, which stops it
        )
        written = self._process.communicate()[0]
        if self._stopped.is_set():
            return
        failed = "The figures could not be worked out. Run `tercet round status` to see why."
        result = failed if self._process.returncode else pickle.loads(written)
        try:
            with self._desk.turn():
                self._counted_state = state
                if isinstance(result, str):
                    self._counted = {"fault": result}
                else:
                    self._counted = {"rounds": result, "counted_at": started}
                    self._desk.set_flagged({one.name: one.flagged for one, _ in result})
        except TercetError as error:
            logging.getLogger(__name__).error("%s", error)

    def stop(self) -> None:
        self._stopped.set()
        while self.is_alive():
            if self._process:
                self._process.kill()
            self.join(0.2)
