"""Starting and stopping the study's own Label Studio server."""

import importlib.metadata
import importlib.util
import os
import secrets
import socket
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import tenacity
from filelock import FileLock

from tercet.annotation.channels.label_studio.access import GUARDED_SERIES
from tercet.annotation.channels.label_studio.client import (
    CURATOR_EMAIL,
    URL_VARIABLE,
    checked_emails,
    connect,
    create_accounts,
    local_address,
    password_for,
    read_secrets,
    secrets_file,
    studio_folder,
    update_secrets,
)
from tercet.annotation.rounds.channel import is_loopback
from tercet.core.errors import InputError, MissingExtra, ServiceError
from tercet.core.progress import progress_bar
from tercet.study.folder import Study
from tercet.study.records.rounds import read_rounds

_LAUNCHER = "tercet.annotation.channels.label_studio.launcher"
_LOOPBACK = "127.0.0.1"
_USUAL_PORT = 8080
_START_SECONDS = 900  # the first start builds a database, which takes minutes on a busy laptop

# Label Studio also reads unprefixed names such as HOST and DEBUG, so it inherits only these.
_INHERITED = {"HOME", "LANG", "PATH", "PYTHONPATH", "SYSTEMROOT", "TEMP", "TMP", "TMPDIR"}
_INHERITED |= {"APPDATA", "LD_LIBRARY_PATH", "LOCALAPPDATA", "USERPROFILE"}

_PRIVATE = {
    "COLLECT_ANALYTICS": "false",
    "DISABLE_SIGNUP_WITHOUT_LINK": "true",
    "FEATURE_FLAGS_OFFLINE": "true",
    "FRONTEND_SENTRY_DSN": "",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
}


@dataclass(frozen=True)
class Studio:
    """A running server.

    Attributes:
        new_accounts: the accounts that this call made.
        secrets_file: the owner-only file with every account's password.
        open_rounds: the rounds on Label Studio that are under way.
    """

    url: str
    new_accounts: list[str]
    secrets_file: Path
    open_rounds: list[str]
    warnings: list[str]


def start_studio(
    study: Study,
    *,
    team: Sequence[str] = (),
    host: str | None = None,
    port: int | None = None,
    public_url: str | None = None,
) -> Studio:
    """Start the study's server in the background, unless it runs, and make missing accounts.

    Args:
        team: e-mail addresses; by default the study's team.
        host: the address to bind; by default loopback, at every start.
        port: by default the last one used, or 8080, or any free one.
        public_url: the address of a TLS proxy that stands before the server. It is remembered;
            an empty string forgets it.
    """
    if importlib.util.find_spec("label_studio") is None:
        raise MissingExtra.named("server", "A local Label Studio")
    if not (version := importlib.metadata.version("label-studio")).startswith(f"{GUARDED_SERIES}."):
        raise ServiceError(
            f"Tercet cannot keep annotators from each other's work on Label Studio {version}.",
            f'Run `pip install "label-studio=={GUARDED_SERIES}.*"`, or use `--via web`.',
        )
    emails = checked_emails(team or study.settings.rounds.team)
    if public_url and not public_url.startswith(("http://", "https://")):
        raise InputError(f"{public_url!r} is no web address.", "Start it with https://.")
    asked = {"host": host, "port": port, "public_url": public_url and public_url.rstrip("/")}
    wanted = {name: value for name, value in asked.items() if value is not None}
    with FileLock(studio_folder(study) / "start.lock"):
        process, before = _running(study), read_secrets(study)
        if process is None:
            process = _launch(study, wanted)
        elif any(before[name] != value for name, value in wanted.items()):
            raise InputError(
                "The server is already running with other settings.",
                "Run `tercet studio stop` first.",
            )
        local = read_secrets(study)
        _wait_until_ready(study, process, local["url"])
    address = local_address(local)
    with connect(address) as server:
        made = create_accounts(study, server, emails)
    if not server.is_guarded:
        raise ServiceError(
            "The server that is running lets annotators see each other's work.",
            "An earlier Tercet started it. Run `tercet studio stop`, and start it again.",
        )
    warnings = []
    if not is_loopback(local["host"]):
        warnings.append(
            f"The server listens on {local['host']} without TLS, so passwords and answers cross "
            "the network in the clear. Put a TLS proxy before it and use --public-url."
        )
    if os.environ.get(URL_VARIABLE):
        warnings.append(f"{URL_VARIABLE} is set, so rounds use that server and not this one.")
    rounds = [one.name for one in read_rounds(study) if one.is_open and one.via == "label-studio"]
    if rounds and "url" in before and local_address(before).public_url != address.public_url:
        warnings.append(
            "The server's address has changed, so the links that annotators hold may not work. "
            "`tercet round status` shows the new ones."
        )
    return Studio(address.public_url, made, secrets_file(study), rounds, warnings)


