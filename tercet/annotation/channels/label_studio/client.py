"""The calls that Tercet makes to Label Studio. No other module imports its SDK."""

import json
import os
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import orjson

from tercet.annotation.channels.label_studio.access import GUARD_HEADER
from tercet.core.errors import InputError, MissingExtra, ServiceError, listing
from tercet.core.files import write_text
from tercet.core.progress import progress_bar, tracked
from tercet.study.folder import Study

if TYPE_CHECKING:
    import httpx  # slow to import, and rounds on other channels never need it

URL_VARIABLE = "LABEL_STUDIO_URL"
KEY_VARIABLE = "LABEL_STUDIO_API_KEY"
CURATOR_EMAIL = "curator@tercet.invalid"


@dataclass(frozen=True)
class Address:
    """A server. `public_url` is what annotators open, where a proxy stands before it."""

    url: str
    public_url: str
    is_local: bool
    token: str = field(repr=False)


def studio_folder(study: Study) -> Path:
    """Return the folder that only its owner can enter and that git ignores."""
    folder = study.path / "studio"
    folder.mkdir(mode=0o700, exist_ok=True)
    if not (folder / ".gitignore").exists():
        write_text(folder / ".gitignore", "*\n")
    return folder


def secrets_file(study: Study) -> Path:
    return study.path / "studio" / "secrets.json"


def read_secrets(study: Study) -> dict[str, Any]:
    path = secrets_file(study)
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError) as error:
        raise InputError("This is not a JSON object.", "Undo the edit to it.", path=path) from error


def update_secrets(study: Study, **changes: object) -> dict[str, Any]:
    before = read_secrets(study)
    after = {**before, **changes}
    if after != before:
        studio_folder(study)
        write_text(secrets_file(study), json.dumps(after, indent=2) + "\n", private=True)
    return after


def password_for(study: Study, email: str) -> str:
    """Return an account's password. A new one is saved before use, so that none is ever lost."""
    passwords = {email: secrets.token_urlsafe(15), **read_secrets(study).get("passwords", {})}
    return str(update_secrets(study, passwords=passwords)["passwords"][email])


def forget_passwords(study: Study, emails: set[str]) -> None:
    passwords = read_secrets(study).get("passwords", {})
    if kept_for := emails & passwords.keys():
        update_secrets(study, passwords={k: v for k, v in passwords.items() if k not in kept_for})


def local_address(local: Mapping[str, Any]) -> Address:
    """Return the study's own server, given the secrets that its start saved."""
    return Address(local["url"], local["public_url"] or local["url"], True, local["token"])


def server_address(study: Study) -> Address:
    """Return the server that the environment names, or else the study's own."""
    url, key = (os.environ.get(name, "").strip() for name in (URL_VARIABLE, KEY_VARIABLE))
    if url:
        if not url.startswith(("http://", "https://")):
            raise InputError(f"{URL_VARIABLE} is no web address.", "Start it with https://.")
        if not (key.isascii() and key.isprintable() and key):
            raise InputError(
                f"{URL_VARIABLE} is set, and {KEY_VARIABLE} holds no token.",
                "Copy one from Account & Settings in Label Studio.",
            )
        return Address(url.rstrip("/"), url.rstrip("/"), False, key)
    local = read_secrets(study)
    if "url" not in local:
        raise ServiceError(
            "This study has no Label Studio server.",
            f"Run `tercet studio start`, or set {URL_VARIABLE} and {KEY_VARIABLE}, or open the "
            "round with `--via sheets`.",
        )
    return local_address(local)


Task = dict[str, Any]

_READ_SECONDS, _CONNECT_SECONDS = 600, 10
_PAGE = 1000
# Ids travel in the address, and many proxies refuse one over 4 kB.
_IDS_PER_EXPORT = 200
_AGAIN = "Run the command again: it goes on where it stopped, and repeats nothing."


@dataclass(frozen=True)
class Project:
    id: int
    description: str
    tasks: int


