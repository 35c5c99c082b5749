"""What is wrong in finished labels. They are imported all the same."""

import pandas as pd

from tercet.annotation.importing.outcome import Imported
from tercet.audit.labels import against_condition, conflicts
from tercet.audit.leaks import twins_in_train, twins_in_validation
from tercet.core.errors import counted, listing
from tercet.core.scheme import Scheme
from tercet.core.text import loose_key


def report_flaws(
    scheme: Scheme, rows: pd.DataFrame, cells: pd.DataFrame, outcome: Imported
) -> None:
    """Count each kind of flaw in the outcome, and add a warning that names its first rows."""

    def flag(name: str, marked: pd.Series, what: str) -> None:
        if count := int(marked.sum()):
            outcome.flaws[name] = outcome.flaws.get(name, 0) + count
            places = listing(rows["place"][marked], 3)
            outcome.warnings.append(f"{counted(count, 'row')} with {what} ({places}).")

    given = cells.notna() & (cells != "")
    answers = pd.DataFrame(index=cells.index)
    for target in (one for one in scheme.targets if one.name in cells):
        column = cells[target.name].where(given[target.name])
        answers[target.name] = column.map(target.canonical, na_action="ignore")
        outside = column.notna() & answers[target.name].isna()
        what = f"a {target.name} outside the scheme, such as {listing(column[outside].unique(), 3)}"
        flag("outside_scheme", outside, f"{what}, which counts once the scheme has it as an alias")
    for question in (one for one in scheme.questions if one.asked_when and one.name in cells):
        name = question.name
        needless, missing = against_condition(scheme, question, answers, given[name])
        flag("not_asked", needless, f"a {name} that their other answers rule out")
        missing &= cells[name].notna()  # a file that lacks the column leaves no blank
        flag("unanswered", missing, f"no {name} where the scheme asks for one")
    repeats = rows["item"].duplicated()
    flag("repeats", repeats, "the text of an earlier row, which makes them one item")
    keys = rows["text"].where(rows["text"] != "", rows["item"]).map(loose_key)
    differ, first = conflicts(keys, answers, scheme), ~keys.duplicated()
    for name, kind, label in (
        ("conflicts", "main", "label"),
        ("conditional_conflicts", "conditional", "answer to a conditional question"),
    ):
        what = f"a repeat that gives another {label}, which makes a tie if the repeat is exact"
        flag(name, differ[kind] & first, what)
    for name, split, twins in (
        ("leaks", "train", twins_in_train(keys, rows["split"])),
        ("validation_leaks", "validation", twins_in_validation(keys, rows["split"])),
    ):
        what = f"a text that is in {split} too, ignoring case and punctuation"
        flag(name, rows.index.to_series().isin(twins.index), what)
