"""The study's own server."""

import socket
import subprocess

import httpx
import psutil
import pytest

from tercet.annotation.channels.label_studio import client, server
from tercet.annotation.channels.label_studio.client import read_secrets, secrets_file
from tercet.annotation.round_commands import close_round, open_round, pull_round
from tests.annotation.channels.label_studio.kit import Account, free_port
from tests.annotation.kit import NO, TEAM, add_sentences


@pytest.mark.slow
def test_it_listens_on_loopback_and_admits_nobody_uninvited(host):
    sockets = server._running(host).net_connections()
    assert {one.laddr.ip for one in sockets if one.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    with httpx.Client(base_url=read_secrets(host)["url"], trust_env=False) as stranger:
        stranger.get("/user/signup/")
        form = {"email": "stranger@example.org", "password": "a long enough password"}
        form["csrfmiddlewaretoken"] = stranger.cookies["csrftoken"]
        assert stranger.post("/user/signup/", data=form).status_code == 403


def test_the_tips_page_never_reaches_the_view_that_calls_out(monkeypatch):
    pytest.importorskip("django")
    from types import SimpleNamespace

    from tercet.annotation.channels.label_studio.launcher import without_tips

    monkeypatch.setattr("django.http.HttpResponseNotFound", lambda: 404)
    respond = without_tips(lambda request: 200)
    assert [respond(SimpleNamespace(path=p)) for p in ("/heidi-tips/", "/projects/")] == [404, 200]


@pytest.mark.slow
def test_two_commands_lead_to_labelling_and_no_secret_leaks(host, cli):
    add_sentences(host, 2, start=len(read_secrets(host)["passwords"]) * 10)
    newcomer = f"new{len(read_secrets(host)['passwords'])}@example.org"
    started = cli("--study", host.path, "studio", "start")
    opened = open_round(host, team=[newcomer], votes_per_item=1)
    Account(host, newcomer).finish(opened.loads["place"][0], lambda _: NO)
    assert pull_round(host, opened.name)[0].new == 2
    closed = cli("--study", host.path, "round", "close", opened.name)

    secrets = read_secrets(host)
    public = [
        p
        for p in host.path.rglob("*")
        if p.is_file() and "studio" not in p.relative_to(host.path).parts
    ]
    seen = b"".join(path.read_bytes() for path in [*public, host.path / "studio" / "server.log"])
    seen += (started.out + started.err + closed.out + closed.err).encode()
    assert not [s for s in (secrets["token"], *secrets["passwords"].values()) if s.encode() in seen]
    assert secrets_file(host).stat().st_mode & 0o077 == 0
    subprocess.run(["git", "init", "-q"], cwd=host.path, check=True)
    subprocess.run(["git", "check-ignore", "-q", secrets_file(host)], cwd=host.path, check=True)


@pytest.mark.slow
def test_a_running_server_is_not_started_again(host):
    pid = server._running(host).pid
    assert server.start_studio(host, team=TEAM).new_accounts == []
    assert server._running(host).pid == pid


def test_with_no_server_the_ways_forward_are_named(study, cli):
    add_sentences(study, 1)
    assert "not running" in cli("--study", study.path, "studio", "stop").out
    error = cli("--study", study.path, "round", "open", "--team", ",".join(TEAM), status=2).err
    assert "tercet studio start" in error
    assert "e-mail" in cli("--study", study.path, "round", "open", "--team", "a,b,c", status=2).err
    assert "--via sheets" in error
    cli("--study", study.path, "round", "open", "--team", ",".join(TEAM), "--via", "sheets")
    assert len(list(study.path.rglob("*.xlsx"))) == len(TEAM)


@pytest.mark.slow
def test_a_restart_mends_each_stop_and_links_follow_the_public_address(host, cli, monkeypatch):
    def start(*flags, status=0):
        return cli("--study", host.path, "studio", "start", *flags, status=status).err

    add_sentences(host, 1, start=5000)
    opened = open_round(host, team=TEAM[:1], votes_per_item=1, items=1)
    path = opened.loads["place"][0].removeprefix(read_secrets(host)["url"])
    public, port = f"https://127.0.0.1:{free_port()}", read_secrets(host)["port"]
    try:
        assert "`tercet studio stop` first" in start("--public-url", public, status=2)
        with monkeypatch.context() as earlier_version:
            earlier_version.setattr(client, "GUARD_HEADER", "X-Never-Sent")
            assert "`tercet studio stop`, and start it again" in start(status=2)
        cli("--study", host.path, "studio", "stop")
        with socket.create_server(("127.0.0.1", port)):
            assert "another with --port" in start("--public-url", public, status=2)
            said = start("--public-url", public, "--port", free_port())
        assert "address has changed" in said
        assert said.endswith("Next: tercet round pull\n")
        assert public + path in cli("--study", host.path, "round", "status").out
        assert pull_round(host, opened.name)[0].places == {TEAM[0]: public + path}
    finally:
        server.stop_studio(host)
        server.start_studio(host, public_url="", port=port)
        close_round(host, opened.name, force=True)
