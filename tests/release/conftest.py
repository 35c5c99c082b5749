import shutil

import pytest

from tercet.study.folder import init_study
from tercet.study.records.annotators import set_excluded
from tercet.study.records.rulings import Ruling, add_rulings
from tercet.workflows.release import release_study
from tests.release.studies import NO, TEAM, YES, key, label, vote


@pytest.fixture(scope="session")
def whole_release(tmp_path_factory):
    """A release with a second look, an exclusion, a ruling and a baseline. Do not change it."""
    study = label(init_study(tmp_path_factory.mktemp("whole") / "study"), range(100))
    vote(study, [(key(10), TEAM[2], NO)], round="again", reason="revisit")
    vote(study, [(key(n), "hasty", YES) for n in range(6)])
    set_excluded(study, "hasty", True, "too fast")
    add_rulings(study, [Ruling(key(1), "bias", "no", TEAM[0], "See the guidelines.")])
    return release_study(study, "1.0.0", layouts=["stereobias"]).path


@pytest.fixture
def copy(whole_release, tmp_path):
    return shutil.copytree(whole_release, tmp_path / "1.0.0")


@pytest.fixture
def no_plots(monkeypatch):
    """Drawing takes most of a small release's time."""
    monkeypatch.setattr("tercet.release.files.writing.draw_plots", lambda *_: {})
