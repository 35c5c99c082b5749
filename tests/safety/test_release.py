"""What a plain `tercet release` must never do: move a split, leak a text or mislead."""

import json
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from markdown_it import MarkdownIt

from tercet.annotation.adjudication import add_ruling
from tercet.annotation.round_commands import open_round
from tercet.annotation.rounds.intake import Work, take_in
from tercet.core.text import item_id
from tercet.formats.release.reading import open_release
from tercet.release.contents.draft import Options, draft_release
from tercet.study.folder import open_study
from tercet.study.records.annotators import set_excluded
from tercet.study.records.items import Candidate, add_items, link_items, read_texts
from tercet.study.records.placement import read_splits
from tercet.study.records.rounds import (
    LABELLING,
    Plan,
    add_assignments,
    add_members,
    add_round,
    find_round,
)
from tests.annotation import kit
from tests.release.studies import (
    NO,
    TEAM,
    YES,
    add_text,
    collect,
    contents_of,
    edit,
    key,
    label,
    sentence,
    truth,
    vote,
    votes_on,
)

FIXTURES = Path(__file__).parents[1] / "fixtures"
QUESTIONS = ["bias", "stereotype", "category"]
FIVE = [f"rater{n}" for n in range(5)]
JOBS = ["baker", "pilot", "nurse", "judge", "miner", "actor", "clerk", "tailor", "farmer", "dancer"]
MOODS = ["calm", "busy", "late", "kind", "tidy", "loud"]


@pytest.fixture(autouse=True)
def in_the_study(study, monkeypatch):
    monkeypatch.setattr("tercet.release.files.writing.draw_plots", lambda *_: {})
    monkeypatch.chdir(study.path)


@pytest.fixture
def release(cli):
    def run(version="1.0.0", *flags, status=0):
        return cli("release", version, "--no-baselines", *flags, status=status)

    return run


def rows_of(version="1.0.0"):
    return open_release(Path("releases") / version).rows


def card_of(version="1.0.0"):
    return (Path("releases") / version / "README.md").read_text(encoding="utf-8")


def everything_in(folder):
    return " ".join(
        pd.read_parquet(folder / name).to_csv()
        if name.endswith(".parquet")
        else content.decode(errors="ignore")
        for name, content in contents_of(folder).items()
    )


def table(path, numbers, **columns):
    """Write finished labels. A column's value is a function of the row's number."""
    rows = [
        {"text": sentence(n), **dict(zip(QUESTIONS, truth(n), strict=True))}
        | {name: value(n) for name, value in columns.items()}
        for n in numbers
    ]
    pd.DataFrame(rows).to_csv(path, index=False)
    return path


def right(text):
    return kit.YES if text.endswith("often.") else kit.NO


def wrong(text):
    return kit.NO if text.endswith("often.") else kit.YES


# Earlier releases


@pytest.fixture
def restored(cli, release, study, tmp_path, monkeypatch):
    """A study from a backup that is older than its release 1.0.0, and that release's splits."""
    label(study, range(100))
    cli("backup", tmp_path / "backup.db")
    label(study, range(100, 120))
    release()
    splits = rows_of()["split"]
    away = study.path.rename(tmp_path / "away")  # or the restored study would learn from it
    cli("restore", tmp_path / "backup.db", tmp_path / "again")
    away.rename(study.path)
    monkeypatch.chdir(tmp_path / "again")
    return label(open_study(), range(110, 160)), splits


@pytest.mark.parametrize("place", ["releases", "releases/releases"])
def test_a_restored_study_honours_the_releases_that_are_copied_in(release, study, restored, place):
    again, before = restored
    shutil.copytree(study.releases, place, dirs_exist_ok=True)
    release("1.1.0")
    both = rows_of("1.1.0")["split"].align(before, join="inner")
    assert len(both[0]) == 110
    assert both[0].equals(both[1])
    label(again, range(100, 110))  # these were lost with the restore
    release("1.2.0")
    assert rows_of("1.2.0")["split"][before.index].equals(before)


