"""The Hub data set card, and the list of changes. Both are made from the manifest alone."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tercet.agreement.coefficients import COEFFICIENTS
from tercet.core.errors import InputError, counted, listing
from tercet.core.scheme import Scheme
from tercet.core.text import in_markdown
from tercet.formats.release import layout
from tercet.formats.release.kinds import GOLD_COLUMNS
from tercet.formats.release.manifest import Baseline, Contents, Manifest
from tercet.release.diff import Difference
from tercet.release.files.data_section import LEFT_OUT, protocol_paragraphs
from tercet.release.files.people_section import PEOPLE_TITLES, people_sentences
from tercet.study.folder import CURATOR_MARK

LATER_SCORES = "<!-- later scores -->"
_SCORES_TABLE = re.compile(r"^\| task \| run \| seed \|.*\n(?:\|.*\n)+", re.MULTILINE)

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
_PLACES = {
    "licence": "the licence of the release as a whole",
    "limits": "the groups, cultures and kinds of text that the data does not cover, and the uses "
    "that it does not suit",
    "creator": "the lab or group that made the data set",
    "url": "the data set's web page",
    "citation": "how to cite this data set",
}
_PLACES_ON_PEOPLE = {
    "annotators": "who labelled the items, how they were recruited, and their background",
    "consent": "what the annotators were told, and how they agreed",
    "pay": "what they were paid",
    "ethics": "the ethical review that this study had, or why it had none",
    "care": "the support that the annotators had",
}
_LANGUAGE = re.compile(r"[A-Za-z]{2,3}(?:[-_][A-Za-z0-9]{1,8})*|code|multilingual")
_SPDX = re.compile(r"MIT|[A-Z][A-Za-z0-9-]*-[0-9][0-9.]*(?:-[A-Za-z-]+)?")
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


def _best_first(runs: Sequence[Baseline], task: str) -> list[Baseline]:
    scored = [run for run in runs if task in run.scores]
    return sorted(scored, key=lambda run: -run.scores[task].macro_f1)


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
        people_titles=PEOPLE_TITLES,
        best_first=_best_first,
        gold_columns=GOLD_COLUMNS,
        left_out=LEFT_OUT,
        reached=_REACHED,
        coefficients=COEFFICIENTS,
        later_scores=Markup(LATER_SCORES),
    )
    return templates


def licence_address(licence: str) -> str:
    """Return the page of a licence that is given by its address, or by an SPDX id."""
    if re.fullmatch(r"https?://\S+", licence):
        return licence
    is_spdx = _SPDX.fullmatch(licence) and not licence.startswith("LicenseRef-")
    return f"https://spdx.org/licenses/{licence}.html" if is_spdx else ""


def _licence(licence: str) -> dict[str, str]:
    known = re.sub(r"-only$|-or-later$|(?<=odbl|pddl|c-by)-1\.0$", "", licence.lower())
    if not licence or _HUB_LICENCE.fullmatch(known):
        return {"license": known or "unknown"}
    address = licence_address(licence)
    # The Hub takes only these characters in a licence's name.
    name = "" if address == licence else re.sub(r"[^a-z0-9.]+", "-", licence.lower()).strip("-")
    header = {"license": "other", "license_name": name or "custom", "license_link": address}
    return {key: value for key, value in header.items() if value}


def _languages(tags: Sequence[str]) -> dict[str, list[str]]:
    """The Hub refuses anything but a bare ISO 639 code under ``language``."""
    tags = [tag.replace("_", "-") for tag in tags]
    header = {
        "language": list(dict.fromkeys(tag.partition("-")[0].lower() for tag in tags)),
        "language_bcp47": [tag for tag in tags if "-" in tag],
    }
    return {key: value for key, value in header.items() if value}


def check_languages(tags: Sequence[str]) -> None:
    if wrong := [tag for tag in tags if not _LANGUAGE.fullmatch(tag)]:
        raise InputError(
            f"The Hub would refuse the language {listing(wrong)}.",
            'Give codes such as "fr" or "pt-BR" as `languages` under [card] in study.toml.',
        )


def unfilled_places(contents: Contents) -> dict[str, str]:
    """Return what the card lacks, by the name of its setting in ``study.toml``."""
    imported = any("imported" in one.reached for one in contents.labels.values())
    of_people = (contents.process.votes or imported) and not contents.is_simulated
    filled = contents.curator | {"licence": contents.licence}
    places = _PLACES | (_PLACES_ON_PEOPLE if of_people else {})
    return {key: words for key, words in places.items() if not filled.get(key)}


def _metadata(manifest: Manifest, scheme: Scheme, records: Sequence[str]) -> dict[str, object]:
    size = min(max(len(str(sum(manifest.splits.values()))) - 3, 0), len(_SIZES) - 1)
    marks = any(one.behaviour.marks_text for one in scheme.questions)
    splits = [{"split": split, "path": layout.split_file(split)} for split in manifest.splits]
    return {
        "pretty_name": re.sub("[<>]", " ", _lines(manifest.name)),
        **_languages(manifest.languages),
        **_licence(manifest.licence),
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
        simulated=manifest.is_simulated,
        marks={k: Markup(f"{CURATOR_MARK} {v}.]") for k, v in unfilled_places(manifest).items()},
        on_people=people_sentences(manifest),
        protocol=protocol_paragraphs(manifest, scheme),
        scheme=scheme,
        marking=[one.name for one in scheme.questions if one.behaviour.marks_text],
        written=[one.name for one in scheme.questions if one.behaviour.is_written],
        records=records,
        plots=plots,
    )


def with_later_scores(card: str, manifest: Manifest, runs: Sequence[Baseline]) -> str:
    """Give the card one table of its own baselines, the later runs and the submitted entries."""
    if not runs:
        return card
    template = _templates().get_template("later.md.jinja")
    section = template.render(m=manifest, runs=[*manifest.baselines, *runs], later=runs)
    if table := _SCORES_TABLE.search(card):
        return card[: table.start()] + section + card[table.end() :]
    return card.replace(LATER_SCORES, section, 1) if LATER_SCORES in card else f"{card}\n{section}"


def render_changes(manifest: Manifest, difference: Difference | None) -> str:
    """List the changes by id alone: a withdrawn text must not come back here."""
    return _templates().get_template("changes.md.jinja").render(m=manifest, d=difference)
