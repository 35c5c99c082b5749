import pandas as pd
import pytest

from tercet.core.items import Item
from tercet.core.text import item_id, label_key, loose_key, name_key
from tercet.study.records.quotations import loose_hash


def test_an_id_never_changes():
    assert item_id("c") == "t2e7d2c03a9507ae2"  # the start of SHA-256("c")


def test_an_id_ignores_only_spacing_and_unicode_form():
    assert item_id(" Caf\u00e9\tis\u00a0open\n") == item_id("Cafe\u0301 is open")
    assert len({item_id(text) for text in ("Open.", "open.", "Open", "O pen.")}) == 4


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("It’s a CAFÉ!", "its a café", True),
        ("Straße", "STRASSE", True),
        ("किला", "काला", False),
        ("🙂", "🙁", False),
        ("Nice work 🙂", "Nice work 🙁", False),
        ("Nice work 👍🏻", "Nice work 👍🏿", False),
        ("Nice work :)", "Nice work :-(", False),
        ("+1", "-1", False),
        ("It is -5 here", "It is 5 here", False),
        ("It costs $5", "It costs £5", False),
        ("I \u2764\ufe0f it!", "i \u2764 it", True),
        ("``Covid-19'' - again", "covid 19 again", True),
    ],
)
def test_loose_keys(one, other, same):
    assert (loose_key(one) == loose_key(other)) is same


def test_the_stored_hash_and_the_key_of_names_leave_out_signs_for_good():
    assert loose_hash(Item("C + 🙂")) == "2e7d2c03a9507ae265ec"  # the start of SHA-256("c")
    assert name_key("Cost ($)") == "cost"


def test_label_keys():
    assert {label_key(label) for label in ("Yes", "yes ", "YES")} == {"yes"}
    assert {label_key(label) for label in ("1", "1.0", "1,0")} == {"1"}
    assert len({label_key(label) for label in ("1", "1.5", "10", "1,000")}) == 4


def test_the_loose_key_would_merge_hatecheck_items_and_the_id_does_not(real_data):
    texts = pd.read_csv(real_data / "votes" / "hatecheck_all_annotations.csv")["test_case"]
    assert (texts.map(item_id).nunique(), texts.map(loose_key).nunique()) == (3901, 3563)
