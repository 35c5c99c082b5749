import shutil
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tercet.core.errors import CheckFailed, InputError
from tercet.formats.release import layout
from tercet.formats.release.manifest import read_manifest
from tercet.formats.release.reading import seal
from tercet.release.contents.owed import Owed, could_change
from tercet.release.diff import diff_releases
from tercet.release.publish import publish_release
from tercet.release.verify import verify_release
from tercet.study.records.items import Candidate, add_items
from tercet.study.records.revisions import correct_item
from tercet.study.records.rulings import Ruling, add_rulings
from tercet.workflows.release import release_study
from tercet.workflows.withdraw import withdraw
from tests.release.explained import (
    all_words,
    judge,
    judge_all,
    marking,
    new_study,
    released_rows,
    reply,
)
from tests.release.studies import TEAM, label, quick_release, sentence, vote
from tests.release.test_files import croissant_records

pytestmark = pytest.mark.usefixtures("no_plots")

ADDRESS = "kim.lee@example.org"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    study = judge_all(new_study(tmp_path_factory.mktemp("explained")), [*map(reply, range(100))])
    return release_study(study, "1.0.0", details=["forum"])


@pytest.fixture
def small(tmp_path):
    return judge_all(new_study(tmp_path), [*map(reply, range(12))])


def test_a_row_has_its_context_its_named_details_its_spans_and_its_written_answers(made):
    one = reply(1)
    row = released_rows(made.path).loc[one.item.id]
    start = one.text.index("often")
    assert list(row["context"].items()) == list(one.context.items())
    assert row["details"] == {"forum": "forum 1"}
    assert row["words"] == [{"start": start, "end": start + 5, "label": "claim", "text": "often"}]
    assert (row["target"], row["target_status"]) == (["clerks", "clerks", "poets"], "listed")
    assert "poster1@" not in all_words(made.path)
    votes = pd.read_parquet(made.path / "records/votes.parquet")
    spans = votes["spans"][(votes["id"] == one.item.id) & (votes["question"] == "words")]
    assert sorted(span["text"] for own in spans for span in own) == ["often", "often", one.text]
    checks = verify_release(made.path).checks
    assert checks == {"checksums": [], "items": [], "gold": [], "agreement": [], "spans": []}


def test_items_that_share_a_context_share_a_split(made):
    splits = released_rows(made.path)["split"]
    assert splits.nunique() == 3
    assert all(splits[reply(n).item.id] == splits[reply(n + 1).item.id] for n in range(0, 100, 2))


def test_the_card_describes_it_all_and_the_baseline_scores_words(made):
    scores = made.baselines[0].scores
    assert list(scores) == ["biased", "words"]
    assert scores["words"].macro_f1 == 1 > 0.4 > scores["words"].majority_f1 > 0.1
    card = (made.path / "README.md").read_text()
    for words in (
        "title (100 items) and parent (100 items)",
        "forum (100 items)",
        "Krippendorff’s α over words",
        "For target, no answer wins",
        "That F1 is over words",
        "It reads the context too",
    ):
        assert words in card


@pytest.mark.slow
def test_datasets_and_mlcroissant_read_it(made, tmp_path):
    from datasets import load_dataset

    rows = load_dataset(str(made.path), cache_dir=tmp_path, split="test").to_list()
    marked = [row for row in rows if row["words"]]
    assert len(marked) == len(rows) / 2
    assert {r["text"][s["start"] : s["end"]] for r in marked for s in r["words"]} == {"often"}
    assert len(load_dataset(str(made.path), "votes", cache_dir=tmp_path, split="train")) == 600
    records = {r["test/id"].decode(): r for r in croissant_records(made.path)["test"]}
    record = records[marked[0]["id"]]
    assert record["test/context"]["test/context/parent"].decode() == marked[0]["context"]["parent"]
    assert record["test/words"][0]["test/words/text"] == b"often"


