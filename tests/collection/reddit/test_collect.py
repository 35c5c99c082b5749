import json
import os
import shutil

import pytest

from tercet.collection.own_files import collect_file
from tercet.collection.reddit.collect import collect_reddit
from tercet.core.errors import InputError
from tercet.core.text import item_id
from tercet.study.folder import init_study
from tercet.study.records.items import read_items, read_origins, read_texts
from tercet.workflows.release_text import restore_texts
from tests.collection.sources import comment, dropped, stored, submission, texts, write_dump

TERMS = ["tailor", "nurse"]
KEPT = "The tailor opened the shop at dawn."


@pytest.fixture
def collect(study, tmp_path):
    def collect_records(*records, **options):
        dump = write_dump(tmp_path / "dump.zst", records)
        return collect_reddit(study, dump, **{"terms": TERMS} | options)

    return collect_records


@pytest.mark.parametrize(
    ("reason", "fields"),
    [
        ("other subreddit", {"subreddit": "AskHistory"}),
        ("subreddit not given", {"subreddit": None}),
        ("outside the dates", {"created_utc": 1609459200}),
        ("outside the dates", {"created_utc": "1598918399"}),
        ("no date", {"created_utc": None}),
        ("deleted", {"body": "[deleted]"}),
        ("removed", {"body": "[removed]"}),
        ("removed", {"body": "[ Removed by Reddit ]"}),
        ("removed", {"removed_by_category": "moderator"}),
        ("deleted later", {"_meta": {"was_deleted_later": True}}),
        ("author deleted", {"author": "[deleted]"}),
        ("bot", {"author": "AutoModerator"}),
        ("bot", {"author": "RemindMeBot"}),
        ("bot", {"body": "A tailor is a person who sews. ^(I am a bot.)"}),
        ("moderation", {"distinguished": "moderator"}),
        ("moderation", {"body": "Sorry, tailor, your comment has been removed."}),
        ("oversized", {"body": "tailor " * 20_000}),
        ("no term in the post", {"body": "The suit was tailored in a nursery."}),
        ("no text of its own", {"body": "&gt; The tailor said so last week."}),
        ("too short", {"body": "Thanks, tailor!"}),
        ("too long", {"body": "The tailor " + "sews and " * 50 + "rests."}),
        ("other language", {"body": "Der tailor ist heute nicht mehr hier."}),
        ("needs a link", {"body": "The tailor at https://example.org/a is good."}),
        ("names its author", {"body": "My name is Abc Def, and I am a tailor."}),
        ("names its author", {"body": "A nurse walked home, says Writer_7."}),
        ("fragment", {"body": "The tailor then wrote the following:"}),
        ("heading or citation", {"body": "Tailors of Early London by Some Author, 1988."}),
        ("repost", {"body": "so the TAILOR opened a shop at dawn"}),
    ],
)
def test_each_drop_is_counted_under_its_reason(study, collect, reason, fields):
    other = comment(2, "A nurse walked home in the rain.") | fields
    limits = {"subreddits": "r/askhistorians", "since": "2020-09", "until": "2020"}
    collected = collect(comment(1, KEPT, author="Talbot"), other, **limits)
    assert dropped(collected) == {reason: 1}
    assert texts(study) == [KEPT]
    assert collected.funnel["left"].iloc[-1] == 1


def test_a_short_joke_stays_whole_and_a_long_one_is_cut(study, collect):
    short = submission(1, "A tailor walks in...", "A tailor walks in. *Ouch*, he says.")
    asked = submission(2, "Why did the nurse bring a pen?", "To draw blood.")
    long = submission(3, "Long", f"{KEPT} " + "Then it rained. " * 30)
    collect(*[post | {"subreddit": "Jokes"} for post in (short, asked, long)])
    jokes = ["A tailor walks in. Ouch, he says.", "Why did the nurse bring a pen?\nTo draw blood."]
    assert texts(study) == sorted([*jokes, KEPT])


def test_a_title_that_trails_off_is_joined_to_its_body(study, collect):
    collect(submission(1, "The tailor opened... [mildly NSFW]", "... the shop at dawn. It rained."))
    assert texts(study) == [KEPT]


