"""The page in this process and as a real server, and a visitor who uses it without a browser."""

import re
import subprocess
import sys
from contextlib import closing, contextmanager
from html import unescape

from tercet.annotation.channels.web.app import make_app
from tercet.annotation.channels.web.desk import Desk
from tercet.annotation.channels.web.overview import Overview
from tercet.study.records.submissions import study_votes

TEAM = ["ann", "bo", "cy"]


@contextmanager
def in_process(study):
    with closing(Desk(study)) as desk:
        yield make_app(desk, Overview(desk)).test_client()


class Server:
    """``tercet serve`` in a process of its own. After `kill`, `start` takes the same port."""

    def __init__(self, study):
        self.study, self.port = study, 0

    def start(self):
        command = ["--study", str(self.study.path), "serve", "--port", str(self.port)]
        self.process = subprocess.Popen(
            [sys.executable, "-m", "tercet", *command],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.first_line = self.process.stdout.readline()
        assert self.first_line.startswith("Serving"), self.first_line + self.kill()
        self.port = int(self.first_line.rsplit(":", 1)[1])
        return self

    def kill(self):
        """Returns all that it wrote."""
        self.process.kill()
        return self.first_line + self.process.communicate()[0]

    __enter__ = start

    def __exit__(self, *error):
        if self.process.returncode is None:
            self.kill()


class Visitor:
    """Does with a link what the page's script does. `html` is the screen that it was last sent."""

    def __init__(self, client, link):
        address, secret = link.split("#")
        self.client = client
        self.headers = {"Authorization": f"Bearer {secret}"}
        self.headers["Tercet-Ids"] = address.partition("?")[2]

    def get(self, path="item"):
        return self._shown(self.client.get(f"/{path}", headers=self.headers))

    def post(self, form, path="item"):
        return self._shown(self.client.post(f"/{path}", data=form, headers=self.headers))

    def _shown(self, response):
        self.html, self.status = response.text, response.status_code
        return self

    def _found(self, pattern):
        found = re.search(pattern, self.html, re.DOTALL)
        return unescape(found[1]) if found else None

    @property
    def uid(self):
        return self._found(r'name="uid" value="(\w+)"')

    @property
    def text(self):
        return self._found(r'<p id="text"[^>]*>(.*?)</p>')

    def form(self, answers, **fields):
        """The form on the screen, filled in. The answers can be "skip"."""
        given = (
            {"skip": "yes"} if answers == "skip" else {f"answer-{q}": answers[q] for q in answers}
        )
        return {
            "uid": self.uid,
            "after": self._found(r'name="after" value="(\d+)"'),
            **given,
            **fields,
        }

    def answer(self, answers, **fields):
        return self.post(self.form(answers, **fields))

    def finish(self, decide):
        """Answer all that is owed, by `decide(text)`. Returns the texts."""
        texts = []
        self.get()
        while self.uid:
            texts.append(self.text)
            assert self.answer(decide(self.text)).status == 200, self.html
        return texts


def votes_of(study):
    """Return each vote's label, by annotator, item and question."""
    votes = study_votes(study)
    return dict(
        zip(
            map(tuple, votes[["annotator", "item", "question"]].values), votes["label"], strict=True
        )
    )