class Server:
    """One Label Studio server. Nothing is retried, since a repeated import duplicates tasks."""

    def __init__(self, address: Address, http: "httpx.Client") -> None:
        try:
            from label_studio_sdk import LabelStudio
        except ImportError as error:
            raise MissingExtra.named("studio", "Label Studio") from error
        self.address = address
        self.clock = datetime.fromtimestamp(0, UTC)
        self.is_guarded = False
        http.event_hooks["response"].append(self._read_headers)
        self._sdk = LabelStudio(
            base_url=address.url, api_key=address.token, httpx_client=http, max_retries=0,
            timeout=_READ_SECONDS,
        )  # fmt: skip

    def _read_headers(self, reply: "httpx.Response") -> None:
        """Keep whether it has the guard, and its own time, as ours may differ from it."""
        self.is_guarded = GUARD_HEADER in reply.headers
        if "date" in reply.headers:
            self.clock = parsedate_to_datetime(reply.headers["date"])

    def _get(self, path: str, **parameters: object) -> Any:
        """Read JSON as it is. The SDK's models are slow to build, and drop fields."""
        client = self._sdk._client_wrapper.httpx_client
        reply = client.request(f"api/{path}", method="GET", params=parameters)
        reply.raise_for_status()
        return orjson.loads(reply.content)

    def browser(self) -> "httpx.Client":
        """Return a client with no token, for the forms that the API lacks."""
        return _http_client(self.address, follow_redirects=False)

    def users(self) -> dict[str, str]:
        """Return the e-mail address behind each user number."""
        return {str(user["id"]): user["email"].lower() for user in self._get("users/")}

    def invitation(self) -> str:
        return str(self._get("invite")["invite_url"])

    def projects(self) -> list[Project]:
        """Return every project, oldest first."""
        found: list[Project] = []
        for page in range(1, 10_000):
            fields = "id,description,task_number"
            reply = self._get("projects/", page=page, page_size=100, include=fields, ordering="id")
            found += [
                Project(one["id"], one["description"] or "", one["task_number"] or 0)
                for one in reply["results"]
            ]
            if not reply["next"]:
                break
        return sorted(found, key=lambda project: project.id)

    def create_project(self, title: str, description: str, screen: str, guidelines: str) -> Project:
        made = self._sdk.projects.create(
            title=title,
            description=description,
            label_config=screen,
            expert_instruction=guidelines,
            show_instruction=True,
            show_skip_button=True,
            enable_empty_annotation=False,
            show_collab_predictions=False,
            maximum_annotations=1,
        )
        return Project(made.id, description, 0)

    def set_guidelines(self, project: int, guidelines: str) -> None:
        self._sdk.projects.update(project, expert_instruction=guidelines)

    def set_description(self, project: int, description: str) -> None:
        self._sdk.projects.update(project, description=description)

    def delete_project(self, project: int) -> None:
        self._sdk.projects.delete(project)

    def import_tasks(self, project: int, data: Sequence[Mapping[str, Any]]) -> None:
        self._sdk.projects.import_tasks(project, request=[{"data": dict(one)} for one in data])

    def delete_task(self, task: int) -> None:
        self._sdk.tasks.delete(str(task))

    def list_tasks(self, project: int, *, touched_since: datetime | None = None) -> list[Task]:
        """Return each task's ``id``, ``data`` and counts, without its annotations.

        With `touched_since`, only tasks that changed after it or that hold a draft.
        """
        query: dict[str, object] = {"ordering": ["tasks:id"]}
        if touched_since:
            tests = [
                ("updated_at", "greater", "Datetime", f"{touched_since:%Y-%m-%dT%H:%M:%S.%fZ}"),
                ("draft_exists", "equal", "Boolean", True),
            ]
            items = [
                {"filter": f"filter:tasks:{name}", "operator": test, "type": kind, "value": value}
                for name, test, kind, value in tests
            ]
            query["filters"] = {"conjunction": "or", "items": items}
        tasks: list[Task] = []
        for page in range(1, 100_000):
            reply = self._get(
                "tasks/",
                project=project,
                page=page,
                page_size=_PAGE,
                fields="task_only",
                include="id,data,total_annotations,cancelled_annotations",
                resolve_uri=False,
                query=json.dumps(query),
            )
            tasks += reply["tasks"]
            if not reply["tasks"] or len(tasks) >= reply["total"]:
                break
        return tasks

    def export_tasks(self, project: int, ids: Sequence[int] | None = None) -> list[Task]:
        """Return whole tasks, with annotations, drafts and predictions: these, or all."""
        options = {"exportType": "JSON", "download_all_tasks": True, "download_resources": False}
        path = f"projects/{project}/export"
        if ids is None:
            return list(self._get(path, **options))
        starts = range(0, len(ids), _IDS_PER_EXPORT)
        chunks = [{"ids[]": list(ids[start : start + _IDS_PER_EXPORT])} for start in starts]
        return [task for chunk in chunks for task in self._get(path, **options, **chunk)]


