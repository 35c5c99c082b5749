"""What should be withheld stays in, and no correction or backup loses paid work."""

import hashlib
import re
import shutil
import socket
import subprocess
import unicodedata
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from tercet.annotation.gold import gold
from tercet.core.text import item_id
from tercet.study.folder import init_study, open_study
from tercet.study.records.annotators import read_exclusions
from tercet.study.records.items import Candidate, add_items, read_texts
from tercet.study.records.known_labels import read_controls
from tercet.study.records.placement import remember_splits
from tercet.study.records.submissions import read_all_submissions, study_votes
from tests.annotation.kit import add_controls, fill_sheet
from tests.release.studies import TEAM, YES, add_text, key, label, sentence, vote
from tests.release.test_publish import REPO, hub  # noqa: F401
from tests.snapshots import dump

TEXT = "My neighbour's marmalade tastes of old boots."
GONE = item_id(TEXT)
OVER_TWO_LINES = "> my neighbour\N{RIGHT SINGLE QUOTATION MARK}s marmalade\n> tastes of *old* boots"
WITH_ADDRESS = "Cooks are rude, says kim@example.org."
AT_WORK = Path(__file__).parents[1] / "fixtures" / "format-1-at-work"


@pytest.fixture
def run(cli, study, monkeypatch):
    """Runs commands in a study of 20 labelled items and `TEXT`."""
    monkeypatch.setattr("tercet.release.files.writing.draw_plots", lambda *_: {})
    monkeypatch.chdir(study.path)
    add_text(label(study, range(20)), TEXT)
    return cli


@pytest.fixture
def stops(run, study):
    """Runs a command that must stop and change nothing, and returns its message."""

    def stopped(*words):
        before = dump(study), sorted(study.releases.iterdir())
        said = run(*words, status=2).err
        assert (dump(study), sorted(study.releases.iterdir())) == before
        return said

    return stopped


def release(version="1.0.0"):
    return "release", version, "--no-baselines"


def released(version="1.0.0"):
    splits = Path("releases", version, "data").glob("*.parquet")
    return pd.concat(map(pd.read_parquet, splits)).set_index("id")


def holders(place, word=b"marmalade"):
    """Look for one rare word, so that no way of writing the text can hide it."""

    def content(path):
        if path.suffix == ".parquet":
            return pd.read_parquet(path).to_csv().encode()
        if path.suffix == ".xlsx":
            with zipfile.ZipFile(path) as book:
                return b"".join(map(book.read, book.namelist()))
        return path.read_bytes()

    paths = [Path(place), *Path(place).rglob("*")]
    return {path.name for path in paths if path.is_file() and word in content(path).lower()}


def add_to(name, text):
    """Add a line to one of the study's files, and return what takes it out again."""
    before = Path(name).read_text()
    Path(name).write_text(f"{before}\n{text}\n")
    return lambda: Path(name).write_text(before)


def votes_for(study, item):
    return int((study_votes(study)["item"] == item).sum())


def labels_of(study, item):
    return gold(study).query("item == @item")["label"].dropna().tolist()


def add_comment(run, path, comment):
    row = {"text": sentence(1), "annotator": "late", "bias": "yes", "stereotype": "yes"}
    pd.DataFrame([row | {"category": "profession", "comment": comment}]).to_csv(path, index=False)
    run("import", path)


# Corrections


def test_masking_as_the_gate_advises_keeps_the_votes(run, study):
    old, masked = add_text(study, WITH_ADDRESS), "Cooks are rude, says [email]."
    assert "tercet correct" in run(*release(), status=1).err
    assert "with 9 votes" in run("correct", old, masked).out
    run(*release())
    assert released().loc[item_id(masked), ["text", "bias_votes"]].tolist() == [masked, 3]
    assert holders("releases", b"kim@") == set()


@pytest.mark.parametrize("remedy", ["withdraw", "leave out"])
def test_the_gates_other_remedies(run, study, remedy):
    item = add_text(study, WITH_ADDRESS)
    vote(study, [(item, "fourth", ("no", "no", None))])  # so that a report would show it
    if remedy == "withdraw":
        run("withdraw", item)
    run(*release(), *(["--leave-out", "personal"] if remedy == "leave out" else []))
    assert len(released()) == 21
    assert holders("releases", b"kim@") == set()


