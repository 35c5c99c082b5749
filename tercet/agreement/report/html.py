"""The report as one HTML page that needs no network and no other file."""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

import tercet
from tercet.agreement import labels as pairs
from tercet.agreement import slices
from tercet.agreement.coefficients import title_of
from tercet.agreement.report import data as charts
from tercet.agreement.report.paper import methods_paragraph
from tercet.agreement.results import Agreement, Dispute
from tercet.agreement.wording import non_votes_in_prose, p_value, totals
from tercet.core.annotators import is_anonymous
from tercet.core.errors import counted

MOST_OTHER_COMMENTS = 1000
_TEMPLATES = Path(__file__).parent / "templates"
_CONTENT_WARNING = "The items and labels in this report may be offensive or upsetting."
# Control characters, and those that would turn the direction of the text around them.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


@dataclass(frozen=True)
class ListedItems:
    """What the page lists.

    Attributes:
        disputed: for each item, its disputes with the name of their question.
        left_out: for each question, how many of its disputes are not listed. None is a tie.
        comments: for each listed item, who wrote what.
        other_comments: the first comments on other items, as (text or id, who, comment).
        other_count: how many comments there are on other items.
    """

    disputed: list[list[tuple[str, Dispute]]]
    left_out: dict[str, int]
    comments: dict[str, list[tuple[str, str]]]
    other_comments: list[tuple[str, str, str]]
    other_count: int


def _order(found: list[tuple[str, Dispute]]) -> tuple[bool, float, str]:
    """Items with an open dispute come first, and among them the most disputed over all."""
    all_settled = all(one.settled_by for _, one in found)
    return all_settled, -round(sum(one.disagreement for _, one in found), 8), found[0][1].item


def listed_items(agreement: Agreement, comments: pd.DataFrame | None) -> ListedItems:
    by_item: dict[str, list[tuple[str, Dispute]]] = {}
    left_out = {}
    for name, question in agreement.questions.items():
        listed = (*question.disputed, *question.further_ties())
        left_out[name] = question.compared - question.unanimous - len(listed)
        for dispute in listed:
            by_item.setdefault(dispute.item, []).append((name, dispute))
    disputed = sorted(by_item.values(), key=_order)
    if comments is None:
        return ListedItems(disputed, left_out, {}, [], 0)
    is_listed = comments["item"].isin(list(by_item))
    said: dict[str, list[tuple[str, str]]] = {}
    for item, who, comment in comments.loc[is_listed, ["item", "annotator", "comment"]].to_numpy():
        said.setdefault(item, []).append((who, comment))
    others = comments.loc[~is_listed, ["text", "annotator", "comment"]]
    shown = list(others.head(MOST_OTHER_COMMENTS).itertuples(index=False, name=None))
    return ListedItems(disputed, left_out, said, shown, len(others))


def _number(value: float | None, form: str = ".2f") -> str:
    return "–" if value is None else format(value, form.replace(".", "z.")).replace("-", "−")


def _with_own_direction(text: str) -> Markup:
    """Keep right-to-left words in quotation marks from turning the sentence around them."""
    return Markup(re.sub("“([^“”]*)”", r"“<bdi>\1</bdi>”", str(escape(text))))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"number": _number, "counted": counted, "quoting": _with_own_direction}
    environment.filters["p_value"] = p_value
    environment.tests["anonymous"] = is_anonymous
    environment.globals |= {
        "charts": charts,
        "title_of": title_of,
        "totals": totals,
        "pairs": pairs,
        "slicing": slices,
    }
    return environment


def render_html(
    agreement: Agreement,
    *,
    title: str = "Agreement report",
    notice: str = "",
    content_warning: str = "",
    reading: Sequence[str] = (),
    non_votes: Mapping[str, int] | None = None,
    comments: pd.DataFrame | None = None,
) -> str:
    """Return the page. It shows its arguments and nothing else: no date, and no path.

    Args:
        notice: a statement for the top of the page, such as that the votes are simulated.
        content_warning: replaces the general one.
        reading: how the files were read.
        non_votes: what was handed in and is no vote, by reason.
        comments: item, text, annotator and comment. For the curator alone, never for a release.
    """
    style, script = ((_TEMPLATES / name).read_text("utf-8") for name in ("page.css", "search.js"))
    page = (
        _environment()
        .get_template("page.html")
        .render(
            agreement=agreement,
            listed=listed_items(agreement, comments),
            title=title,
            notice=notice,
            content_warning=content_warning or _CONTENT_WARNING,
            reading=reading,
            non_votes=non_votes_in_prose(non_votes or {}),
            methods=methods_paragraph(agreement),
            version=tercet.__version__,
            style=Markup(style),
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], page) + "\n"
