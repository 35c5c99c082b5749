import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tercet.agreement.measure import measure_agreement
from tercet.agreement.report.data import as_data
from tercet.agreement.report.html import render_html
from tercet.agreement.report.paper import methods_paragraph, render_latex, render_markdown
from tests.agreement.samples import from_grid, grids, simulated, written
from tests.browser import browser_page

HOSTILE = '<script>window.ran=1</script><img src=x onerror="window.ran=1"> {{ 7*7 }} \x1b[31m'


@pytest.fixture(scope="module")
def study_like():
    """Votes and items with everything that the report can show, and hostile text in each name."""
    votes = from_grid(simulated(240, [0.9, 0.8, 0.3], shares=(0.5, 0.3, 0.2))[0], HOSTILE)
    votes = votes.replace({"label": {"2": HOSTILE}, "annotator": {"a2": HOSTILE}})
    votes["round"] = votes["guidelines"] = np.where(votes["item"] < "i0120", HOSTILE, "r2")
    votes["seconds"] = 5.0
    votes["submitted_at"] = pd.date_range("2025-01-01", periods=len(votes), freq="min", tz="UTC")
    items = pd.DataFrame(index=votes["item"].unique())
    items["text"] = [f"Café number {n} opens. {HOSTILE}" for n in range(240)]
    items["source"] = items["category"] = [HOSTILE, "plain"] * 120
    items["group"] = np.arange(240) // 2
    return votes, items


def page_of(votes, items):
    agreement = measure_agreement(votes, items=items, excluded=[HOSTILE])
    return render_html(agreement, title=HOSTILE, notice=HOSTILE, reading=[HOSTILE])


def test_the_page_keeps_text_as_text_and_names_no_other_file(study_like):
    page = page_of(*study_like)
    assert page.count("<script>") == 1
    assert "<img" not in page
    assert "\x1b" not in page
    assert "{{ 7*7 }}" in page
    assert not re.search(r"https?://|url\(|<link", page)


def test_the_page_is_the_same_for_rows_in_any_order(study_like):
    votes, items = study_like
    shuffled = votes.sample(frac=1, random_state=1)
    for column in ("item", "annotator", "label"):
        shuffled[column] = pd.Categorical(shuffled[column], shuffled[column].unique())
    assert page_of(shuffled, items.iloc[::-1]) == page_of(votes, items)


def test_the_page_quotes_no_text_unless_it_is_given_some(study_like):
    votes, items = study_like
    assert "Café" in page_of(votes, items)
    assert "Café" not in page_of(votes, items.drop(columns="text"))


@settings(max_examples=25)
@pytest.mark.slow
@given(grids(annotators=(1, 4)), st.sampled_from(["single", "ordinal", "multiple"]))
def test_any_votes_give_strict_json_and_a_page_with_no_nan(grid, kind):
    votes = from_grid(grid)
    if kind == "multiple":
        votes["label"] = ('["' + votes["label"] + '"]').replace('["1"]', "[]")
    agreement = measure_agreement(votes, kinds={"q": kind})
    assert json.loads(json.dumps(as_data(agreement), allow_nan=False))["votes"] == len(votes)
    assert not re.search(r"\b(nan|inf|None)\b", render_html(agreement))


def test_no_votes_give_a_page_that_says_so():
    assert "There are no votes" in render_html(measure_agreement(written("")))


def test_the_tables_for_a_paper_hold_the_figures_and_escape_names():
    name = r"a_b | 50% \input{x} <b>"
    agreement = measure_agreement(written("YYN YNY NYY").assign(question=name))
    page = MarkdownIt("commonmark").enable("table").render(render_markdown(agreement))
    cells = re.findall(r"<td[^>]*>(.*?)</td>", page)
    assert cells[:3] == [r"a_b | 50% \input{x} &lt;b&gt;", "3", "9"]
    assert cells[3].startswith("−0.50 [")
    latex = render_latex(agreement, notice="Simulated & so on.")
    assert (
        r"a\_b \textbar{} 50\% \textbackslash{}input\{x\} \textless{}b\textgreater{} & 3" in latex
    )
    assert "$-$0.50 [" in latex
    assert r"Simulated \& so on." in latex
    assert latex.isascii()


def test_the_methods_paragraph_says_only_what_applies():
    plain = methods_paragraph(measure_agreement(written("12 11 22")))
    assert "2 annotators on 3 items, with 2 votes an item" in plain
    assert not re.search("ordinal|MASI|generalisation|first-pass|groups", plain)
    varied = methods_paragraph(measure_agreement(written("123 11 22"), kinds={"q": "ordinal"}))
    assert "2 to 3 votes an item" in varied
    assert "ordinal distance" in varied
    assert "generalisation" in varied


@pytest.mark.slow
def test_in_a_browser_the_search_works_and_nothing_else_runs(study_like, tmp_path):
    path = tmp_path / "report.html"
    path.write_text(page_of(*study_like), encoding="utf-8")
    disputed = measure_agreement(study_like[0]).questions[HOSTILE].disputed
    with browser_page() as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        shown = page.locator(".disputes li:visible")
        assert shown.count() == 25
        page.click("#more")
        assert shown.count() == len(disputed)
        page.check("#ties")
        assert shown.count() == sum(one.tie for one in disputed) > 0
        page.fill("#words", f"CAFE {disputed[0].item}")
        assert shown.count() == 1
        assert "<script>window.ran=1</script>" in shown.inner_text()
        assert page.evaluate("window.ran") is None
        assert requests == [path.as_uri()]
        page.set_viewport_size({"width": 400, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == 400


def test_optional_sentences_keep_their_spaces(study_like):
    votes, items = study_like
    lone = votes[(votes["item"] != "i0000") | (votes["annotator"] == HOSTILE)]
    prose = " ".join(re.findall(r'<p class="muted">(.*?)</p>', page_of(lone, items), re.DOTALL))
    assert "with a single vote" in prose
    assert re.findall(r".{20}[a-z]\.[A-Z“].{20}", prose) == []
