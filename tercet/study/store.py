"""Connections and transactions on ``study.db``, and locks for work that has none."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from tercet.core.errors import StudyError
from tercet.study import migrations

if TYPE_CHECKING:
    import pandas as pd

BUSY_SECONDS = 60.0

_DAMAGED = ("The study's database is damaged.", "Bring back a backup with `tercet restore`.")
_NO_ACCESS = ("The study's database cannot be written.", "Check the folder's permissions.")
_NO_ROOM = (
    "The disk is full or failing, and this write was undone.",
    "Free some space and run the command again.",
)
_FAULTS = {
    sqlite3.SQLITE_BUSY: (
        "Another command is using the study.",
        "Let it finish, then run this one again.",
    ),
    sqlite3.SQLITE_FULL: _NO_ROOM,
    sqlite3.SQLITE_IOERR: _NO_ROOM,
    sqlite3.SQLITE_READONLY: _NO_ACCESS,
    sqlite3.SQLITE_CANTOPEN: _NO_ACCESS,
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
}


def now() -> int:
    """The present moment, as the store holds times."""
    return time.time_ns() // 1000


@contextmanager
def _plain_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        fault = _FAULTS.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
        if fault is None:
            raise
        raise StudyError(*fault, path=path) from error


def _connect(path: Path) -> sqlite3.Connection:
    address = f"{path.resolve().as_uri()}?mode=rw"
    db = sqlite3.connect(
        address, timeout=BUSY_SECONDS, uri=True, isolation_level=None, check_same_thread=False
    )
    try:
        db.execute("PRAGMA foreign_keys = ON")
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA secure_delete = ON")
        db.execute("PRAGMA cache_size = -131072")
    except sqlite3.Error:
        db.close()
        raise
    return db


class Store:
    """One SQLite file. It holds a connection only during a transaction, so it needs no closing.

    Transactions nest: an inner one joins the outer one, and all of it commits or none.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._open: dict[int, tuple[sqlite3.Connection, bool]] = {}

    @classmethod
    def create(cls, path: Path) -> "Store":
        store = cls(path)
        path.touch(mode=0o600)  # it holds annotators' names and the key for pseudonyms
        with store.connection() as db:
            db.execute("PRAGMA journal_mode = WAL")
        with store.writing() as db:
            migrations.migrate(db, path)
        return store

    @classmethod
    def open(cls, path: Path) -> "Store":
        store = cls(path)
        if store.check() < len(migrations.STEPS):
            with store.writing() as db:
                migrations.migrate(db, path)
        return store

    def check(self) -> int:
        """Return the format version, or refuse a file that is no study of a known format."""
        if not self.path.is_file():
            raise StudyError("The study's database is missing.", _DAMAGED[1], path=self.path)
        with self.reading() as db:
            if db.execute("PRAGMA application_id").fetchone()[0] != migrations.APPLICATION_ID:
                raise StudyError("This is not a study's database.", _DAMAGED[1], path=self.path)
            return migrations.stored_format(db, self.path)

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        """Yield a connection outside any transaction, with SQLite's faults put in plain words."""
        with _plain_faults(self.path), closing(_connect(self.path)) as db:
            yield db

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        """Read one consistent state of the study, whatever other commands write meanwhile."""
        return self._transaction(write=False)

    def writing(self) -> AbstractContextManager[sqlite3.Connection]:
        """Write all or nothing."""
        return self._transaction(write=True)

    @contextmanager
    def _transaction(self, *, write: bool) -> Iterator[sqlite3.Connection]:
        thread = threading.get_ident()
        if thread in self._open:
            db, writable = self._open[thread]
            if write and not writable:
                raise RuntimeError("a write cannot start inside a read transaction")
            yield db
            return
        with self.connection() as db:
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            self._open[thread] = (db, write)
            try:
                yield db
                db.execute("COMMIT")  # on any error, closing the connection rolls back
            finally:
                del self._open[thread]

    def scrub(self) -> None:
        """Leave no trace of erased rows in the files. Call it outside any transaction."""
        with self.connection() as db:
            db.execute("VACUUM")
            still_read = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        if still_read:
            raise StudyError(
                "The records are erased, but another program has the study open, so old copies of "
                "them remain in the database files.",
                "Close that program and run the command again.",
                path=self.path,
            )

    def frame(self, query: str, parameters: Sequence[object] = ()) -> "pd.DataFrame":
        """Run a query. Every column of the result holds plain Python objects."""
        import pandas as pd

        with self.reading() as db:
            cursor = db.execute(query, parameters)
            columns = [column[0] for column in cursor.description]
            return pd.DataFrame(cursor.fetchall(), columns=columns, dtype=object)


class ServingStore(Store):
    """The store of a server: one connection that stays open, and that threads take in turn.

    A commit does not wait for the disk, which would keep all other threads waiting too. Call
    `make_durable` after it, before telling anybody that their work is saved.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._turn = threading.RLock()
        with _plain_faults(path):
            self._db = _connect(path)
            self._db.execute("PRAGMA journal_mode = WAL")
            self._db.execute("PRAGMA synchronous = NORMAL")

    def make_durable(self) -> None:
        """Wait until all that is committed is on the disk. This needs no turn.

        It is the step that ``synchronous = FULL`` adds to a commit: a sync of the log.
        """
        with Path(f"{self.path}-wal").open("rb+") as log:
            os.fsync(log.fileno())

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        with self._turn, _plain_faults(self.path):
            try:
                yield self._db
            finally:
                self._db.rollback()  # whatever was not committed

    def outside_version(self) -> int:
        """Return a number that changes when another command writes, and not when this one does."""
        with self.reading() as db:
            return int(db.execute("PRAGMA data_version").fetchone()[0])

    def close(self) -> None:
        with self._turn:
            self._db.close()


@contextmanager
def one_command(
    lock_file: Path, doing: str, *, wait_seconds: float = 0, reentrant: bool = False
) -> Iterator[None]:
    """Hold the lock, or fail with what its holder is `doing`."""
    from filelock import FileLock, Timeout  # most commands take no such lock

    lock_file.parent.mkdir(exist_ok=True)
    lock = FileLock(lock_file, is_singleton=reentrant)
    try:
        lock.acquire(timeout=wait_seconds)
    except Timeout:
        raise StudyError(
            f"Another command is {doing}.", "Let it finish, then run this one again."
        ) from None
    try:
        yield
    finally:
        lock.release()
