import json
import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import typer

from tercet.cli import output
from tercet.cli.main import app


def run(*words, **environment):
    command = [sys.executable, *map(str, words)]
    return subprocess.run(command, capture_output=True, env={**os.environ, **environment})


def test_help_imports_nothing_heavy():
    done = run("-X", "importtime", "-m", "tercet", "--help")
    imported = {line.split("|")[-1].strip() for line in done.stderr.decode().splitlines()}
    assert b"round" in done.stdout
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "torch"}


def test_a_terminal_without_unicode_gets_escapes_and_no_traceback(tmp_path):
    done = run("-m", "tercet", "init", tmp_path / "κ", PYTHONIOENCODING="ascii")
    assert (done.returncode, b"\\u03ba" in done.stdout) == (0, True)


def test_outside_a_study_the_mend_is_named(tmp_path, cli):
    assert "tercet init DIR" in cli("--study", tmp_path, "status", status=2).err


def test_inside_a_studys_folders_the_study_is_named(study, cli):
    assert f"go to {study.path}." in cli("--study", study.reports, "status", status=2).err


def test_json_is_strict_ascii_and_loses_nothing(capsys):
    frame = pd.DataFrame({"text": ["κ\x1b\x9b🙂", None], "share": [np.float32(0.5), np.nan]})
    output.print_json({"rows": frame})
    printed = capsys.readouterr().out
    assert printed.isascii()
    rows = [{"text": "κ\x1b\x9b🙂", "share": 0.5}, {"text": None, "share": None}]
    assert json.loads(printed) == {"rows": rows}


def test_help_lists_every_command_under_a_stage(cli):
    listed = re.findall(r"^  ([a-z-]+)  ", cli("--help").out, re.MULTILINE)
    commands = typer.main.get_command(app).commands
    assert sorted(name for name in listed if name[0] != "-") == sorted(commands)


@pytest.mark.parametrize("group", ["", "collect", "round", "annotator", "studio"])
def test_help_cuts_no_description_off(cli, group):
    assert not re.search(r"\w,?\.\.\.$", cli(*group.split(), "--help").out, re.MULTILINE)


def test_the_shell_completes_commands():
    asked = {"_TERCET_COMPLETE": "complete_bash", "COMP_WORDS": "tercet round op"}
    assert run("-m", "tercet", **asked, COMP_CWORD="2").stdout.split() == [b"open"]
