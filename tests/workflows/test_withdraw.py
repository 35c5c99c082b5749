import shutil

import pandas as pd
import pytest

from tercet.collection.own_files import collect_file
from tercet.collection.reddit.collect import collect_reddit
from tercet.core.errors import InputError
from tercet.core.submissions import Submissions
from tercet.core.text import item_id
from tercet.formats.tables import read_tables
from tercet.study.records.appending import add_submissions
from tercet.study.records.items import read_items
from tercet.study.records.revisions import correct_item
from tercet.study.records.rounds import imported_round, keep_document
from tercet.workflows.agree import agree, save_report
from tercet.workflows.release import release_study
from tercet.workflows.withdraw import withdraw
from tests.collection.sources import comment, dropped, stored, texts, write_dump

TEXT = 'My tailor\'s "marmalade" & <toast> went cold.'
SIBLING = "The tailor never noticed any of it."
OTHERS = [f"The tailor {'abcdefghij'[n] * 9} sold {str(n) * 9} hats." for n in range(10)]


@pytest.fixture
def dump(study, tmp_path):
    posts = [comment(n, text) for n, text in enumerate([f"{TEXT} {SIBLING}", *OTHERS])]
    path = write_dump(tmp_path / "dump.zst", posts)
    collect_reddit(study, path, terms=["tailor"])
    return path


