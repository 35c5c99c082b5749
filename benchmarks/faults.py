"""Kills commands at random moments, starves them of disk, and runs two at once.

    python -m benchmarks.faults [--kills 160]

After each fault the study must pass SQLite's checks and open, and the same command again must
give what an undisturbed run gives. Commands are forked from a process that has made the imports,
so that the kills land in real work. A limit on file size stands in for a full disk. Linux and
macOS only. Exits with 1 on any other outcome.
"""

import argparse
import hashlib
import importlib
import io
import multiprocessing
import os
import random
import resource
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

import tercet
from benchmarks.label_studio_rounds import running_server
from benchmarks.simulated_study import answers, sentences, write_votes
from tercet.cli.main import main as run_command
from tercet.formats.release.layout import list_releases
from tercet.study.records.rulings import read_rulings
from tercet.study.records.submissions import read_all_submissions
from tests.annotation.channels.label_studio.kit import Account
from tests.annotation.channels.label_studio.replay import import_answers
from tests.annotation.kit import TEAM

FORK = multiprocessing.get_context("fork")
TYPED = "race\nA simulated ruling\n" * 1000
ALL_OR_NOTHING = ("merge", "annotator")  # a fault must leave the study as it was, or finished


def apart(work: Callable[[], object]) -> str:
    """Do something in a child, so that this process starts no threads before a fork."""
    ours, theirs = FORK.Pipe()
    child = FORK.Process(target=lambda: theirs.send(str(work())))
    child.start()
    theirs.close()
    result = ours.recv()
    child.join()
    return result


def start(study: Path, words: list[object], room: int | None = None) -> multiprocessing.Process:
    def run() -> None:
        sys.stdin, sys.stdout, sys.stderr = io.StringIO(TYPED), io.StringIO(), io.StringIO()
        if room is not None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        try:
            run_command(["--study", str(study), *map(str, words)])
        except Exception as error:
            print(f"traceback in {words[0]}: {error!r}", file=sys.__stderr__, flush=True)
            os._exit(70)

    child = FORK.Process(target=run)
    child.start()
    return child


def status_of(child: multiprocessing.Process) -> int | None:
    child.join()
    return child.exitcode


def content(folder: Path) -> str:
    """Check that the study is whole, and return a digest of all that a curator sees of it."""
    study = tercet.open_study(folder)
    with study.store.reading() as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert not db.execute("PRAGMA foreign_key_check").fetchall()
    stored = read_all_submissions(study)
    frames = (tercet.study_items(study), stored.records, stored.answers, read_rulings(study))
    parts = [frame.to_csv().encode() for frame in frames]
    parts += [path.read_bytes() for path in sorted(study.releases.glob("*_scores/[!.]*"))]
    for release in list_releases(study.releases):
        assert tercet.verify_release(release).passed
        parts += [path.read_bytes() for path in sorted(release.glob("*/*.parquet"))]
    return hashlib.sha256(b"".join(parts)).hexdigest()


def copied(folder: Path, name: str) -> tercet.Study:
    return tercet.open_study(shutil.copytree(folder / "voted", folder / name))


def prepare(folder: Path, host: tercet.Study | None) -> None:
    texts, rng = sentences(1500), random.Random(0)
    (folder / "texts.txt").write_text("\n".join(texts))
    write_votes(folder / "votes.csv", texts, 3)
    tercet.init_study(folder / "empty")
    tercet.import_files(tercet.init_study(folder / "voted"), folder / "votes.csv")
    tercet.release_study(copied(folder, "released"), "1.0.0", allow=["ties", "votes"])
    other = copied(folder, "other")
    tercet.import_files(
        other, write_votes(folder / "more.csv", sentences(500, seed=1), 3), round="b"
    )
    tercet.withdraw(other, texts[0])
    tercet.forget_annotator(other, "simulated-2", keep_votes=True)
    tercet.backup_study(other, folder / "other.db")
    if host is None:
        return
    labelling = tercet.init_study(folder / "labelling")
    tercet.collect_file(labelling, folder / "texts.txt")
    for row in tercet.open_round(labelling, team=TEAM, items=40).loads.itertuples():
        import_answers(
            Account(host, row.annotator),
            row.place,
            lambda text: {name: label for name, label in answers(text, rng).items() if label},
        )


def torment(base: Path, words: list[object], kills: int, rng: random.Random) -> Counter[str]:
    study, tally = base.with_name("copy"), Counter[str]()

    def fresh() -> None:
        shutil.rmtree(study, ignore_errors=True)
        shutil.copytree(base, study)

    def recovers(fault: str, *statuses: int | None) -> None:
        between = apart(lambda: content(study))
        again = status_of(start(study, words))
        same = again == 0 and apart(lambda: content(study)) == expected
        same &= words[0] not in ALL_OR_NOTHING or between in (before, expected)
        tally[fault if same and set(statuses) <= {0, 2, -9} else "WRONG"] += 1

    durations = []
    for _ in range(2):
        fresh()
        began = time.perf_counter()
        assert status_of(start(study, words)) == 0
        durations.append(time.perf_counter() - began)
    expected = apart(lambda: content(study))
    before = apart(lambda: content(base))
    assert expected != before
    while tally["killed"] + tally["WRONG"] < kills:
        fresh()
        child = start(study, words)
        time.sleep(rng.uniform(0, min(durations)))
        child.kill()
        if status_of(child):  # a kill that came too late does not count
            recovers("killed", child.exitcode)
    for room in (0, 40_000, 150_000):
        fresh()
        status = status_of(start(study, words, room))
        recovers("no room: clear error" if status else "no room: fitted", status)
    fresh()
    recovers("two at once", *map(status_of, [start(study, words), start(study, words)]))
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=160)
    parser.add_argument("--only", help="one command's first word")
    parser.add_argument("--host", help="a study whose server to use, and to leave running")
    options = parser.parse_args()
    for name in ("collect_file", "import_files", "release_study", "verify_release", "study_items"):
        getattr(tercet, name)
    for module in ("sklearn.linear_model", "matplotlib.figure", "scipy.sparse.csgraph", "datasets"):
        importlib.import_module(module)
    rng, wrong = random.Random(0), 0
    server = running_server(options.host) if options.only in (None, "round") else nullcontext()
    with tempfile.TemporaryDirectory() as scratch, server as host:
        folder = Path(scratch)
        release = folder / "copy" / "releases" / "1.0.0"
        apart(lambda: prepare(folder, host))
        commands: list[tuple[str, list[object]]] = [
            ("empty", ["collect", "file", folder / "texts.txt"]),
            ("empty", ["import", folder / "votes.csv"]),
            ("labelling", ["round", "pull"]),
            ("voted", ["adjudicate", "--by", "simulated-senior"]),
            ("voted", ["release", "1.0.0", "--allow", "ties,votes"]),
            ("voted", ["merge", folder / "other.db"]),
            ("voted", ["annotator", "forget", "simulated-1"]),
            (
                "released",
                ["score", release, release / "baseline/predictions.parquet", "--keep", "x"],
            ),
        ]
        for base, words in commands:
            if options.only in (None, words[0]):
                tally = torment(folder / base, words, options.kills // len(commands), rng)
                print(f"{words[0]:<11}{dict(tally)}", flush=True)
                wrong += tally["WRONG"]
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
