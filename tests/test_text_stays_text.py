"""Markup in an item, a label or a name, followed through every command that shows it."""

import csv
import json
import re

import openpyxl
import pandas as pd
import pytest
from markdown_it import MarkdownIt

from tercet.core.items import Item
from tercet.core.text import in_latex
from tercet.formats.tables import read_table
from tests.annotation.channels.web.kit import Visitor, in_process
from tests.annotation.kit import study_with_scheme
from tests.browser import browser_page

pytestmark = pytest.mark.slow

SCRIPT = "<script>document.title='ran'</script>"
IMAGE = "<img src=x onerror=\"document.title='ran'\">"
MARKUP = [
    SCRIPT,
    IMAGE,
    "=cmd()",
    "{{ 7*7 }}",
    "[red]x[/red]",
    "\x1b[31mx\x1b]0;y\x07",
    r"\input{x} 5% & $a_b$ #1",
]
LABELS = [SCRIPT, "=cmd()", r"[red]{{ 7*7 }} \input{x} 5% & $a_b$ | `", "\x1b[31m"]
NAMES = ["=sum()", "<b onmouseover=x>who</b>", "../../\x1b[2J[blue]_%"]
WORDS = [
    "apple",
    "brick",
    "cloud",
    "drum",
    "eagle",
    "fern",
    "glass",
    "harp",
    "ink",
    "jam",
    "kite",
    "lamp",
    "moss",
    "nest",
    "oak",
]
TEXTS = [
    f"{MARKUP[n % len(MARKUP)]} " + " ".join(f"{WORDS[(n * k) % 15]}{n * k}" for k in range(1, 14))
    for n in range(1, 61)
]


@pytest.fixture
def outputs(tmp_path, cli):
    """Run the commands, and return the study with all that they printed."""
    scheme = f'name = "odd"\n[[questions]]\nname = "kind"\nlabels = {json.dumps(LABELS)}\n'
    study = study_with_scheme(tmp_path, scheme)
    rows = [
        {"text": text, "annotator": name, "kind": LABELS[(n + (who if n % 6 == 0 else 0)) % 4]}
        for n, text in enumerate(TEXTS)
        for who, name in enumerate(NAMES)
    ]
    pd.DataFrame(rows).to_json(tmp_path / "votes.jsonl", orient="records", lines=True)
    release = study.releases / "1.0.0"
    commands = [
        ("import", tmp_path / "votes.jsonl"),
        *(("items", "--out", tmp_path / f"items.{kind}") for kind in ("csv", "xlsx", "jsonl")),
        ("aggregate", "--out", tmp_path / "labels.csv"),
        ("release", "1.0.0", "--allow", "ties"),
        (
            "round",
            "open",
            "--via",
            "sheets",
            "--disagreements",
            "imported",
            "--team",
            ",".join(NAMES),
        ),
        ("round", "close", "--force"),
        *(words.split() for words in ("status", "agree", "adjudicate", "annotator list")),
        ("agree", "--json"),
        ("audit", release),
        ("train", release, "--out", tmp_path / "run"),
    ]
    done = [cli("--study", study.path, *words) for words in commands]
    done.append(cli("predict", *(tmp_path / "run").iterdir(), tmp_path / "items.jsonl"))
    return study, "".join(one.out + one.err for one in done)


def test_markup_is_inert_everywhere_and_comes_back_unchanged(outputs, tmp_path, cli):
    study, printed = outputs
    release = study.releases / "1.0.0"
    assert not {"\x1b", "\x07"} & set(printed)
    assert "[red]{{ 7*7 }}" in printed

    for folder, suffix in (("data", "parquet"), ("jsonl", "jsonl")):
        splits = pd.concat(
            read_table(path).frame for path in (release / folder).glob(f"*.{suffix}")
        )
        assert set(splits["text"]) == set(TEXTS)
    assert set(splits["kind"]) == {*LABELS, ""}
    for suffix in ("csv", "xlsx", "jsonl"):
        assert set(read_table(tmp_path / f"items.{suffix}").frame["text"]) == set(TEXTS)

    sheets = list((study.path / "rounds" / "r1").glob("*.xlsx"))
    assert len(sheets) == len(NAMES)
    for path in (*sheets, tmp_path / "items.xlsx"):
        cells = [cell for sheet in openpyxl.load_workbook(path) for row in sheet for cell in row]
        assert "f" not in {cell.data_type for cell in cells}
    for path in (tmp_path / "items.csv", tmp_path / "labels.csv"):
        with path.open(newline="", encoding="utf-8") as file:
            assert not [cell for row in csv.reader(file) for cell in row if cell.startswith("=")]

    card = (release / "README.md").read_text(encoding="utf-8").split("\n---\n", 1)[1]
    (tmp_path / "card.html").write_text(MarkdownIt().enable("table").render(card), encoding="utf-8")
    with browser_page() as page:
        for path in (
            study.reports / "agreement.html",
            release / "agreement.html",
            tmp_path / "card.html",
        ):
            page.goto(path.as_uri())
            assert page.title() != "ran"
            assert page.locator("[onerror], [onmouseover]").count() == 0
            assert SCRIPT in page.locator("body").text_content()
            assert "{{ 7*7 }}" in page.locator("body").text_content()


