"""Runs inside Label Studio, and confines each annotator to their own open projects.

Label Studio has no roles, so any account could read and change a colleague's answers. Here the
curator may do anything. Others get only the requests in `_ALLOWED`, which are those that the
labelling screen makes, with only the parameters and fields that are listed there.
"""

import io
import json
import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from django.apps import apps
from django.http import HttpResponse, HttpResponseRedirect, JsonResponse, QueryDict
from django.urls import reverse
from django.utils.html import format_html, format_html_join

from tercet.annotation.channels.label_studio.access import GUARD_HEADER, read_access
from tercet.annotation.channels.label_studio.screen import PAGE_STYLE

_PUBLIC = {
    r"favicon\.ico",
    "react-app/(?P<path>.*)",
    "static/(?P<path>.*)",
    "static/fonts/roboto/roboto.css",
    r"sw-fallback\.js",
    r"sw\.js",
    "logout/?",
    "api/token/refresh/",  # which exchanges a personal access token
    "health/",
    "user/login/",
    "user/signup/",  # which needs the curator's invitation
    "version/",
}
# The screen does not load if these are refused.
_EMPTY: dict[str, object] = {
    "api/label_links/": {"count": 0, "results": []},
    "api/ml/": [],
    "api/users/": [],
}


class _Rule(NamedTuple):
    """What a request may carry.

    Attributes:
        about: the model whose id is in the path. With none, ``?project=`` must be given.
        query: the parameters that are kept.
        body: the fields that are kept. An answer's task, project and author are never among them.
    """

    about: str = ""
    query: tuple[str, ...] = ()
    body: tuple[str, ...] = ()


_PROJECT, _TASK = "projects.Project", "tasks.Task"
_ANNOTATION, _DRAFT = "tasks.Annotation", "tasks.AnnotationDraft"
_WORK = ("result", "lead_time", "was_postponed")
_ANSWER = ("result", "lead_time", "was_cancelled", "draft_id", "unique_id")
_ALLOWED = {
    ("GET", "projects/<int:pk>/data/"): _Rule(_PROJECT),
    ("GET", "api/projects/<int:pk>/"): _Rule(_PROJECT),
    ("GET", "api/projects/<int:pk>/label-stream-history/"): _Rule(_PROJECT),
    ("GET", "api/dm/columns/"): _Rule(),
    ("GET", "api/dm/project/"): _Rule(),
    ("GET", "api/dm/views/"): _Rule(),
    ("POST", "api/dm/views/"): _Rule(body=("data",)),
    ("POST", "api/dm/actions/"): _Rule(query=("id",)),
    ("GET", "api/tasks/"): _Rule(query=("page", "page_size")),
    ("GET", "api/tasks/<int:pk>/"): _Rule(_TASK),
    ("POST", "api/tasks/<int:pk>/annotations/"): _Rule(_TASK, ("was_cancelled",), _ANSWER),
    ("POST", "api/tasks/<int:pk>/drafts"): _Rule(_TASK, body=_WORK),
    ("POST", "api/tasks/<int:pk>/annotations/<int:annotation_id>/drafts"): _Rule(_TASK, body=_WORK),
    ("PATCH", "api/annotations/<int:pk>/"): _Rule(_ANNOTATION, body=_ANSWER),
    ("PATCH", "api/drafts/<int:pk>/"): _Rule(_DRAFT, body=_WORK),
    ("DELETE", "api/drafts/<int:pk>/"): _Rule(_DRAFT),
}
# For each model, the field that names its project, and the one that names its author.
_FIELDS = {
    _PROJECT: ("pk", None),
    _TASK: ("project", None),
    _ANNOTATION: ("task__project", "completed_by"),
    _DRAFT: ("task__project", "user"),
}
_NOT_YOURS = "This account can only label its own open projects."
_HEAD = f'<meta name="viewport" content="width=device-width"><style>{PAGE_STYLE}</style></head>'


