"""Runs the page."""

import logging
import socket
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from urllib.parse import urlsplit

from waitress.server import create_server

from tercet.annotation.channels.web.app import LARGEST_REQUEST, make_app
from tercet.annotation.channels.web.desk import Desk
from tercet.annotation.channels.web.links import DEFAULT_HOST, DEFAULT_PORT
from tercet.annotation.channels.web.overview import Overview
from tercet.annotation.rounds.channel import is_loopback
from tercet.core.errors import InputError
from tercet.study.folder import Study
from tercet.study.records.web import save_address
from tercet.study.store import one_command

MOST_CONNECTIONS = 500  # Windows can watch 512 at once
_IDLE_SECONDS = 30


@dataclass(frozen=True)
class Serving:
    """A server that has started. It holds no secret, so it can be logged.

    Attributes:
        url: what every link starts with.
        rounds: the names of the open rounds that it serves. Later ones are served too.
    """

    url: str
    rounds: list[str]
    warnings: list[str]


def serve(
    study: Study,
    *,
    port: int = DEFAULT_PORT,
    host: str = DEFAULT_HOST,
    public_url: str | None = None,
    on_start: Callable[[Serving], object] = lambda serving: None,
) -> None:
    """Serve the rounds via ``web`` and ``prolific``, until the process is interrupted.

    Other commands may use the study meanwhile. It is safe to stop at any moment.

    Args:
        port: 0 takes any that is free.
        host: where to listen. Anything but loopback needs `public_url`.
        public_url: the address that annotators open, such as that of an HTTPS proxy.
        on_start: called once requests are taken.
    """
    warnings = _check_address(host, public_url)
    with ExitStack() as stack:
        stack.enter_context(one_command(study.path / "rounds" / ".serving", "serving this study"))
        listener = stack.enter_context(_listen(host, port))
        where = f"[{host}]" if ":" in host else host
        url = (public_url or f"http://{where}:{listener.getsockname()[1]}").rstrip("/")
        save_address(study, url)
        desk = stack.enter_context(closing(Desk(study)))
        with desk.turn():
            rounds = desk.prepare()
        overview = Overview(desk)
        overview.start()
        stack.callback(overview.stop)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a short queue is no fault
        server = create_server(
            make_app(desk, overview),
            sockets=[listener],
            threads=8,  # they take the study in turn, and wait for the disk together
            max_request_body_size=LARGEST_REQUEST,
            max_request_header_size=32 * 1024,
            connection_limit=MOST_CONNECTIONS,
            channel_timeout=_IDLE_SECONDS,
            cleanup_interval=5,
            asyncore_use_poll=True,
            ident="",
        )
        on_start(Serving(url, rounds, warnings))
        server.run()


def _check_address(host: str, public_url: str | None) -> list[str]:
    if public_url is None:
        if not is_loopback(host):
            raise InputError(
                f"Other machines can reach {host!r}, and links must not travel unencrypted.",
                "Put an HTTPS proxy before it, and give its address with --public-url.",
            )
        return []
    try:
        parts = urlsplit(public_url)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname or set("?# ") & set(public_url):
        raise InputError(
            f"{public_url!r} is no address for links to start with.",
            "Write --public-url as in https://label.example.org.",
        )
    if parts.scheme == "http" and not is_loopback(parts.hostname):
        return [f"{public_url} is not HTTPS: others on the network can read texts and links."]
    return []


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise InputError(
            f"The server cannot listen on {host}, port {port}: {error.strerror}.",
            "Choose another with --port or --host.",
        ) from None