ALL = " ".join([*MARKUP[2:], SCRIPT, IMAGE, "[link](https://example.org) | `"])
OPEN_SCHEME = f"""name = "open"
[[questions]]
name = "kind"
prompt = {json.dumps(ALL)}
labels = ["no", "yes"]
[[questions]]
name = "words"
kind = "spans"
labels = ["marked"]
[[questions]]
name = "why"
kind = "text"
"""


def first_screen(study, items, cli):
    cli("--study", study.path, "round", "close", "--force")
    words = ("round", "open", "--via", "web", "--from", items, "--team", "d,e,f")
    link = re.search(r"http\S+", cli("--study", study.path, *words).out)[0]
    with in_process(study) as client:
        return Visitor(client, link).get().html


def test_so_is_markup_in_context_spans_written_answers_attributes_and_prompts(tmp_path, cli):
    study, model = study_with_scheme(tmp_path, OPEN_SCHEME), "=model<img src=x onerror=x>"
    team = [f"person {n}" for n in range(5)]
    rows = [
        {
            "text": text,
            IMAGE: f"{ALL} {n}",
            "annotator": name,
            "kind": ("no", "yes")[n % 2],
            "words": json.dumps([{"start": 0, "end": len(text) - 20 * who, "label": "marked"}]),
            "why": ALL,
        }
        for n, text in enumerate(TEXTS[:30])
        for who, name in enumerate([*team, model])
    ]
    pd.DataFrame(rows).to_json(tmp_path / "votes.jsonl", orient="records", lines=True)
    pd.DataFrame({"annotator": team, SCRIPT: ALL}).to_json(
        tmp_path / "people.jsonl", orient="records", lines=True
    )
    pd.DataFrame({"id": [Item(TEXTS[0], {IMAGE: f"{ALL} 0"}).id]}).to_csv(tmp_path / "ids.csv")
    out, release = tmp_path / "out", study.releases / "1.0.0"
    out.mkdir()
    commands = [
        ("import", tmp_path / "votes.jsonl", "--context", IMAGE, "--model", model),
        ("annotator", "import", tmp_path / "people.jsonl"),
        ("agree", "--latex", out / "paper.tex", "--markdown", out / "paper.md"),
        *(("items", "--out", out / f"items.{kind}") for kind in ("csv", "xlsx")),
        *(("model", "answers", model, "--out", out / f"model.{kind}") for kind in ("csv", "xlsx")),
        ("aggregate", "--out", out / "labels.csv"),
        ("release", "1.0.0", "--attribute", SCRIPT),
        ("round", "open", "--via", "sheets", "--from", tmp_path / "ids.csv", "--team", "a,b,c"),
        ("model", "list"),
        ("status",),
    ]
    done = [cli("--study", study.path, *words) for words in commands]
    assert not {"\x1b", "\x07"} & set("".join(one.out + one.err for one in done))

    assert set(read_table(out / "model.csv").frame["why"]) == {ALL}
    for path in (*out.glob("*.xlsx"), *(study.path / "rounds").rglob("*.xlsx")):
        cells = [cell for sheet in openpyxl.load_workbook(path) for row in sheet for cell in row]
        assert "f" not in {cell.data_type for cell in cells}
    for path in out.glob("*.csv"):
        with path.open(newline="", encoding="utf-8") as file:
            assert not [cell for row in csv.reader(file) for cell in row if cell.startswith("=")]
    for path in (out / "paper.tex", release / "paper" / "data.tex"):
        assert r"\input{" not in path.read_text(encoding="utf-8")

    def rendered(path):
        return MarkdownIt().enable("table").render(path.read_text("utf-8").split("\n---\n")[-1])

    card, reports = rendered(release / "README.md"), [study.reports, release]
    pages = [card, *((one / "agreement.html").read_text("utf-8") for one in reports)]
    assert all("&lt;script&gt;document.title" in page for page in pages)
    assert "<code>model_answers</code>" in card
    pages.append(first_screen(study, tmp_path / "ids.csv", cli))
    assert "&lt;img src=x" in pages[-1]
    for page in (*pages, rendered(out / "paper.md"), rendered(release / "paper" / "data.md")):
        assert not re.search(r"<script>document|<img src=x|href=.https://example", page)


def test_the_letters_of_the_figures_are_ones_that_pdflatex_can_set():
    assert in_latex("κ, α, ε") == r"$\kappa$, $\alpha$, $\varepsilon$"


@pytest.mark.parametrize("version", ["../1.0.0", "1.0.0/../../x", "1.0.0-../x", "/1.0.0"])
def test_a_version_cannot_lead_outside_the_study(study, cli, version):
    assert "version" in cli("--study", study.path, "release", version, status=2).err
    assert [path.name for path in study.path.parent.iterdir()] == ["study"]
