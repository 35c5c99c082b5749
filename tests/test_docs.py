"""The manual covers every command and public name, and its links and examples work."""

import ast
import re
from pathlib import Path

import pytest
import typer

import tercet
from tercet.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)


def commands(group, words=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*words, name))
        else:
            yield " ".join((*words, name)), command


COMMANDS = dict(commands(typer.main.get_command(app)))


def fenced(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_flag_is_documented(name):
    assert re.search(rf"tercet {name}(?![\w-])", MANUAL)
    documented = set(re.findall(r"--[\w-]+", MANUAL))
    options = [one for one in COMMANDS[name].params if one.opts[0].startswith("--")]
    assert [o.opts for o in options if not documented & {*o.opts, *o.secondary_opts}] == []


def source_strings():
    """Yield every string in the source, with X for each value that is filled in."""
    for path in sorted((ROOT / "tercet").rglob("*.py")):
        waiting = [ast.parse(path.read_text(encoding="utf-8"))]
        while waiting:
            node = waiting.pop()
            if isinstance(node, ast.JoinedStr):
                yield "".join(p.value if isinstance(p, ast.Constant) else "X" for p in node.values)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value
            else:
                waiting += ast.iter_child_nodes(node)


def test_every_flag_that_a_message_names_exists():
    options = [one for command in COMMANDS.values() for one in command.params]
    known = {flag for one in options for flag in (*one.opts, *one.secondary_opts)}
    sentences = "\n".join(text for text in source_strings() if text.rstrip().endswith("."))
    named = set(re.findall(r"(?<![\w(-])--[a-z][a-z_-]*[a-z](?![\w-])", sentences))
    of_ray_and_accelerate = {"--head", "--mixed_precision"}
    assert named - known - {"--study", "--help"} == of_ray_and_accelerate


@pytest.mark.parametrize("where", ["manual", "messages"])
def test_every_command_that_is_named_exists(where):
    text = MANUAL if where == "manual" else "\n".join(source_strings())
    text = text.replace("then tercet ", "\ntercet ")
    for line in re.findall(r"(?:^ *|`)tercet ((?:[a-z][^`#\n]*))", text, re.MULTILINE):
        names = [name for name in COMMANDS if re.match(rf"{name}(?![\w-])", line)]
        assert names or any(name.startswith(line.strip().removesuffix("X")) for name in COMMANDS), (
            line
        )
        for name in names:
            known = {
                flag for one in COMMANDS[name].params for flag in (*one.opts, *one.secondary_opts)
            }
            assert set(re.findall(r"(?<!\S)--[\w-]+", line)) <= {*known, "--help"}, line


def test_every_public_name_is_documented():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in tercet.__all__ if f"`{name}`" not in page] == []
    assert [name for name in tercet.__all__ if not getattr(tercet, name).__doc__] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert page == PAGES[0] or f"docs/{page.name}" in PAGES[0].read_text(encoding="utf-8")
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_example_scheme_loads(tmp_path):
    (tmp_path / "own.toml").write_text(fenced("schemes.md", "toml")[0])
    assert [one.name for one in tercet.load_scheme(tmp_path / "own.toml").rules] == ["action"]


@pytest.mark.slow
def test_the_api_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(fenced("api.md", "python")[0], {})
    assert float(capsys.readouterr().out.split()[0]) == pytest.approx(0.55)
