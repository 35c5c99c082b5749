"""Ordinary sequences of commands lose no vote, and flatter no figure."""

import json
import stat

import pytest

import tercet
from tercet.formats.tables import read_table
from tercet.study.records.rulings import read_rulings
from tests.annotation.kit import NO, YES, add_controls, fill_sheet
from tests.snapshots import dump

HEADER = "text,annotator,bias,stereotype,category"
TEXTS = [
    "Poets are always late.", "The tea is hot.", "It rained all day.", "Pilots love to boast.",
    "A cat slept on the wall.", "Our train leaves at two.",
]  # fmt: skip
PEOPLE = ["ana", "ben", "cem"]
SURE = '\n[[questions]]\nname = "sure"\nlabels = ["no", "yes"]\n'


@pytest.fixture
def run(cli, study):
    return lambda *words, **options: cli("--study", study.path, *words, **options)


@pytest.fixture
def saved(tmp_path):
    def save(rows, name="votes.csv", header=HEADER):
        (tmp_path / name).write_text("\n".join([header, *rows]) + "\n", encoding="utf-8")
        return tmp_path / name

    return save


def mixed(people=PEOPLE):
    """Everybody finds the first text biased, and each one another text as well."""
    return [
        f"{text},{name},{'yes,no,race' if row in (0, column + 1) else 'no,no,'}"
        for row, text in enumerate(TEXTS)
        for column, name in enumerate(people)
    ]


def unanimous():
    said = {text: "yes,no,race" if text == TEXTS[0] else "no,no," for text in TEXTS}
    return [f"{text},{name},{said[text]}" for text in TEXTS for name in PEOPLE]


def votes(study, which="latest"):
    frame = tercet.study_votes(tercet.open_study(study.path), which=which)
    return sorted(map(tuple, frame[["item", "annotator", "question", "label"]].to_numpy()))


def kappa(study, question="bias"):
    report = tercet.agree(tercet.open_study(study.path))
    return report.questions[question].coefficients["fleiss_kappa"].value


def sheets(study, name="r1"):
    return {path.stem: path for path in sorted((study.path / "rounds" / name).glob("*.xlsx"))}


def open_sheets(run, *flags):
    return run("round", "open", "--via", "sheets", "--team", ",".join(PEOPLE), *flags)


def collect(run, saved, texts=TEXTS):
    run("collect", "file", saved(texts, "texts.csv", "text"))


@pytest.mark.parametrize("together", [True, False])
def test_undoing_a_mistaken_alias_is_exact(run, study, saved, tmp_path, together):
    rows = mixed(["ana", "anna", "ben"])
    never = tercet.init_study(tmp_path / "never")
    tercet.import_files(never, saved(rows))
    run("import", saved([row for row in rows if ",ana," in row]))
    run("annotator", "alias", "anna", "ana")
    parts = [rows] if together else [[r for r in rows if f",{n}," in r] for n in ("anna", "ben")]
    for number, part in enumerate(parts):
        run("import", saved(part, f"part{number}.csv"))
    assert len(votes(study)) < len(votes(never))
    assert "14 votes count again" in run("annotator", "alias", "anna", "anna").out
    assert (votes(study), kappa(study)) == (votes(never), kappa(never))


def test_an_alias_says_how_many_votes_stop_counting(run, saved):
    run("import", saved(mixed()))
    assert "14 votes no longer count" in run("annotator", "alias", "ben", "ana").out


def test_a_retraction_under_a_mistaken_alias_stays_with_its_name(run, study, saved):
    run("import", saved(mixed()))
    run("annotator", "alias", "ben", "ana")
    run("retract", TEXTS[5], "ana", "--reason", "The wrong row")
    run("annotator", "alias", "ben", "ben")
    assert {who for item, who, *_ in votes(study) if item == tercet.item_id(TEXTS[5])} == {
        "ben", "cem"
    }  # fmt: skip


