"""Runs the `console` blocks of a page of the manual, and compares what they print.

`$ cat FILE` makes the file from the lines under it. Lines of output may be left out or wrapped, and
`…` stands for any text.
"""

import io
import re
import shlex
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from tercet.cli.main import main


def steps(page):
    """Return each command on a page, with the lines that are shown under it."""
    blocks = re.findall(r"```console\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    found = re.split(r"^\$ ", "".join(blocks).replace("\\\n", ""), flags=re.MULTILINE)[1:]
    return [(one.splitlines()[0], one.splitlines()[1:]) for one in found]


def run(words):
    printed = io.StringIO()
    with redirect_stdout(printed), redirect_stderr(printed), pytest.raises(SystemExit) as stop:
        main([str(path) for word in words for path in expanded(word)])
    return stop.value.code or 0, printed.getvalue()


def expanded(word):
    return sorted(Path().glob(word)) if "*" in word else [word]


def missing_line(shown, printed):
    """Return the first shown line that does not come next in the output, or None."""
    rest = " ".join(printed.split())
    pieces = (" ".join(piece.split()) for line in shown for piece in line.split("…"))
    for piece in filter(None, pieces):
        _, found, rest = rest.partition(piece)
        if not found:
            return piece
    return None


def follow(page, monkeypatch, prepare=lambda words: words):
    """`prepare` does what people do before a command, and may change its words."""
    for line, shown in steps(page):
        program, *words = shlex.split(line, comments=True)
        if program == "cd":
            monkeypatch.chdir(*words)
        elif program == "cat":
            Path(*words).parent.mkdir(parents=True, exist_ok=True)
            Path(*words).write_text("\n".join(shown) + "\n", encoding="utf-8")
        else:
            assert program == "tercet", line
            status, printed = run(prepare(words))
            assert missing_line(shown, printed) is None, f"{line}\n{printed}"
            assert bool(status) == any(one.startswith(("Error:", "Failed:")) for one in shown), (
                printed
            )