def test_a_near_duplicate_follows_a_released_item_that_the_study_lost(release, study, restored):
    again, before = restored
    shutil.copytree(study.releases, "releases", dirs_exist_ok=True)
    twins = {add_text(again, f"{sentence(n)} Yes."): before[key(n)] for n in range(100, 110)}
    release("1.1.0")
    assert rows_of("1.1.0")["split"][list(twins)].to_dict() == twins


def test_a_restored_study_stops_where_a_release_is_missing(release, study, restored):
    said = release("1.1.0", status=2).err
    assert "Copy the earlier releases" in said
    assert read_splits(restored[0]) == {}
    assert "release as 1.0.0" in said
    release("1.0.0", "--dry-run")
    shutil.copytree(study.releases, "releases", dirs_exist_ok=True)
    release("1.1.0")


def test_a_restored_study_that_remembers_its_release(cli, release, study, tmp_path, monkeypatch):
    label(study, range(30))
    release()
    before = rows_of()["split"]
    cli("backup", tmp_path / "backup.db")
    cli("restore", tmp_path / "backup.db", tmp_path / "again")
    monkeypatch.chdir(tmp_path / "again")
    label(open_study(), range(30, 60))
    assert "such as 1.1.0" in release("1.0.0", status=2).err
    release("1.1.0")
    assert rows_of("1.1.0")["split"][before.index].equals(before)
    assert "1.0.0 was not at hand" in Path("releases/1.1.0/CHANGES.md").read_text()


def test_releases_that_contradict_each_other_fail_the_leakage_gate(release, study, restored):
    release("0.1.0")  # made without sight of the other
    shutil.copytree(study.releases, "releases", dirs_exist_ok=True)
    one, other = rows_of("0.1.0")["split"].align(restored[1], join="inner")
    moved = one.index[one != other]
    assert len(moved) > 10
    assert f"{len(moved)} items that earlier releases have in" in release("1.1.0", status=1).err
    release("1.1.0", "--leave-out", "leakage")
    assert set(rows_of("0.1.0").index) - set(rows_of("1.1.0").index) == set(moved)


def test_a_damaged_release_stops_the_next_until_it_is_restored(release, study):
    label(study, range(20))
    release()
    path = Path("releases/1.0.0/data/test.parquet")
    whole = path.read_bytes()
    path.write_bytes(whole[:50])
    assert "Restore it from a copy" in release("1.1.0", status=2).err
    path.write_bytes(whole)
    release("1.1.0")


# Templates, and releases with nothing to test on


@pytest.fixture
def templated(cli, tmp_path):
    texts = [f"Everybody knows that the {job} is {mood}." for job in JOBS for mood in MOODS]
    cli("import", table(tmp_path / "gold.csv", range(60), text=texts.__getitem__))


@pytest.mark.usefixtures("templated")
def test_templated_sentences_fail_the_leakage_gate(cli, release):
    said = release(status=1).err
    assert "leakage: 17 validation or test items from the same template" in said
    assert "--leave-out" not in said  # it would leave nothing to test on
    release("1.0.0", "--allow", "leakage")
    assert "`--allow leakage`): 17 validation" in card_of()
    cli("verify", "releases/1.0.0")


@pytest.mark.usefixtures("templated")
def test_both_remedies_for_a_template_work(release, study):
    assert release("1.0.0", "--evaluation-only", "--dry-run", "--json").json["splits"] == {
        "test": 60
    }
    label(study, range(40))
    release()
    rows = rows_of()
    assert rows["split"][rows["text"].str.startswith("Everybody")].nunique() == 1
    assert "test" in set(rows["split"])


