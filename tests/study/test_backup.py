import pytest

from tercet.core.errors import InputError, StudyError
from tercet.study.backup import backup_study, restore_study
from tercet.study.folder import open_study
from tercet.study.records.items import read_items
from tests.annotation.kit import add_sentences
from tests.snapshots import dump


def test_a_backup_during_a_write_holds_all_that_was_committed(study, tmp_path, cli):
    (study.path / "guidelines.md").write_text("# Ours\n")
    with study.store.connection() as holder:  # keeps the commits in the log, out of study.db
        holder.execute("SELECT * FROM items").fetchall()
        add_sentences(study, 3)
        committed = dump(study)
        with study.store.writing():
            add_sentences(study, 2, start=10)
            cli("--study", study.path, "backup", tmp_path / "copy.db")
    cli("restore", tmp_path / "copy.db", tmp_path / "again")
    restored = open_study(tmp_path / "again")
    kept = [line for line in dump(restored) if "'restored'" not in line]
    assert (kept, restored.guidelines) == (committed, "# Ours\n")
    assert len(read_items(study)) == 5
    assert (tmp_path / "copy.db").stat().st_mode & 0o077 == 0


def test_only_a_backup_is_overwritten(study, tmp_path):
    backup_study(study, tmp_path / "copy.db")
    add_sentences(study, 1)
    backup_study(study, tmp_path / "copy.db")
    assert len(read_items(restore_study(tmp_path / "copy.db", tmp_path / "again"))) == 1
    for name in ("study.db", "study.toml"):
        with pytest.raises(InputError, match="not a backup"):
            backup_study(study, study.path / name)
    with pytest.raises(StudyError, match="not an empty folder"):
        restore_study(tmp_path / "copy.db", study.path)
