"""The CSV layouts in which the two papers published their data, for code that reads those."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import pandas as pd

from tercet.core.errors import InputError, listing
from tercet.core.scheme import Scheme

_FILE_OF_SPLIT = {"train": "train.csv", "validation": "val.csv", "test": "test.csv"}
_PUBLISHED_SPELLING = {"socio-economic status": "Socio-economical status"}


def _stereobias(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    numbers = {"no": "0", "yes": "1"}
    categories = rows["category"].dropna().unique()
    spelling = {one: _PUBLISHED_SPELLING.get(one, one.capitalize()) for one in categories}
    table = pd.DataFrame(
        {
            "Sentence": rows["text"],
            "Bias": rows["bias"].map(numbers),
            "Stereotype": rows["stereotype"].map(numbers),
            "Category": rows["category"].map(spelling),
        }
    )
    return {_FILE_OF_SPLIT[str(split)]: part for split, part in table.groupby(rows["split"])}


def _fine_grained(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    columns = {
        "S. No.": range(1, len(rows) + 1),
        "Text": rows["text"],
        "Explicit Stereotype?": rows["intentional"],
        "Implicit Stereotypical Association?": rows["association"],
    }
    return {"annotated_data.csv": pd.DataFrame(columns)}


class Layout(NamedTuple):
    tables: Callable[[pd.DataFrame], dict[str, pd.DataFrame]]
    yes_or_no: tuple[str, ...]
    others: tuple[str, ...] = ()


LAYOUTS = {
    "stereobias": Layout(_stereobias, ("bias", "stereotype"), ("category",)),
    "fine-grained": Layout(_fine_grained, ("intentional", "association")),
}


def check_layouts(names: Iterable[str], scheme: Scheme) -> None:
    labels = {one.name: set(one.labels) for one in scheme.targets if one.kind != "multiple"}
    for name in names:
        _, yes_or_no, others = LAYOUTS[name]
        if any(labels.get(one) != {"no", "yes"} for one in yes_or_no) or set(others) - set(labels):
            raise InputError(
                f"The {name} layout needs the questions {listing([*yes_or_no, *others])}, as the "
                f"{name} scheme has them.",
                "Release without --layout.",
            )
