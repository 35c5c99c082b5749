import socket

import pytest

from tercet.annotation.round_commands import open_round
from tercet.study.folder import open_study
from tests.annotation.channels.label_studio.kit import project_of
from tests.annotation.kit import TEAM, add_sentences, sentence

pytestmark = pytest.mark.slow


def test_a_repeat_takes_the_text_out_of_a_server_that_was_down(study, cli, curator, monkeypatch):
    ids = add_sentences(study, 2)
    (study.path / "guidelines.md").write_text(f"For example: {sentence(0).lower()}\n")
    links = open_round(open_study(study.path), team=TEAM).loads["place"]
    with monkeypatch.context() as down, socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))  # and not listening
        down.setenv("LABEL_STUDIO_URL", f"http://127.0.0.1:{silent.getsockname()[1]}")
        assert "still in" in cli("--study", study.path, "withdraw", ids[0], status=1).err
    cli("--study", study.path, "withdraw", ids[0])
    for link in links:
        assert [task["data"]["text"] for task in curator.tasks(link)] == [sentence(1)]
        project = curator.call("GET", f"projects/{project_of(link)}/")
        assert "For example: [withdrawn]." in project["expert_instruction"]
