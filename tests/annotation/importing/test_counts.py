"""Votes that come as counts, in a study."""

import pytest

import tercet
from tercet.core.errors import InputError
from tercet.core.text import item_id
from tercet.formats.votes import Columns
from tests.annotation.kit import study_with_scheme

TEA = "The tea is hot."


@pytest.fixture
def study(tmp_path):
    return study_with_scheme(
        tmp_path, 'name = "one"\n[[questions]]\nname = "bias"\nlabels = ["no", "yes"]\n'
    )


def bring(study, no, yes, **options):
    path = study.path.parent / "counts.csv"
    path.write_text(f"text,no,yes\n{TEA},{no},{yes}\n")
    tercet.import_files(study, path, columns=Columns(counts=["no", "yes"]), **options)
    return sorted(tercet.study_votes(study)["label"])


@pytest.mark.parametrize("later", [(2, 0, None), (3, 0, "second"), (0, 4, "second")])
def test_a_second_crowds_counts_do_not_take_the_place_of_the_first(study, later):
    assert bring(study, 3, 0) == bring(study, 3, 0) == ["no"] * 3
    with pytest.raises(InputError, match="already has counts for 1 item"):
        bring(study, *later[:2], round=later[2])
    assert bring(study, 3, 2, replace=True) == ["no"] * 3 + ["yes"] * 2


def test_smaller_counts_leave_no_vote_of_the_larger_behind(study):
    bring(study, 0, 3)
    with pytest.raises(InputError, match=rf'retract {item_id(TEA)} "\(anonymous 3\)"'):
        bring(study, 2, 0, replace=True)
    tercet.retract_votes(study, TEA, "(anonymous 3)", reason="Miscounted.")
    assert bring(study, 2, 0, replace=True) == ["no", "no"]


def test_copies_with_different_counts_do_not_merge(study, tmp_path):
    tercet.backup_study(study, tmp_path / "shared.db")
    theirs = tercet.restore_study(tmp_path / "shared.db", tmp_path / "theirs")
    bring(study, 3, 0)
    bring(theirs, 1, 2)
    tercet.backup_study(theirs, tmp_path / "theirs.db")
    with pytest.raises(tercet.MergeConflicts) as stop:
        tercet.merge_study(study, tmp_path / "theirs.db")
    assert "different counts" in stop.value.conflicts[0]
    assert bring(study, 1, 2, replace=True) == ["no", "yes", "yes"]
    tercet.merge_study(study, tmp_path / "theirs.db")
    assert sorted(tercet.study_votes(study)["label"]) == ["no", "yes", "yes"]


def test_no_number_of_people_is_made_up(study, tmp_path, cli):
    rows = [f"{n} {'xy' * n} {n * 7919},{3 * (n % 2)},{3 - 3 * (n % 2)}" for n in range(1, 31)]
    (tmp_path / "counts.csv").write_text("\n".join(["text,yes,no", *rows]))
    cli("--study", study.path, "import", tmp_path / "counts.csv", "--text", "text")
    assert "Votes:     90\n" in cli("--study", study.path, "status").out
    cli("--study", study.path, "release", "1.0.0")
    card = (study.releases / "1.0.0" / "README.md").read_text(encoding="utf-8")
    assert "The study has 90 votes, where" in card
    assert "90 votes came as counts" in card
    assert "round imported (30 items) were" in card
