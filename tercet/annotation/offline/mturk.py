"""An MTurk batch: its input CSV, its HTML layout, and the list of qualified workers."""

import csv
import io
import re
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader

from tercet.annotation.rounds.briefing import (
    NONE_OF_THESE,
    Briefing,
    prompt,
    read_briefing,
    shown_fields,
)
from tercet.annotation.rounds.ledger import CROWD, Ledger
from tercet.annotation.rounds.quality import qualifications
from tercet.core.files import write_text
from tercet.core.tables import write_table
from tercet.study.annotators import read_exclusions
from tercet.study.folder import Study
from tercet.study.rounds import round_folder

ITEMS_PER_HIT = 10
INPUT_FILE = "input.csv"

_NOT_PLAIN = re.compile(r"[^A-Za-z0-9 .,;:!?()/]")


def as_entities(text: str) -> str:
    """MTurk pastes each cell into the page as HTML, and refuses emoji in the CSV.

    Character references keep the text as text in the page, and in a spreadsheet too.
    """
    return _NOT_PLAIN.sub(lambda match: f"&#{ord(match[0])};", text)


def deliver_mturk(study: Study, ledger: Ledger) -> dict[str, list[Path]]:
    folder = round_folder(study, ledger.round)
    work = [seat.assignment for seat in ledger.seats]
    write_input(folder / INPUT_FILE, shown_fields(study, ledger.round, work))
    write_text(folder / "layout.html", layout(read_briefing(study, ledger.round)))
    write_qualified_workers(study, folder)
    return {CROWD: [folder]}


def write_input(path: Path, rows: list[dict[str, str]]) -> None:
    table = io.StringIO()
    writer = csv.writer(table)
    slots = range(1, ITEMS_PER_HIT + 1)
    writer.writerow(f"{name}_{slot}" for slot in slots for name in ("uid", "text"))
    for start in range(0, len(rows), ITEMS_PER_HIT):
        hit = rows[start : start + ITEMS_PER_HIT]
        cells = [cell for row in hit for cell in (row["uid"], as_entities(row["text"]))]
        writer.writerow(cells + ["none"] * (2 * ITEMS_PER_HIT - len(cells)))
    write_text(path, table.getvalue())


def write_qualified_workers(study: Study, folder: Path) -> None:
    """List who passed a qualification round, in the columns of MTurk's worker upload."""
    excluded = read_exclusions(study)
    verdicts = sorted((qualifications(study) or {}).items())
    workers = [name for name, passed in verdicts if passed and name not in excluded]
    listed = pd.DataFrame({"Worker ID": workers, "UPDATE-Tercet qualified": 1})
    write_table(listed, folder / "qualified-workers.csv", private=True, own_file=True)


def layout(briefing: Briefing) -> str:
    environment = Environment(
        loader=PackageLoader("tercet.annotation.offline", "."), autoescape=True, trim_blocks=True
    )
    conditions = {
        one.name: one.asked_when.model_dump() for one in briefing.scheme.questions if one.asked_when
    }
    page = environment.get_template("mturk_layout.html").render(
        briefing=briefing,
        slots=range(1, ITEMS_PER_HIT + 1),
        conditions=conditions,
        prompt=prompt,
        none_of_these=NONE_OF_THESE,
    )
    # MTurk fills in whatever has the form ${name}: only the template's own marks may have it.
    return page.replace("$", "&#36;").replace("\0", "$")