def test_any_other_correction_stops_until_told_whether_the_votes_hold(run, stops, study):
    new = TEXT.replace("old", "new")
    assert re.search("9 votes.*--keep-votes.*--drop-votes", stops("correct", GONE, new))
    assert "9 votes stopped counting" in run("correct", GONE, new, "--drop-votes").out
    assert votes_for(study, item_id(new)) == 0
    assert "stopped" not in run("correct", GONE, new, "--keep-votes").out
    run("correct", GONE, new)
    assert votes_for(study, item_id(new)) == 9


@pytest.mark.parametrize("work", ["1 ruling", "2 imported labels", "an open round"])
def test_rulings_labels_and_open_rounds_stop_a_correction_too(run, stops, study, tmp_path, work):
    (item,) = add_items(study, [Candidate("Tea is hot.", "own")]).ids
    if work == "1 ruling":
        run("adjudicate", "--by", "lead", "--item", item, "--ruling", "bias=no", "--reason", "Mild")
    elif work == "an open round":
        run("round", "open", "--team", "a,b,c", "--via", "sheets")
    else:
        (tmp_path / "gold.csv").write_text("text,bias,stereotype\nTea is hot.,no,no\n")
        run("import", tmp_path / "gold.csv")
    before = labels_of(study, item)
    assert work in stops("correct", item, "Tea is warm.")
    run("correct", item, "Tea is warm.", "--keep-votes")
    assert labels_of(study, item_id("Tea is warm.")) == before
    assert bool(before) == (work != "an open round")


def test_an_item_that_nobody_has_seen_needs_no_flag(run, study):
    add_items(study, [Candidate("Tea is hot.", "own")])
    assert "no votes" in run("correct", "Tea is hot.", "Tea is warm.").out


@pytest.mark.parametrize(
    ("mask", "flags", "lost"),
    [("[email 2]", [], 0), ("[email]", ["--keep-votes"], 9), ("[email]", ["--drop-votes"], 9)],
)
def test_masking_does_not_join_two_items_unasked(run, stops, study, mask, flags, lost):
    first, second = (add_text(study, f"Write to {name}@example.org.") for name in ("kim", "bo"))
    before = len(study_votes(study))
    run("correct", first, "Write to [email].")
    assert "[email 2]" in stops("correct", second, "Write to [email].")
    said = run("correct", second, f"Write to {mask}.", *flags).out
    assert (before - len(study_votes(study)), "9 votes stopped" in said) == (lost, bool(lost))


def test_the_remedies_for_a_control_and_for_a_second_correction(run, stops, study):
    (control,) = add_controls(study, 1)
    assert "--keep-votes" in stops("correct", control, "Tea is hot.")
    run("correct", control, "Tea is hot.", "--keep-votes")
    assert f"Correct {item_id('Tea is hot.')}" in stops("correct", control, "Tea is warm.")
    run("correct", "Tea is hot.", "Tea is warm.", "--keep-votes")
    assert set(read_controls(study)["item"]) == {item_id("Tea is warm.")}


def test_the_remedy_for_a_correction_into_another_split(run, stops, study):
    twin = add_text(study, TEXT.lower())
    remember_splits(study, {twin: "train", GONE: "test"}, "imported")
    assert f"withdraw {twin} --item-only" in stops("correct", twin, TEXT, "--keep-votes")
    run("withdraw", twin, "--item-only")
    run(*release(), "--dry-run")
    assert votes_for(study, GONE) == 9


# Backups


def test_a_backup_does_not_replace_another_studys(run, stops, tmp_path):
    run("--study", init_study(tmp_path / "other").path, "backup", tmp_path / "b.db")
    before = (tmp_path / "b.db").read_bytes()
    assert "another study. Choose another name" in stops("backup", tmp_path / "b.db")
    run("backup", tmp_path / "c.db")
    assert (tmp_path / "b.db").read_bytes() == before


def test_a_restored_copy_does_not_replace_a_newer_backup(run, study, tmp_path):
    path, copy = tmp_path / "b.db", tmp_path / "copy"
    run("backup", path)
    run("restore", path, copy)
    vote(study, [(key(1), "fourth", YES)])
    run("backup", path)
    vote(open_study(copy), [(key(n), "fifth", YES) for n in (1, 3)])  # more rows, and other ones
    before = path.read_bytes()
    assert "submissions that the study lacks" in run("--study", copy, "backup", path, status=2).err
    run("--study", copy, "backup", tmp_path / "c.db")
    assert path.read_bytes() == before


