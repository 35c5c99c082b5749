"""What every check of an audit takes and gives."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.audit.leaks import families, item_keys, near_duplicate_items, whole_texts
from tercet.core.items import read_fields
from tercet.core.text import digest
from tercet.formats.labelled import Labelled, row_groups

EXAMPLES = 20
FOLDS = 5

Example = dict[str, Any]
Mask = NDArray[np.bool_]
Numbers = NDArray[np.intp]


@dataclass(frozen=True)
class Finding:
    """The result of one check.

    Attributes:
        count: how many things it found. `summary` says what they are.
        examples: the first few, or for a check of whole questions, its figures.
    """

    check: str
    count: int
    summary: str
    examples: list[Example] = field(default_factory=list)


@dataclass(frozen=True)
class Subject:
    """The data under audit, with what several checks need worked out once."""

    data: Labelled
    tasks: list[str]
    seed: int
    unchecked: list[str] = field(default_factory=list)  # the checks add what they pass over

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The rows that have a text, with the loose ``key`` of the whole item."""
        rows = self.data.rows[self.data.rows["text"].str.strip() != ""]
        return rows.assign(key=item_keys(rows))

    @cached_property
    def near(self) -> pd.DataFrame:
        """Near duplicates, as the positions ``first`` and ``second`` in `rows`."""
        return near_duplicate_items(self.rows)

    @cached_property
    def folds(self) -> pd.Series:
        """Each row's fold. Related rows share one, so that none vouches for another."""
        names, _ = families(whole_texts(self.rows), row_groups(self.rows), FOLDS)
        drawn = {name: int(digest(f"{self.seed} {name}", 8), 16) % FOLDS for name in set(names)}
        return names.map(drawn)

    def example(self, index: int, **more: object) -> Example:
        row = self.data.rows.loc[index]
        place = {"file": Path(row["file"]).name, "row": int(row["row"]), "split": row["split"]}
        shown = {"context": fields} if (fields := read_fields(row.get("context"))) else {}
        return {**place, "id": row["id"], "text": row["text"], **shown, **more}

    def examples(self, indexes: Iterable[int]) -> list[Example]:
        return [self.example(index) for index in islice(indexes, EXAMPLES)]
