"""Items named by a file: a curator's list, an audit's suspects, or a model's predictions."""

import pandas as pd

from tercet.annotation.rounds.request import Request
from tercet.core.errors import listing
from tercet.core.tables import Table, read_table
from tercet.core.tables.table import TEXT_NAMES
from tercet.core.text import item_id


def ranked_ids(request: Request) -> list[str]:
    """Return the file's item ids: in its own order, or ranked by its probabilities."""
    table = read_table(str(request.from_file))
    key = table.find("id", "item")
    if key and (
        table.frame[key].str.fullmatch(r"t[0-9a-f]{16}").all() or not table.find(*TEXT_NAMES)
    ):
        ids = table.frame[key]
    else:
        ids = table.frame[table.text_column(None)].map(item_id)
    if request.uncertain:
        ids = ids[
            _probabilities(table, request.uncertain).max(axis=1).sort_values(kind="stable").index
        ]
    elif request.likely:
        task, _, label = request.likely.partition("=")
        wanted = table.column(f"p_{task}_{label}") if label else table.find(f"p_{task}_yes")
        chances = _probabilities(table, task)
        if wanted is None:
            raise table.error(
                f"The task {task!r} has no label 'yes'.",
                f"Write --likely {task}=LABEL. The columns are {listing(chances.columns)}.",
            )
        ids = ids[(-chances[wanted]).sort_values(kind="stable").index]
    return list(dict.fromkeys(ids))


def _probabilities(table: Table, task: str) -> pd.DataFrame:
    columns = [name for name in table.frame if name.lower().startswith(f"p_{task.lower()}_")]
    if not columns:
        raise table.error(
            f"There are no probabilities for {task!r}.",
            f"Give a file from `tercet predict`. The columns are {table.column_list}.",
        )
    cells = table.frame[columns].apply(lambda column: column.str.replace(",", "."))
    numbers = cells.apply(pd.to_numeric, errors="coerce")
    if (wrong := ~((numbers >= 0) & (numbers <= 1)).all(axis=1)).any():
        raise table.error(
            "A probability is no number from 0 to 1.", "Predict again.", wrong.idxmax()
        )
    return numbers