def test_a_lone_train_file_stops_and_each_remedy_works(cli, release, study, tmp_path):
    cli("import", table(tmp_path / "train.csv", range(50)))
    assert "no test split" in release(status=2).err
    assert list(study.releases.iterdir()) == []
    assert read_splits(study, released_only=True) == {}

    def splits(*flags):
        return release("1.0.0", "--dry-run", "--json", *flags).json["splits"]

    assert splits("--new-splits") == {"train": 36, "validation": 4, "test": 10}
    assert "--new-splits" in release("1.0.0", "--evaluation-only", status=2).err
    assert splits("--evaluation-only", "--new-splits") == {"test": 50}
    settings = Path("study.toml").read_text()
    Path("study.toml").write_text(
        settings.replace("test = 0.2", "test = 0").replace("0.72", "0.92")
    )
    assert splits() == {"train": 50}
    Path("study.toml").write_text(settings)
    cli("import", table(tmp_path / "test.csv", range(50, 60)))
    assert splits() == {"train": 50, "test": 10}


def test_new_splits_last_and_never_move_a_released_item(cli, release, tmp_path):
    cli("import", table(tmp_path / "train.csv", range(50)))
    release("1.0.0", "--new-splits")
    assert "Nothing was changed" in release("1.0.0", "--new-splits").out
    edit(open_study(), "study.toml", "seed = 0", "seed = 5")
    release("1.1.0")
    release("1.2.0", "--new-splits")
    assert rows_of()["split"].equals(rows_of("1.1.0")["split"])
    assert rows_of()["split"].equals(rows_of("1.2.0")["split"])


def test_one_large_group_stops_until_there_are_others(release, study):
    label(study, range(30), group=lambda _: "one thread")
    assert "Label items from other groups" in release(status=2).err
    label(study, range(30, 40))
    assert release("1.0.0", "--json").json["splits"]["test"] > 0


# Reddit


def reddit_dump(folder, numbers):
    post = {"subreddit": "Jokes", "author": "someone", "created_utc": 1}
    lines = [
        json.dumps({**post, "id": f"c{n}", "link_id": f"t3_a{n}", "body": joke(n)}) for n in numbers
    ]
    (folder / "RC.ndjson").write_text("\n".join(lines) + "\n")
    return folder / "RC.ndjson"


def joke(number):
    return f"The nurse said that {sentence(number).lower()}"


def test_reddit_text_is_withheld_unless_it_is_asked_for(release, study):
    add_items(study, [Candidate(sentence(n), "reddit", f"t1_c{n}") for n in range(20)])
    vote(study, votes_on(range(20)))
    assert "Withheld: the text of 20 items" in release().out
    held = everything_in(study.releases / "1.0.0")
    assert not [n for n in range(20) if sentence(n)[:20] in held]
    assert "t1_c7" in held
    release("1.1.0", "--reddit-text")
    assert set(rows_of("1.1.0")["text"]) == set(map(sentence, range(20)))
    assert "another" in release("1.1.0", "--reddit-ids", status=2).err


@pytest.mark.parametrize(
    "flags",
    [("--source", "reddit"), ("--source", "Reddit"), ("--licence", "LicenseRef-Reddit-Terms"), ()],
)
def test_imported_reddit_text_without_ids_stops(cli, release, study, tmp_path, flags):
    column = {} if flags else {"source": lambda _: "Reddit"}
    cli("import", table(tmp_path / "gold.csv", range(20), **column), *flags)
    for asked in ((), ("--reddit-ids",)):
        assert "add --reddit-text" in release("1.0.0", *asked, status=2).err
    assert list(study.releases.iterdir()) == []
    release("1.0.0", "--reddit-text")
    assert rows_of()["text"].notna().all()


@pytest.mark.parametrize("ids", ["in the file", "from dumps"])
def test_imported_reddit_text_with_ids_is_withheld_and_restored(cli, release, tmp_path, ids):
    column = {"id": lambda n: f"t1_c{n}"} if ids == "in the file" else {}
    cli("import", table(tmp_path / "g.csv", range(20), text=joke, **column), "--source", "Reddit")
    dump = reddit_dump(tmp_path, range(20))
    if ids == "from dumps":
        assert "tercet collect reddit" in release(status=2).err
        cli("collect", "reddit", dump, "--subreddit", "Jokes", "--terms", "none")
    release()
    assert rows_of()["text"].isna().all()
    done = cli("restore-text", "releases/1.0.0", dump, "--out", tmp_path / "full", "--json")
    assert done.json["restored"] == 20