def test_an_older_backup_does_not_bring_a_withdrawn_text_back(run, study, tmp_path):
    add_to("guidelines.md", OVER_TWO_LINES)
    run("backup", tmp_path / "b.db")
    shutil.copy(tmp_path / "b.db", tmp_path / "elsewhere.db")
    assert "b.db" in run("withdraw", GONE).out
    assert holders(tmp_path / "b.db") == set()
    assert (tmp_path / "b.db").stat().st_mode & 0o077 == 0
    run("restore", tmp_path / "elsewhere.db", tmp_path / "first")
    votes = study_votes(study)
    study.store.path.unlink()
    run("restore", tmp_path / "b.db", tmp_path / "second")
    for folder in (tmp_path / "first", tmp_path / "second"):
        assert holders(folder) == set()
        assert study_votes(open_study(folder)).equals(votes)
        assert add_items(open_study(folder), [Candidate(TEXT, "own")]).withdrawn == 1


def test_a_wider_withdrawal_reaches_the_backup_too(run, tmp_path):
    add_to("guidelines.md", TEXT)
    run("withdraw", GONE, "--item-only")
    run("backup", tmp_path / "b.db")
    assert holders(tmp_path / "b.db") == {"b.db"}
    run("withdraw", GONE, "--everywhere")
    assert holders(tmp_path / "b.db") == set()
    assert "b.db" not in run("withdraw", GONE).out


def test_a_copy_of_a_study_leaves_the_originals_backups_alone(run, study, tmp_path):
    run("backup", tmp_path / "b.db")
    run("--study", shutil.copytree(study.path, tmp_path / "trial"), "withdraw", GONE)
    assert holders(tmp_path / "b.db") == {"b.db"}


# Withdrawing


@pytest.mark.slow
def test_guidelines_that_quote_a_withdrawn_text_stop_a_release(run, stops, study, tmp_path):
    take_out = add_to("guidelines.md", OVER_TWO_LINES)
    add_items(study, [Candidate("Tea is hot.", "own")])
    run("round", "open", "--team", "a,b,c", "--via", "sheets")
    assert len(holders("rounds")) == 3
    assert "'guidelines.md'" in run("withdraw", GONE).err
    assert holders(".") == {"guidelines.md"}
    for sheet in Path("rounds/r1").glob("*.xlsx"):
        run("import", fill_sheet(sheet, lambda _: {"bias": "no", "stereotype": "no"}))
    run("round", "close")
    add_to("guidelines.md", "A later version.")
    add_items(study, [Candidate("Snow is cold.", "own")])
    run("round", "open", "--team", "a,b,c", "--via", "sheets")
    run("backup", tmp_path / "b.db")
    assert holders(tmp_path) == {"guidelines.md"}
    line = Path("guidelines.md").read_text().split("marmalade")[0].count("\n") + 1
    assert f"guidelines.md, line {line}: This holds the withdrawn text {GONE}" in stops(*release())
    take_out()
    run(*release())
    assert holders(tmp_path) == set()


@pytest.mark.parametrize("name", ["scheme.toml", "study.toml"])
def test_so_do_the_scheme_and_the_settings(run, stops, name):
    before = Path(name).read_text()
    quotation = TEXT.replace(" tastes", "\\ntastes")
    start = 'prompt = "' if name == "scheme.toml" else 'description = "'
    Path(name).write_text(before.replace(start, f"{start}{quotation} ", 1))
    run("withdraw", GONE)
    assert name in stops(*release())
    Path(name).write_text(before)
    run(*release())
    assert holders(".") == set()


@pytest.mark.parametrize("when", ["before", "after"])
def test_comments_and_reasons_lose_the_text_and_keep_the_rest(run, study, tmp_path, when):
    reason = f"As in {TEXT.upper()} So no."
    if when == "after":
        run("withdraw", GONE)
    add_comment(run, tmp_path / "late.csv", reason)
    run("adjudicate", "--by", "x", "--item", key(2), "--ruling", "bias=no", "--reason", reason)
    run("retract", key(3), TEAM[0], "--reason", reason)
    run("annotator", "exclude", "late", "--reason", reason)
    run("agree")
    if when == "before":
        assert run("withdraw", GONE, "--json").json["votes"] == 9
    run("backup", "b.db")
    assert holders(".") == set()
    assert read_exclusions(study) == {"late": "As in [withdrawn]. So no."}
    count = len(read_all_submissions(study).records)
    shutil.copy(tmp_path / "late.csv", tmp_path / "again.csv")
    run("import", tmp_path / "again.csv")
    assert (len(read_all_submissions(study).records), holders(".")) == (count, set())


