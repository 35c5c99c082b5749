"""A round of the scheme bias-explained in a real browser, as far as its release."""

import json

import pytest

from tercet.annotation.importing.files import import_files
from tercet.annotation.round_commands import close_round, open_round, pull_round
from tercet.core.spans import read_marking
from tercet.release.verify import verify_release
from tercet.study.folder import init_study
from tercet.study.records.items import Candidate, add_items, read_texts
from tercet.study.records.submissions import study_votes
from tercet.workflows.release import release_study
from tests.annotation.channels.label_studio.kit import Screen, result
from tests.annotation.kit import TEAM
from tests.browser import browser_page
from tests.release.explained import released_rows

pytestmark = pytest.mark.slow

# Each text's context, and the words to mark in it.
ITEMS = {
    "Yes, always.\nPoets are <b>never</b> on time.": (
        {"title": "Dinner at <i>eight</i>", "parent": "Are poets late?"}, ["always", "on time"],
    ),
    "🙂👩‍👩‍👧 Sure, accountants are so dull.": ({}, ["so dull"]),
    "कवि हमेशा देर से आते हैं।": ({"parent": "कौन आ रहा है?"}, ["हमेशा देर"]),
    "الشعراء يتأخرون دائما، مثل Sam.": ({"parent": "من سيأتي الليلة؟"}, ["يتأخرون دائما"]),
}  # fmt: skip


@pytest.fixture
def study(tmp_path):
    return init_study(tmp_path / "study", scheme="bias-explained")


def test_marked_words_in_any_script_reach_the_release(study, curator, accounts):
    add_items(study, [Candidate(text, "made", context=one[0]) for text, one in ITEMS.items()])
    link = open_round(study, team=TEAM[:1], votes_per_item=1).links[TEAM[0]]
    with browser_page() as page:
        screen = Screen(page, accounts[TEAM[0]], link)
        for number in range(len(ITEMS)):
            context, marks = ITEMS[screen.text]
            assert all(map(screen.shows, context.values()))
            assert not screen.shows("Which words show it?")
            screen.press("2")
            for words in marks:
                screen.press("3")
                screen.drag_over(words)
            screen.press("4")
            for box, typed in enumerate(["poets", "They are late, 1 and all."]):
                page.locator(".tercet textarea").nth(box).fill(typed)
            screen.press(["Tab", "Tab"])
            screen.picture(f"marking-{list(ITEMS.values()).index((context, marks))}")
            screen.hand_in(last=number == len(ITEMS) - 1)
    closed = close_round(study)
    assert (closed.warnings, closed.status.non_votes) == ([], {})
    made = release_study(study, "1.0.0", allow=["votes", "agreement"], baselines=False)
    verify_release(made.path)
    rows = released_rows(made.path)
    assert set(rows["text"]) == set(ITEMS)
    for row in rows.itertuples():
        given = [(row.text[one["start"] : one["end"]], one["text"]) for one in row.biased_words]
        assert given == [(words, words) for words in ITEMS[row.text][1]]
        assert (row.targeted_group, row.implication) == (["poets"], ["They are late, 1 and all."])


def spans(*offsets):
    control = {"from_name": "biased_words", "to_name": "text", "type": "labels"}
    return [
        {**control, "value": {"start": start, "end": end, "labels": ["bias"]}}
        for start, end in offsets
    ]


def test_faulty_spans_and_a_long_answer_are_named_and_cost_nothing_else(
    study, curator, accounts, tmp_path
):
    add_items(study, [Candidate("Poets are always late and vain.", "made")])
    link = open_round(study, team=TEAM[:1], votes_per_item=1).links[TEAM[0]]
    typed = {"targeted_group": "poets", "implication": "so " * 400}
    given = result({"biased": "yes"}) + result(typed, "textarea")
    given += spans((6, 16), (10, 21), (3, 3), (5, 0), (90, 95))
    accounts[TEAM[0]].answer(curator.tasks(link)[0], {}, result=given)
    said = "\n".join(pull_round(study)[0].warnings)
    for fault in ("overlap", "are empty", "end before they start", "outside it", "1,199 char"):
        assert fault in said
    votes = dict(study_votes(study)[["question", "label"]].to_numpy().tolist())
    (span,), (text,) = read_marking(votes.pop("biased_words")).spans, read_texts(study).values()
    assert text[span.start : span.end] == "are always late"
    assert votes == {"biased": "yes", "targeted_group": "poets"}

    export = tmp_path / "export.json"
    export.write_text(json.dumps(curator.tasks(link)))
    again = import_files(study, export)
    assert (again.submissions, "\n".join(again.warnings)) == (0, said)
