"""Small studies, and simulated annotators who fill in a round."""

import openpyxl
import pandas as pd

from tercet.annotation.channels import channel_of
from tercet.annotation.rounds.delivery import advance
from tercet.annotation.rounds.intake import Work, take_in
from tercet.annotation.rounds.ledger import read_ledger
from tercet.study.folder import init_study
from tercet.study.records.items import Candidate, add_items, read_texts
from tercet.study.records.known_labels import add_known_labels
from tercet.study.records.rounds import find_round

TEAM = ["ann1@example.org", "ann2@example.org", "ann3@example.org"]
FOURTH = "ann4@example.org"
NO = {"bias": "no", "stereotype": "no"}
YES = {"bias": "yes", "stereotype": "yes", "category": "profession"}


def sentence(number):
    return f"The baker opened shop number {number} at dawn."


def add_sentences(study, count, *, start=0, **origin):
    origin.setdefault("source", "made")
    return add_items(
        study, [Candidate(sentence(n), **origin) for n in range(start, start + count)]
    ).ids


def add_controls(study, count, answers=NO):
    ids = add_sentences(study, count, start=900_000)
    rows = [(item, question, label) for item in ids for question, label in answers.items()]
    add_known_labels(
        study, pd.DataFrame(rows, columns=["item", "question", "label"]), "control", "t"
    )
    return ids


def study_with_scheme(folder, toml):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "own.toml").write_text(toml, encoding="utf-8")
    return init_study(folder / "study", scheme=folder / "own.toml")


def entries(study, name="r1"):
    return read_ledger(study, find_round(study, name)).entries


def work_through(study, name, decide, *, seconds=None, once=False):
    """Hand in what is owed until nothing is. `decide(account, text)` gives answers, "skip", or
    None to leave the item owed."""
    round_, texts = find_round(study, name), read_texts(study)
    while True:
        owed = [entry.assignment for entry in entries(study, name) if entry.state == "owed"]
        said = [(one, decide(one.account, texts[one.item])) for one in owed]
        work = [
            Work(one, one.account, "skipped") if answers == "skip"
            else Work(one, one.account, "answered", answers, seconds=seconds)
            for one, answers in said
            if answers is not None
        ]  # fmt: skip
        if work:
            take_in(study, round_, work)
        update = advance(study, round_, channel_of(round_))
        if once or not work:
            return update


def fill_sheet(path, decide):
    """Type into a round's workbook. `decide(text)` gives a value for each column to fill."""
    book = openpyxl.load_workbook(path)
    sheet = book["Items"]
    header = [cell.value for cell in sheet[1]]
    for row in sheet.iter_rows(min_row=2):
        for name, value in (decide(row[header.index("text")].value) or {}).items():
            row[header.index(name)].value = value
    book.save(path)
    return path
