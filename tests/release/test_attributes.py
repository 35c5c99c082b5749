"""A release tells no small group's attributes, outright or by subtraction."""

import pandas as pd
import pytest

import tercet
from tercet.core.errors import CheckFailed
from tercet.formats.release.reading import open_release
from tests.release.studies import TEAM, collect, key, label, truth, vote


def crowd(study, start=0, **attributes):
    """Add people who all vote alike, each with the letter at their place as an attribute."""
    size = len(next(iter(attributes.values())))
    names = [f"worker-{n}" for n in range(start, start + size)]
    collect(study, range(12))
    vote(study, [(key(n), name, truth(n)) for n in range(12) for name in names])
    columns = {name: [v.strip() for v in values] for name, values in attributes.items()}
    tercet.import_attributes(study, pd.DataFrame({"annotator": names, **columns}))


def released(study, version="1.0.0", **options):
    return tercet.release_study(study, version, baselines=False, **options)


def test_a_default_release_of_three_annotators_holds_none_of_their_attributes(study):
    label(study, range(30))
    people = {"annotator": TEAM, "creed": ["Quaker", "Quaker", "Jain"], "isle": ["Tristan"] * 3}
    tercet.import_attributes(study, pd.DataFrame(people))
    files = [path for path in released(study).path.rglob("*") if path.is_file()]
    assert {".parquet", ".html", ".md", ".json"} <= {path.suffix for path in files}
    for path in files:
        is_table = path.suffix == ".parquet"
        held = pd.read_parquet(path).to_csv().encode() if is_table else path.read_bytes()
        assert not [w for w in (b"creed", b"Quaker", b"Jain", b"isle", b"Tristan") if w in held], (
            path
        )


def test_the_card_hides_small_cohorts_and_what_would_give_them_away(study):
    crowd(
        study,
        even="aaaaaaabbbbbbb",
        one_small="aaaaaabbbbbbcc",
        nearly_all="aaaaaaaaaaaaab",
        one_silent="aaaaaaaaaaaaa ",
        several_small="aaaaaaaabbbccc",
    )
    made = released(study)
    assert made.manifest.cohorts == {
        "even": {"a": 7, "b": 7},
        "one_small": {"b": 6},
        "several_small": {"a": 8},
    }
    assert "| b: 6; other or not stated: 8 |" in (made.path / "README.md").read_text()
    assert not (made.path / "records" / "attributes.parquet").exists()
    crowd(study, start=14, even="a")  # 8 in place of 7 would describe the one new pseudonym
    assert released(study, "1.1.0").manifest.cohorts == {}


def test_named_attributes_must_single_out_nobody_even_across_releases(study):
    crowd(study, side="aaaaabbbbb", age="yoyoyoyoyo")
    with pytest.raises(CheckFailed, match="attributes: By 'age', 'side', 10 of"):
        released(study, attributes=["side", "age"])
    release = open_release(released(study, attributes=["Side"]).path)
    table = release.record("attributes")
    assert set(table["annotator"]) == set(release.record("votes")["annotator"])
    assert table["value"].value_counts().to_dict() == {"a": 5, "b": 5}
    with pytest.raises(CheckFailed, match="earlier release"):
        released(study, "1.1.0", attributes=["age"])
    made = released(study, "1.1.0", attributes=["age"], allow=["attributes"])
    assert "could be recognised" in (made.path / "README.md").read_text()
