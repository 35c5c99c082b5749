"""What annotators say of themselves. People who share a value of an attribute are a cohort.

Attributes travel as a frame with the columns ``annotator``, ``attribute`` and ``value``.
"""

import bisect
import itertools
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

import pandas as pd

from tercet.core.errors import InputError, listing, suggestion
from tercet.core.text import label_key, name_key, normalise, person_key

COLUMNS = ["annotator", "attribute", "value"]
# These stand in place of a value. They are counted, and make no cohort.
DECLINED = "(prefer not to say)"
CONFLICTING = "(conflicting)"

Bands = Mapping[str, Sequence[float]]

_DECLINING = re.compile(
    r"\b(prefer(red|s)?|rather|choose|chose|wish) not\b|\bdecline[ds]?\b|^refused?\b"
    r"|\b(do not|don['’]t) (want|wish) to\b|^(not |un)disclosed$|^consent_revoked$"
)
# Not "none" or "NA" alone, which can be somebody's religion or continent.
_NO_VALUE = frozenset({"", "n/a", "#n/a", "null", "nan", "-", "–", "?", "data_expired"})


def attribute_frame(rows: Iterable[tuple[str, str, str]] = ()) -> pd.DataFrame:
    """Return (annotator, attribute, value) as a frame, with no blanks and one spelling of each."""
    frame = pd.DataFrame(list(rows), columns=COLUMNS, dtype=object)
    keys = frame["value"].map(label_key)
    frame.loc[keys.map(_DECLINING.search).notna(), "value"] = DECLINED
    frame = frame[~keys.isin(_NO_VALUE)]
    frame["annotator"] = _first_spelling(frame["annotator"], person_key)
    frame["attribute"] = _first_spelling(frame["attribute"], name_key)
    for _, values in frame.groupby("attribute")["value"]:
        frame.loc[values.index, "value"] = _first_spelling(values, label_key)
    return frame.reset_index(drop=True)


def _first_spelling(cells: pd.Series, key: Callable[[str], str]) -> pd.Series:
    first: dict[str, str] = {}
    spelled = {cell: first.setdefault(key(cell), normalise(cell)) for cell in cells.unique()}
    return cells.map(spelled).astype(object)


def one_value_each(people: pd.DataFrame) -> pd.DataFrame:
    """Keep a row for each person and attribute. Two values conflict; declining outranks both."""
    people = people.drop_duplicates()
    person = [people["annotator"], people["attribute"]]
    value = people["value"].mask(people.duplicated(COLUMNS[:2], keep=False), CONFLICTING)
    value = value.mask((people["value"] == DECLINED).groupby(person).transform("any"), DECLINED)
    return people.assign(value=value).drop_duplicates(ignore_index=True)


def stated(people: pd.DataFrame) -> pd.DataFrame:
    """Return the rows that put somebody in a cohort."""
    return people[~people["value"].isin([DECLINED, CONFLICTING])]


def find_attributes(people: pd.DataFrame, names: str | Iterable[str]) -> list[str]:
    """Return these attributes in the frame's spelling, or stop at one that it lacks."""
    known = {name_key(name): name for name in people["attribute"].unique()}
    names = [names] if isinstance(names, str) else list(names)
    for name in names:
        if name_key(name) not in known:
            raise InputError(
                f"No annotator has an attribute {name!r}.",
                f"{suggestion(name, known.values())}They have {listing(known.values(), 30)}."
                if known
                else "Add attributes with `tercet annotator import FILE`.",
            )
    return list(dict.fromkeys(known[name_key(name)] for name in names))


def as_number(text: str) -> float | None:
    try:
        number = float(text.replace("−", "-"))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def in_order(values: Iterable[str]) -> list[str]:
    """Sort values by the alphabet, and numbers and bands from low to high."""

    def place(value: str) -> tuple[float, bool, str]:
        number = re.match(r"(under )?(-?\d+(?:\.\d+)?)", value)
        if number is None:
            return math.inf, False, value.casefold()
        return float(number[2]), not number[1], value

    return sorted(values, key=place)


def cut_into_bands(people: pd.DataFrame, bands: Bands) -> pd.DataFrame:
    """Replace numbers by their bands. Each cut starts one: 30 is in "30 to under 45"."""
    people = people.copy()
    for name, given in bands.items():
        (attribute,) = find_attributes(people, name)
        cuts = sorted(set(given))
        if not cuts or not all(map(math.isfinite, cuts)):
            raise InputError(f"The bands of {name!r} need numbers.", "Write --bands age=30,45.")
        shown = [f"{cut:.10g}" for cut in cuts]
        middle = (f"{low} to under {high}" for low, high in itertools.pairwise(shown))
        names = [f"under {shown[0]}", *middle, f"{shown[-1]} or more"]
        values = stated(people).query("attribute == @attribute")["value"]
        band = {name: name for name in names}
        for value in values.unique():
            if (number := as_number(value)) is not None:
                band[value] = names[bisect.bisect_right(cuts, number)]
        if words := [value for value in values.unique() if value not in band]:
            raise InputError(
                f"{attribute!r} cannot be cut into bands: it holds {listing(words)}.",
                "Bands need plain numbers, such as 42 or 3.5. Mend those values, or give one that "
                "means no answer with --blank.",
            )
        people.loc[values.index, "value"] = values.map(band)
    return people


def count_values(people: pd.DataFrame, annotators: int) -> pd.DataFrame:
    """Count, for each attribute, its cohorts and what is known of so many annotators."""
    rows = []
    for attribute, values in people.groupby("attribute", sort=False)["value"]:
        declined, conflicting = (int((values == mark).sum()) for mark in (DECLINED, CONFLICTING))
        cohorts = len(set(values) - {DECLINED, CONFLICTING})
        known = len(values) - declined - conflicting
        rows.append((attribute, cohorts, known, declined, conflicting, annotators - len(values)))
    columns = ["attribute", "cohorts", "stated", "declined", "conflicting", "missing"]
    return pd.DataFrame(rows, columns=columns)
