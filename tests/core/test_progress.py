"""Progress is drawn on a terminal's standard error, and nowhere else."""

import os
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from tercet.core.progress import progress_bar, tracked


def test_a_pipe_gets_nothing(capsys):
    with progress_bar("Scanning", 10) as advance:
        advance(5)
        assert list(tracked("abc", "Letters")) == ["a", "b", "c"]
    assert capsys.readouterr() == ("", "")


def test_nested_bars_share_a_terminal_and_leave_results_alone(terminal, capsys):
    with terminal() as drawn, progress_bar("[red]Scanning", 2_000_000, in_bytes=True) as advance:
        advance(1_500_000)
        for letter in tracked("abc", "Letters"):
            print(letter)
    assert capsys.readouterr().out == "a\nb\nc\n"
    assert all(words in drawn.getvalue() for words in ("[red]Scanning", "1.5 MB of 2.0 MB"))
    assert "Letters" in drawn.getvalue()


def test_an_error_gives_the_cursor_back(terminal):
    with terminal() as drawn, pytest.raises(ZeroDivisionError):
        [1 / number for number in tracked([1, 0], "Dividing")]
    assert drawn.getvalue().rfind("\x1b[?25h") > drawn.getvalue().rfind("\x1b[?25l") >= 0


def on_a_terminal(*words, term):
    """Return all that a command writes to a real pseudo-terminal."""
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "tercet", *map(str, words)]
    environment = {**os.environ, "TERM": term, "COLUMNS": "200"}
    written = b""
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        with suppress(OSError):  # how Linux says that the command has ended
            while chunk := os.read(ours, 65536):
                written += chunk
    os.close(ours)
    return written.decode()


def left_on_screen(written):
    lines, row = [""], 0
    for code, text in re.findall(r"(\x1b\[[\d;?]*[a-zA-Z]|[\r\n])|([^\x1b\r\n]+)", written):
        row += {"\n": 1, "\x1b[1A": -1}.get(code, 0)
        lines += [""] * (row + 1 - len(lines))
        lines[row] = "" if code == "\x1b[2K" else lines[row] + text
    return "\n".join(lines).rstrip()


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_bars_leave_a_real_terminal_as_if_they_had_not_been(tmp_path):
    files = [tmp_path / "ann1.csv", tmp_path / "ann2.csv"]
    for path in files:
        path.write_text(f"item,annotator,label\n1,{path.stem},a\n2,{path.stem},b\n")
    drawn, plain = (on_a_terminal("agree", *files, term=term) for term in ("xterm", "dumb"))
    assert all(title in drawn for title in ("Measuring agreement", "Reading files"))
    assert "\x1b" not in plain
    assert "Next: " in plain
    assert left_on_screen(drawn) == left_on_screen(plain)