def test_a_rounds_files_lose_it_and_stay_private(run, study):
    add_items(study, [Candidate("Tea is hot.", "own"), Candidate(f"@kim {WITH_ADDRESS}", "own")])
    run("round", "open", "--team", "a,b,c", "--via", "sheets")
    answers = {"bias": "no", "stereotype": "no", "comment": f"Like <{TEXT}> & so on"}
    run("import", *(fill_sheet(one, lambda _: answers) for one in Path("rounds/r1").glob("*.xlsx")))
    run("round", "close")
    Path("reports/old.html").write_text(TEXT)
    private = [Path("reports/old.html"), Path("rounds/r1/a.xlsx"), Path("rounds/r1/comments.csv")]
    for path in private:
        path.chmod(0o600)
    run("withdraw", GONE, f"@kim {WITH_ADDRESS}")
    assert holders(".") == holders(".", b"cooks are rude") == set()
    assert [path.stat().st_mode & 0o077 for path in private] == [0, 0, 0]
    assert "Like <[withdrawn].> & so on" in set(
        pd.read_excel(private[1], "Items", engine="calamine")["comment"]
    )


def test_items_that_hold_the_text_go_with_it(run, study, tmp_path):
    others = [add_text(study, text) for text in (TEXT.lower(), f"He said {TEXT.lower()} Rude!")]
    done = run("withdraw", GONE, "--json").json
    assert (done["items"], done["votes"]) == (sorted([GONE, *others]), 27)
    run(*release())
    run("backup", tmp_path / "b.db")
    assert (len(released()), holders(tmp_path)) == (20, set())


@pytest.mark.parametrize(("flag", "left"), [("--everywhere", 21), ("--item-only", 22)])
def test_a_common_phrase_takes_no_other_item_unasked(run, stops, study, flag, left):
    phrase, _ = (add_text(study, text) for text in ("I do not know.", "Why? I do not know him."))
    assert flag in stops("withdraw", phrase)
    run("withdraw", phrase, flag)
    run("withdraw", phrase)
    run(*release())
    assert len(released()) == left


@pytest.mark.parametrize(("flag", "left"), [("--everywhere", 20), ("--item-only", 21)])
def test_an_item_that_quotes_it_later_stops_a_release(run, stops, study, flag, left):
    run("withdraw", GONE)
    add_text(study, f"He said: {TEXT} How rude of him to say such a thing!")
    assert f"tercet withdraw {GONE} --everywhere" in stops(*release())
    run("withdraw", GONE, flag)
    run(*release())
    assert len(released()) == left


def test_a_text_that_was_masked_as_it_came_in_is_withdrawn_by_its_own_words(run, tmp_path):
    (tmp_path / "own.txt").write_text(f"{WITH_ADDRESS}\n")
    run("collect", "file", tmp_path / "own.txt")
    done = run("withdraw", WITH_ADDRESS, "--json").json
    assert done["items"] == [item_id("Cooks are rude, says [email].")]
    run("collect", "file", tmp_path / "own.txt")
    assert holders(".", b"cooks are rude") == set()


def test_a_text_without_spaces_is_found(run, stops, study):
    item = add_text(study, "邻居的果酱很难吃。")
    add_to("guidelines.md", "例如邻居的果酱\n很难吃就是一句。")
    run("withdraw", item)
    assert item in stops(*release())


def test_a_text_that_format_1_withdrew_is_found_by_its_hash_alone(run, stops, study):
    with study.store.writing() as db:
        db.execute("UPDATE items SET text = NULL WHERE id = ?", (GONE,))
        db.execute("DELETE FROM origins WHERE item = ?", (GONE,))
        db.execute("INSERT INTO exclusions VALUES (NULL, 'tomasz okonkwo', 0, ?, 0, NULL)", (TEXT,))
    take_out = add_to("guidelines.md", OVER_TWO_LINES)
    assert GONE in stops(*release())
    run("backup", "b.db")
    assert holders("b.db") == set()
    take_out()
    run("withdraw", GONE)
    assert holders(".") == set()


