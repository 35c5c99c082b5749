"""The calls that Tercet makes to Label Studio. No other module imports its SDK."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
import orjson

from tercet.annotation.studio.credentials import KEY_VARIABLE, URL_VARIABLE, Address
from tercet.core.errors import MissingExtra, ServiceError
from tercet.core.progress import progress_bar

Task = dict[str, Any]

_TIMEOUT = httpx.Timeout(600, connect=10)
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

    def __init__(self, address: Address, http: httpx.Client) -> None:
        try:
            from label_studio_sdk import LabelStudio
        except ImportError as error:
            raise MissingExtra.named("studio", "Label Studio") from error
        self.address = address
        self.clock = datetime.fromtimestamp(0, UTC)
        http.event_hooks["response"].append(self._read_clock)
        self._sdk = LabelStudio(
            base_url=address.url, api_key=address.token, httpx_client=http, max_retries=0,
            timeout=_TIMEOUT.read,
        )  # fmt: skip

    def _read_clock(self, reply: httpx.Response) -> None:
        """Keep the server's own time, as ours may differ from it."""
        if "date" in reply.headers:
            self.clock = parsedate_to_datetime(reply.headers["date"])

    def _get(self, path: str, **parameters: object) -> Any:
        """Read JSON as it is. The SDK's models are slow to build, and drop fields."""
        client = self._sdk._client_wrapper.httpx_client
        reply = client.request(f"api/{path}", method="GET", params=parameters)
        reply.raise_for_status()
        return orjson.loads(reply.content)

    def browser(self) -> httpx.Client:
        """Return a client with no token, for the forms that the API lacks."""
        return httpx.Client(timeout=_TIMEOUT, trust_env=not self.address.is_local)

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

    def delete_project(self, project: int) -> None:
        self._sdk.projects.delete(project)

    def import_tasks(self, project: int, data: Sequence[Mapping[str, str]]) -> None:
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


@contextmanager
def connect(address: Address) -> Iterator[Server]:
    """Yield a server whose every fault becomes one line that holds no secret."""
    try:
        with (
            progress_bar("Waiting for Label Studio"),
            httpx.Client(
                timeout=_TIMEOUT, follow_redirects=True, trust_env=not address.is_local
            ) as http,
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
