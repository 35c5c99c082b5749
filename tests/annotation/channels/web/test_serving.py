"""A real server, beside other commands."""

import socket
import threading

import httpx
import pytest

import tercet
from tercet.study.records.submissions import read_all_submissions
from tests.annotation.channels.web.kit import TEAM, Server, Visitor
from tests.annotation.kit import NO, YES, add_sentences, sentence

pytestmark = pytest.mark.slow


def view(text):
    return YES if int(text.split()[5]) % 2 else NO


def test_release_backup_and_withdraw_work_while_it_serves(study, tmp_path, cli):
    add_sentences(study, 40, licence="CC0-1.0")
    with (
        Server(study) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{server.port}") as client,
    ):
        client.timeout = 120
        assert "Another command is serving" in cli("--study", study.path, "serve", status=2).err
        links = tercet.open_round(study, team=TEAM, via="web").links
        for link in links.values():
            Visitor(client, link).finish(view)
        tercet.close_round(study)
        add_sentences(study, 2_000, start=100, licence="CC0-1.0")
        link = tercet.open_round(study, team=TEAM, via="web").links["ann"]
        ann, stop, statuses = Visitor(client, link).get(), threading.Event(), []

        def work():
            while not stop.wait(0.05):
                statuses.append(ann.answer(view(ann.text)).status)

        worker = threading.Thread(target=work)
        worker.start()
        try:
            released = tercet.release_study(study, "1.0.0", baselines=False)
            tercet.backup_study(study, tmp_path / "copy")
            tercet.withdraw(study, [sentence(0)])
        finally:
            stop.set()
            worker.join()
        assert set(statuses) == {200}
        assert len(read_all_submissions(study)) == 120 + len(statuses)
        for path in study.path.glob("study.db*"):
            assert sentence(0).encode() not in path.read_bytes()
    secrets = [
        one.split("#")[1] for one in (link, *links.values(), tercet.round_links(study).curator)
    ]
    files = [path.read_bytes() for path in released.path.rglob("*") if path.is_file()]
    assert files
    assert not any(secret.encode() in file for secret in secrets for file in files)
    assert (
        len(read_all_submissions(tercet.restore_study(tmp_path / "copy", tmp_path / "back"))) > 120
    )


def test_another_port_and_a_whole_address_let_it_serve(study, monkeypatch):
    monkeypatch.setattr("waitress.server.BaseWSGIServer.run", lambda server: server.close())
    with socket.create_server(("127.0.0.1", 0)) as busy:
        with pytest.raises(tercet.InputError, match="--port"):
            tercet.serve(study, port=busy.getsockname()[1])
        with pytest.raises(tercet.InputError, match="--public-url"):
            tercet.serve(study, port=0, public_url="label.example.org")
        started = []
        tercet.serve(study, port=0, public_url="https://label.example.org", on_start=started.append)
    assert started[0].url == "https://label.example.org"


def test_a_proxys_address_lets_it_serve_other_machines(study, monkeypatch):
    asked, create_server = [], socket.create_server

    def on_loopback(address, **options):
        asked.append(address[0])
        return create_server(("127.0.0.1", 0), **options)

    monkeypatch.setattr("waitress.server.BaseWSGIServer.run", lambda server: server.close())
    monkeypatch.setattr(socket, "create_server", on_loopback)
    with pytest.raises(tercet.InputError, match=r"HTTPS proxy.*--public-url"):
        tercet.serve(study, host="0.0.0.0", port=0)
    assert asked == []
    tercet.serve(study, host="0.0.0.0", port=0, public_url="https://label.example.org")
    assert asked == ["0.0.0.0"]