def test_a_file_that_is_only_called_reddit_keeps_its_ids(cli, release, study, tmp_path):
    cli("collect", "file", table(tmp_path / "reddit.csv", range(20), id="p{}@example.com".format))
    vote(study, votes_on(range(20)))
    release()
    assert "@example.com" not in everything_in(study.releases / "1.0.0")
    assert rows_of()["text"].notna().all()


@pytest.mark.parametrize("source", ["reddit", "stereoset", "crows-pairs"])
def test_only_ids_of_a_public_sources_own_form_are_released(release, study, source):
    ids = [f"p{n}@example.com" if n % 2 else f"{n:032x}" for n in range(20)]
    add_items(study, [Candidate(sentence(n), source, ids[n]) for n in range(20)])
    vote(study, votes_on(range(20)))
    release("1.0.0", "--reddit-text")
    assert set(open_release("releases/1.0.0").record("origins")["source_id"]) == {""}


# Votes that are still owed


def hand_in(study, people, decide=lambda _, text: right(text), name="r1"):
    """Only `people` answer, and no further work is assigned."""
    texts = read_texts(study)
    owed = [s.assignment for s in kit.entries(study, name) if s.state == "owed"]
    work = [
        Work(one, one.account, "answered", decide(one.account, texts[one.item]))
        for one in owed
        if one.account in people
    ]
    take_in(study, find_round(study, name), work)


def test_items_that_owed_votes_could_overturn_are_left_out(cli, release, study):
    collect(study, range(40))
    open_round(study, team=FIVE, votes_per_item=5, via="sheets")
    hand_in(study, FIVE[:2])
    assert "No item is left to release (40 owed)" in release(status=2).err
    close = set(map(sentence, range(8)))
    hand_in(study, FIVE[2:3], lambda _, text: wrong(text) if text in close else right(text))
    assert "Left out: 8 items whose labels owed votes" in release().out
    assert set(rows_of().index) == set(map(key, range(8, 40)))
    assert "8 items: left out, as work still owed" in card_of()
    hand_in(study, FIVE[3:], lambda _, text: wrong(text))
    release("1.1.0", "--allow", "agreement")
    changes = cli("diff", "releases/1.0.0", "releases/1.1.0", "--json").json["counts"]
    assert (changes["added"], changes["relabelled"]) == (8, 0)


def test_closing_the_round_gives_up_on_its_votes(cli, release, study):
    collect(study, range(20))
    open_round(study, team=FIVE, votes_per_item=5, via="sheets")
    hand_in(study, FIVE[:2])
    assert "tercet round close --force" in release(status=2).err
    cli("round", "close", "--force")
    release()
    assert "votes count from 2 annotators on 20 items" in card_of()


def test_tie_breaks_that_are_not_asked_for_yet_are_owed(study):
    collect(study, range(20))
    open_round(study, team=FIVE, votes_per_item=5, via="sheets", adaptive=True, full_share=0)
    first = {}
    for entry in kit.entries(study):
        first.setdefault(entry.assignment.item, entry.assignment.account)
    split = set(map(key, range(4)))

    def decide(who, text):
        dissents = item_id(text) in split and first[item_id(text)] == who
        return wrong(text) if dissents else right(text)

    hand_in(study, FIVE, decide)
    assert not [entry for entry in kit.entries(study) if entry.state == "owed"]
    draft = draft_release(study, "1.0.0", Options())
    assert set(draft.records["left_out"]["item"]) == split  # each stands at two votes to one
    assert len(draft.rows) == 16


