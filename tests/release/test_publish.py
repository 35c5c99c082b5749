"""The real client, against a loopback server. Nothing here reaches the Hub."""

import dataclasses
import threading

import pytest

from tercet.core.errors import InputError
from tercet.modeling.training import train
from tercet.release.scores import baseline_of, keep_scores
from tercet.release.verify import verify_release
from tests.release.hub import TOKEN, Hub
from tests.release.studies import contents_of, label, quick_release

pytestmark = pytest.mark.slow

REPO = "lab/set"


@pytest.fixture(autouse=True)
def hub(monkeypatch):
    from huggingface_hub import constants

    with Hub() as server:
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        monkeypatch.setenv("HF_ENDPOINT", server.address)
        monkeypatch.setattr(constants, "ENDPOINT", server.address)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_release_is_uploaded_privately_with_a_tag_and_only_once(cli, hub, copy):
    assert "(private), tagged 1.0.0" in cli("publish", copy, REPO).out
    assert hub.private
    assert hub.files("1.0.0") == contents_of(copy)
    cli("publish", copy, REPO)
    assert (hub.requests.count("commit"), hub.requests.count("tag")) == (1, 1)


def test_a_dry_run_uses_no_network(cli, hub, copy):
    assert set(cli("publish", copy, REPO, "--dry-run", "--json").json["files"]) == set(
        contents_of(copy)
    )
    assert hub.requests == []


def test_a_public_repository_takes_the_flag(cli, hub, copy):
    hub.private = False
    assert "Add --public" in cli("publish", copy, REPO, status=2).err
    assert hub.files() == {}
    assert "(public)" in cli("publish", copy, REPO, "--public").out


def test_later_scores_and_an_edited_card_reach_the_hub_and_not_the_release(
    cli, hub, copy, tmp_path
):
    before = contents_of(copy)
    cli("publish", copy, REPO)
    run = train(copy, method="linear", seed=5)
    keep_scores(copy, dataclasses.replace(run, method="stl", settings={"model": "/home/kim/bert"}))
    edited = tmp_path / "card.md"
    edited.write_bytes(before["README.md"].replace(b"## Limits", b"## Limits\n\nEnglish only."))
    cli("publish", copy, REPO, "--card", edited)
    card = hub.files()["README.md"].decode()
    assert "| bias | stl, bert | 5 |" in card
    assert "English only." in card
    assert "/home" not in card
    assert hub.files("1.0.0") == before == contents_of(copy)
    for name, content in hub.files().items():
        (tmp_path / "fetched" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "fetched" / name).write_bytes(content)
    assert verify_release(tmp_path / "fetched").passed


def test_scores_are_tied_to_the_data_checksum(cli, copy):
    run = train(copy, method="linear", seed=5)
    other = dataclasses.replace(run, data=[{**run.data[0], "checksum": "0" * 64}])
    with pytest.raises(InputError, match=r"other data.*train on it again"):
        keep_scores(copy, other)
    keep_scores(copy, run).write_text(baseline_of(other).model_dump_json())
    done = cli("publish", copy, REPO, "--dry-run", "--json").json
    assert done["later_runs"] == 0
    assert "scores on other data" in done["warnings"][0]


@pytest.mark.usefixtures("no_plots")
def test_a_new_version_replaces_the_files_and_no_tag_moves(cli, hub, copy, study):
    cli("publish", copy, REPO)
    label(study, range(20))
    assert "never replaced" in cli("publish", quick_release(study).path, REPO, status=2).err
    newer = quick_release(study, "1.1.0").path
    cli("publish", newer, REPO)
    assert hub.files() == hub.files("1.1.0") == contents_of(newer)
    assert "go back to 1.0.0" in cli("publish", copy, REPO, status=2).err
    assert hub.files("1.0.0") == contents_of(copy)


def test_a_rerun_finishes_an_interrupted_upload(cli, hub, copy):
    hub.failing = "tag"
    assert "answered 400" in cli("publish", copy, REPO, status=2).err
    hub.failing = None
    cli("publish", copy, REPO)
    assert hub.files("1.0.0") == contents_of(copy)
    assert hub.requests.count("commit") == 1


def test_a_wrong_token_names_the_mend_and_not_the_token(cli, copy, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "a-wrong-token")
    said = cli("publish", copy, REPO, status=2).err
    assert "hf auth login" in said
    assert "a-wrong-token" not in said


def test_nothing_is_sent_for_bad_input(cli, hub, copy):
    assert "OWNER/NAME" in cli("publish", copy, "../set", status=2).err
    assert "`configs`" in cli("publish", copy, REPO, "--card", copy / "CHANGES.md", status=2).err
    (copy / "guidelines.md").write_text("Edited.")
    assert "guidelines.md has been changed" in cli("publish", copy, REPO, status=1).err
    assert hub.requests == []


@pytest.mark.parametrize(
    ("action", "refusal", "words"),
    [
        ("commit", (403, {"error": "Forbidden"}, {}), ["answered 403", "token that may write"]),
        (
            "create",
            (429, {"error": "Slow down"}, {"RateLimit": '"api";r=0;t=55'}),
            ["answered 429", "Retry after 55 seconds", "Wait"],
        ),
    ],
)
def test_the_hubs_refusals_give_their_cause_and_remedy(cli, hub, copy, action, refusal, words):
    hub.failing, hub.refusal = action, refusal
    said = cli("publish", copy, REPO, status=2).err
    assert [one for one in words if one not in said] == []
    assert not hub.files()


def test_a_card_that_the_hub_refuses_goes_up_once_it_is_mended(cli, hub, copy, tmp_path):
    card = tmp_path / "card.md"
    card.write_text((copy / "README.md").read_text().replace("---\n", "---\nviewer: maybe\n", 1))
    said = cli("publish", copy, REPO, "--card", card, status=2).err
    assert all(words in said for words in ("refused the card", "must be a boolean", "--card"))
    assert not hub.files()
    card.write_text(card.read_text().replace("viewer: maybe", "viewer: true"))
    cli("publish", copy, REPO, "--card", card)
    assert b"viewer: true" in hub.files()["README.md"]
