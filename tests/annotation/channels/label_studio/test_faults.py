"""Lost replies, killed commands, wrong tokens and a server that is down."""

import itertools
import subprocess
import sys

import pytest

from tercet.annotation.round_commands import pull_round
from tercet.study.records.rounds import read_rounds
from tercet.study.records.submissions import read_all_submissions
from tests.annotation.channels.label_studio.kit import free_port, project_of, proxy
from tests.annotation.kit import NO, TEAM, add_sentences, entries

pytestmark = pytest.mark.slow

OPEN = ("round", "open", "--team", ",".join(TEAM))
ITEMS = 4


def at(method, part, nth, action):
    """Do `action` once the server has carried out the nth such request."""
    seen = itertools.count(1)
    return lambda m, path: action() if m == method and part in path and next(seen) == nth else None


@pytest.fixture(params=["504", "kill"])
def interrupt(request, study, cli, curator, monkeypatch):
    def run(command, method, part, nth):
        started = []
        action = (lambda: 504) if request.param == "504" else (lambda: started[0].kill())
        with (
            proxy(curator.url, at(method, part, nth, action)) as url,
            monkeypatch.context() as patch,
        ):
            patch.setenv("LABEL_STUDIO_URL", url)
            if request.param == "504":
                assert "504" in cli("--study", study.path, *command, status=2).err
            else:
                words = [sys.executable, "-m", "tercet", "--study", study.path, *command]
                started.append(subprocess.Popen(words))
                assert started[0].wait() < 0

    return run


def project_count(curator):
    return curator.call("GET", "projects/?include=id&page_size=1")["count"]


def links(cli, study):
    loads = cli("--study", study.path, *OPEN, "--json").json["loads"]
    return {row["annotator"]: row["place"] for row in loads}


def test_open_and_pull_resume_without_duplicates(study, cli, curator, accounts, interrupt):
    add_sentences(study, ITEMS)
    before = project_count(curator)
    interrupt(OPEN, "POST", "/api/projects", 1)  # the first project
    interrupt(OPEN, "POST", "/import", 2)
    found = links(cli, study)
    assert found == links(cli, study)
    assert (project_count(curator) - before, len(read_rounds(study))) == (3, 1)
    on_server = [task["data"]["uid"] for link in found.values() for task in curator.tasks(link)]
    assert sorted(on_server) == sorted(entry.assignment.uid for entry in entries(study))

    for email, link in found.items():
        accounts[email].finish(link, lambda _: NO)
    interrupt(("round", "pull"), "GET", "/export", 2)
    assert len(read_all_submissions(study)) == ITEMS
    assert [pull_round(study, full=full)[0].new for full in (False, True)] == [2 * ITEMS, 0]
    assert {entry.state for entry in entries(study)} == {"answered"}


def test_an_import_that_lands_twice_is_mended(study, cli, curator, accounts):
    add_sentences(study, ITEMS)
    account, link = accounts[TEAM[0]], links(cli, study)[TEAM[0]]
    late = [{"data": task["data"]} for task in account.tasks(link)]
    curator.call("POST", f"projects/{project_of(link)}/import", json=late)
    account.answer(account.tasks(link)[-1], NO)
    assert pull_round(study)[0].new == 1
    left = account.tasks(link)
    assert (len(left), sum(len(task["annotations"]) for task in left)) == (ITEMS, 1)


@pytest.mark.parametrize("fault", ["token", "expired", "down"])
def test_a_bad_server_gets_one_line_and_no_round(study, cli, curator, monkeypatch, fault):
    import jwt

    add_sentences(study, 2)
    expired = jwt.encode({"exp": 1, "token_type": "refresh"}, "k" * 32)
    token = {"token": "f" * 40, "expired": expired, "down": curator.token}[fault]
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", token)
    if fault == "down":
        monkeypatch.setenv("LABEL_STUDIO_URL", f"http://127.0.0.1:{free_port()}")
    (line,) = cli("--study", study.path, *OPEN, status=2).err.splitlines()
    assert ("does not answer" if fault == "down" else "refused the token") in line
    assert token not in line
    assert read_rounds(study) == []


def test_a_personal_access_token_works(study, cli, curator, monkeypatch):
    add_sentences(study, 2)
    settings = {"api_tokens_enabled": True, "legacy_api_tokens_enabled": True}
    curator.call("POST", "jwt/settings", json=settings)
    token = curator.call("POST", "token/")["token"]
    try:
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", token)
        assert len(curator.tasks(links(cli, study)[TEAM[0]])) == 2
        assert pull_round(study)[0].warnings == []
    finally:
        curator.call("POST", "token/blacklist/", json={"refresh": token})