def holders(folder):
    """Look for one rare word, so that no way of escaping the text can hide it."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    content = {
        path: pd.read_parquet(path).to_csv().encode()
        if path.suffix == ".parquet"
        else path.read_bytes()
        for path in files
    }
    return {path.relative_to(folder).parts[0] for path in files if b"marmalade" in content[path]}


def vote(study):
    """Simulate three votes an item. Those on the text differ, so the report shows it."""
    ids = read_items(study)["id"]
    rows = [(key, who, n % 2 == 0) for n, key in enumerate(ids) for who in "abc"]
    labels = [
        "yes" if yes != (key == item_id(TEXT) and who == "a") else "no" for key, who, yes in rows
    ]
    records = pd.DataFrame([row[:2] for row in rows], columns=["item", "annotator"])
    answers = pd.DataFrame({"bias": labels, "stereotype": labels, "category": "profession"})
    add_submissions(
        study, imported_round(study), Submissions(records.assign(status="answered"), answers)
    )


def test_the_text_leaves_the_store_reports_runs_and_checkpoints(study, dump):
    vote(study)
    report = save_report(study, agree(study))
    shutil.copy(report, study.reports / "last-week.html")
    (study.runs / "a").mkdir()
    pd.DataFrame({"text": [TEXT, SIBLING]}).to_parquet(study.runs / "a/predictions.parquet")
    (study.path / ".release.partial").mkdir()
    (study.path / ".release.partial/card.md").write_text(TEXT)
    with study.store.connection() as held_open:  # so that the write-ahead log stays
        held_open.execute("SELECT 1 FROM items").fetchall()
        correct_item(study, OTHERS[0], "Another tailor sold hats.", keep_votes=False)
        assert holders(study.path) >= {"study.db", "reports", "runs", "checkpoints"}
        done = withdraw(study, item_id(TEXT))
        assert holders(study.path) == set()
    assert (done.items, done.releases, done.warnings) == ([item_id(TEXT)], [], [])
    assert report.exists()
    assert pd.read_parquet(study.runs / "a/predictions.parquet")["text"][1] == SIBLING
    before = stored(study)
    assert withdraw(study, TEXT).files == []
    assert stored(study) == before


def test_it_is_not_collected_again_in_any_shape(study, dump, tmp_path):
    withdraw(study, TEXT)
    before = texts(study)
    assert dropped(collect_reddit(study, dump, terms=["tailor"])) == {"withdrawn": 1}
    shutil.rmtree(study.path / "checkpoints")
    assert dropped(collect_reddit(study, dump, terms=["tailor"])) == {"withdrawn": 1}
    assert dropped(collect_reddit(study, dump, terms=["tailor"], unit="post")) == {"withdrawn": 1}
    repost = write_dump(tmp_path / "repost.zst", [comment(99, f"So {TEXT.upper()}")])
    assert dropped(collect_reddit(study, repost, terms=["tailor"])) == {"withdrawn": 1}
    (tmp_path / "own.txt").write_text(TEXT.lower())
    assert dropped(collect_file(study, tmp_path / "own.txt")) == {"withdrawn": 1}
    assert texts(study) == before
    assert holders(study.path) == set()


@pytest.mark.parametrize("post", ["t1_c0", "https://www.reddit.com/r/a/comments/s0/title/c0/?x=1"])
def test_a_post_stands_for_all_its_items(cli, study, dump, post):
    for _ in range(2):
        outcome = cli("--study", study.path, "withdraw", post, "--json")
        assert outcome.json["items"] == sorted(map(item_id, [TEXT, SIBLING]))
    assert texts(study) == sorted(OTHERS)


def test_an_open_rounds_sheets_lose_the_text(cli, study, dump):
    cli("--study", study.path, "round", "open", "--team", "a,b,c", "--via", "sheets")
    sheets = sorted(study.path.glob("rounds/r1/*.xlsx"))

    def holding():
        tables = [table for sheet in sheets for table in read_tables(sheet)]
        return sum("marmalade" in table.frame.to_csv() for table in tables)

    assert holding() == 3
    outcome = cli("--study", study.path, "withdraw", item_id(TEXT))
    assert holding() == 0
    assert "copies of its files outside" in outcome.err
    assert "These files still hold" not in outcome.err


def test_an_item_that_reads_like_a_label_or_a_figure_changes_neither(study, tmp_path):
    (tmp_path / "junk.txt").write_text("no\n0\n")
    collect_file(study, tmp_path / "junk.txt")
    pd.DataFrame({"text": ["no", "Rain."], "gold": "no"}).to_parquet(study.runs / "a.parquet")
    (study.runs / "scores.csv").write_text("no,0,0.7\n")
    (warning,) = withdraw(study, ["no", "0"]).warnings
    assert "too short to search for" in warning
    after = pd.read_parquet(study.runs / "a.parquet").to_dict("list")
    assert after == {"text": ["[withdrawn]", "Rain."], "gold": ["no", "no"]}
    assert (study.runs / "scores.csv").read_text() == "no,0,0.7\n"


def test_a_quotation_in_stored_guidelines_or_a_table_is_erased(study, dump):
    keep_document(study, "guidelines", f"For example: {TEXT}")
    (study.reports / "table.md").write_text(f"| {TEXT} |")
    assert withdraw(study, TEXT).warnings == []
    assert holders(study.path) == set()


def test_a_correction_takes_its_earlier_form_with_it(study, dump):
    corrected = correct_item(study, TEXT, TEXT.replace("cold", "stale"))
    assert len(withdraw(study, corrected).items) == 2
    assert holders(study.path) == set()


def test_what_is_left_is_named(study, dump):
    read_items(study).to_csv(study.path / "items.csv")
    collect_reddit(study, dump, terms=["tailor"], unit="post")
    done = withdraw(study, TEXT)
    assert item_id(f"{TEXT} {SIBLING}") in done.items
    assert "'items.csv'" in done.warnings[0]


def test_an_unknown_item_changes_nothing(study, dump):
    before = stored(study)
    with pytest.raises(InputError, match="no item 't1_zzz'"):
        withdraw(study, [TEXT, "t1_zzz"])
    assert stored(study) == before


@pytest.mark.slow
def test_earlier_releases_are_named_and_later_ones_are_free_of_it(study, dump):
    vote(study)
    first = release_study(study, "1.0.0", baselines=False, reddit_ids=False).path
    assert withdraw(study, TEXT).releases == ["1.0.0"]
    assert holders(first)
    assert holders(release_study(study, "1.1.0", baselines=False, reddit_ids=False).path) == set()
    assert withdraw(study, item_id(TEXT)).releases == ["1.0.0"]