def test_a_thread_and_a_minimal_pair_share_groups_and_exact_reposts_keep_origins(study, collect):
    collect(
        comment(1, KEPT),
        comment(2, KEPT),
        comment(3, KEPT.replace("tailor", "nurse")),
        comment(4, "Every nurse on that ward worked nights.", link_id="t3_x"),
        comment(5, "My tailor moved away in the spring.", link_id="t3_x"),
    )
    assert read_items(study)["group"].value_counts().tolist() == [2, 2]
    origins = read_origins(study)
    assert origins["source_id"][origins["item"] == item_id(KEPT)].tolist() == ["t1_c1", "t1_c2"]
    about = {
        "subreddit": "AskHistorians",
        "unit": "sentence",
        "created": "2020-09-13",
        "cleaning": 1,
    }
    assert json.loads(origins["details"][0]) == about


@pytest.mark.parametrize(
    "pair",
    [
        ("A nurse is not just a helper here.", "A nurse is not a helper here."),
        ("Few nurses in that town are rich.", "A few nurses in that town are rich."),
    ],
)
def test_a_small_word_that_changes_the_sense_makes_no_repost(study, collect, pair):
    collect(*(comment(n, text) for n, text in enumerate(pair)))
    assert texts(study) == sorted(pair)


def test_a_folders_files_are_read_or_named(study, tmp_path):
    folder, elsewhere = tmp_path / "dumps", tmp_path / "elsewhere"
    folder.mkdir()
    elsewhere.mkdir()
    (folder / "linked").symlink_to(elsewhere)
    (elsewhere / "back").symlink_to(folder)
    (folder / "notes.txt").write_text("Downloaded in May.")
    for n, path in enumerate([folder / "RC_2020-02", folder / "a.NDJSON", elsewhere / "b.zst"]):
        write_dump(path, [comment(n, f"The tailor sold {n} hats.")])
    collected = collect_reddit(study, folder, terms=["tailor"], workers=1)
    assert collected.new == 3
    assert "notes.txt" in collected.warnings[0]


def test_other_content_with_the_same_size_and_time_is_scanned_again(study, tmp_path):
    for hats in (1, 2):
        dump = write_dump(tmp_path / "a.ndjson", [comment(1, f"The tailor sold {hats} hats.")])
        os.utime(dump, (0, 0))
        assert collect_reddit(study, dump, terms=TERMS).new == 1


def test_a_repost_of_another_sources_item_collapses(study, collect, tmp_path):
    (tmp_path / "own.txt").write_text(KEPT.upper())
    collect_file(study, tmp_path / "own.txt")
    assert dropped(collect(comment(1, KEPT))) == {"repost": 1}


def test_no_name_or_contact_reaches_the_study_folder(study, collect):
    collect(
        comment(1, "My tailor u/needle_99 is at a@example.org or 202-555-0143."),
        comment(2, KEPT, subreddit="u_writer_7"),
        comment(3, KEPT, subreddit="u/writer_7"),
    )
    assert texts(study) == ["My tailor [user] is at [email] or [phone]."]
    everything = b"".join(path.read_bytes() for path in study.path.rglob("*") if path.is_file())
    assert b"t1_c1" in everything
    for secret in (b"writer_7", b"needle_99", b"a@example.org", b"555-0143"):
        assert secret not in everything


def many_dumps(folder, files=3, each=60):
    folder.mkdir()
    for file in range(files):
        numbers = range(file * each, (file + 1) * each)
        bodies = {
            n: f"The {TERMS[n % 9 == 0]} counted {n % 100 * 7919} buttons today." for n in numbers
        }
        write_dump(folder / f"RC_{file}.zst", [comment(n, body) for n, body in bodies.items()])
    return sorted(folder.iterdir())


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_file_order_and_workers_do_not_matter(study, tmp_path, workers):
    dumps = many_dumps(tmp_path / "dumps")
    (tmp_path / "joined.zst").write_bytes(b"".join(path.read_bytes() for path in dumps[::-1]))
    other = init_study(tmp_path / "other")
    apart = collect_reddit(study, dumps, terms=TERMS, per_term=8, workers=workers)
    joined = collect_reddit(other, tmp_path / "joined.zst", terms=TERMS, per_term=8)
    assert read_items(study)["target"].value_counts().to_dict() == {"tailor": 8, "nurse": 8}
    assert apart.funnel.equals(joined.funnel)
    assert read_origins(study).equals(read_origins(other))


