"""What is wrong in finished labels. They are imported all the same."""

import pandas as pd

from tercet.annotation.importing.outcome import Imported
from tercet.core.conditions import asked_rows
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
        asked, name = asked_rows(scheme, question, answers), question.name
        flag("not_asked", given[name] & ~asked, f"a {name} that their other answers rule out")
        flag(
            "unanswered",
            (cells[name] == "") & asked & given.any(axis=1),
            f"no {name} where the scheme asks for one",
        )
    differ = answers.groupby(rows["item"]).transform("nunique").gt(1).any(axis=1)
    first = ~rows["item"].duplicated()
    flag("repeats", ~first, "the text of an earlier row, which makes them one item")
    flag("conflicts", differ & first, "a repeat that gives another label, which makes a tie")
    keys = rows["text"].where(rows["text"] != "", rows["item"]).map(loose_key)
    leaks = rows["split"].isin(["validation", "test"]) & keys.isin(keys[rows["split"] == "train"])
    flag("leaks", leaks, "a text that is in train too, ignoring case and punctuation")