def test_no_detail_is_released_unless_it_is_named(small):
    folder = quick_release(small).path
    assert "details" not in released_rows(folder)
    assert "forum 1" not in all_words(folder)
    assert not quick_release(small).created
    with pytest.raises(InputError, match="would now give another"):
        quick_release(small, details=["forum"])
    with pytest.raises(InputError, match=r"(?s)No item has the detail 'form'.*forum"):
        quick_release(small, "1.1.0", details=["form"])
    with pytest.raises(CheckFailed, match=r"12 items with .* in the details\."):
        quick_release(small, "1.1.0", details=["poster"])


def test_a_study_with_none_of_it_keeps_its_format_and_columns(study):
    made = quick_release(label(study, range(10)))
    assert (made.manifest.format, "details" in made.manifest.settings) == (2, False)
    assert {"context", "details"}.isdisjoint(released_rows(made.path))
    assert "spans" not in pq.read_schema(made.path / "records/votes.parquet").names


def test_the_personal_gate_reads_context_and_written_answers(small):
    shown = judge(small, replace(reply(21), context={"parent": f"Write to {ADDRESS} today."}))
    written = judge(small, reply(31), targets=("clerks", "clerks", f"people like {ADDRESS}"))
    with pytest.raises(CheckFailed, match="in the context or an answer to target") as stop:
        quick_release(small)
    assert set(stop.value.items["personal"]) == {shown, written}
    without = quick_release(small, leave_out=["personal"]).path
    add_rulings(small, [Ruling(written, "target", "clerks", TEAM[0], "It gave an address.")])
    ruled = quick_release(small, "1.1.0", leave_out=["personal"]).path
    assert released_rows(ruled)["target"][written] == ["clerks"]
    for folder in (without, ruled):
        assert ADDRESS not in all_words(folder)
        assert verify_release(folder).passed


def test_a_text_that_is_left_out_does_not_come_back_in_its_spans(small):
    judge(small, Candidate(f"Clerks often write to {ADDRESS} at night.", "own"))
    folder = quick_release(small, leave_out=["personal"]).path
    assert "at night" not in all_words(folder)
    assert verify_release(folder).passed


def test_offsets_give_the_marked_words_after_masking(small):
    old = judge(small, Candidate(f"Ask {ADDRESS} why poets are often late.", "own"), "often late")
    new = correct_item(small, old, "Ask [email] why poets are often late.")
    folder = quick_release(small).path
    spans = released_rows(folder)["words"][new]
    assert spans == [{"start": 26, "end": 36, "label": "claim", "text": "often late"}]
    assert ADDRESS not in all_words(folder)
    assert verify_release(folder).passed


def test_spans_of_another_text_stop_the_release(small):
    one = Candidate("Poets are often late.", "own")
    add_items(small, [one])
    answers = ("yes", marking(f"All of the {one.text}", "often"), "poets")
    vote(small, [(one.item.id, name, answers) for name in TEAM])
    with pytest.raises(InputError, match=f"another form of the text.*{one.item.id}"):
        quick_release(small)
    withdraw(small, one.item.id)
    assert verify_release(quick_release(small).path).passed


def test_a_withheld_text_leaks_through_no_context_span_or_written_answer(small):
    hidden = [reply(n, "reddit", f"t1_c{n}") for n in (21, 31)]
    hidden = [
        replace(one, details={"context_ids": {"parent": "t1_p", "title": "t3_a"}}) for one in hidden
    ]
    judge(small, hidden[0])
    quoting = ("clerks", f"It says {sentence(31)} I think", hidden[1].context["parent"])
    key = judge(small, hidden[1], targets=quoting)
    folder = release_study(small, "1.0.0").path
    everything = all_words(folder)
    for one in hidden:
        assert not [t for t in (one.text, *one.context.values()) if t[4:24] in everything]
    row = released_rows(folder).loc[key]
    assert row["target"] == ["It says [withheld]. I think", "[withheld].", "clerks"]
    assert [(span["label"], span["text"]) for span in row["words"]] == [("claim", None)]
    assert verify_release(folder).passed
    assert diff_releases(folder, quick_release(small, "1.1.0").path).counts["relabelled"] == 0
    assert read_manifest(folder.with_name("1.1.0")).changes["relabelled"] == 0