def _http_client(address: Address, *, follow_redirects: bool) -> "httpx.Client":
    import httpx

    timeout = httpx.Timeout(_READ_SECONDS, connect=_CONNECT_SECONDS)
    return httpx.Client(
        timeout=timeout, follow_redirects=follow_redirects, trust_env=not address.is_local
    )


@contextmanager
def connect(address: Address) -> Iterator[Server]:
    """Yield a server whose every fault becomes one line that holds no secret."""
    import httpx

    try:
        with (
            progress_bar("Waiting for Label Studio"),
            _http_client(address, follow_redirects=True) as http,
        ):
            yield Server(address, http)
    except httpx.HTTPStatusError as error:
        raise _refusal(address, error.response.status_code, error.response.text) from None
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL):
        mend = "Run `tercet studio start`." if address.is_local else f"Check {URL_VARIABLE}."
        raise ServiceError(f"Label Studio does not answer at {address.url}.", mend) from None
    except httpx.HTTPError as error:
        cause = f"The connection to {address.url} broke ({type(error).__name__})."
        raise ServiceError(cause, _AGAIN) from None
    except orjson.JSONDecodeError:
        raise _refusal(address, 404, "") from None
    except Exception as error:
        # The SDK's errors share this attribute, and importing their base would load the SDK.
        if type(error).__module__.startswith("label_studio_sdk") and hasattr(error, "status_code"):
            raise _refusal(address, error.status_code, str(getattr(error, "body", ""))) from None
        raise


def _refusal(address: Address, status: int, body: str) -> ServiceError:
    if status in (401, 403):
        mend = (
            "Another server may have taken the port: run `tercet studio start`."
            if address.is_local
            else f"Set {KEY_VARIABLE} to a current token from its Account & Settings page."
        )
        return ServiceError(f"Label Studio at {address.url} refused the token.", mend)
    if status == 404:
        return ServiceError(
            f"{address.url} did not answer as Label Studio does, or a project has just gone.",
            f"Check {URL_VARIABLE}, and run the command again.",
        )
    detail = " ".join(body.replace(address.token, "***").split())[:200] if status < 500 else ""
    cause = f"Label Studio at {address.url} answered {status}{': ' if detail else ''}{detail}."
    return ServiceError(cause, _AGAIN)


_EMAIL = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w-]+(\.[\w-]+)+")


def checked_emails(team: Sequence[str]) -> list[str]:
    """Return the team's addresses in the lower case that Label Studio uses."""
    if wrong := [name for name in team if not _EMAIL.fullmatch(name.strip())]:
        raise InputError(
            f"Label Studio needs an e-mail address for each person, and got {listing(wrong)}.",
            "Write --team as addresses with commas between them. No mail is sent.",
        )
    return list(dict.fromkeys(name.strip().lower() for name in team))


def create_accounts(study: Study, server: Server, emails: Sequence[str]) -> list[str]:
    """Make the accounts that are missing, and return their addresses.

    They are made through the invitation form: the API's own call ignores the password, and
    leaves an account that can neither log in nor sign up.
    """
    existing = set(server.users().values())
    missing = [email for email in emails if email not in existing]
    for email in tracked(missing, "Making accounts"):
        form = f"{server.address.url}/user/signup/?{urlsplit(server.invitation()).query}"
        with server.browser() as browser:
            browser.get(form)
            fields = {
                "email": email,
                "password": password_for(study, email),
                "csrfmiddlewaretoken": browser.cookies.get("csrftoken") or "",
            }
            reply = browser.post(form, data=fields, headers={"Referer": form})
        if reply.status_code != 302:
            raise ServiceError(
                f"Label Studio would not make an account for {email} ({reply.status_code}).",
                "Check the address, or invite them from its Organization page, then run the "
                "command again.",
            )
    return missing