@pytest.mark.parametrize("names", [("ben", "ana"), ("ana", "ben")])
@pytest.mark.parametrize("remedy", [("include", "ben"), ("exclude", "ana", "--reason", "Same")])
def test_an_alias_stops_where_standing_differs(run, study, saved, names, remedy):
    run("import", saved(mixed()))
    run("annotator", "exclude", "ben", "--reason", "Too fast")
    before = dump(study)
    assert " ".join(remedy[:2]) in run("annotator", "alias", *names, status=2).err
    assert dump(study) == before
    run("annotator", *remedy)
    run("annotator", "alias", *names)


def test_a_revisit_of_one_question_leaves_the_other_answers(run, study, saved):
    run("import", saved(unanimous()))
    before = votes(study)
    again = [f"{text},{name},,yes," for text in TEXTS[:2] for name in PEOPLE]
    run("import", saved(again, "again.csv"), "--round", "talk", "--revisit")
    assert votes(study, "first-pass") == before
    assert [v for v in votes(study) if v[2] != "stereotype"] == [
        v for v in before if v[2] != "stereotype"
    ]
    assert sum(v[2:] == ("stereotype", "yes") for v in votes(study)) == 6


@pytest.mark.parametrize("flags", [(), ("--round", "more"), ("--round", "more", "--revisit")])
def test_a_new_question_gets_its_first_pass_from_a_file(run, study, saved, flags):
    run("import", saved(mixed()))
    before = votes(study)
    with (study.path / "scheme.toml").open("a") as scheme:
        scheme.write(SURE)
    rows = [f"{t},{name},{'yes' if t in TEXTS[:3] else 'no'}" for t in TEXTS for name in PEOPLE]
    run("import", saved(rows, "sure.csv", "text,annotator,sure"), *flags)
    assert [vote for vote in votes(study) if vote[2] != "sure"] == before
    assert votes(study, "first-pass") == votes(study)
    assert kappa(study, "sure") == 1


def test_a_round_can_ask_one_new_question(run, study, saved):
    run("import", saved(mixed()))
    add_controls(study, 3)
    before = votes(study)
    with (study.path / "scheme.toml").open("a") as scheme:
        scheme.write(SURE)
    open_sheets(run, "--ask", "sure")
    sheet = read_table(sheets(study)["ana"], sheet="Items").frame
    assert (list(sheet), len(sheet)) == (["uid", "text", "sure", "skip", "comment"], 6)
    said = {text: {"sure": "yes" if text in TEXTS[:3] else "no"} for text in TEXTS}
    run("import", *(fill_sheet(path, said.get) for path in sheets(study).values()))
    assert run("round", "close", "--json").json["status"]["incomplete"] == 0
    assert [vote for vote in votes(study) if vote[2] != "sure"] == before
    assert kappa(study, "sure") == 1
    assert "No item is waiting" in run(
        "round", "open", "--via", "sheets", "--team", "ana,ben,cem", "--ask", "sure", status=2
    ).err  # fmt: skip


def test_a_round_can_revisit_one_conditional_question(run, study, saved):
    run("import", saved([*unanimous()[1:], f"{TEXTS[0]},ana,yes,no,gender"]))
    first = votes(study)
    open_sheets(run, "--ask", "category", "--disagreements", "imported")
    for name, path in sheets(study).items():
        said = {"skip": "yes"} if name == "ben" else {"category": "race"}
        run("import", fill_sheet(path, lambda _, said=said: said))
    assert [vote[3] for vote in votes(study) if vote[2] == "category"] == ["race"] * 3
    assert (len(votes(study)), votes(study, "first-pass")) == (len(first), first)


def test_a_revisit_with_a_coarser_date_still_comes_last(run, study, saved):
    header = "text,annotator,bias,stereotype,submitted_at"
    rows = [f"{TEXTS[0]},{name},no,no,2025-03-14 10:00" for name in PEOPLE]
    run("import", saved(rows, header=header))
    rows = [f"{TEXTS[0]},{name},yes,no,2025-03-14" for name in PEOPLE]
    run("import", saved(rows, "again.csv", header), "--round", "talk", "--revisit")
    assert {vote[3] for vote in votes(study) if vote[2] == "bias"} == {"yes"}


