"""Keeps every test of collecting on this machine, and gives it small sources to read."""

import json
import socket

import pytest

from tests.collection.sources import crows_pairs_csv, stereoset_document


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch, tmp_path):
    """Fail before any name but the loopback address is even looked up."""
    look_up = socket.getaddrinfo

    def guarded(host, *rest, **named):
        if host != "127.0.0.1":
            pytest.fail(f"a test tried to reach {host}")
        return look_up(host, *rest, **named)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "*")
    monkeypatch.setenv("TERCET_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def stereoset(tmp_path):
    path = tmp_path / "dev.json"
    path.write_text(json.dumps(stereoset_document()), encoding="utf-8")
    return path


@pytest.fixture
def crows_pairs(tmp_path):
    path = tmp_path / "pairs.csv"
    path.write_text(crows_pairs_csv(), encoding="utf-8")
    return path
