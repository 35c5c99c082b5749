"""Small studies of made-up sentences, with simulated votes."""

import random

import pandas as pd

from tercet.core.submissions import Submissions
from tercet.core.text import item_id
from tercet.study.folder import open_study
from tercet.study.records.appending import add_submissions
from tercet.study.records.items import Candidate, add_items
from tercet.study.records.rounds import imported_round
from tercet.workflows.release import release_study

TEAM = ("ines.varga@example.org", "Tomasz Okonkwo", "A3QXK7Z9WORKER")
YES, NO = ("yes", "yes", "profession"), ("no", "no", None)

_SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]


def sentence(number):
    """No two are alike. The odd ones hold a word that gives their label away."""
    draw = random.Random(number)
    words = ["".join(draw.choices(_SYLLABLES, k=3)) for _ in range(draw.randint(5, 8))]
    return " ".join([*words, "often" if number % 2 else "today"]).capitalize() + "."


def key(number):
    return item_id(sentence(number))


def truth(number):
    return YES if number % 2 else NO


def collect(study, numbers, *, group=lambda number: "", source="own"):
    add_items(study, [Candidate(sentence(n), source, group=group(n)) for n in numbers])


def vote(study, rows, *, round="first", reason="planned"):
    """Each row is an item's id, an annotator, and the answers in the scheme's order."""
    records = pd.DataFrame([row[:2] for row in rows], columns=["item", "annotator"])
    answers = pd.DataFrame(
        [row[2] for row in rows], columns=[q.name for q in study.scheme.questions]
    )
    submissions = Submissions(records.assign(status="answered", reason=reason), answers)
    add_submissions(study, imported_round(study, round), submissions)


def votes_on(numbers):
    """The third annotator is wrong on every tenth item."""
    return [
        (key(n), name, truth(n + (name == TEAM[2] and n % 10 == 0)))
        for n in numbers
        for name in TEAM
    ]


def label(study, numbers, **options):
    collect(study, numbers, **options)
    vote(study, votes_on(numbers))
    return study


def add_text(study, text, *, source="own", **origin):
    """Add one item on which the whole team agrees."""
    add_items(study, [Candidate(text, source, **origin)])
    vote(study, [(item_id(text), name, YES) for name in TEAM])
    return item_id(text)


def edit(study, name, old, new):
    path = study.path / name
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))
    return open_study(study.path)


def quick_release(study, version="1.0.0", **options):
    return release_study(study, version, baselines=False, **options)


def contents_of(folder):
    return {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()
    }
