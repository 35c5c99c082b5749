"""The card as a reviewer, the Hub and Croissant read it."""

import json

import pytest
import yaml

import tercet
from tests.annotation.kit import fill_sheet
from tests.release.studies import TEAM, collect, edit, key, label, quick_release

pytestmark = pytest.mark.usefixtures("no_plots")


def card_of(made):
    return (made.path / "README.md").read_text().replace("\\", "")


def test_a_dry_run_lists_the_marked_places_and_filling_them_ends_them(cli, study):
    label(study, range(10))
    said = cli("--study", study.path, "release", "1.0.0", "--dry-run").out
    first = quick_release(study)
    assert card_of(first).count("[Curator: add") == len(first.unfilled) == 10
    for name in first.unfilled:
        assert f"] {name} " in said
        before, _, after = (study.path / "study.toml").read_text().rpartition(f'\n{name} = ""')
        (study.path / "study.toml").write_text(f'{before}\n{name} = "On {name}."{after}')
    study = tercet.open_study(study.path)
    second = quick_release(study, "1.0.1")
    assert not second.unfilled
    assert "[Curator: add" not in card_of(second)
    assert [name for name in first.unfilled if f"On {name}." not in card_of(second)] == []
    assert "On ethics." in (second.path / "paper/data.md").read_text()


def test_pay_and_care_come_from_the_records(study):
    collect(study, range(6))
    tercet.open_round(study, team=TEAM, via="sheets")
    sheets, said = study.path.glob("rounds/*/*.xlsx"), {"bias": "no", "stereotype": "no"}
    tercet.import_files(study, [fill_sheet(one, lambda _: said) for one in sheets])
    tercet.close_round(study)
    card = card_of(quick_release(study))
    assert "round r1 gives 0.0833 USD an item" in card
    assert "could skip any item. Nobody had more than 6 items in one round." in card
    unpaid = edit(study, "study.toml", '\npay = ""', '\npay = "They were volunteers."')
    assert "USD" not in card_of(quick_release(unpaid, "1.0.1"))


def test_the_card_counts_in_votes_and_says_what_a_forgetting_did(study):
    label(study, range(20))
    assert tercet.retract_votes(study, key(1), TEAM[0], reason="Not theirs.") == 3
    done = tercet.forget_annotator(study, TEAM[2])
    card = card_of(quick_release(study, leave_out=["votes"]))
    _, before, _ = done.agreement["bias"]
    assert "3 votes were retracted" in card
    assert f"An annotator was erased from the study, with {done.votes} votes." in card
    assert f"for bias from {before:.3f} to 1.000" in card
    assert "submission" not in card


@pytest.mark.parametrize(
    ("licence", "header", "in_croissant"),
    [
        ("CC-BY-4.0", {"license": "cc-by-4.0"}, "https://spdx.org/licenses/CC-BY-4.0.html"),
        ("ODbL-1.0", {"license": "odbl"}, "https://spdx.org/licenses/ODbL-1.0.html"),
        ("Our terms, v2", {"license": "other", "license_name": "our-terms-v2"}, "Our terms, v2"),
        (
            "https://example.org/terms",
            {
                "license": "other",
                "license_name": "custom",
                "license_link": "https://example.org/terms",
            },
            "https://example.org/terms",
        ),
    ],
)
def test_licences_and_languages_are_as_the_hub_takes_them(study, licence, header, in_croissant):
    for name, value in {
        "licence": licence,
        "creator": "A lab",
        "url": "https://example.org",
    }.items():
        study = edit(study, "study.toml", f'\n{name} = ""', f'\n{name} = "{value}"')
    study = edit(study, "study.toml", '["en"]', '["pt-BR", "pt", "no"]')
    made = quick_release(label(study, range(6)))
    found = yaml.safe_load(card_of(made).split("---\n")[1])
    assert {name: value for name, value in found.items() if "license" in name} == header
    assert (found["language"], found["language_bcp47"]) == (["pt", "no"], ["pt-BR"])
    about = json.loads((made.path / "croissant.json").read_text())
    assert (about["license"], about["url"]) == (in_croissant, "https://example.org")
    assert about["creator"] == {"@type": "sc:Organization", "name": "A lab"}


def test_a_language_in_words_is_refused_before_the_release_is_sealed(study):
    with pytest.raises(tercet.InputError, match="French"):
        quick_release(edit(label(study, range(6)), "study.toml", '["en"]', '["French"]'))