def stop_studio(study: Study) -> bool:
    """Stop the study's server, and say whether it was running. Its data stays."""
    process = _running(study)
    if process is None:
        return False
    for end in (process.terminate, process.kill):
        with suppress(psutil.NoSuchProcess):
            end()
        _poll(lambda: not _is_alive(process), seconds=20, every=0.1)
    return True


def _poll(condition: Callable[[], bool], *, seconds: float, every: float) -> bool:
    """Wait until a condition holds, and say whether it did in time."""
    return tenacity.Retrying(
        retry=tenacity.retry_if_not_result(bool),
        stop=tenacity.stop_after_delay(seconds),
        wait=tenacity.wait_fixed(every),
        retry_error_callback=lambda _: False,
    )(condition)


def _is_alive(process: psutil.Process) -> bool:
    """A process shows as a zombie once its main thread ends, while others still hold its port."""
    try:
        ended = process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
        return process.is_running() and not ended
    except psutil.Error:
        return False


def _running(study: Study) -> psutil.Process | None:
    """Find the server by its data folder, since a saved process id can be stale or reused."""
    data = str(study.path / "studio" / "data")
    for process in psutil.process_iter(["cmdline"]):
        words = process.info["cmdline"] or []
        if data in words and _LAUNCHER in words and _is_alive(process):
            return process
    return None


def _free_port(host: str, port: int) -> int | None:
    with socket.socket() as probe:
        if os.name == "posix":
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((host, port))
        except OSError:
            return None
        return int(probe.getsockname()[1])


def _launch(study: Study, wanted: dict[str, str | int]) -> psutil.Process:
    saved = read_secrets(study)
    host = str(wanted.get("host", _LOOPBACK))
    # Links that annotators already hold name the port, so only a first start may pick another.
    fixed = wanted.get("port", saved.get("port"))
    port = _free_port(host, int(fixed or _USUAL_PORT)) or (None if fixed else _free_port(host, 0))
    if port is None:
        raise ServiceError(
            f"Port {fixed or _USUAL_PORT} on {host} is busy, or cannot be used.",
            "Stop what uses it, or choose another with --port.",
        )
    local = update_secrets(
        study,
        host=host,
        port=port,
        url=f"http://{_LOOPBACK if host == '0.0.0.0' else host}:{port}",
        public_url=wanted.get("public_url", saved.get("public_url", "")),
        token=saved.get("token") or secrets.token_hex(20),
    )
    folder = studio_folder(study)
    environment = {
        **{name: value for name, value in os.environ.items() if name.upper() in _INHERITED},
        **_PRIVATE,
        "LABEL_STUDIO_BASE_DATA_DIR": str(folder / "data"),
        "LABEL_STUDIO_USERNAME": CURATOR_EMAIL,
        "LABEL_STUDIO_PASSWORD": password_for(study, CURATOR_EMAIL),
        "LABEL_STUDIO_USER_TOKEN": local["token"],
    }
    if public_url := local["public_url"]:
        parts = urlsplit(public_url)
        environment["LABEL_STUDIO_HOST"] = public_url
        environment["CSRF_TRUSTED_ORIGINS"] = f"{parts.scheme}://{parts.netloc}"
    command = [sys.executable, "-m", _LAUNCHER, "start", "--no-browser"]
    command += ["--internal-host", host, "--port", str(port), "--enable-legacy-api-token"]
    with (folder / "server.log").open("wb") as log:
        return psutil.Popen(
            [*command, "--data-dir", str(folder / "data")],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


@progress_bar("Starting the server")
def _wait_until_ready(study: Study, process: psutil.Process, url: str) -> None:
    import httpx

    def answers() -> bool:
        with suppress(httpx.HTTPError):
            return httpx.get(f"{url}/health", timeout=5, trust_env=False).is_success
        return False

    settled = _poll(lambda: not _is_alive(process) or answers(), seconds=_START_SECONDS, every=0.5)
    if settled and _is_alive(process):
        return
    raise ServiceError(
        "Label Studio did not start.",
        f"The end of {studio_folder(study) / 'server.log'} says why.",
    )
