"""Cells that list a label for each of an item's sentences or turns, which are no sets."""

import numpy as np
import pandas as pd

from tercet.core.kinds import split_choices
from tercet.core.text import label_key
from tercet.formats.votes.codes import as_sets, coded, joined
from tercet.formats.votes.file_votes import FileVotes, Request
from tercet.formats.votes.unclear import Choice, offering

_ENOUGH_LISTS = 8  # for everybody's lists to have one length by design, and not by chance


def spread_lists(part: FileVotes, request: Request) -> None:
    """Make an item of each position, where a question's cells are lists of that kind."""
    if request.columns.lists == "sets" or part.server_ids:
        return
    for name in [name for name in part.answers if name not in part.kinds]:
        cells = part.answers[name].array
        if not (lists := as_sets(cells.categories.tolist())):
            if request.columns.lists != "positions":
                continue
            lists = list(map(split_choices, cells.categories))
        lengths = np.array([*map(len, lists), 0])[cells.codes]
        item = part.rows["id" if "id" in part.rows else "text"].array
        by_item = pd.Series(lengths)[lengths > 0].groupby(item.codes[lengths > 0])
        sizes = by_item.agg(["min", "max", "size"])
        even = bool((sizes["min"] == sizes["max"]).all())
        twice = sum(len(set(map(label_key, one))) < len(one) for one in lists)
        reordered = len({tuple(sorted(one)) for one in lists}) < len(set(map(tuple, lists)))
        compared = int(((sizes["min"] > 1) & (sizes["size"] > 1)).sum())
        if request.columns.lists or (even and twice > 1):
            _spread(part, name, lists, even=even)
        elif twice > 1 or (even and (twice or (reordered and compared >= _ENOUGH_LISTS))):
            error = part.error(
                f"The lists under {name!r} may be sets of labels, or a label for each position.",
                "Say which with --lists.",
                int(lengths.argmax()),
            )
            raise offering(
                error,
                Choice("If each position is a sentence or a turn", {"lists": "positions"}),
                Choice("If the order means nothing", {"lists": "sets"}),
            )


def _spread(part: FileVotes, name: str, lists: list[list[str]], *, even: bool) -> None:
    if not even:
        cause = f"The annotators of one item list different numbers of labels under {name!r}."
        raise part.error(cause, "Give everybody a label for each position.")
    if part.answers.shape[1] > 1:
        cause = f"{name!r} has a label for each position, and the other questions do not."
        raise part.error(cause, "Read it alone, with --label COL or --annotators COL,COL.")
    per_row = [lists[code] if code >= 0 else [] for code in part.answers[name].array.codes]
    rows = part.rows.take(np.repeat(np.arange(len(per_row)), list(map(len, per_row))))
    places = coded([str(place + 1) for one in per_row for place in range(len(one))])
    rows["id"] = joined([rows["id" if "id" in rows else "text"].array, places])
    # The text is that of all positions together, so it is no single item's.
    part.rows = rows.drop(columns=["text", "context"], errors="ignore").reset_index(drop=True)
    part.answers = pd.DataFrame({name: coded([label for one in per_row for label in one])})
    part.reading.append(f"each position in a list under {name!r} is an item")