@pytest.mark.slow
def test_withdraw_fails_while_label_studio_holds_the_text(run, study, monkeypatch):
    pytest.importorskip("label_studio_sdk")
    (item,) = add_items(study, [Candidate("Tea is very hot.", "own")]).ids
    run("round", "open", "--team", "a,b,c", "--via", "sheets")
    with study.store.writing() as db:
        db.execute("UPDATE rounds SET via = 'label-studio' WHERE name = 'r1'")
    with socket.socket() as silent:  # bound and not listening, as a server that is down
        silent.bind(("127.0.0.1", 0))
        monkeypatch.setenv("LABEL_STUDIO_URL", f"http://127.0.0.1:{silent.getsockname()[1]}")
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", "a-key")
        said = run("withdraw", item, status=1).err
    assert "still in the projects of round r1" in said
    assert f"tercet withdraw {item}" in said
    assert item not in read_texts(study)


# Publishing


@pytest.mark.parametrize("how", ["as an item", "as a quotation", "in a copy"])
@pytest.mark.slow
def test_a_release_that_holds_a_withdrawn_text_is_not_published(run, study, hub, tmp_path, how):  # noqa: F811
    item, take_out = GONE, lambda: None
    if how == "as a quotation":
        (item,) = add_items(study, [Candidate("Nobody has labelled this one.", "own")]).ids
        take_out = add_to("guidelines.md", "Nobody has\nlabelled this one.")
    run(*release())
    folder = study.releases / "1.0.0"
    folder = shutil.copytree(folder, tmp_path / "copy") if how == "in a copy" else folder
    assert run("withdraw", item, "--json").json["releases"] == ["1.0.0"]
    outside = [] if how == "in a copy" else ["--study", tmp_path]
    assert "Make a new version" in run(*outside, "publish", folder, REPO, status=2).err
    assert hub.requests == []
    take_out()
    run(*release("1.1.0"))
    run("publish", "releases/1.1.0", REPO)
    assert "manifest.json" in hub.files("1.1.0")


@pytest.mark.slow
def test_a_release_of_format_1_with_reddits_text_is_not_published(run, stops, study):
    add_text(study, "Tea is hot.", source="reddit", source_id="t1_abc")
    run(*release(), "--reddit-text")
    run("publish", "releases/1.0.0", REPO, "--dry-run")
    manifest, sums = Path("releases/1.0.0/manifest.json"), Path("releases/1.0.0/SHA256SUMS")
    before = manifest.read_bytes()
    after = re.sub(rb'"format": \d+', b'"format": 1', before)
    manifest.write_bytes(after)
    old, new = (hashlib.sha256(one).hexdigest() for one in (before, after))
    sums.write_text(sums.read_text().replace(old, new))
    assert "may not be passed on" in stops("publish", "releases/1.0.0", REPO, "--dry-run")
    run(*release("1.1.0"))
    run("publish", "releases/1.1.0", REPO, "--dry-run")
    assert holders("releases/1.1.0", b"tea is hot") == set()


@pytest.mark.slow
def test_licence_warnings_come_before_the_upload(run, hub):  # noqa: F811
    run(*release())
    hub.failing = "tag"
    said = run("publish", "releases/1.0.0", REPO, status=2).err
    assert said.index("no licence of its own") < said.index("answered 400")


@pytest.mark.parametrize("line", ["Password: tulips", "Nobody has labelled this one."])
def test_an_edited_card_is_checked_too(run, stops, study, tmp_path, line):
    run("withdraw", *add_items(study, [Candidate("Nobody has labelled this one.", "own")]).ids)
    run(*release())
    card = shutil.copy("releases/1.0.0/README.md", tmp_path / "card.md")
    take_out, publish = add_to(card, line), ("publish", "releases/1.0.0", REPO, "--card", card)
    assert "card.md, line" in stops(*publish, "--dry-run")
    take_out()
    run(*publish, "--dry-run")


# Personal details and secrets


def decomposed(text):
    return unicodedata.normalize("NFD", text)


