"""An annotator's account reaches its own open projects, and nothing else."""

import os
import re
import subprocess
import sys
from types import SimpleNamespace

import httpx
import pytest

import tercet
from tercet.annotation.channels.label_studio import client, server
from tercet.core.errors import ServiceError
from tercet.study.records.rounds import read_rounds
from tests.annotation.channels.label_studio.kit import Screen, project_of, proxy, result
from tests.annotation.kit import NO, TEAM, YES, add_sentences, work_through
from tests.browser import browser_page

PRIVATE = "for my eyes only"


def work_of(account, link, curator):
    """Answer one task and begin another. Returns the ids of all that this person now has."""
    task, other = curator.tasks(link)[:2]
    said = {**YES, "comment": PRIVATE if account.email != TEAM[0] else "mine"}
    draft = account.call("POST", f"tasks/{other['id']}/drafts", json={"result": result(said)})
    view = account.call("POST", f"dm/views/?project={project_of(link)}", json={"data": {}})
    return SimpleNamespace(
        link=link, email=account.email, projects=project_of(link), tasks=task["id"],
        uid=task["data"]["uid"], annotations=account.answer(task, said), drafts=draft["id"],
        views=view["id"], users=account.call("GET", "current-user/whoami")["id"],
    )  # fmt: skip


@pytest.fixture
def people(study, curator, accounts, tmp_path):
    """The work of an annotator, a colleague and an adjudicator."""
    rows = [
        f"{text},{who},no" for text in ("Poets hum.", "Pilots nap.") for who in ("a,yes", "b,no")
    ]
    (tmp_path / "v.csv").write_text("\n".join(["text,annotator,bias,stereotype", *rows]))
    tercet.import_files(study, tmp_path / "v.csv")
    senior = tercet.open_adjudication(study, by=TEAM[2]).place
    add_sentences(study, 2)
    links = tercet.open_round(study, team=TEAM[:2], votes_per_item=2).links | {TEAM[2]: senior}
    return [work_of(accounts[email], links[email], curator) for email in TEAM]


def state(curator, others):
    paths = ("projects/{0.projects}/", "dm/views/?project={0.projects}", "users/{0.users}/")
    held = [[curator.call("GET", path.format(one)) for path in paths] for one in others]
    held += [curator.tasks(one.link) for one in others]
    held += [curator.call("GET", "invite"), curator.call("GET", "projects/?include=id")["count"]]
    return re.sub(r"'created_ago': '[^']*'", "", str(held))


def naming(one):
    """Every field by which a request can point at somebody's work."""
    return {
        "project": one.projects, "task": one.tasks, "annotation": one.annotations,
        "parent_annotation": one.annotations, "draft_id": one.drafts, "view": one.views,
        "completed_by": one.users, "updated_by": one.users, "user": one.users,
        "tasks": [one.tasks], "ids": [one.views],
    }  # fmt: skip


def assert_blind(reply, others):
    secrets = [PRIVATE, *(part for one in others for part in (one.uid, one.email))]
    assert not [one for one in secrets if one in reply.text], reply.request


@pytest.mark.slow
def test_no_route_shows_or_changes_the_work_of_others(people, curator, accounts, tmp_path):
    (_, *others), me = people, accounts[TEAM[0]]
    listed = subprocess.run(
        [sys.executable, "-m", "tests.annotation.channels.label_studio.list_routes"],
        env={**os.environ, **server._PRIVATE, "LABEL_STUDIO_BASE_DATA_DIR": str(tmp_path)},
        capture_output=True, text=True, check=True,
    )  # fmt: skip
    routes = [line for line in listed.stdout.splitlines() if line.startswith("/")]
    assert len(routes) > 200
    assert "/api/projects/{}/export" in routes
    before, answered = state(curator, others), set()
    for route in routes:
        for one in others:
            kinds = re.findall(r"(\w*)/?\{\}", route)
            path = route.format(*(getattr(one, kind, one.projects) for kind in kinds))
            for method in ("GET", "POST", "PUT", "PATCH", "DELETE"):
                query = {**naming(one), "id": "next_task"}
                body = {**naming(one), "result": result(NO), "title": "Changed"}
                reply = me.ask(method, path, params=query, json=body)
                assert_blind(reply, others)
                if reply.is_success and route.startswith("/api/"):
                    answered.add((method, route))
    assert state(curator, others) == before
    harmless = ["current-user/whoami", "label_links/", "ml/", "users/"]
    assert {one for one in answered if one[1] != "/api/version/"} == {
        ("GET", f"/api/{path}") for path in harmless
    }


