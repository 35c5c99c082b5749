"""Simulated annotators on a real Label Studio, and a proxy that loses replies."""

import os
import re
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx

from tercet.annotation.channels.label_studio.access import GUARD_HEADER
from tercet.annotation.channels.label_studio.client import CURATOR_EMAIL, read_secrets

_TLS = httpx.create_ssl_context()  # slow to make, so every client shares it


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def result(answers, kind="choices"):
    return [
        {"from_name": name, "to_name": "text", "type": "textarea", "value": {"text": [value]}}
        if name == "comment" or kind == "textarea"
        else {
            "from_name": name,
            "to_name": "text",
            "type": "choices",
            "value": {"choices": [value]},
        }
        for name, value in answers.items()
    ]


def project_of(link):
    return int(re.search(r"/projects/(\d+)/", link)[1])


class Account:
    """One person, signed in with the password that Tercet gave them. `token` is the curator's."""

    def __init__(self, host, email=CURATOR_EMAIL):
        secrets = read_secrets(host)
        self.email, self.password, self.url = email, secrets["passwords"][email], secrets["url"]
        with httpx.Client(base_url=self.url, trust_env=False, timeout=120) as browser:
            browser.get("/user/login/")
            form = {"email": email, "password": self.password, "persist_session": "on"}
            form["csrfmiddlewaretoken"] = browser.cookies["csrftoken"]
            assert browser.post("/user/login/", data=form).status_code == 302
        self.token = secrets["token"]
        self._cookies = "; ".join(map("=".join, browser.cookies.items()))

    def ask(self, method, path, **options):
        """Send a request as this person, and return the reply whatever it is."""
        headers = {"Cookie": self._cookies, **options.pop("headers", {})}
        request = httpx.Request(method, self.url + path, headers=headers, **options)
        with httpx.Client(timeout=600, trust_env=False, verify=_TLS) as client:
            return client.send(request)

    def call(self, method, path, **options):
        reply = self.ask(method, f"/api/{path}", **options)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def tasks(self, link):
        """Export a project, which only the curator can do."""
        path = f"projects/{project_of(link)}/export?exportType=JSON&download_all_tasks=true"
        found = self.call("GET", path, headers={"Authorization": f"Token {self.token}"})
        return sorted(found, key=lambda task: task["id"])

    def answer(self, task, answers, **more):
        body = {"result": result(answers), "lead_time": 6.0, **more}
        return self.call("POST", f"tasks/{task['id']}/annotations/", json=body)["id"]

    def edit(self, annotation, answers):
        self.call("PATCH", f"annotations/{annotation}/", json={"result": result(answers)})

    def finish(self, link, decide):
        for task in self.tasks(link):
            if not task["annotations"]:
                self.answer(task, decide(task["data"]["text"]))


_BOX_OF_WORDS = """(element, words) => {
    const nodes = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    while (nodes.nextNode() && !nodes.currentNode.data.includes(words));
    const range = new Range(), at = nodes.currentNode.data.indexOf(words);
    range.setStart(nodes.currentNode, at);
    range.setEnd(nodes.currentNode, at + words.length);
    const box = range.getBoundingClientRect();
    return [box.left, box.right, box.top + box.height / 2];
}"""


class Screen:
    """The labelling screen, as somebody who follows their link and signs in meets it."""

    def __init__(self, page, account, link):
        self.page = page
        page.goto(link)
        self.picture("sign-in")
        page.fill("input[name=email]", account.email)
        page.fill("input[name=password]", account.password)
        page.keyboard.press("Enter")
        page.locator(".tercet-guide").first.wait_for()
        self.instructions = page.locator("body").inner_text()
        self.picture("instructions")
        page.keyboard.press("Escape")
        page.locator(".tercet-text").wait_for()
        page.wait_for_timeout(700)

    @property
    def text(self):
        return self.page.locator(".tercet-text").inner_text().strip()

    def shows(self, words):
        return self.page.locator(".tercet").get_by_text(words).first.is_visible()

    def press(self, keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.page.wait_for_timeout(250)

    def drag_over(self, words):
        left, right, middle = self.page.locator(".tercet-text").evaluate(_BOX_OF_WORDS, words)
        self.page.mouse.move(left + 1, middle)
        self.page.mouse.down()
        self.page.mouse.move(right - 1, middle, steps=4)
        self.page.mouse.up()
        self.page.wait_for_timeout(400)

    def hand_in(self, keys="Control+Enter", *, last=False):
        before = self.text
        with self.page.expect_response(lambda reply: "/annotations" in reply.url and reply.ok):
            self.page.keyboard.press(keys)
        if not last:
            self.page.locator(".tercet-text").filter(has_not_text=before.split("\n")[0]).wait_for()
            self.page.wait_for_timeout(700)
        return before

    def picture(self, name):
        if folder := os.environ.get("TERCET_SCREENSHOTS"):
            self.page.screenshot(path=Path(folder) / f"{name}.png")


@contextmanager
def proxy(url, fault, hides=""):
    """Pass requests on to the test's own server. Once the server has answered,
    `fault(method, path)` may return a status to send in place of its reply."""

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = httpx.request(
                self.command, url + self.path, content=body, headers=dict(self.headers),
                timeout=600, trust_env=False,
            )  # fmt: skip
            status = fault(self.command, self.path)
            content = b"<html>Gateway Time-out</html>" if status else reply.content
            self.send_response(status or reply.status_code)
            self.send_header("Content-Type", "text/html" if status else "application/json")
            if hides != GUARD_HEADER:
                self.send_header(GUARD_HEADER, reply.headers[GUARD_HEADER])
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_DELETE = forward

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.handle_error = lambda *_: None  # the client may have been killed
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()
