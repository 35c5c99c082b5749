import json

import pandas as pd
import pytest

from tercet.formats.labelled import read_labelled
from tercet.release.verify import verify_release
from tercet.study.folder import init_study
from tercet.study.records.items import Candidate, add_items
from tercet.workflows.release import release_study
from tests.release.studies import contents_of, key, label, sentence, vote, votes_on

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def ids_only(tmp_path_factory):
    study = label(init_study(tmp_path_factory.mktemp("ids") / "study"), range(40, 50))
    add_items(study, [Candidate(sentence(n), "reddit", f"t1_c{n}") for n in range(40)])
    vote(study, votes_on(range(40)))
    return release_study(study, "1.0.0", reddit_ids=True, layouts=["stereobias"]).path


def dump(folder, bodies):
    post = {"subreddit": "Jokes", "author": "someone", "link_id": "t3_a", "created_utc": 1}
    lines = [json.dumps({**post, "id": f"c{n}", "body": body}) for n, body in bodies.items()]
    (folder / "RC.ndjson").write_text("\n".join(lines) + "\n")
    return folder / "RC.ndjson"


def test_no_file_holds_a_withheld_text(ids_only):
    everything = " ".join(
        pd.read_parquet(ids_only / name).to_csv()
        if name.endswith(".parquet")
        else content.decode(errors="ignore")
        for name, content in contents_of(ids_only).items()
    )
    assert not [n for n in range(40) if sentence(n)[:20] in everything]
    assert "t1_c7" in everything
    report = (ids_only / "agreement.html").read_text()
    assert sentence(40) in report  # a disputed item that is not from Reddit
    assert key(10) in report
    assert "| bias | linear |" in (ids_only / "README.md").read_text()
    assert verify_release(ids_only).passed


def test_texts_are_restored_unless_deleted_or_edited(cli, ids_only, tmp_path):
    bodies = {n: f"First of all, hello. {sentence(n)}" for n in range(40)}
    posts = dump(tmp_path, bodies | {3: "[deleted]", 4: "It says something else now."})
    done = cli("restore-text", ids_only, posts, "--out", tmp_path / "full", "--json").json
    assert (done["restored"], set(done["missing"])) == (38, {key(3), key(4)})
    restored = read_labelled(tmp_path / "full")
    labels = dict(zip(restored.rows["text"], restored.labels["bias"], strict=True))
    assert labels == {sentence(n): "yes" if n % 2 else "no" for n in range(50) if n not in (3, 4)}


def test_bad_input(cli, ids_only, tmp_path):
    posts = dump(tmp_path, {99: "Nothing that was labelled."})
    for out, cause in [
        (ids_only / "full", "never changes"),
        (tmp_path, "not an empty"),
        (tmp_path / "new", "hold none"),
    ]:
        assert cause in cli("restore-text", ids_only, posts, "--out", out, status=2).err
    assert "restore-text" in cli("train", ids_only, "--method", "linear", status=2).err
