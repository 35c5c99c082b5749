"""One real Label Studio for all of these tests, started on loopback by `start_studio`."""

import os
import sys

import pytest

from tercet.annotation.channels.label_studio.client import read_secrets
from tercet.annotation.channels.label_studio.server import start_studio, stop_studio
from tercet.study.folder import init_study
from tests.annotation.channels.label_studio.kit import Account, free_port
from tests.annotation.kit import FOURTH, TEAM


@pytest.fixture(scope="session")
def host(tmp_path_factory):
    """The study that owns the server. TERCET_TEST_STUDIO names a folder that keeps it running."""
    if sys.version_info >= (3, 14):
        pytest.skip("Label Studio cannot be installed on this Python")
    kept = os.environ.get("TERCET_TEST_STUDIO")
    study = init_study(kept or tmp_path_factory.mktemp("host"))
    try:
        start_studio(study, team=[*TEAM, FOURTH], port=read_secrets(study).get("port", free_port()))
        yield study
    finally:
        if not kept:
            stop_studio(study)


@pytest.fixture(scope="session")
def accounts(host):
    return {email: Account(host, email) for email in [*TEAM, FOURTH]}


@pytest.fixture
def curator(host, monkeypatch):
    """Points other studies at the server, as for an existing one."""
    account = Account(host)
    monkeypatch.setenv("LABEL_STUDIO_URL", account.url)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", account.token)
    return account
