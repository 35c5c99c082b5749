"""How the answer to a multiple-choice question is held in one label cell."""

import ast
import json
from collections.abc import Iterable
from contextlib import suppress


def encode_choices(labels: Iterable[str]) -> str:
    """Write a set of labels as a sorted JSON array. ``[]`` is the answer "none of these"."""
    return json.dumps(sorted(set(labels)), ensure_ascii=False)


def decode_choices(cell: str) -> list[str]:
    """Read back what `encode_choices` wrote."""
    labels: list[str] = json.loads(cell)
    return labels


def split_choices(cell: str) -> list[str]:
    """Read a set of labels as people write it: a JSON or Python list, or ``a; b``."""
    cell = cell.strip()
    if cell.startswith("["):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError):
                if isinstance(labels := parse(cell), list):
                    return [str(label) for label in labels]
    separator = next((mark for mark in "|;" if mark in cell), ",")
    return [part.strip() for part in cell.split(separator) if part.strip()]
