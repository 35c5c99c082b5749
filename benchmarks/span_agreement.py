"""`tercet agree` on Toxic Spans: its figures, and its time beside that of parsing the three files.

    python benchmarks/span_agreement.py

Times are CPU seconds, the fastest of three runs. They are taken for whole processes, and again
without Python's start and the imports. Exits with 1 if a figure differs from the known one, or if
the command takes 30 times as long as a program that only parses the files.
"""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import pandas as pd

from tercet.agreement.measure import measure_agreement
from tercet.core.spans import Span, mark

DATA = Path(os.environ.get("TERCET_REAL_DATA", Path(__file__).resolve().parents[2] / "shared/data"))
FILES = [DATA / "toxic-spans" / f"{name}.csv" for name in ("annotations", "comments", "spans")]
KNOWN = {"krippendorff_alpha": 0.2035, "span_f1": 0.4131, "span_f1_marked": 0.5649}

TIMED = """
import sys, time
{imports}
start = time.process_time()
{work}
print(time.process_time() - start, file=sys.stderr)
"""
PROGRAMS = {
    "pandas.read_csv": ("import pandas", "tables = list(map(pandas.read_csv, sys.argv[1:]))"),
    "csv.DictReader": (
        "import csv",
        "tables = [list(csv.DictReader(open(f, encoding='utf-8'))) for f in sys.argv[1:]]",
    ),
    "tercet agree --json": (
        "import contextlib, runpy, tercet.workflows.agree",
        "sys.argv[1:1] = ['agree', '--json']\n"
        "with contextlib.suppress(SystemExit): runpy.run_module('tercet', run_name='__main__')",
    ),
}


def cpu_of_children() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def run(imports: str, work: str) -> tuple[float, float, str]:
    """Return the time of the whole process, that of the work alone, and the output."""
    before = cpu_of_children()
    command = [sys.executable, "-c", TIMED.format(imports=imports, work=work), *map(str, FILES)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return cpu_of_children() - before, float(done.stderr.splitlines()[-1]), done.stdout


def with_overlong_spans() -> dict[str, float]:
    """The known figures count the part of a span that lies past the end of its text.

    Tercet cuts that part off. Here each text is padded with spaces, so that it stays.
    """
    submissions, comments, spans = (pd.read_csv(path, keep_default_na=False) for path in FILES)
    marked: dict[int, list[Span]] = {}
    for annotation, _, start, end in spans.itertuples(index=False):
        marked.setdefault(annotation, []).append(Span(start, end, "toxic"))
    texts = comments.set_index("comment_id")["comment_text"].to_dict()
    labels = []
    for annotation, item in zip(submissions["annotation"], submissions["comment_id"], strict=True):
        own = marked.get(annotation, [])
        labels.append(mark(texts[item].ljust(max((s.end for s in own), default=0)), own)[0])
    votes = submissions.rename(columns={"comment_id": "item", "annotation": "annotator"})
    agreement = measure_agreement(
        votes.assign(question="q", label=labels), kinds={"q": "spans"}, details=False
    )
    return {name: agreement.questions["q"].coefficients[name].value for name in KNOWN}


def main() -> None:
    runs = [{name: run(*program) for name, program in PROGRAMS.items()} for _ in range(3)]
    best = {name: min(one[name] for one in runs) for name in PROGRAMS}
    whole, alone, output = best["tercet agree --json"]
    print("| program | process | Tercet's ratio | without imports | Tercet's ratio |")
    print("| --- " + "| ---: " * 4 + "|")
    for name, (total, work, _) in best.items():
        print(
            f"| {name} | {total:.2f} s | {whole / total:.1f} | {work:.2f} s | {alone / work:.1f} |"
        )
    (question,) = json.loads(output)["questions"].values()
    kept = with_overlong_spans()
    print(
        "\n| figure | known | overlong spans kept | `tercet agree` |\n| --- " + "| ---: " * 3 + "|"
    )
    for name, known in KNOWN.items():
        own = question["coefficients"][name]["value"]
        print(f"| {name} | {known} | {kept[name]:.4f} | {own:.4f} |")
    right = all(round(kept[name], 4) == known for name, known in KNOWN.items())
    sys.exit(0 if right and whole < 30 * best["pandas.read_csv"][0] else 1)


if __name__ == "__main__":
    main()
