import sqlite3
from contextlib import closing

import pytest

from tercet.core.errors import StudyError
from tercet.study import migrations, store
from tercet.study.folder import init_study, open_study
from tercet.study.records.items import read_items
from tests.annotation.kit import add_controls, add_sentences
from tests.snapshots import dump


def pragma(study, text):
    with closing(sqlite3.connect(study.store.path)) as db:
        return db.execute(f"PRAGMA {text}").fetchone()


def test_a_study_is_in_wal_mode_with_a_format_version(study):
    assert pragma(study, "journal_mode") == ("wal",)
    assert pragma(study, "user_version") == (len(migrations.STEPS),)


def test_init_again_changes_nothing_and_another_scheme_is_refused(study):
    add_sentences(study, 2)
    before = dump(study)
    init_study(study.path)
    with pytest.raises(StudyError, match="another scheme"):
        init_study(study.path, scheme="fine-grained")
    assert dump(study) == before


def test_a_newer_format_is_refused_untouched(study, cli):
    pragma(study, "user_version = 99")
    with (study.path / "study.toml").open("a") as settings:
        settings.write("from_the_future = true\n")
    before = study.store.path.read_bytes()
    assert "format 99" in cli("--study", study.path, "status", status=2).err
    assert study.store.path.read_bytes() == before


def test_a_migration_happens_wholly_or_not_at_all(study, monkeypatch):
    def add_table(db):
        db.execute("CREATE TABLE later (x)")

    def fail(db):
        raise KeyboardInterrupt

    add_sentences(study, 1)
    before, steps = dump(study), migrations.STEPS
    monkeypatch.setattr(migrations, "STEPS", (*steps, add_table, fail))
    with pytest.raises(KeyboardInterrupt):
        open_study(study.path)
    assert (dump(study), pragma(study, "user_version")) == (before, (len(steps),))
    monkeypatch.setattr(migrations, "STEPS", (*steps, add_table))
    assert len(read_items(open_study(study.path))) == 1
    assert pragma(study, "user_version") == (len(steps) + 1,)


def test_inner_writes_are_undone_with_the_outer_one(study):
    def write_and_fail():
        with study.store.writing():
            add_sentences(study, 2)
            raise ValueError("stop")

    with pytest.raises(ValueError, match="stop"):
        write_and_fail()
    assert read_items(study).empty


@pytest.mark.parametrize(
    "change", ["DELETE FROM known_labels", "UPDATE known_labels SET labels = ''"]
)
def test_events_are_append_only(study, change):
    add_controls(study, 1)
    with pytest.raises(sqlite3.IntegrityError, match="append-only"), study.store.writing() as db:
        db.execute(change)


def test_a_second_writer_gets_a_clear_error_and_a_reader_is_not_held_up(study, monkeypatch):
    monkeypatch.setattr(store, "BUSY_SECONDS", 0.05)
    other = open_study(study.path)
    with study.store.writing():
        add_sentences(study, 1)
        assert read_items(other).empty
        with pytest.raises(StudyError, match="Another command"):
            add_sentences(other, 1)


def test_a_full_disk_is_a_clear_error(study):
    def fill():
        with study.store.writing() as db:
            db.execute("PRAGMA max_page_count = 1")
            add_sentences(study, 2000)

    with pytest.raises(StudyError, match="disk is full"):
        fill()
    assert read_items(study).empty


@pytest.mark.parametrize("content", [None, b"", b"no database" * 99])
def test_a_missing_or_damaged_store_points_to_backups(study, cli, content):
    study.store.path.unlink()
    if content is not None:
        study.store.path.write_bytes(content)
    assert "tercet restore" in cli("--study", study.path, "status", status=2).err
