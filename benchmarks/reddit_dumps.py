"""Times a dump scan beside ``zstd -dc`` and a script that parses every line, on one core.

    python benchmarks/reddit_dumps.py [--gigabytes 1] [--memory] [--folder DIR]

The dump is made from real comments: their fields as they are, with new ids, and bodies spliced
from several so that it compresses about as a real one does. One line in a hundred is in the
wanted subreddit. `--memory` scans a dump ten times the size, and reports the peak memory.
"""

import argparse
import compileall
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import orjson

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

REAL = Path(os.environ.get("TERCET_REAL_DATA", Path(__file__).parents[2] / "shared" / "data"))
WANTED = "AskHistorians"
WINDOW = 1 << 31


def records(path):
    options = {zstd.DecompressionParameter.window_log_max: 31}
    with zstd.open(path, "rt", options=options, encoding="utf-8") as file:
        yield from map(json.loads, file)


def make_dump(path, size, *, reuse):
    """With `reuse`, the other subreddits' lines repeat, which makes a large dump sooner."""
    draw = random.Random(0)
    templates = list(records(REAL / "reddit/RC_2019-08_sample.zst"))
    bodies = [one["body"] for one in [*templates, *records(REAL / "reddit/RC_2006-01.zst")]]
    words = " ".join(bodies).split(" ")

    def line(number, subreddit=None):
        record = dict(draw.choice(templates), id=f"e{number:x}", link_id=f"t3_{number // 9:x}")
        if subreddit:  # whole comments, with their Markdown, each made unlike the others
            body = draw.choice(bodies).replace(" the ", f" the {draw.choice(words)} ")
            record |= {"subreddit": subreddit, "body": body}
        elif record["subreddit"] == WANTED:
            record["subreddit"] = "history"
        else:
            starts = [draw.randrange(len(words)) for _ in range(record["body"].count(" ") // 3 + 1)]
            record["body"] = " ".join(word for at in starts for word in words[at : at + 3])
        record |= {"author": f"u{draw.getrandbits(32):x}", "created_utc": 1564617600 + number // 50}
        return orjson.dumps(record) + b"\n"

    setting = zstd.CompressionParameter
    options = {setting.compression_level: 1 if reuse else 3, setting.window_log: 31}
    written, number, runs = 0, 0, []
    with zstd.open(path, "wb", options=options) as file:
        while written < size:
            if reuse and len(runs) == 500:
                others = runs[number // 100 % 500]
            else:
                others = b"".join(line(number + offset) for offset in range(99))
                runs += [others] * reuse
            block = others + line(number + 99, WANTED)
            file.write(block)
            written, number = written + len(block), number + 100


def usual_script(dump):
    print(json.dumps([one["id"] for one in records(dump) if one["subreddit"] == WANTED]))


def tercet_posts(dump):
    from tercet.collection.reddit.archives import Tally
    from tercet.collection.reddit.dumps import read_dump

    posts = read_dump(dump, Tally(), subreddits=[WANTED.lower()])
    print(json.dumps([post.id[3:] for post in posts if post.subreddit == WANTED]))


def tercet_scan(dump):
    """What a worker does with a file: read, filter, clean, cut and sample it."""
    from tercet.collection.reddit.scan import ScanJob, scan_file
    from tercet.collection.reddit.selection import Quotas, Selection

    terms = tuple(dump.with_name("terms.txt").read_text().splitlines())
    quotas = Quotas(50, None, 20_000)
    selection = Selection((WANTED.lower(),), terms, None, None, "auto", 5, 80, "en", quotas, 0)
    scan_file(ScanJob(dump, selection))


ROLES = {role.__name__: role for role in (usual_script, tercet_posts, tercet_scan)}


def measure(command, *, keep_output=True):
    """Return a command's processor seconds, wall seconds, peak megabytes and output."""
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        target = output if keep_output else subprocess.DEVNULL
        process = subprocess.Popen(
            list(map(str, command)), stdout=target, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise SystemExit(f"failed: {command}")
        output.seek(0)
        wall = time.perf_counter() - start
        return usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss * 1024 / 1e6, output.read()


def whole_command(dump):
    study, tercet = dump.with_name("study"), [sys.executable, "-m", "tercet"]
    shutil.rmtree(study, ignore_errors=True)
    measure([*tercet, "init", study])
    options = ["--subreddit", WANTED, "--terms", dump.with_name("terms.txt"), "--json"]
    return measure([*tercet, "--study", study, "collect", "reddit", dump, *options])


def compare_speed(dump, repeats):
    def role(name):
        return lambda: measure([sys.executable, __file__, "--role", name, dump])

    ways = {
        "zstd -dc --long=31": lambda: measure(
            ["zstd", "-dc", "--long=31", dump], keep_output=False
        ),
        "script that parses each line": role("usual_script"),
        "Tercet: the matching posts": role("tercet_posts"),
        "Tercet: a worker's whole scan": role("tercet_scan"),
        "tercet collect reddit": lambda: whole_command(dump),
    }
    rounds = [[way() for way in ways.values()] for _ in range(repeats)]
    script_ids, tercet_ids = (json.loads(run[3]) for run in rounds[0][1:3])
    print(f"matching posts: {len(script_ids):,}; the same: {script_ids == tercet_ids}")
    medians = [
        [statistics.median(run[column] for run in runs) for column in range(3)]
        for runs in zip(*rounds, strict=True)
    ]
    print(f"{'':32}{'CPU s':>8}{'wall s':>8}{'/ zstd':>8}{'speed-up':>10}{'MB':>7}")
    for name, (cpu, wall, megabytes) in zip(ways, medians, strict=True):
        ratios = f"{cpu / medians[0][0]:8.2f}{medians[1][0] / cpu:10.2f}"
        print(f"{name:32}{cpu:8.2f}{wall:8.2f}{ratios}{megabytes:7.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--gigabytes", type=float, default=1)
    parser.add_argument("--memory", action="store_true")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="keep the dump here, for the next run")
    parser.add_argument("--role", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.role:
        return ROLES[options.role[0]](Path(options.role[1]))
    compileall.compile_dir(Path(__file__).parents[1] / "tercet", quiet=1)  # as an install does
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    gigabytes = options.gigabytes * (10 if options.memory else 1)
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        examples = json.loads((REAL / "stereoset/dev.json").read_bytes())["data"]["intrasentence"]
        (folder / "terms.txt").write_text("\n".join(sorted({one["target"] for one in examples})))
        dump = folder / f"RC_{gigabytes:g}GB{'_reused' * options.memory}.zst"
        if not dump.exists():
            make_dump(folder / "partial", gigabytes * 1e9, reuse=options.memory)
            (folder / "partial").rename(dump)
        print(f"{gigabytes:g} GB of NDJSON in {dump.stat().st_size / 1e6:,.0f} MB")
        if not options.memory:
            return compare_speed(dump, options.repeats)
        cpu, _, megabytes, output = whole_command(dump)
        result = json.loads(output)
        print(f"{result['funnel'][0]['left']:,} posts gave {result['new']:,} items in {cpu:.1f} s")
        print(f"peak {megabytes:,.0f} MB: the window and {megabytes - WINDOW / 1e6:,.0f} MB")
    return None


if __name__ == "__main__":
    main()
