import pandas as pd
import pytest

from tercet.core.conditions import apply_scheme
from tercet.core.scheme import load_scheme

TIE = None


def settled(scheme, target, statuses=(), **labels):
    rows = [
        ("i", name, label, dict(statuses).get(name, "majority" if label else "tie"))
        for name, label in labels.items()
    ]
    gold = pd.DataFrame(rows, columns=["item", "question", "label", "status"])
    row = apply_scheme(gold, load_scheme(scheme)).set_index("question").loc[target]
    return None if pd.isna(row["label"]) else row["label"], row["status"]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ({"bias": "no", "stereotype": "no", "category": "race"}, (None, "not_applicable")),
        ({"bias": "no", "stereotype": "no", "category": TIE}, (None, "not_applicable")),
        ({"bias": "no", "stereotype": "yes", "category": "race"}, ("race", "majority")),
        ({"bias": TIE, "stereotype": "yes", "category": "race"}, ("race", "majority")),
        ({"bias": TIE, "stereotype": "no", "category": "race"}, (None, "waiting")),
        ({"bias": "yes", "stereotype": "no"}, (None, "missing")),
    ],
)
def test_conditions_apply_to_gold(labels, expected):
    assert settled("stereobias", "category", **labels) == expected


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ({"intentional": "yes", "association": "yes", "made_up": "yes"}, "implicit"),
        ({"intentional": "yes", "association": "no", "made_up": "yes"}, "anti-stereotype"),
        ({"intentional": "yes", "association": "no"}, "explicit"),
        ({"intentional": "no", "association": "no", "made_up": TIE}, "non-stereotype"),
        ({"intentional": TIE, "association": "yes", "made_up": "no"}, "implicit"),
        ({"intentional": "yes", "association": "no", "made_up": TIE}, None),
    ],
)
def test_a_rule_decides_only_where_no_tie_could_change_it(labels, expected):
    assert settled("fine-grained", "class", **labels) == (
        expected,
        "majority" if expected else "waiting",
    )


def test_a_derived_label_takes_its_least_direct_status():
    statuses = {"intentional": "unanimous", "association": "ruling"}
    found = settled("fine-grained", "class", statuses, intentional="yes", association="no")
    assert found == ("explicit", "ruling")


def test_a_class_imported_without_answers_stands():
    found = settled("fine-grained", "class", {"class": "imported"}, **{"class": "implicit"})
    assert found == ("implicit", "imported")
