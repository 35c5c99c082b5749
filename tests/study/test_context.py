"""Items with context and details, and spans and written answers, in a study."""

import json
import shutil

import pandas as pd
import pytest

from tercet.annotation.gold import gold
from tercet.annotation.round_commands import open_round
from tercet.collection.intake import take_in
from tercet.core.errors import InputError
from tercet.core.items import LONGEST_CONTEXT, Item, items_of, read_fields, write_fields
from tercet.core.spans import Span, mark
from tercet.core.submissions import Submissions
from tercet.core.text import spaced_words, words_in, words_of
from tercet.study.backup import backup_study
from tercet.study.folder import init_study
from tercet.study.records.appending import add_submissions
from tercet.study.records.items import Candidate, held_items, read_items, read_whole_items
from tercet.study.records.known_labels import add_known_labels
from tercet.study.records.lineage import find_item
from tercet.study.records.revisions import correct_item
from tercet.study.records.rounds import imported_round
from tercet.study.records.rulings import Ruling, add_rulings
from tercet.study.records.submissions import study_votes
from tercet.workflows.agree import agree, save_report
from tercet.workflows.status import study_items, study_status
from tercet.workflows.withdraw import withdraw
from tests.collection.sources import stored

SCHEME = """
name = "marks"
[[questions]]
name = "rude"
prompt = "Is it rude?"
labels = ["yes", "no"]
[[questions]]
name = "words"
prompt = "Which words?"
kind = "spans"
labels = ["rude"]
asked_when = { any = { rude = ["yes"] } }
[[questions]]
name = "why"
prompt = "Why?"
kind = "text"
"""
PARENT = 'My tailor\'s "marmalade" & toast went cold.'
TEXT = "Ask kim@example.org, that dull slow baker."


@pytest.fixture
def study(tmp_path):
    (tmp_path / "marks.toml").write_text(SCHEME)
    return init_study(tmp_path / "study", scheme=tmp_path / "marks.toml")


def add(study, *items):
    return take_in(
        study, [Candidate(i.text, "own", context=i.context, item_details=i.details) for i in items]
    ).ids


def marked(text, words):
    return mark(text, [Span(text.index(words), text.index(words) + len(words), "rude")])[0]


def vote(study, item, **answers):
    """Simulate one person for each answer in the lists."""
    answers = pd.DataFrame(answers)
    people = ["ana", "bo", "cy"][: len(answers)]
    records = pd.DataFrame({"item": item, "annotator": people, "status": "answered"})
    add_submissions(study, imported_round(study), Submissions(records, answers))


def gold_words(study):
    return [[one["text"] for one in json.loads(c)] for c in study_items(study)["words"].dropna()]


def holders(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path.name for path in files if b"marmalade" in path.read_bytes()}


@pytest.mark.parametrize(
    ("text", "words", "count"),
    [
        ("Don't stop—now", ["don", "t", "stop", "now"], 2),
        ("महिलाएं गाड़ी चलाती", ["महिलाएं", "गाड़ी", "चलाती"], 3),
        ("我爱 Tea", ["我", "爱", "tea"], 3),
    ],
)
def test_words_are_found_in_any_script(text, words, count):
    assert words_of(text) == [word.key for word in words_in(text)] == words
    assert len(spaced_words(text)) == count


def test_fields_keep_their_order_through_the_store_and_a_frame(study):
    item = Item("Yes.", {"title": "Tea", "empty": " ", "parent": "Hot?"}, {"year": "2020"})
    add(study, item, Item("No context here."))
    (read,) = [one for one in items_of(read_items(study)) if one.context]
    assert (list(read.context), read.details, read.id) == (
        ["title", "parent"],
        item.details,
        item.id,
    )
    assert read_fields(write_fields({})) == read_fields(float("nan")) == {}
    with pytest.raises(InputError, match="no JSON object"):
        read_fields("plain words")


def test_a_shared_context_makes_a_group_and_a_shared_reply_does_not(study):
    rain, soup = {"parent": "Is it raining?"}, {"parent": "Do you like lentil soup?"}
    long = "Not at all, since the sun has been out from breakfast on."
    ids = add(study, Item("Yes.", rain), Item(long, rain), Item("Yes.", soup))
    groups = read_items(study).set_index("id")["group"][ids].tolist()
    assert groups[0] == groups[1] != groups[2]


