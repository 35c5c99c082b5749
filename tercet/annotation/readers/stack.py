"""The parts of all files, end to end, with the way back from a row to its place in a file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.annotation.readers.codes import repeated, stacked
from tercet.annotation.readers.part import Part
from tercet.core.errors import InputError


@dataclass
class Stack:
    """Parts in the order given, and what there is to say about them together.

    Attributes:
        by_text: whether items turned out to be told apart by their text.
    """

    parts: Sequence[Part]
    reading: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    by_text: bool = False

    @cached_property
    def part_numbers(self) -> NDArray[np.int32]:
        sizes = [len(part.rows) for part in self.parts]
        return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)

    def has(self, name: str) -> bool:
        return any(name in part.rows for part in self.parts)

    def column(self, name: str) -> pd.Categorical:
        """Return a categorical column of the rows, missing where a part lacks it."""
        return stacked([_cells(part.rows, name) for part in self.parts])

    def answers(self, question: str) -> pd.Categorical:
        return stacked([_cells(part.answers, question) for part in self.parts])

    def numbers(self, name: str, dtype: str) -> pd.Series:
        """Return a column of times or durations."""
        pieces = [
            p.rows[name] if name in p.rows else pd.Series(index=p.rows.index, dtype=dtype)
            for p in self.parts
        ]
        return pd.concat(pieces, ignore_index=True)

    def _locate(self, row: int) -> tuple[Part, int]:
        number = int(self.part_numbers[row])
        return self.parts[number], row - int(np.searchsorted(self.part_numbers, number))

    def where(self, row: int) -> str:
        part, position = self._locate(row)
        return part.where(position)

    def error(self, cause: str, mend: str, row: int) -> InputError:
        part, position = self._locate(row)
        return part.error(cause, mend, position)


def _cells(frame: pd.DataFrame, name: str) -> pd.Categorical:
    return frame[name].array if name in frame else repeated(None, len(frame))