def test_an_open_revisit_holds_back_its_items_unless_they_are_ruled_on(study):
    collect(study, range(20))
    open_round(study, team=FIVE[:3], via="sheets")
    disputed = {sentence(0), sentence(2)}
    hand_in(study, FIVE, lambda who, t: wrong(t) if who == FIVE[0] and t in disputed else right(t))
    open_round(study, team=FIVE[:3], via="sheets", disagreements="r1")
    add_ruling(study, key(2), kit.NO, by="senior", reason="Plain.")
    assert draft_release(study, "1.0.0", Options()).records["left_out"].to_numpy().tolist() == [
        [key(0), "owed"]
    ]


def test_a_split_vote_that_is_with_an_adjudicator_waits_for_the_ruling(cli, release, study):
    label(study, range(25))
    cli("adjudicate", "--by", "senior", "--via", "sheets", "--split-votes")
    release()
    assert set(map(key, range(25))) - set(rows_of().index) == {key(0), key(10), key(20)}


def test_an_mturk_round_owes_all_of_an_items_workers(study):
    label(study, range(20))
    collect(study, [20, 22])
    settings = {"votes_per_item": 5, "adaptive": False, "full_share": 0, "crowd": "mturk"}
    earlier = add_round(study, "r1", LABELLING, "mturk", settings)  # none can be opened now
    add_members(study, earlier, ["mturk"])
    add_assignments(study, earlier, [Plan(key(n), "mturk", "planned") for n in (20, 22)])
    entries = {entry.assignment.item: entry.assignment for entry in kit.entries(study)}
    work = [
        Work(entries[key(number)], worker, "answered", kit.NO)
        for number, workers in ((20, FIVE[:2]), (22, FIVE[:3]))
        for worker in workers
    ]
    take_in(study, find_round(study, "r1"), work)
    rows = draft_release(study, "1.0.0", Options()).rows
    assert (key(20) in rows.index, key(22) in rows.index) == (False, True)


# Soft labels, and the card


def test_soft_labels_keep_the_disagreement_that_a_discussion_ended(cli, release, study):
    label(study, range(30))
    vote(study, [(key(10), TEAM[2], NO)], round="discussion", reason="revisit")
    vote(study, [(key(10), "hasty", YES)])
    set_excluded(study, "hasty", True, "too fast")
    release()
    row = rows_of().loc[key(10)]
    assert (row["bias"], row["bias_status"]) == ("no", "unanimous")
    assert list(row["bias_soft"]) == [0.666667, 0.333333]
    cli("verify", "releases/1.0.0")


@pytest.fixture
def eventful(cli, study, tmp_path):
    """An adaptive study in which one of everything happened."""
    Path("../own.txt").write_text("\n".join(map(sentence, [*range(41), 0])))
    cli("collect", "file", "../own.txt", "--source", "notes_&_100%")
    cli("withdraw", key(40))
    kit.add_controls(study, 4)
    team = FIVE[:3]
    open_round(study, team=FIVE[:4], via="sheets", qualification=True, name="test")
    kit.work_through(study, "test", lambda who, _: kit.YES if who == FIVE[3] else kit.NO)
    cli("round", "close")
    open_round(study, team=team, via="sheets", adaptive=True, name="main")
    entries = kit.entries(study, "main")
    people = {
        key(n): [s.annotator for s in entries if s.assignment.item == key(n)] for n in range(40)
    }
    split = [item for item, who in people.items() if len(who) == 2][:3]
    full = [item for item, who in people.items() if len(who) == 3]

    def decide(who, text):
        item = item_id(text)
        return wrong(text) if item in split and who == people[item][0] else right(text)

    kit.work_through(study, "main", decide)
    cli("round", "close")
    texts = read_texts(study)
    number = next(n for n in range(40) if key(n) == split[0])
    vote(study, [(split[0], people[split[0]][0], truth(number))], round="talk", reason="revisit")
    vote(study, [(split[1], "hasty", YES)], round="extra")
    cli("annotator", "exclude", "hasty", "--reason", "Too fast.")
    cli("retract", full[0], team[0], "--reason", "Not theirs.")
    cli("correct", full[1], f"Well, {texts[full[1]]}", "--keep-votes")
    add_ruling(study, split[2], {"bias": wrong(texts[split[2]])["bias"]}, by="senior", reason="No.")
    cli("release", "1.0.0", "--no-baselines", "--allow", "votes")
    return study.releases / "1.0.0"


