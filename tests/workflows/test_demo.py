import socket

import pytest

from tercet.study.folder import open_study
from tests.snapshots import dump


@pytest.mark.slow
def test_the_demo_runs_offline_and_says_what_it_is(tmp_path, cli, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it used the network"))
    folder = tmp_path / "demo"
    done = cli("demo", folder)
    report, release = folder / "reports" / "agreement.html", folder / "releases" / "1.0.0"
    assert done.out.splitlines()[-2:] == [f"Report:  {report}", f"Release: {release}"]
    assert "tercet init" in done.err.splitlines()[-1]
    for page in (report, release / "README.md"):
        assert "simulated" in page.read_text()
        assert "model-labelled" in page.read_text()
    for shown in ('class="context', "<mark", "simulated-model passed", "simulated-model failed"):
        assert shown in report.read_text()
    assert "Nadeem" not in (release / "README.md").read_text()
    assert cli("--study", folder, "status", "--json").json["items"] == 300
    cli("verify", release)
    before = dump(open_study(folder))
    cli("demo", folder)
    assert dump(open_study(folder)) == before


def test_the_demo_keeps_out_of_a_real_study(study, cli):
    before = dump(study)
    assert "study of yours" in cli("demo", study.path, status=2).err
    assert dump(study) == before
