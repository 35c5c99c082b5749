"""A study with simulated votes, and an imitation of an OpenAI-compatible server on loopback."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.annotation.kit import NO, YES
from tests.release.studies import label


class Imitation(ThreadingHTTPServer):
    """`respond(text, body)` gives a reply's content, a whole choice, or a status with its body."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.headers, self.texts = [], [], []
        self.respond = self.rightly

    @staticmethod
    def rightly(text, body=None):
        return json.dumps(YES if "often" in text else {**NO, "category": None})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text = json.loads(body["messages"][1]["content"].split("\n")[0])["text"]
        self.server.requests.append(body)
        self.server.headers.append(self.headers)
        self.server.texts.append(text)
        reply = self.server.respond(text, body)
        if isinstance(reply, str):
            reply = {"message": {"content": reply}, "finish_reason": "stop"}
        if isinstance(reply, dict):
            reply = 200, {"model": "tiny-2024", "choices": [reply], "usage": {"total_tokens": 7}}
        status, document, *sent = reply
        data = json.dumps(document).encode()
        with suppress(OSError):  # the client has given up
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.send_header("Retry-After-Ms", "5")
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(data[: sent[0]] if sent else data)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with Imitation() as imitation:
        threading.Thread(target=imitation.serve_forever, args=(0.01,), daemon=True).start()
        yield imitation
        imitation.shutdown()


@pytest.fixture
def voted(study):
    return label(study, range(60))
