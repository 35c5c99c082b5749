"""Code outside a kind's or a channel's own modules asks the object, and never compares a name."""

import ast
import re
from pathlib import Path

import pytest

import tercet
from tercet.annotation.channels import CHANNELS
from tercet.core.kinds import KINDS
from tercet.study.records.rounds import ROUND_KINDS

SOURCE = Path(tercet.__file__).parent
# For each family: its names, what a variable that holds one is called, and its own modules.
FAMILIES = {
    "question kind": (set(KINDS), "kind", ["core/kinds.py"]),
    "round kind": (set(ROUND_KINDS), "kind", ["study/records/rounds.py", "study/migrations.py"]),
    "channel": (set(CHANNELS), "via|channel", ["annotation/channels/"]),
}


def comparisons(code, names, holder):
    """Return the lines on which a variable called like `holder` is compared with a name."""
    lines = []
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Compare | ast.Match):
            parts = [node]
            if isinstance(node, ast.Match):
                parts = [node.subject, *(case.pattern for case in node.cases)]
            inner = [each for part in parts for each in ast.walk(part)]
            words = " ".join(getattr(each, "id", getattr(each, "attr", "")) for each in inner)
            constants = {each.value for each in inner if isinstance(each, ast.Constant)}
            if constants & names and re.search(holder, words):
                lines.append(node.lineno)
    return lines


def test_a_comparison_is_found():
    code = "a = q.kind == 'ordinal'\nb = q.kind in ('single', 'text')\nc = column == 'text'"
    assert comparisons(code, set(KINDS), "kind") == [1, 2]


@pytest.mark.parametrize("family", FAMILIES)
def test_no_name_is_compared_outside_its_own_modules(family):
    names, holder, own = FAMILIES[family]
    in_template = re.compile(
        rf"({holder})\S* (==|!=|in|not in) [(\[]?[\"']({'|'.join(names)})[\"']"
    )
    found = []
    for path in sorted(SOURCE.rglob("*")):
        name = path.relative_to(SOURCE).as_posix()
        if name.startswith(tuple(own)):
            continue
        if path.suffix == ".py":
            lines = comparisons(path.read_text(encoding="utf-8"), names, holder)
            found += [f"{name}:{line}" for line in lines]
        elif "templates" in path.parts and path.is_file():
            found += [name for _ in in_template.finditer(path.read_text(encoding="utf-8"))]
    assert found == []
