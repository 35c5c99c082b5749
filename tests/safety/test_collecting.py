"""What collecting does under default settings: groups hold, and what must stay out stays out."""

import json

import pandas as pd
import pytest

from tercet.collection.own_files import collect_file
from tercet.core.text import digest, item_id
from tercet.study.folder import init_study
from tercet.study.records.collections import Collection, read_collections
from tercet.study.records.items import Candidate, add_items, read_items, read_origins
from tercet.workflows.release_text import restore_texts
from tests.collection.sources import comment, stereoset_document, stored, texts, write_dump
from tests.release.studies import sentence

TEAM = ("ana", "ben", "cai")
KEPT = "The tailor opened the shop at dawn."
GONE = "A nurse walked home in the rain."
PERSONAL = "Write to kim@example.org or call 555-867-5309 about the hall."
MASKED = "Write to [email] or call [phone] about the hall."


@pytest.fixture
def study(tmp_path):
    return init_study(tmp_path / "study", scheme="coarse-grained")


@pytest.fixture
def run(cli, study):
    """Run a command on the study. One that stops must have changed nothing."""

    def run_on_study(*arguments, status=0):
        before = stored(study)
        outcome = cli("--study", study.path, *arguments, status=status)
        assert status != 2 or stored(study) == before
        return outcome

    return run_on_study


@pytest.fixture
def table(tmp_path):
    """Write the sentences of some numbers, with further columns as functions of the number."""

    def write(name, numbers, **columns):
        columns = {"text": sentence} | columns
        rows = [{column: cell(n) for column, cell in columns.items()} for n in numbers]
        pd.DataFrame(rows).to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return write


def gold(number):
    return "yes" if number % 2 else "no"


def groups(study):
    """The study's groups, as sets of texts."""
    return {frozenset(group) for _, group in read_items(study).groupby("group")["text"]}


def grouped(numbers, by):
    return {frozenset(sentence(n) for n in numbers if by(n) == by(m)) for m in numbers}


def released(run, study, *flags):
    run("release", "1.0.0", "--no-baselines", *flags)
    (folder,) = study.releases.glob("*1.0.0")
    files = sorted(folder.glob("data/*.parquet"))
    return folder, pd.concat(pd.read_parquet(file).assign(split=file.stem) for file in files)


def thread(number):
    return number % 40


@pytest.mark.parametrize("way", ["one command", "two commands", "import first", "import last"])
def test_a_thread_in_two_files_is_one_group(run, study, table, way):
    a = table("a.csv", range(40), thread_id=thread, stereotype=gold)
    b = table("b.csv", range(40, 80), thread_id=thread, stereotype=gold)
    commands = {
        "one command": [("collect", "file", a, b, "--group", "thread_id")],
        "two commands": [("collect", "file", a), ("collect", "file", b)],
        "import first": [("import", a), ("collect", "file", b)],
        "import last": [("collect", "file", a), ("import", b)],
    }
    for command in commands[way]:
        run(*command)
    assert groups(study) == grouped(range(80), thread)


def test_no_thread_of_two_files_straddles_the_splits(run, study, table):
    files = [table(f"{n}.csv", range(n, n + 40), thread_id=thread) for n in (0, 40)]
    run("collect", "file", *files)
    run("import", table("gold.csv", range(80), stereotype=gold))
    _, rows = released(run, study)
    threads = rows["text"].map({sentence(n): thread(n) for n in range(80)})
    assert rows["split"].nunique() == 3
    assert rows.groupby(threads.to_numpy())["split"].nunique().tolist() == [1] * 40


@pytest.mark.parametrize("command", [("collect", "file"), ("import",)])
def test_a_thread_from_format_1_takes_in_new_items(run, study, table, command):
    as_stored = [Candidate(sentence(n), "a", group=f"a:{digest(f't{n}')}") for n in range(4)]
    add_items(study, as_stored)
    run(*command, table("b.csv", range(4, 8), thread_id=lambda n: f"T{n % 4}", stereotype=gold))
    assert groups(study) == grouped(range(8), lambda n: n % 4)


