"""Fixtures for every test: the real data, a runner for the command line, and a new study."""

import gc
import io
import json
import os
from contextlib import redirect_stderr
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_DATASETS_OFFLINE", "1")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """In parallel, one worker has the Label Studio, one the Ray clusters, and one each file."""
    if not config.pluginmanager.hasplugin("xdist"):
        return
    for item in items:
        if "host" in item.fixturenames:
            group = "studio"
        else:
            group = "ray" if hasattr(item.module, "two_nodes") else item.module.__name__
        item.add_marker(pytest.mark.xdist_group(group))


def pytest_collection_finish():
    # The imported libraries stay for good, and sweeping them takes a tenth of the run.
    gc.freeze()


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, which is not part of the project."""
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("TERCET_REAL_DATA", default))
    if not folder.is_dir():
        pytest.skip("the real data is absent: set TERCET_REAL_DATA to its folder")
    return folder


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Run a command in this process, and check its exit status."""
    from tercet.cli.main import main

    def run(*arguments, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        outcome = Outcome(stop.value.code or 0, *capsys.readouterr())
        assert outcome.status == status, outcome.out + outcome.err
        return outcome

    return run


class _Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def terminal(monkeypatch):
    """Within ``with terminal() as drawn``, standard error is a terminal."""
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "120")
    return lambda: redirect_stderr(_Terminal())


@pytest.fixture
def study(tmp_path):
    """An empty study under the stereobias scheme."""
    from tercet.study.folder import init_study

    return init_study(tmp_path / "study")


@pytest.fixture(autouse=True)
def _no_outside_studio(monkeypatch):
    """A developer's own Label Studio must never receive a test's projects."""
    monkeypatch.delenv("LABEL_STUDIO_URL", raising=False)
    monkeypatch.delenv("LABEL_STUDIO_API_KEY", raising=False)