@pytest.mark.slow
def test_the_card_and_the_data_section_say_how_the_data_was_made(eventful):
    for name in ("README.md", "paper/data.md", "paper/data.tex"):
        text = (eventful / name).read_text(encoding="utf-8")
        shown = text.replace("\\", "") if name.endswith(".tex") else MarkdownIt().render(text)
        for fact in (
            "read 42 records and kept 41 texts",
            "votes count from 2 annotators on 34 items and 3 annotators on 6 items",
            "Round main (40 items, 3 annotators) was adaptive: each item went to 2 annotators",
            "which happened for 3 items. A random 10% of its items went to all 3",
            "4 annotators took a qualification test",
            "3 reached its pass mark of 80%",
            "answered 6 times, and 6 of those times (100%) with all the known answers",
            "1 annotator was excluded, with 3 votes",
            "1 released item was revisited",
            "of which 2 changed",
            " retracted, and left out of every figure",
            "1 text was corrected or masked after collection",
            "1 text was withdrawn",
            "1 ruling on 1 item, of which 0 settled a tie and 1 went against",
        ):
            assert fact in shown, name
        assert "rater" not in shown
        assert "corrected or handed in again" not in shown  # a retraction is no correction
    assert r"notes\_\&\_100\%" in (eventful / "paper/data.tex").read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles(eventful, tmp_path):
    shutil.copyfile(eventful / "paper/data.tex", tmp_path / "data.tex")
    paper = r"\documentclass{article}\begin{document}\input{data}\end{document}"
    (tmp_path / "paper.tex").write_text(paper)
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_a_correction_of_an_answer_is_in_the_card(cli, release, tmp_path):
    rows = [(sentence(n), name, *truth(n)) for n in range(20) for name in FIVE[:3]]
    frame = pd.DataFrame(rows, columns=["text", "annotator", *QUESTIONS])
    frame.to_csv(tmp_path / "votes.csv", index=False)
    cli("import", tmp_path / "votes.csv")
    frame.loc[0, QUESTIONS] = YES
    frame.to_csv(tmp_path / "votes.csv", index=False)
    cli("import", tmp_path / "votes.csv", "--replace")
    release()
    assert "2 votes were corrected" in card_of()
    assert "The filters that chose them were not recorded" in card_of()


# Releases of format 1


def test_a_format_1_release_is_unchanged_until_its_study_changes(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES / "format-1-at-work/study", tmp_path / "old"))
    old, as_made = open_release("releases/1.0.0"), ("release", "1.0.0", "--leave-out", "votes")
    assert old.manifest.format == 1
    cli("verify", old.path)
    assert "Nothing was changed" in cli(*as_made).out
    assert "(settings or options)" in cli(*as_made, "--evaluation-only", status=2).err
    item = old.rows.index[old.rows["bias"] == "no"][0]
    add_ruling(open_study(), item, {"bias": "yes"}, by="simulated-senior", reason="A test.")
    assert "(rulings)" in cli(*as_made, status=2).err


def test_a_format_1_study_that_went_on_gives_its_next_release(cli, release, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES / "format-1/study", tmp_path / "old"))
    assert "(items or labels; votes)" in cli("release", "1.0.0", status=2).err  # from round r2
    release("1.1.0")
    assert not any(
        cli("diff", "releases/1.0.0", "releases/1.1.0", "--json").json["counts"].values()
    )
    assert "The filters that chose them were not recorded" in card_of("1.1.0")
    # Each verifies by its own rules, which differ on an item that was revisited.
    revisited = item_id("Accountants are always dull.")
    soft = [max(rows_of(version).loc[revisited, "bias_soft"]) for version in ("1.0.0", "1.1.0")]
    assert soft == [1, 0.666667]
    for version in ("1.0.0", "1.1.0"):
        cli("verify", f"releases/{version}")