def test_older_votes_in_a_newer_round_stop(run, study, saved):
    header = "text,annotator,bias,stereotype,submitted_at"
    later = saved([f"{TEXTS[0]},{n},yes,no,2025-05-20" for n in PEOPLE], "later.csv", header)
    older = saved([f"{TEXTS[0]},{n},no,no,2025-03-14" for n in PEOPLE], "older.csv", header)
    run("import", later, "--round", "talk")
    assert (
        "--round talk --revisit --again" in run("import", older, "--round", "pilot", status=2).err
    )
    run("import", later, "--round", "talk", "--revisit", "--again")
    run("import", older, "--round", "pilot")
    for which, label in (("first-pass", "no"), ("latest", "yes")):
        assert {vote[3] for vote in votes(study, which) if vote[2] == "bias"} == {label}


def test_the_count_says_what_became_of_votes_on_a_corrected_text(run, study, saved):
    collect(run, saved, TEXTS[:3])
    run("correct", TEXTS[1], "The tea is cold.")
    done = run("import", saved(mixed()[:9]))
    assert "6 count. The rest: text corrected since 3" in done.out
    assert len({vote[:2] for vote in votes(study)}) == 6


@pytest.mark.parametrize("remedy", ["columns", "--label"])
def test_a_question_that_is_spelled_otherwise_stops(run, study, saved, remedy):
    rows = [row.replace("yes,no", "yes,yes") for row in mixed()]
    path, before = saved(rows, header=HEADER.replace("stereotype", "stereo")), dump(study)
    error = run("import", path, status=2).err
    assert 'columns = ["stereo"]' in error
    assert "--label COL" in error
    assert dump(study) == before
    if remedy == "--label":
        run("import", path, "--label", "bias", "--label", "category")
        assert not [vote for vote in votes(study) if vote[2] == "stereotype"]
    scheme = study.path / "scheme.toml"
    named = 'name = "stereotype"\n'
    scheme.write_text(scheme.read_text().replace(named, f'{named}columns = ["stereo"]\n'))
    run("import", path)
    assert sum(vote[2] == "stereotype" for vote in votes(study, "first-pass")) == 18


def test_answers_left_blank_are_offered_to_a_round_and_to_an_adjudicator(run, study, saved):
    collect(run, saved)
    open_sheets(run)
    for name, path in sheets(study).items():
        blank = {} if name == "ana" else {TEXTS[1]: {"bias": "no"}}
        run("import", fill_sheet(path, lambda t, b=blank: b.get(t, YES if t == TEXTS[0] else NO)))
    run("round", "close")
    assert "votes:" in run("release", "1.0.0", "--dry-run", status=1).err
    (dispute,) = run("adjudicate", "--json").json["disputes"]
    assert (dispute["text"], dispute["question"]) == (TEXTS[1], "stereotype")

    open_sheets(run)
    assert list(sheets(study, "r2")) == ["ben", "cem"]
    run("import", *(fill_sheet(path, lambda _: NO) for path in sheets(study, "r2").values()))
    assert sum(vote[2] == "stereotype" for vote in votes(study, "first-pass")) == 18
    run("round", "close")
    run("release", "1.0.0", "--dry-run")


def test_an_adjudicator_rules_only_on_what_was_asked_and_can_clear_it(run, study, saved):
    ties = [f"{t},{n},{a},no," for t in TEXTS[:2] for n, a in (("ana", "yes"), ("ben", "no"))]
    run("import", saved(ties))
    run("adjudicate", "--by", "senior", "--via", "sheets")
    (path,) = sheets(study, "a1").values()
    run("import", fill_sheet(path, lambda _: {**YES, "comment": "It judges"}))
    assert read_rulings(study)["question"].tolist() == ["bias", "category"] * 2
    cleared = {TEXTS[0]: {"category": None}, TEXTS[1]: dict.fromkeys([*YES, "comment"])}
    run("import", fill_sheet(path, cleared.get))
    assert read_rulings(study)[["item", "question"]].to_numpy().tolist() == [
        [tercet.item_id(TEXTS[0]), "bias"]
    ]


