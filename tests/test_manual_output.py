"""The output that the manual shows is what the commands print, where `tercet demo` has been run."""

import shutil

import pytest

from tests.manual import follow, missing_line, run, steps
from tests.test_docs import PAGES

pytestmark = pytest.mark.slow
# The tutorial on a new study needs people, and has a test of its own.
SHOWN = [page for page in PAGES if steps(page) and page.name != "tutorial-new-study.md"]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual") / "tercet-demo"
    assert run(["demo", str(folder)])[0] == 0
    return folder


def test_a_wrong_figure_or_order_is_noticed():
    assert missing_line(["κ … 0.5", "Next"], "κ is  0.5\nand more\nNext") is None
    assert missing_line(["κ 0.6"], "κ 0.5") == "κ 0.6"
    assert missing_line(["Next", "κ"], "κ\nNext") == "κ"


@pytest.mark.parametrize("page", SHOWN, ids=lambda page: page.name)
def test_the_commands_print_what_is_shown(page, demo, tmp_path, monkeypatch):
    shutil.copytree(demo, tmp_path / demo.name)
    monkeypatch.chdir(tmp_path)
    follow(page, monkeypatch)