def test_a_text_that_two_items_have_stops_with_the_choices(study, tmp_path):
    one, other = add(study, Item("Yes.", {"parent": "Tea?"}), Item("Yes.", {"parent": "Rain?"}))
    pd.DataFrame({"text": ["Yes."]}).to_csv(tmp_path / "bare.csv", index=False)
    team = {"team": ["ana"], "via": "sheets", "ask": ["rude"], "votes_per_item": 1}
    for name_it in (
        lambda: find_item(study, "Yes."),
        lambda: withdraw(study, "Yes."),
        lambda: open_round(study, from_file=tmp_path / "bare.csv", **team),
    ):
        with pytest.raises(InputError, match=f"{other} .parent: 'Rain") as stop:
            name_it()
        assert one in stop.value.cause
    pd.DataFrame({"text": ["Yes."], "Parent": ["Rain?"]}).to_csv(tmp_path / "a.csv", index=False)
    open_round(study, from_file=tmp_path / "a.csv", **team)
    assert list(study.store.frame("SELECT item FROM assignments")["item"]) == [other]
    assert withdraw(study, one).items == [one]
    assert find_item(study, "Yes.") == other


def test_a_context_past_the_limit_changes_nothing(study):
    before = stored(study)
    with pytest.raises(InputError, match="20,001 characters"):
        add(study, Item("Fine."), Item("Yes.", {"parent": "a" * (LONGEST_CONTEXT + 1)}))
    assert stored(study) == before


def test_masking_covers_context_and_details(study):
    item = Item("Yes.", {"parent": TEXT}, {"from": "kim@example.org"})
    (masked,) = held_items(study, [item], mask=True)
    assert "@" not in repr(masked)
    add(study, masked)
    assert held_items(study, [item], mask=False)[0].id == masked.id


def test_a_round_is_stratified_by_a_detail(study):
    items = [Item(f"Text {n}", details={"Era": "old" if n < 30 else "new"}) for n in range(40)]
    era = dict(zip(add(study, *items), (item.details["Era"] for item in items), strict=True))
    team = {"team": ["ana"], "via": "sheets", "ask": ["rude"], "votes_per_item": 1, "items": 8}
    with pytest.raises(InputError, match="'source', 'Era'"):
        open_round(study, stratify="year", **team)
    for seed in range(3):
        open_round(study, stratify="era", seed=seed, **team)
        chosen = study.store.frame("SELECT item FROM assignments ORDER BY id")["item"][-8:]
        assert chosen.map(era).value_counts().to_dict() == {"old": 6, "new": 2}


def test_a_text_with_votes_keeps_its_spacing(study):
    (key,) = add(study, Item("A  slow   baker."))
    vote(study, key, rude=["yes"], words=[marked("A  slow   baker.", "baker")])
    add(study, Item("A slow baker."))
    assert gold_words(study) == [["baker"]]


def test_span_gold_follows_the_majority_its_condition_and_a_ruling(study):
    (key,) = add(study, Item(TEXT))
    spans = [marked(TEXT, words) for words in ("dull slow", "slow baker", "that")]
    vote(study, key, rude=["yes", "yes", "no"], words=spans, why=["tone", "a slur", None])
    assert gold_words(study) == [["slow"]]  # the third person's spans are not asked for
    assert gold(study).set_index("question")["label"]["why"] == '["a slur", "tone"]'
    assert study_status(study).labels == {"rude": {"yes": 1}, "words": {"rude": 1}, "why": {}}
    add_rulings(study, [Ruling(key, "words", marked(TEXT, "dull"), "di", "narrower")])
    add_rulings(study, [Ruling(key, "why", "the tone", "di", "plainer")])
    assert gold_words(study) == [["dull"]]
    assert gold(study).set_index("question")["label"]["why"] == '["the tone"]'
    add_rulings(study, [Ruling(key, "rude", "no", "di", "a joke")])
    assert gold(study).set_index("question")["status"]["words"] == "not_applicable"