@pytest.mark.slow
def test_an_allowed_request_cannot_be_pointed_at_others(people, curator, accounts):
    (own, *others), me = people, accounts[TEAM[0]]
    before = state(curator, others)
    allowed = [
        "GET projects/{projects}/", "GET projects/{projects}/label-stream-history/",
        "GET dm/columns", "GET dm/project", "GET dm/views", "POST dm/views", "POST dm/actions",
        "GET tasks", "GET tasks/{tasks}", "POST tasks/{tasks}/annotations",
        "POST tasks/{tasks}/drafts", "POST tasks/{tasks}/annotations/{annotations}/drafts",
        "PATCH annotations/{annotations}", "PATCH drafts/{drafts}", "DELETE drafts/{drafts}",
    ]  # fmt: skip
    for method, path in (line.format(**vars(own)).split() for line in allowed):
        statuses = set()
        for one in others:
            for field, value in naming(one).items():
                query = {field: value, "id": "next_task", "project": [one.projects, own.projects]}
                body = {field: value, "result": result(NO), "data": {}}
                for sent in ({"json": body}, {"data": {field: value}}):
                    reply = me.ask(method, f"/api/{path}", params=query, **sent)
                    assert_blind(reply, others)
                    statuses.add(reply.status_code)
        assert min(statuses) < 300, path
    path = f"/api/tasks/{own.tasks}/annotations/{others[0].annotations}/drafts"
    assert me.ask("POST", path, json={"result": []}).status_code == 403
    assert state(curator, others) == before
    made = [one for task in curator.tasks(own.link) for one in task["annotations"]]
    assert {(one["completed_by"], one["project"]) for one in made} == {(own.users, own.projects)}


@pytest.mark.slow
def test_not_even_ones_own_project_can_be_exported_emptied_or_changed(people, accounts):
    own, me = people[0], accounts[TEAM[0]]
    for line in (
        "GET projects/{projects}/export", "PATCH projects/{projects}/",
        "DELETE projects/{projects}/",
        "POST dm/actions?id=delete_tasks&project={projects}", "DELETE tasks/{tasks}/",
        "DELETE annotations/{annotations}/", "PATCH users/{users}/", "GET current-user/token",
    ):  # fmt: skip
        method, path = line.format(**vars(own)).split()
        assert me.ask(method, f"/api/{path}", json={}).status_code == 403, line
    home = me.ask("GET", "/").text
    assert f"/projects/{own.projects}/data" in home
    assert f"/projects/{people[1].projects}/" not in home
    assert httpx.get(f"{me.url}/api/projects/", trust_env=False).status_code == 401


@pytest.mark.slow
def test_on_a_phone_one_can_submit_go_back_and_update_until_the_round_closes(
    study, curator, accounts
):
    add_sentences(study, 2)
    link = tercet.open_round(study, team=TEAM[:1], votes_per_item=1).links[TEAM[0]]
    with browser_page(390, 780) as page:
        refused = []
        page.on("response", lambda reply: reply.status in (401, 403) and refused.append(reply.url))

        def tap(control):
            box = control.bounding_box()
            assert 0 <= box["x"] <= box["x"] + box["width"] <= 390
            control.click()

        def save(button):
            with page.expect_response(lambda reply: "/annotations" in reply.url and reply.ok):
                tap(page.get_by_role("button", name=button).first)
            page.wait_for_timeout(1500)

        screen = Screen(page, accounts[TEAM[0]], link)
        first = screen.text
        screen.press("13")
        screen.picture("phone")
        save("submit")
        page.locator(".tercet-text").filter(has_not_text=first).wait_for()
        tap(page.get_by_test_id("prev-task"))
        page.locator(".tercet-text").filter(has_text=first).wait_for()
        page.wait_for_timeout(700)
        screen.press("29")
        save("submit")
        assert refused == []
        tercet.close_round(study, force=True)
        page.goto(link)
        assert "This round is closed" in page.content()
    votes = tercet.study_votes(study)
    assert sorted(votes["label"]) == ["no", "profession", "yes"]


@pytest.mark.slow
def test_a_server_without_the_guard_stops_a_round_until_it_is_accepted(
    study, cli, curator, monkeypatch
):
    add_sentences(study, 2, licence="CC0-1.0")
    command = ("--study", study.path, "round", "open", "--team", ",".join(TEAM))
    with proxy(curator.url, lambda *_: None, hides=client.GUARD_HEADER) as url:
        monkeypatch.setenv("LABEL_STUDIO_URL", url)
        assert "--allow-peeking" in cli(*command, status=2).err
        assert read_rounds(study) == []
        cli(*command, "--allow-peeking")
        work_through(study, "r1", lambda _, text: YES if "0" in text else NO)
    card = tercet.release_study(study, "1.0.0", baselines=False).path / "README.md"
    assert "could open each other's answers" in card.read_text()


def test_another_version_is_not_started(study, monkeypatch):
    pytest.importorskip("label_studio")
    monkeypatch.setattr("importlib.metadata.version", lambda name: "1.24.0")
    with pytest.raises(ServiceError, match=r"label-studio==1\.23.*--via web"):
        server.start_studio(study)
    add_sentences(study, 1)
    assert list(tercet.open_round(study, team=TEAM, via="web").links) == list(TEAM)