@pytest.mark.parametrize("flags", [("--revisit",), ("--round", "imported", "--revisit")])
def test_votes_edited_after_a_meeting_do_not_flatter_agreement(run, study, saved, flags):
    run("import", saved(mixed()))
    first, before = kappa(study), dump(study)
    edited = saved(unanimous())
    assert "a correction, or a revisit?" in run("import", edited, status=2).err
    assert dump(study) == before
    for _repeat in range(2):
        run("import", edited, *flags)
    run("import", edited)
    assert kappa(study) == first < 0.5
    assert set(tercet.gold(study)["status"]) == {"unanimous", "not_applicable"}


def test_a_copy_of_the_first_file_does_not_undo_a_revisit(run, study, saved):
    run("import", saved(mixed()))
    run("import", saved(unanimous(), "after.csv"), "--revisit")
    before = dump(study)
    run("import", saved([*mixed(), f"{TEXTS[0]},dee,no,no,"], "copy.csv"), status=2)
    assert dump(study) == before


def test_a_new_file_that_changes_answers_back_stops_like_any_change(run, study, saved):
    run("import", saved(mixed()))
    first = kappa(study)
    run("import", saved(unanimous(), "second.csv"), "--replace")
    run("import", saved(mixed(), "third.csv"), status=2)
    run("import", saved(mixed(), "third.csv"), "--replace")
    assert kappa(study) == first


def test_a_correction_is_taken_when_it_is_called_one(run, study, saved):
    run("import", saved(mixed()))
    run("import", saved(unanimous()), "--replace")
    assert kappa(study) == 1
    assert "--again" in run("import", saved(mixed())).err  # the old file once more
    assert kappa(study) == 1


def test_a_rounds_sheet_edited_after_a_meeting_stops_too(run, study, saved):
    collect(run, saved)
    open_sheets(run)
    for number, path in enumerate(sheets(study).values(), 1):
        run("import", fill_sheet(path, lambda t, n=number: YES if t in TEXTS[:n] else NO))
    run("round", "close")
    first = kappa(study)
    agreed = {**NO, "category": None}
    edited = [
        fill_sheet(path, lambda text: YES if text == TEXTS[0] else agreed)
        for path in sheets(study).values()
    ]
    run("round", "reopen", "r1")
    assert "--revisit" in run("import", *edited, status=2).err
    run("import", *edited, "--revisit")
    assert kappa(study) == first < 1
    assert "majority" not in set(tercet.gold(study)["status"])


def test_an_old_gold_file_does_not_undo_its_revision(run, study, saved):
    def gold(label, name="gold.csv"):
        return saved([f"{TEXTS[0]},{label},no"], name, "text,bias,stereotype")

    run("import", gold("no"))
    run("import", gold("yes"), "--as", "gold")
    run("import", gold("no"), "--as", "gold")
    run("import", gold("no", "other.csv"), "--as", "gold", status=2)
    assert tercet.study_items(study)["bias"].tolist() == ["yes"]
    run("import", gold("no"), "--as", "gold", "--again")
    assert tercet.study_items(study)["bias"].tolist() == ["no"]


def test_annotators_see_no_address_or_phone_number(run, study, tmp_path):
    text = "Write to kim@example.org or call +1 202 555 0143 today."
    (tmp_path / "own.json").write_text(json.dumps([{"text": text, "annotator": "dee", **NO}]))
    run("import", tmp_path / "own.json")
    open_sheets(run)
    path = next(iter(sheets(study).values()))
    shown = read_table(path, sheet="Items").frame["text"].tolist()
    assert shown == ["Write to [email] or call [phone] today."]
    assert run("import", fill_sheet(path, lambda _: NO), "--json").json["counting"] == 1


def test_the_files_of_a_closed_round_are_private(run, study, saved):
    collect(run, saved)
    open_sheets(run)
    said = {**NO, "comment": "Plain"}
    run("import", *(fill_sheet(path, lambda _: said) for path in sheets(study).values()))
    run("round", "close")
    for name in ("pay.csv", "comments.csv"):
        assert stat.S_IMODE((study.path / "rounds" / "r1" / name).stat().st_mode) == 0o600
