"""The files that a curator writes, and ways to look into those that Tercet writes."""

import csv
import json
import random
import sqlite3
import zipfile
from contextlib import closing

import openpyxl
import pandas as pd

from tests.stateful.model import RUDE, STRENGTH

NAME = "Kim Lund"


def first_text(item):
    """Made-up words, so that no two items are near duplicates or quote one another."""
    dice = random.Random(item)
    words = ["".join(dice.choices("bdfgklmnprstaeiou", k=6)) for _ in range(4)]
    return f"{NAME} says {mark(item)} {' '.join(words)}."


def mark(item):
    """The word that is in every text of this item, and nowhere else."""
    return f"zorv{item}quib"


def write_table(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def write_scheme(path, model):
    def earlier(word):
        return json.dumps(model.spellings.get(word, [word])[:-1])

    lines = ['name = "tone"']
    for question, labels in model.labels.items():
        aliases = ", ".join(f"{model.spelled(label)} = {earlier(label)}" for label in labels)
        lines += [
            "[[questions]]",
            f'name = "{model.spelled(question)}"',
            f"columns = {earlier(question)}",
            f"labels = {json.dumps([model.spelled(label) for label in labels])}",
            f"aliases = {{ {aliases} }}",
        ]
        if question == STRENGTH:
            condition = f'{model.spelled(RUDE)} = "{model.spelled("yes")}"'
            lines.append(f"asked_when = {{ all = {{ {condition} }} }}")
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def read_sheet(path):
    with closing(openpyxl.load_workbook(path, read_only=True)) as book:
        header, *rows = book["Items"].values
    return [dict(zip(header, row, strict=False)) for row in rows]


def released_rows(release):
    """Each released row, with its split."""
    return [
        (path.stem, json.loads(line))
        for path in (release / "jsonl").glob("*.jsonl")
        for line in path.read_text(encoding="utf-8").splitlines()
    ]


def files_in(folder):
    return [path for path in sorted(folder.rglob("*")) if path.is_file()]


def stamp(path):
    status = path.stat()
    return path, status.st_mtime_ns, status.st_size


def contents(path):
    """A file's bytes, unpacked where its format could hide a text."""
    if path.suffix == ".xlsx":
        with zipfile.ZipFile(path) as book:
            return b"".join(map(book.read, book.namelist()))
    if path.suffix == ".parquet":
        return pd.read_parquet(path).to_csv().encode()
    return path.read_bytes()


def snapshot(study):
    """All that a study's folder holds. Locks and SQLite's own files come and go."""
    with closing(sqlite3.connect(study / "study.db")) as store:
        tables = store.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        rows = {name: store.execute(f'SELECT * FROM "{name}"').fetchall() for (name,) in tables}
    others = [path for path in files_in(study) if not path.name.startswith(("study.db", "."))]
    return rows, list(map(stamp, others))