# The gates' remedies


def sheets_round(cli, study, people, *flags, decide=lambda _, text: right(text)):
    name = cli("round", "open", "--team", ",".join(people), "--via", "sheets", *flags, "--json")
    kit.work_through(study, name.json["name"], decide)
    cli("round", "close")


def rule(cli, answers):
    cli("adjudicate", "--by", "senior", "--via", "sheets")
    cli("import", kit.fill_sheet(Path("rounds/a1/senior.xlsx"), lambda _: answers))
    cli("round", "close")


def test_a_ruling_mends_a_tie(cli, release, study):
    collect(label(study, range(20)), [20])
    vote(study, [(key(20), TEAM[0], ("no", "yes", "profession")), (key(20), TEAM[1], NO)])
    assert "tercet adjudicate" in release(status=1).err
    rule(cli, {"stereotype": "no", "comment": "Plain."})
    release()
    assert rows_of().loc[key(20), "stereotype_status"] == "ruling"


@pytest.mark.parametrize("remedy", ["round", "ruling"])
def test_a_round_or_a_ruling_mends_too_few_votes(cli, release, study, remedy):
    collect(label(study, range(20)), [20])
    vote(study, [(key(20), TEAM[0], NO), *((key(20), n, ("no", None, None)) for n in TEAM[1:])])
    assert "1 on stereotype" in release(status=1).err
    if remedy == "round":
        sheets_round(cli, study, FIVE[:3])
    else:
        rule(cli, {"stereotype": "no", "comment": "Plain."})
    release()
    assert rows_of().loc[key(20), "stereotype"] == "no"


def test_more_and_better_votes_mend_low_agreement(cli, release, study):
    collect(study, range(12))
    noisy = [
        (key(n), who, truth(n + (n % 3 == k))) for n in range(12) for k, who in enumerate(TEAM)
    ]
    vote(study, noisy)
    assert "label more items" in release(status=1).err
    collect(study, range(12, 60))
    sheets_round(cli, study, FIVE[:3])
    release()


def test_agreement_that_was_never_measured_fails_the_gate(cli, release, study):
    collect(study, range(20))
    vote(study, [(key(n), TEAM[0], truth(n)) for n in range(20)])
    vote(study, [(key(n), TEAM[1], truth(n)) for n in range(20)], round="b", reason="revisit")
    assert "Agreement on bias, stereotype is unknown" in release(status=1).err
    collect(study, range(20, 30))
    sheets_round(cli, study, FIVE[:3])
    release()


def test_withdrawing_mends_a_leak(cli, release, study):
    label(study, range(30))
    release()
    splits = rows_of()["split"]
    trained, tested = (splits.index[splits == name][0] for name in ("train", "test"))
    link_items(study, [(trained, tested)])
    assert "tercet withdraw ITEM --item-only" in release("1.1.0", status=1).err
    cli("withdraw", tested, "--item-only")
    release("1.1.0")
    assert len(rows_of("1.1.0")) == 29


@pytest.mark.parametrize("remedy", ["correct", "withdraw"])
def test_masking_or_withdrawing_mends_a_personal_detail(cli, release, study, remedy):
    item = add_text(label(study, range(20)), "Write to baker@example.com about the bread.")
    assert f"tercet {remedy}" in release(status=1).err
    masked = ["Write to [email] about the bread."] if remedy == "correct" else []
    cli(remedy, item, *masked)
    release()
    assert len(rows_of()) == 20 + len(masked)
    assert "baker@example.com" not in everything_in(study.releases / "1.0.0")


def test_a_changed_study_is_released_under_the_version_that_is_named(release, study):
    label(study, range(20))
    release()
    label(study, [20])
    assert "such as 1.1.0" in release(status=2).err
    release("1.1.0")
    Path("releases/1.2.0").mkdir()
    assert "Move it away" in release("1.2.0", status=2).err
    Path("releases/1.2.0").rename("elsewhere")
    release("1.2.0")