class Guard:
    """A Django middleware. It must come after those that authenticate."""

    def __init__(self, respond: Callable[[Any], Any]) -> None:
        self._respond = respond

    def __call__(self, request: Any) -> Any:
        response = self._respond(request)
        response[GUARD_HEADER] = "1"
        if not response.streaming and response.get("Content-Type", "").startswith("text/html"):
            response.content = response.content.replace(b"</head>", _HEAD.encode(), 1)
        return response

    def process_view(self, request: Any, view: object, args: object, ids: dict[str, Any]) -> Any:
        """Return None to let the request through."""
        route, user = request.resolver_match.route.strip("^$"), _caller(request)
        if route in _PUBLIC or (user and user.email == os.environ["LABEL_STUDIO_USERNAME"]):
            return None
        is_page = request.method == "GET" and not route.startswith("api/")
        if user is None:
            if is_page:
                query = QueryDict(mutable=True)
                query["next"] = request.get_full_path()
                return HttpResponseRedirect(f"{reverse('user-login')}?{query.urlencode()}")
            return JsonResponse({"detail": "Sign in first."}, status=401)
        if request.method == "GET" and route in _EMPTY:
            return JsonResponse(_EMPTY[route], safe=False)
        if (request.method, route) == ("GET", "api/current-user/whoami"):
            return None
        rule = _ALLOWED.get((request.method, route))
        project = _project_of(request, rule, ids, user) if rule else None
        access = read_access(project.description or "") if project else None
        if rule and project and access and access.owner == user.email.lower():
            if not access.is_open:
                return _own_projects(user) if is_page else _refusal(access.message)
            if _keep_listed(request, rule, project.pk):
                return None
        return _own_projects(user) if is_page else _refusal(_NOT_YOURS)


def _caller(request: Any) -> Any:
    """A token outranks the session, as it does in the API's own views, which read it later."""
    from rest_framework.authentication import TokenAuthentication
    from rest_framework.exceptions import AuthenticationFailed

    try:
        user, _ = TokenAuthentication().authenticate(request) or (request.user, None)
    except AuthenticationFailed:
        return None
    return user if user.is_authenticated else None


def _project_of(request: Any, rule: _Rule, ids: dict[str, Any], user: Any) -> Any:
    """Return the project that a request is about, unless it names somebody else's work."""
    key = str(ids["pk"]) if rule.about else request.GET.get("project", "")
    if not re.fullmatch("[0-9]{1,15}", key):
        return None
    project, author = _FIELDS[rule.about or _PROJECT]
    found = apps.get_model(rule.about or _PROJECT).objects.filter(pk=key)
    found = found.filter(**{author: user}) if author else found
    if "annotation_id" in ids:
        found = found.filter(annotations=ids["annotation_id"], annotations__completed_by=user)
    return apps.get_model(_PROJECT).objects.filter(pk__in=found.values(project)).first()


def _keep_listed(request: Any, rule: _Rule, project: int) -> bool:
    """Rewrite the request, so that the view sees only what was checked. False if it is unfit."""
    try:
        given = dict(json.loads(request.body or b"{}"))
    except (ValueError, TypeError, RecursionError):
        return False
    query = QueryDict(mutable=True)
    query.update({name: request.GET[name] for name in rule.query if name in request.GET})
    body = {name: given[name] for name in rule.body if name in given}
    if not rule.about:
        query["project"] = body["project"] = str(project)
    request._body = json.dumps(body).encode()
    request._stream, request.encoding = io.BytesIO(request._body), "utf-8"
    request.GET = query  # after the encoding, which resets it
    request.META.update(
        QUERY_STRING=query.urlencode(),
        CONTENT_TYPE="application/json",
        CONTENT_LENGTH=str(len(request._body)),
    )
    return "id" not in rule.query or query.get("id") == "next_task"  # other actions delete


def _refusal(message: str) -> Any:
    return JsonResponse({"detail": message}, status=403)


def _own_projects(user: Any) -> Any:
    """The page that an annotator gets in place of any other."""
    rows = []
    for project in apps.get_model(_PROJECT).objects.order_by("-pk"):
        access = read_access(project.description or "")
        if access and access.owner == user.email.lower():
            link = f"{reverse('main')}projects/{project.pk}/data?labeling=1"
            title = format_html('<a href="{}">{}</a>', link, project.title)
            rows.append((title if access.is_open else project.title, access.message))
    page = (
        '<!doctype html><head><meta charset="utf-8"><title>Label Studio</title></head>'
        '<body style="font: 1.1rem/1.5 system-ui; max-width: 40rem; margin: 2rem auto; '
        'padding: 0 1rem"><h1>{}</h1>{}'
    )
    listed = format_html_join("", '<h2>{}</h2><p dir="auto">{}</p>', rows)
    return HttpResponse(format_html(page, user.email, listed or _NOT_YOURS))