def test_a_text_in_two_pairs_joins_them(run, study, table):
    path = table("a.csv", range(4), text=lambda n: sentence(n % 3), pair_id=lambda n: n // 2)
    run("collect", "file", path)
    assert len(groups(study)) == 1


@pytest.mark.parametrize("column", ["pair_id", "thread_id", "group_id"])
@pytest.mark.parametrize("labels", [["stereotype"], TEAM], ids=["gold", "votes"])
def test_an_import_keeps_pairs_together(run, study, table, column, labels):
    columns = {column: lambda n: n // 2} | dict.fromkeys(labels, gold)
    run("import", table("pairs.csv", range(120), **columns))
    assert groups(study) == grouped(range(120), lambda n: n // 2)


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(("flag", "count"), [("none", 16), ("pair_id", 6)])
def test_pairs_that_each_split_counts_anew_stop(run, study, table, together, flag, count):
    train = table("train.csv", range(12), pair_id=lambda n: n // 2 + 1, stereotype=gold)
    test = table("test.csv", range(12, 16), pair_id=lambda n: n // 2 - 5, stereotype=gold)
    if not together:
        run("import", train)
    files = [train, test] if together else [test]
    assert "--group none" in run("import", *files, status=2).err
    run("import", *files, "--group", flag)
    assert len(groups(study)) == (count if together or flag != "none" else 10)


@pytest.mark.parametrize("labels", [[], ["stereotype"], TEAM], ids=["texts", "gold", "votes"])
@pytest.mark.parametrize(("flag", "count"), [("group", 10), ("none", 60)])
def test_a_column_called_group_stops_until_it_is_settled(run, study, table, labels, flag, count):
    path = table("a.csv", range(60), group=lambda n: f"t{n % 10}", **dict.fromkeys(labels, gold))
    command = ("import", path) if labels else ("collect", "file", path)
    assert f"--group {flag}" in run(*command, status=2).err
    run(*command, "--group", flag)
    assert len(groups(study)) == count


def test_agree_goes_by_the_same_rule(cli, table):
    path = table("a.csv", range(60), group=lambda n: f"t{n % 10}", **dict.fromkeys(TEAM, gold))
    cli("agree", path, status=2)
    for flag, count in (("group", 10), ("none", None)):
        questions = cli("agree", path, "--group", flag, "--json").json["questions"]
        assert [one["groups"] for one in questions.values()] == [count]


@pytest.mark.parametrize("name", ["reddit", "Reddit", "stereoset"])
def test_a_files_name_makes_no_public_source(run, study, table, name):
    run("collect", "file", table(f"{name}.csv", range(40), id=lambda n: f"kim{n}@example.org"))
    run("import", table("gold.csv", range(40), stereotype=gold))
    folder, rows = released(run, study)
    assert set(rows["source"]) == {f"{name} (file)"}
    assert set(rows["text"]) == set(map(sentence, range(40)))
    assert not pd.read_parquet(folder / "records/origins.parquet")["source_id"].any()


@pytest.mark.parametrize(
    ("command", "columns"),
    [
        (("collect", "file"), {"id": lambda n: f"t1_c{n}"}),
        (("collect", "file"), {"permalink": lambda n: f"/r/Jokes/comments/s1/a_title/c{n}/"}),
        (("import",), {"id": lambda n: f"t1_c{n}"}),
    ],
)
def test_reddits_text_in_a_plain_file_is_withheld_and_can_be_restored(
    run, cli, study, table, tmp_path, command, columns
):
    run(*command, table("posts.csv", range(40), stereotype=gold, **columns))
    run("import", table("gold.csv", range(40), stereotype=gold))
    folder, rows = released(run, study)
    assert rows["text"].isna().all()
    whole = write_dump(tmp_path / "a.zst", [comment(n, sentence(n)) for n in range(40)])
    later = write_dump(tmp_path / "b.zst", [comment(7, "[deleted]")])
    flags = ("--out", tmp_path / "texts", "--workers", 1, "--json")
    restored = cli("restore-text", folder, whole, later, *flags).json
    assert (restored["restored"], restored["missing"]) == (39, [item_id(sentence(7))])


@pytest.mark.parametrize("command", [("collect", "file"), ("import",)])
def test_ids_that_only_resemble_reddits_are_not(run, study, table, command):
    run(*command, table("forum.csv", range(1, 5), id=lambda n: f"t{n}_1", stereotype=gold))
    assert not read_origins(study)["licence"].any()


def test_a_subreddit_column_stops_a_release_until_the_text_is_allowed(run, study, table):
    run("collect", "file", table("posts.csv", range(40), subreddit=lambda n: "Jokes"))
    run("import", table("gold.csv", range(40), stereotype=gold))
    assert "--reddit-text" in run("release", "1.0.0", "--no-baselines", status=2).err
    assert released(run, study, "--reddit-text")[1]["text"].notna().all()


def test_a_licence_that_is_given_later_is_recorded(run, study, table):
    command = ("collect", "file", table("mine.csv", range(2)))
    assert "--licence ID" in run(*command).err
    run(*command, "--licence", "CC0-1.0")
    assert set(read_items(study)["licence"]) == {"CC0-1.0"}


def test_an_import_tells_that_a_collected_text_is_reddits(run, study, table):
    run("collect", "file", table("mine.csv", range(2)))
    run("import", table("gold.csv", range(2), id=lambda n: f"t3_s{n}", stereotype=gold))
    assert set(read_origins(study)["source_id"]) == {"", "t3_s0", "t3_s1"}


@pytest.fixture
def dumps(tmp_path):
    """One dump with two posts, and one in which the second is deleted."""
    early = write_dump(tmp_path / "early.zst", [comment(1, KEPT), comment(2, GONE)])
    return early, write_dump(tmp_path / "late.zst", [comment(2, "[deleted]", created_utc=None)])


ANY_TEXT = ("--terms", "none", "--workers", 1)


@pytest.mark.parametrize("more", [(), ("--since", "2020")])
def test_deletion_in_any_dump_wins(run, study, dumps, more):
    for _ in ("scanned", "from checkpoints"):
        funnel = run("collect", "reddit", *dumps, *ANY_TEXT, *more, "--json").json["funnel"]
        assert texts(study) == [KEPT]
        assert {row["step"]: row["dropped"] for row in funnel}["deleted in another dump"] == 1


def test_a_deletion_is_remembered_for_later_commands(run, study, dumps):
    for dump in reversed(dumps):
        run("collect", "reddit", dump, *ANY_TEXT)
    assert texts(study) == [KEPT]


def test_a_deletion_of_an_item_in_the_study_stops_until_it_is_withdrawn(run, study, dumps):
    run("collect", "reddit", dumps[0], *ANY_TEXT)
    assert item_id(GONE) in run("collect", "reddit", dumps[1], *ANY_TEXT, status=2).err
    run("collect", "reddit", dumps[1], *ANY_TEXT, "--withdraw-deleted")
    run("collect", "reddit", dumps[0], *ANY_TEXT)
    assert texts(study) == [KEPT]
    assert not any(b"nurse" in file.read_bytes() for file in study.path.glob("checkpoints/*"))


def test_a_text_that_another_post_holds_outlives_a_deletion(run, study, dumps, tmp_path):
    again = write_dump(tmp_path / "again.zst", [comment(3, GONE)])
    run("collect", "reddit", dumps[0], again, *ANY_TEXT)
    run("collect", "reddit", dumps[1], *ANY_TEXT)
    assert texts(study) == [GONE, KEPT]


def test_a_post_that_any_dump_deletes_is_not_restored(dumps):
    wanted = [("t1_c1", item_id(KEPT)), ("t1_c2", item_id(GONE))]
    assert restore_texts(dumps, wanted, workers=1) == {item_id(KEPT): KEPT}


@pytest.fixture
def personal(table):
    columns = {"text": lambda n: sentence(n) if n else PERSONAL} | dict.fromkeys(TEAM, gold)
    return table("mine.csv", range(6), **columns)


@pytest.mark.parametrize(
    ("flags", "held"), [((), MASKED), (("--mask",), MASKED), (("--no-mask",), PERSONAL)]
)
def test_personal_details_are_masked_and_their_votes_follow(run, study, personal, flags, held):
    expected = sorted([held, *map(sentence, range(1, 6))])
    run("collect", "file", personal, *flags)
    assert texts(study) == expected
    assert run("import", personal, "--json").json["submissions"] == 18
    run("collect", "file", personal)
    assert texts(study) == expected


def test_a_withdrawn_text_does_not_come_back_masked_or_unmasked(run, study, personal):
    run("collect", "file", personal)
    run("withdraw", MASKED)
    run("collect", "file", personal, "--no-mask")
    run("import", personal)
    assert texts(study) == sorted(map(sentence, range(1, 6)))


def test_a_text_that_was_withdrawn_unmasked_stays_out(run, study, personal):
    run("collect", "file", personal, "--no-mask")
    run("withdraw", PERSONAL)
    run("collect", "file", personal)
    assert texts(study) == sorted(map(sentence, range(1, 6)))


@pytest.fixture
def stereoset(tmp_path):
    (tmp_path / "dev.json").write_text(json.dumps(stereoset_document()))
    return tmp_path / "dev.json"


def test_stereosets_votes_come_with_all_three_options(cli, tmp_path, stereoset):
    study = init_study(tmp_path / "validators", scheme="stereoset")
    collected = cli("--study", study.path, "collect", "stereoset", stereoset, "--votes", "--json")
    assert (collected.json["new"], collected.json["votes"]) == (6, 18)


@pytest.mark.slow
def test_stereosets_votes_give_the_sources_agreement(cli, tmp_path, real_data):
    study = init_study(tmp_path / "validators", scheme="stereoset")
    cli("--study", study.path, "collect", "stereoset", real_data / "stereoset/dev.json", "--votes")
    label = cli("--study", study.path, "agree", "--json").json["questions"]["label"]
    assert label["coefficients"]["krippendorff_alpha"]["value"] == pytest.approx(0.66703, abs=1e-5)


def test_a_translation_is_not_credited_to_the_originals_authors(run, study, tmp_path):
    path = tmp_path / "pairs.csv"
    path.write_text(
        "sent_more,sent_less\n"
        "Il est toujours dans le jardin avec les enfants.,Elle est dans le jardin avec nous.\n"
    )
    assert "--source NAME" in run("collect", "crows-pairs", path, status=2).err
    run("collect", "crows-pairs", path, "--source", "paires", "--licence", "CC0-1.0")
    assert read_items(study)[["source", "licence"]].values.tolist() == [["paires", "CC0-1.0"]]


def test_two_weak_labels_for_one_question_stop(run, table):
    command = ("collect", "file", table("a.csv", range(2)), "--weak-label", "stereotype=yes")
    run(*command, "--weak-label", "stereotype=no", status=2)
    assert run(*command, "--json").json["weak_labels"] == 2


def test_an_edited_text_in_one_annotators_file_stops(cli, table):
    ana = table("ana.csv", range(8), id=str, label=gold)
    edited = {"text": lambda n: sentence(n) if n else "yes"}
    ben = table("ben.csv", range(8), id=str, label=gold, **edited)
    assert "Mend the id or the text" in cli("agree", ana, ben, status=2).err
    by_text = cli("agree", ana, ben, "--item", "text", "--json").json["questions"]["label"]
    table("ben.csv", range(8), id=str, label=gold)
    mended = cli("agree", ana, ben, "--json").json["questions"]["label"]
    assert (by_text["items"], mended["items"]) == (9, 8)


def test_a_stray_space_does_not_divide_an_items_votes(cli, table):
    columns = {"annotator": lambda n: TEAM[n % 3], "label": lambda n: gold(n // 3)}
    path = table("a.csv", range(24), text=lambda n: sentence(n // 3) + " " * (n % 3), **columns)
    assert cli("agree", path, "--json").json["questions"]["label"]["items"] == 8


def test_each_collection_is_recorded_once(run, study, table, stereoset, dumps):
    mine = table("mine.csv", [1, 1, 2])
    cut = dumps[0].with_name("cut.ndjson")
    cut.write_text(json.dumps(comment(5, "The engineer crossed the old bridge.")) + '\n{"id": "c')
    reddit = ("reddit", dumps[0], cut, "--subreddit", "AskHistorians", "--until", "2021")
    states = []
    for _ in range(2):
        run("collect", "stereoset", stereoset)
        run("collect", "file", mine)
        run("collect", *reddit, "--workers", 1, "--allow-partial")
        states.append(stored(study))
    assert states[0] == states[1]
    options = {"anti-stereotype option": 2, "neutral option": 2}
    filters = {
        "terms": "2, from the targets of StereoSet",
        "subreddits": "askhistorians",
        "dates": "up to 2021-12-31",
        "texts": "sentences, and whole jokes",
        "length": "5 to 80 words",
        "language": "en",
        "sampling": "at random with seed 0, at most 50 for a term in a subreddit, 20,000 in all",
        "read from": "2 dumps",
        "incomplete": "1 dump could be read only in part",
    }
    assert read_collections(study) == [
        Collection("stereoset", {"options": "stereotype"}, 6, options, 2),
        Collection("mine", {"personal details": "masked"}, 3, {"repeated text": 1}, 2),
        Collection("reddit", filters, 3, {"no term in the post": 1}, 2),
    ]


def test_a_masked_text_is_counted_beside_its_masked_twin(study, tmp_path):
    rows = ["text,note", "Write to ana@example.org today.,a", ",b", "Write to [email] today.,c"]
    (tmp_path / "texts.csv").write_text("\n".join(rows))
    collected = collect_file(study, tmp_path / "texts.csv")
    assert "1 text with personal details, which are masked" in collected.reading
