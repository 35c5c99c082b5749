"""The Hub data set card, and the list of changes. Both are made from the manifest alone."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tercet.agreement.coefficients import COEFFICIENTS
from tercet.core.errors import counted
from tercet.core.scheme import Scheme
from tercet.core.text import in_markdown
from tercet.formats.release import layout
from tercet.formats.release.kinds import GOLD_COLUMNS
from tercet.formats.release.manifest import Baseline, Manifest
from tercet.release.diff import Difference
from tercet.release.files.data_section import LEFT_OUT, is_simulated, protocol_paragraphs
from tercet.study.folder import CURATOR_MARK

LATER_SCORES = "<!-- later scores -->"

_REACHED = {
    "unanimous": "all votes agree",
    "majority": "one label has the most votes",
    "listed": "the written answers are listed",
    "ruling": "a ruling decided",
    "imported": "the label came with the data",
    "weak": "the label follows from the item's source",
    "tie": "no label: the votes are tied",
    "waiting": "no label: it depends on one that is unsettled",
    "conflict": "no label: the imported labels conflict",
    "not_applicable": "no label: the question does not apply",
    "missing": "no label: there is no answer",
}
_SIZES = ("n<1K", "1K<n<10K", "10K<n<100K", "100K<n<1M", "1M<n<10M", "10M<n<100M")
# The Hub refuses a card whose licence it does not know.
_HUB_LICENCE = re.compile(
    r"cc0-1\.0|cc-by(?:-nc)?(?:-sa|-nd)?-4\.0|cc-by(?:-nc)?(?:-sa)?-3\.0|mit|apache-2\.0|odbl"
    r"|odc-by|pddl|a?gpl-3\.0|bsd-[23]-clause|cdla-(?:sharing-1|permissive-[12])\.0"
)


def _lines(text: str) -> str:
    """Keep line ends and tabs, and no other control character."""
    return "".join(c for c in text.strip() if c in "\n\t" or unicodedata.category(c) != "Cc")


def _plain(value: object) -> str:
    """Write a value so that Markdown shows it as it is, on one line."""
    if isinstance(value, Markup):
        return value
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:z.3f}"
    return "-" if value is None else in_markdown(str(value).strip())


def _prose(text: str) -> Markup:
    """The curator's own Markdown is kept, but not HTML."""
    return Markup(_lines(text).replace("<", "&lt;"))


def _fenced(text: str) -> Markup:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return Markup(f"{fence}bibtex\n{_lines(text)}\n{fence}")


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("tercet.release"),
        finalize=_plain,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters.update(prose=_prose, fenced=_fenced, counted=counted)
    templates.globals.update(
        layout=layout,
        gold_columns=GOLD_COLUMNS,
        left_out=LEFT_OUT,
        reached=_REACHED,
        coefficients=COEFFICIENTS,
        curator_mark=Markup(CURATOR_MARK),
        later_scores=Markup(LATER_SCORES),
    )
    return templates


def _metadata(manifest: Manifest, scheme: Scheme, records: Sequence[str]) -> dict[str, object]:
    licence = manifest.licence.lower()
    known = licence if _HUB_LICENCE.fullmatch(licence) else "other" if licence else "unknown"
    size = min(max(len(str(sum(manifest.splits.values()))) - 3, 0), len(_SIZES) - 1)
    marks = any(one.behaviour.marks_text for one in scheme.questions)
    splits = [{"split": split, "path": layout.split_file(split)} for split in manifest.splits]
    return {
        "pretty_name": re.sub("[<>]", " ", _lines(manifest.name)),
        "language": manifest.languages,
        "license": known,
        "task_categories": ["text-classification", *["token-classification"] * marks],
        "size_categories": [_SIZES[size]],
        "tags": ["bias", "stereotypes", "tercet"],
        "configs": [
            {"config_name": "default", "default": True, "data_files": splits},
            *({"config_name": name, "data_files": layout.record_file(name)} for name in records),
        ],
    }


def render_card(
    manifest: Manifest, scheme: Scheme, records: Sequence[str], plots: dict[str, str]
) -> str:
    """`records` names the other tables that have rows, and `plots` maps files to their titles."""
    header = yaml.safe_dump(
        _metadata(manifest, scheme, records), sort_keys=False, allow_unicode=True
    )
    body = _templates().get_template("card.md.jinja")
    return f"---\n{header}---\n\n" + body.render(
        m=manifest,
        simulated=is_simulated(manifest),
        protocol=protocol_paragraphs(manifest, scheme),
        scheme=scheme,
        marking=[one.name for one in scheme.questions if one.behaviour.marks_text],
        written=[one.name for one in scheme.questions if one.behaviour.is_written],
        records=records,
        plots=plots,
    )


def with_later_scores(card: str, manifest: Manifest, runs: Sequence[Baseline]) -> str:
    if not runs:
        return card
    section = _templates().get_template("later.md.jinja").render(m=manifest, runs=list(runs))
    return card.replace(LATER_SCORES, section, 1) if LATER_SCORES in card else f"{card}\n{section}"


def render_changes(manifest: Manifest, difference: Difference | None) -> str:
    """List the changes by id alone: a withdrawn text must not come back here."""
    return _templates().get_template("changes.md.jinja").render(m=manifest, d=difference)