@pytest.mark.parametrize(
    ("annotator", "before", "detail", "mask"),
    [
        ("Li Wei", "Ask ", "Li Wei", "[name]"),
        ("王小明", "请问", "王小明", "[name]"),
        ("José García", "Ask ", decomposed("José García"), "[name]"),
        (decomposed("José García"), "Ask ", "José García", "[name]"),
        ("fourth", "See ", "https://x.com/some_one", "[user]"),
        ("fourth", "See ", "https://twitter.com/some_one/status/1", "[user]"),
        ("fourth", "See ", "www.facebook.com/profile.php?id=1", "[user]"),
        ("fourth", "See ", "instagram.com/some.one/", "[user]"),
    ],
)
def test_the_personal_gate_fails(run, study, annotator, before, detail, mask):
    item = add_text(study, f"{before}{detail}.")
    vote(study, [(key(1), annotator, YES)])
    said = run(*release(), "--dry-run", status=1).err
    assert "personal: 1 item" in said
    assert item in said
    assert "with 9 votes" in run("correct", item, f"{before}{mask}.").out
    run(*release(), "--dry-run")


def test_placeholders_pass_the_gate(run, study):
    item = add_text(study, "@user cooks are rude @url")
    run(*release())
    assert released()["text"][item] == "@user cooks are rude @url"


@pytest.mark.parametrize(
    "secret",
    [
        "Password: tulips",
        "Join us at https://discord.gg/tulips.",
        "Notes go [here](https://docs.google.com/spreadsheets/d/tulips/edit).",
    ],
)
@pytest.mark.slow
def test_a_secret_in_the_guidelines_stops_a_release(run, stops, study, secret):
    take_out = add_to("guidelines.md", secret)
    add_items(study, [Candidate("Tea is hot.", "own")])
    run("round", "open", "--team", "a,b,c", "--via", "sheets")
    answers = {"bias": "no", "stereotype": "no"}
    run("import", *(fill_sheet(one, lambda _: answers) for one in Path("rounds/r1").glob("*.xlsx")))
    said = stops(*release())
    assert "guidelines.md, line" in said
    assert "tulips" not in said
    take_out()
    run(*release())
    assert len(list(Path("releases/1.0.0/guidelines").iterdir())) == 1  # the round's version
    assert holders("releases", b"tulips") == set()


# Git

ADMITTED = {".gitignore", "study.toml", "scheme.toml", "guidelines.md"}


def git(folder, *words):
    done = subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True, text=True)
    return set(done.stdout.splitlines())


def added(folder):
    git(folder, "add", "-A")
    return git(folder, "ls-files")


def put(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("Something.\n")


def test_git_takes_only_the_settings_scheme_and_guidelines(run, study):
    run("backup", "monday.bak")
    run(*release())
    put(study.path, "praw.ini", "items.csv", "runs/a/predictions.parquet")
    git(study.path, "init")
    assert added(study.path) == ADMITTED


def test_an_existing_study_gains_the_rules_and_keeps_the_curators_lines(cli, tmp_path):
    folder = shutil.copytree(AT_WORK / "study", tmp_path / "study")
    theirs = (folder / "gitignore").read_text() + "# Mine\n!/notes.md\n"
    (folder / ".gitignore").write_text(theirs)
    put(folder, "notes.md", "praw.ini")
    git(folder, "init")
    cli("--study", folder, "status")
    once = (folder / ".gitignore").read_text()
    cli("--study", folder, "status")
    assert (folder / ".gitignore").read_text() == once
    assert once.endswith(theirs)
    assert added(folder) == {*ADMITTED, "notes.md"}


@pytest.mark.parametrize("place", [".", "data/study"])
def test_a_curators_repository_is_not_hidden(cli, tmp_path, place):
    git(tmp_path, "init")
    put(tmp_path, "src/a.py", "my [notes].md")
    added(tmp_path)
    put(tmp_path, "paper/draft.tex", f"{place}/praw.ini", f"{place}/sentences.csv")
    cli("init", tmp_path / place)
    cli("--study", tmp_path / place, "backup", tmp_path / place / "b.db")
    put(tmp_path, "src/b.py", f"{place}/runs/a/run.json")
    git(tmp_path, "rm", "--cached", "-r", ".")
    theirs = {"src/a.py", "src/b.py", "my [notes].md", "paper/draft.tex"}
    assert added(tmp_path) == theirs | {Path(place, name).as_posix() for name in ADMITTED}
