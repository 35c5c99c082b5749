"""The routes of the page, with its limits and headers.

The page itself holds nothing. Its script sends the link's secret in a header, and shows the screen
that comes back. There is no cookie, so another site cannot make a browser act as an annotator.
"""

import threading
import time
from collections import Counter
from collections.abc import Callable

from flask import Flask, Response, abort, render_template, request

from tercet.annotation.channels.web import screens
from tercet.annotation.channels.web.answers import Unusable, field
from tercet.annotation.channels.web.crowd import read_ids
from tercet.annotation.channels.web.desk import Desk, Refused, Visit
from tercet.annotation.channels.web.overview import Overview
from tercet.core.errors import TercetError
from tercet.study.records.web import find_link

LARGEST_REQUEST = 256 * 1024  # in bytes
MOST_REQUESTS, PER_SECONDS = 300, 10  # for each person

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}

Screen = str | tuple[str, int] | Response


class _RateLimit:
    """Counts each secret's requests, and forgets them all every few seconds."""

    def __init__(self) -> None:
        self._lock, self._since, self._counts = threading.Lock(), time.monotonic(), Counter[int]()

    def allows(self, secret: str) -> bool:
        with self._lock:
            if time.monotonic() - self._since >= PER_SECONDS:
                self._since, self._counts = time.monotonic(), Counter()
            self._counts[hash(secret)] += 1
            return self._counts[hash(secret)] <= MOST_REQUESTS


def make_app(desk: Desk, overview: Overview) -> Flask:
    app, limit = Flask(__name__), _RateLimit()
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_REQUEST
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.globals.update(screens.TEMPLATE_NAMES)

    def for_link(
        show: Callable[[Visit], Screen], before_consent: Callable[[Visit], Screen] = screens.consent
    ) -> Response:
        """Answer for the request's link. The answer leaves only once its transaction is stored."""
        ids = request.headers.get("Tercet-Ids", "")
        secret = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if not limit.allows(f"{secret} {read_ids(ids)}"):
            abort(Response("Too many requests.", 429, {"Retry-After": str(PER_SECONDS)}))
        with desk.turn():
            link = find_link(desk.study, secret)
            if link and link.round is None and not link.is_revoked and request.method == "GET":
                screen: Screen = render_template("curator.html", **overview.latest())
            else:
                try:
                    visit = desk.visit(link, ids)
                    if visit.needs_consent:
                        screen = before_consent(visit)
                    elif visit.ending:  # an answer may be sent again, if its reply was lost
                        is_lost = "uid" in request.form and request.form["uid"] not in visit.done
                        screen = screens.end(visit), 410 if is_lost else 200
                    else:
                        screen = show(visit)
                except Refused as why:
                    words = desk.study.scheme.wording
                    screen = render_template("refused.html", words=words, why=why), 403
        if request.method == "POST":
            desk.make_durable()
        response = app.make_response(screen)
        response.headers["Tercet-Screen"] = "1"  # which no proxy's error page has
        return response

    @app.get("/")
    def page() -> str:
        return render_template("page.html", words=desk.study.scheme.wording)

    @app.get("/welcome")
    def welcome() -> Response:
        return for_link(screens.welcome)

    @app.post("/consent")
    def consent() -> Response:
        def admit(visit: Visit) -> Screen:
            if visit.crowd:
                visit.crowd.admit(visit.account, visit.session)
            return screens.welcome(visit)

        return for_link(screens.welcome, admit)

    @app.get("/no-consent")
    def no_consent() -> Response:
        return for_link(screens.welcome, lambda visit: screens.way_out(visit, "no consent"))

    @app.post("/about")
    def about() -> Response:
        def save_and_start(visit: Visit) -> Screen:
            visit.save_about(request.form.to_dict(flat=False))
            return screens.next_item(visit)

        return for_link(save_and_start)

    @app.get("/guidelines")
    def guidelines() -> Response:
        return for_link(screens.guidelines)

    @app.get("/end")
    def end() -> Response:
        return for_link(screens.end)

    @app.get("/item")
    def item() -> Response:
        uid = request.args.get("uid", "")
        return for_link(
            lambda visit: screens.item(visit, uid) if visit.has(uid) else screens.next_item(visit)
        )

    @app.post("/item")
    def save() -> Response:
        form = request.form.to_dict(flat=False)

        def save_and_show(visit: Visit) -> Screen:
            uid, words = field(form, "uid"), visit.briefing.wording
            if not visit.has(uid):
                return screens.next_item(visit, words.page_item_gone), 410
            try:
                if visit.save(uid, form):
                    return screens.next_item(visit)
            except Unusable as why:
                return Response(str(why), 422, mimetype="text/plain")
            return screens.item(visit, uid, words.page_other_tab), 409

        return for_link(save_and_show)

    @app.errorhandler(TercetError)
    def study_is_unusable(error: TercetError) -> Screen:
        """Such as a full disk. The curator is told, and the page tries again."""
        app.logger.error("%s", error)
        return "The study cannot be used just now.", 503

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    return app