def _edit(folder, file, change):
    table = pq.read_table(folder / file)
    rows = table.to_pylist()
    change(rows)
    pq.write_table(pa.Table.from_pylist(rows, table.schema), folder / file)
    manifest = read_manifest(folder)
    for name in (layout.MANIFEST, layout.CHECKSUMS):
        (folder / name).unlink()
    seal(folder, manifest)


def _first_span(column):
    return lambda rows: next(row for row in rows if row[column])[column][0]


@pytest.mark.parametrize(
    ("file", "change", "check"),
    [
        ("data/test.parquet", lambda rows: _first_span("words")(rows).update(text="x"), "spans"),
        ("records/votes.parquet", lambda rows: _first_span("spans")(rows).update(end=3), "spans"),
        ("data/test.parquet", lambda rows: _first_span("words")(rows).update(start=2), "gold"),
        (
            "data/test.parquet",
            lambda rows: next(r for r in rows if r["target"])["target"].pop(),
            "gold",
        ),
    ],
)
def test_verify_finds_an_edit_that_was_sealed_again(made, tmp_path, file, change, check):
    folder = shutil.copytree(made.path, tmp_path / "1.0.0")
    _edit(folder, file, change)
    assert verify_release(folder).checks[check]


def test_verify_finds_another_context(made, tmp_path):
    folder = shutil.copytree(made.path, tmp_path / "1.0.0")
    _edit(folder, "data/test.parquet", lambda rows: rows[0]["context"].update(parent="Other."))
    assert "does not give the id in 1 item" in verify_release(folder).checks["items"][0]


def test_changes_give_offsets_and_never_repeat_a_written_answer(small):
    one = reply(1)
    first = quick_release(small).path
    rulings = {"words": marking(one.text, one.text.split()[1]), "target": "bakers"}
    add_rulings(small, [Ruling(one.item.id, *pair, TEAM[0], "Why.") for pair in rulings.items()])
    second = quick_release(small, "1.1.0").path
    found = diff_releases(first, second)
    assert found.relabelled[["question", "after"]].to_numpy().tolist() == [["words", "2-8 claim"]]
    assert found.reworded[["question", "after"]].to_numpy().tolist() == [["target", "1 answer"]]
    assert "1 relabelled, 1 reworded" in (second / "CHANGES.md").read_text()
    assert "poets" not in (second / "CHANGES.md").read_text()
    assert verify_release(second).passed


def test_a_later_item_of_a_released_context_joins_its_split(small):
    before = released_rows(quick_release(small).path)["split"]
    later = [replace(reply(n), text=sentence(100 + n)) for n in range(12)]
    after = released_rows(quick_release(judge_all(small, later), "1.1.0").path)["split"]
    assert after[before.index].equals(before)
    assert all(after[one.item.id] == before[reply(n).item.id] for n, one in enumerate(later))


def test_a_release_whose_context_was_withdrawn_since_is_not_published(small, cli):
    parent = Candidate(reply(2).context["parent"], "own")
    add_items(small, [parent])
    folder = quick_release(small).path
    assert publish_release(folder, "owner/name", dry_run=True).files
    cli("--study", small.path, "withdraw", parent.item.id, "--everywhere", "--reason", "asked")
    with pytest.raises(InputError, match=f"withdrawn since.*{parent.item.id}"):
        publish_release(folder, "owner/name", dry_run=True)


@pytest.mark.parametrize(
    ("marked", "at_risk"), [(("often", "often"), False), (("often", "often late"), True)]
)
def test_an_owed_vote_holds_an_item_back_only_if_it_could_change_a_word(small, marked, at_risk):
    text = "Poets are often late."
    answers = [marking(text, words) for words in marked]
    votes = pd.DataFrame(
        {"item": "t", "question": "words", "annotator": TEAM[:2], "label": answers}
    )
    gold = {"words": answers[0], "words_status": "majority", "target_status": "listed"}
    gold = pd.DataFrame([{**gold, "biased_status": "unanimous"}], index=["t"])
    owed = [Owed("t", name, TEAM[2], False) for name in ("words", "target")]
    assert len(could_change(gold, votes, owed, small.scheme)) == at_risk