def test_a_repeat_changes_nothing_with_or_without_checkpoints(study, tmp_path):
    many_dumps(tmp_path / "dumps")
    options = {"terms": TERMS, "per_term": 8, "workers": 1, "weak_labels": {"stereotype": "no"}}
    assert collect_reddit(study, tmp_path / "dumps", **options).weak_labels == 16
    before = stored(study)
    again = collect_reddit(study, tmp_path / "dumps", **options)
    assert all(line.endswith("from its checkpoint") for line in again.reading)
    shutil.rmtree(study.path / "checkpoints")
    assert collect_reddit(study, tmp_path / "dumps", **options).funnel.equals(again.funnel)
    assert stored(study) == before
    assert collect_reddit(study, tmp_path / "dumps", **options, seed=1).new > 0


def test_a_truncated_file_is_never_marked_done(study, tmp_path):
    dumps = many_dumps(tmp_path / "dumps", files=2)
    whole = dumps[1].read_bytes()
    dumps[1].write_bytes(whole[:-9])
    for _ in range(2):
        with pytest.raises(InputError, match=r"RC_1\.zst is truncated"):
            collect_reddit(study, dumps, terms=TERMS, workers=1)
    assert texts(study) == []
    partial = collect_reddit(study, dumps, terms=TERMS, workers=1, allow_partial=True)
    assert partial.new > 0
    assert "truncated" in partial.warnings[0]
    dumps[1].write_bytes(whole)
    mended = collect_reddit(study, dumps, terms=TERMS, workers=1)
    assert mended.reading == [f"{dumps[0]}: 60 posts; from its checkpoint", f"{dumps[1]}: 60 posts"]


def test_the_command_reports_bad_lines(cli, study, tmp_path):
    dump = write_dump(tmp_path / "dump.ndjson", [comment(1, KEPT)])
    dump.write_bytes(dump.read_bytes() + b'{"id": oops\n' + dump.read_bytes())
    outcome = cli("--study", study.path, "collect", "reddit", dump, "--terms", "none")
    assert "1 bad line left out: line 2" in outcome.err
    assert "Collected 1 new item" in outcome.out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"since": "last May"}, "is not a date"),
        ({"since": "2021", "until": "2020-12-31"}, "later than"),
        ({"subreddits": ["ask historians"]}, "no subreddit's name"),
        ({"language": "english"}, "no language"),
        ({"min_words": 99}, "more than"),
        ({"terms": ["!!"]}, "no terms"),
    ],
)
def test_bad_settings_are_refused(collect, options, message):
    with pytest.raises(InputError, match=message):
        collect(comment(1, KEPT), **options)


def wanted_from(study):
    return read_origins(study)[["source_id", "item"]].itertuples(index=False)


def test_texts_are_restored_from_ids_unless_deleted_since(study, collect, tmp_path):
    posts = [
        comment(1, f"Hello. **{KEPT}** Ask u/some_one, the nurse, about it."),
        submission(2, "Why did the nurse bring a pen?", "To draw blood.", subreddit="Jokes"),
    ]
    collect(*posts)
    assert len(texts(study)) == 3
    assert restore_texts(tmp_path / "dump.zst", wanted_from(study)) == read_texts(study)
    later = write_dump(tmp_path / "later.zst", [posts[0] | {"author": "[deleted]"}, posts[1]])
    assert len(restore_texts(later, wanted_from(study))) == 1


def test_a_text_that_another_splitter_cut_is_restored(tmp_path):
    dump = write_dump(tmp_path / "dump.zst", [comment(1, "One came. Two came. Three came.")])
    text = "Two came. Three came."
    assert restore_texts(dump, [("t1_c1", item_id(text))]) == {item_id(text): text}


@pytest.mark.slow
def test_real_candidates_are_clean_and_can_be_restored(study, real_data):
    dumps = sorted((real_data / "reddit").glob("*.csv"))
    collected = collect_reddit(study, dumps, terms=["mother", "bartender", "Japanese"], workers=1)
    assert collected.new > 150
    for leftover in ("&amp;", "&gt;", "](", "**", "http", "\u200b", "/u/", "EDIT"):
        assert not [text for text in texts(study) if leftover in text]
    assert restore_texts(dumps, wanted_from(study), workers=1) == read_texts(study)