@pytest.mark.parametrize("given_by", ["votes", "ruling", "import"])
def test_spans_move_with_their_words_when_a_text_is_masked(study, given_by):
    (key,), answer = add(study, Item(TEXT, {"parent": "Who?"})), marked(TEXT, "slow baker")
    if given_by == "votes":
        vote(study, key, rude=["yes"] * 2, words=[answer] * 2)
    elif given_by == "ruling":
        add_rulings(study, [Ruling(key, "words", answer, "di", "plain")])
    else:
        labels = pd.DataFrame({"item": [key], "question": "words", "label": answer})
        add_known_labels(study, labels, "imported", "own")
    new = correct_item(study, key, TEXT.replace("kim@example.org", "[email]"))
    assert read_whole_items(study)[new].context == {"parent": "Who?"}
    assert gold_words(study) == [["slow baker"]]


def test_masking_a_context_keeps_the_votes_and_rewording_it_stops(study, cli):
    (key,) = add(study, Item("Yes.", {"parent": TEXT}, {"year": "2020"}))
    vote(study, key, rude=["no"] * 3)
    correct = ("--study", study.path, "correct", "Yes.", "--context")
    assert "--keep-votes" in cli(*correct, "parent=Tea?", status=2).err
    assert "It has 'parent'" in cli(*correct, "title=Tea?", status=2).err
    masked = TEXT.replace("kim@example.org", "[email]")
    assert "with 3 votes" in cli(*correct, f"parent={masked}").out
    assert items_of(read_items(study)) == [Item("Yes.", {"parent": masked}, {"year": "2020"})]


@pytest.mark.parametrize("is_an_item", [True, False])
def test_a_withdrawn_text_leaves_contexts_details_answers_and_reports(study, tmp_path, is_an_item):
    reply = Item("What a dull thing to tell everybody.", {"parent": PARENT})
    under, other = add(study, reply, Item("Rain is wet.", details={"note": f"See: {PARENT}"}))
    vote(study, under, rude=["yes", "yes", "no"], why=["marmalade", None, None])
    vote(study, other, rude=["yes", "no", "no"], why=[f"Like {PARENT.lower()}", "wet", None])
    add_rulings(study, [Ruling(other, "why", PARENT, "di", "quoted")])
    if is_an_item:
        (key,) = add(study, Item(PARENT))
        vote(study, key, rude=["yes"] * 2, words=[marked(PARENT, w) for w in ("toast", "cold")])
    shutil.copy(save_report(study, agree(study)), study.reports / "older.html")
    study_items(study).drop(columns="why").to_csv(study.reports / "items.csv")
    backup_study(study, study.path / "backup.db")
    assert holders(study.path) >= {"study.db", "older.html", "items.csv", "backup.db"}
    assert under in withdraw(study, PARENT).items
    assert holders(study.path) == {"older.html"}
    older = (study.reports / "older.html").read_text()
    assert older.count("marmalade") == 1  # one word of it, as the answer that somebody wrote
    assert read_whole_items(study) == {
        other: Item("Rain is wet.", {}, {"note": "See: [withdrawn]."})
    }
    vote(study, other, why=[f"Like {PARENT.lower()}", "wet", PARENT], rude=["yes", "no", "no"])
    why = study_votes(study).query("question == 'why'")["label"]
    assert sorted(why) == ["Like [withdrawn].", "[withdrawn].", "wet"]
    again = Item("No.", {"title": f"Oh: {PARENT.upper()}"})
    assert add(study, again, Item(PARENT, {"parent": "Well?"})) == [None, None]
    assert add(study, Item(reply.text)) != [None]


def test_a_context_of_many_items_goes_only_when_that_is_confirmed(study):
    ids = add(study, *(Item(f"Reply {n}", {"title": "Kim Lund"}) for n in range(2)))
    before = stored(study)
    for everywhere, advice in ((None, "2 other items"), (False, "only as context")):
        with pytest.raises(InputError, match=advice):
            withdraw(study, "Kim Lund", everywhere=everywhere)
    assert stored(study) == before
    assert set(ids) < set(withdraw(study, "Kim Lund", everywhere=True).items)
    assert add(study, Item("Reply 9", {"parent": "kim lund!"})) == [None]
