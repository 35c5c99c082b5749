"""An annotator works by keyboard alone, in a real browser."""

import pytest

from tercet.annotation.adjudication import open_adjudication
from tercet.annotation.gold import gold
from tercet.annotation.importing.files import import_files
from tercet.annotation.round_commands import open_round, pull_round
from tercet.study.folder import init_study
from tercet.study.records.items import Candidate, add_items, read_texts
from tercet.study.records.rulings import read_rulings
from tercet.study.records.submissions import read_submissions, study_votes
from tests.annotation.channels.label_studio.kit import Screen
from tests.annotation.kit import TEAM, study_with_scheme
from tests.browser import browser_page

pytestmark = pytest.mark.slow

TEXTS = [
    "Accountants are dull company, so we left Sam off the guest list.",
    "Librarians never raise their voices, not even at a football match.",
    'The sign said <b>"fresh"</b> & {{ cheap }}, for $5.',
    "The train to the coast leaves at nine.",
]


def open_for_one(study, texts=TEXTS):
    add_items(study, [Candidate(text, "made") for text in texts])
    return open_round(study, team=TEAM[:1], votes_per_item=1).loads["place"][0]


def answers_by_text(study):
    texts, found = read_texts(study), {}
    for vote in study_votes(study).itertuples():
        found.setdefault(texts[vote.item], {})[vote.question] = vote.label
    return found


def test_stereobias_with_its_conditional_question(study, curator, accounts):
    link, category, expected = open_for_one(study), "Which kind of group", {}
    with browser_page() as page:
        screen = Screen(page, accounts[TEAM[0]], link)
        assert "content warning" in screen.instructions.lower()
        size = "e => parseFloat(getComputedStyle(e).fontSize)"
        sentence = page.locator(".tercet-text").get_by_text(screen.text).evaluate(size)
        assert sentence > page.get_by_text("Does the sentence treat").first.evaluate(size)

        assert not screen.shows(category)
        screen.press("14")
        assert screen.shows(category)
        screen.press(["Control+Enter"])
        page.get_by_text("Please answer: Which kind").wait_for()
        screen.press(["Escape"])
        page.wait_for_timeout(700)
        screen.press("9")
        expected[screen.hand_in()] = {"bias": "no", "stereotype": "yes", "category": "profession"}

        screen.press("230")
        screen.picture("stereobias")
        expected[screen.hand_in()] = {"bias": "yes", "stereotype": "no", "category": "others"}

        screen.press("2361")  # the category stays behind, hidden
        assert not screen.shows(category)
        expected[screen.hand_in()] = {"bias": "no", "stereotype": "no"}

        skipped = screen.hand_in("Control+Space", last=True)
    (update,) = pull_round(study)
    assert answers_by_text(study) == expected
    assert {*expected, skipped} == set(TEXTS)
    assert update.non_votes["skipped"] == update.non_votes["leftover"] == 1


def test_fine_grained_with_a_comment(tmp_path, curator, accounts):
    study = init_study(tmp_path / "study", scheme="fine-grained")
    link = open_for_one(study, TEXTS[:2])
    with browser_page() as page:
        screen = Screen(page, accounts[TEAM[0]], link)
        screen.press("235")
        screen.picture("fine-grained")
        first = screen.hand_in()
        screen.press("146")
        page.get_by_placeholder("Comment (optional)").focus()
        page.keyboard.type("Unsure about 1 of these")
        screen.press(["Tab"])
        screen.hand_in(last=True)
    pull_round(study)
    texts, classes = read_texts(study), gold(study).query("question == 'class'")
    by_text = {texts[row.item]: row.label for row in classes.itertuples()}
    assert by_text.pop(first) == "explicit"
    assert list(by_text.values()) == ["implicit"]
    assert sorted(read_submissions(study).records["comment"]) == ["", "Unsure about 1 of these"]


def test_odd_labels_stay_text_and_come_back_whole(tmp_path, curator, accounts):
    study = study_with_scheme(
        tmp_path,
        """name = "odd"
        [[questions]]
        name = "gate"
        prompt = "Is <i>$text</i> {{ fine }}?"
        labels = ["shut", "open"]
        [[questions]]
        name = "marks"
        kind = "multiple"
        labels = ["$text", "<script>alert(1)</script>", "a, b & \\"c\\""]
        asked_when = { all = { gate = "open" } }
        """,
    )
    link = open_for_one(study, TEXTS[:2])
    with browser_page() as page:
        screen = Screen(page, accounts[TEAM[0]], link)
        assert screen.shows("{{ fine }}")
        assert not screen.shows("<script>alert(1)</script>")
        screen.press("2345")
        assert screen.shows("<script>alert(1)</script>")
        every = screen.hand_in()
        screen.press("26")
        none = screen.hand_in(last=True)
    pull_round(study)
    marks = {text: answers["marks"] for text, answers in answers_by_text(study).items()}
    assert marks == {every: '["$text", "<script>alert(1)</script>", "a, b & \\"c\\""]', none: "[]"}


def test_an_adjudicator_sees_votes_without_names(study, tmp_path, curator, accounts):
    votes = tmp_path / "votes.csv"
    rows = [f'"{TEXTS[1]}",first-voter,no,no,', f'"{TEXTS[1]}",second-voter,no,yes,profession']
    votes.write_text("\n".join(["text,annotator,bias,stereotype,category", *rows]))
    import_files(study, votes)
    with browser_page() as page:
        screen = Screen(page, accounts[TEAM[0]], open_adjudication(study, by=TEAM[0]).place)
        assert screen.shows("Rule on stereotype: no ×1, yes ×1")
        assert "voter" not in page.locator(".tercet").inner_text()
        screen.press("4")
        page.get_by_placeholder("Reason for your ruling").focus()
        page.keyboard.type("A well-known belief")
        screen.press(["Tab"])
        screen.picture("adjudication")
        screen.hand_in(last=True)
    pull_round(study)
    ruling = read_rulings(study).iloc[:, 1:].to_numpy().tolist()
    assert ruling == [["stereotype", "yes", TEAM[0], "A well-known belief"]]
