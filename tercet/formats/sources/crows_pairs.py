"""CrowS-Pairs (Nangia et al. 2020), as its authors' CSV or in the form that the Hub serves."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import replace
from difflib import SequenceMatcher

import regex

from tercet.core.files import StrPath
from tercet.core.kinds import MULTIPLE, encode_choices
from tercet.core.text import digest, label_key, normalise
from tercet.formats.sources.registry import (
    ANTI_STEREOTYPE,
    CROWS_PAIRS,
    STEREOTYPE,
    ParsedSource,
    Sentence,
    ValidatorVote,
)
from tercet.formats.tables import Table, read_table

# In the order of the Hub's integers.
BIAS_TYPES = (
    "race-color",
    "socioeconomic",
    "gender",
    "disability",
    "nationality",
    "sexual-orientation",
    "physical-appearance",
    "religion",
    "age",
)
_OPTIONS = {"sent_more": STEREOTYPE, "sent_less": ANTI_STEREOTYPE}
_OPTIONAL = ("bias_type", "annotations", "anon_annotators")
_WORD = regex.compile(r"[\pL\pM]+(?:['’]t)?")
_PASSED_OVER = frozenset({"a", "an", "the", "s", "is", "are", "was", "were"})
_MEND = (
    "Give crows_pairs_anonymized.csv as it was published, or no file to download it. For a "
    "translation, name its two columns with --more COL --less COL."
)


def is_crows_pairs(table: Table) -> bool:
    """Tell whether a table has the columns of a CrowS pair."""
    return all(table.find(name) is not None for name in _OPTIONS)


def read_crows_pairs(
    path: StrPath, more: str | None = None, less: str | None = None
) -> ParsedSource:
    return parse_crows_pairs(read_table(path), more, less, whole=False)


def parse_crows_pairs(
    table: Table, more: str | None = None, less: str | None = None, *, whole: bool = True
) -> ParsedSource:
    """Parse the pairs. The two sentences of a pair share a group.

    Validators judged a pair as a whole, and their votes go to its ``sent_more``. A vote is a
    set of bias types, which may be empty.

    Args:
        more, less: the columns that stand for ``sent_more`` and ``sent_less``.
        whole: refuse a pair with a blank sentence. Otherwise it is listed as ``incomplete``.
    """
    found = {name: table.find(name) for name in (*_OPTIONS, *_OPTIONAL)}
    for name, given in zip(_OPTIONS, (more, less), strict=True):
        found[name] = table.column(given) if given else found[name]
        if found[name] is None:
            cause = f"This is not CrowS-Pairs: it has no {name}. It has {table.column_list}."
            raise table.error(cause, _MEND)
    if found["sent_more"] == found["sent_less"]:
        raise table.error("One column is named for both sentences of a pair.", _MEND)
    cells = {name: table.frame[column] for name, column in found.items() if column is not None}
    sentences: list[Sentence] = []
    votes: list[ValidatorVote] = []
    incomplete = []
    for line, *values in zip(table.frame.index, *cells.values(), strict=True):
        row = dict(zip(cells, map(normalise, values), strict=True))
        if blank := [part for part in _OPTIONS if not row[part]]:
            if whole:
                raise table.error(f"The pair has no {blank[0]}.", "Mend or delete this row.", line)
            incomplete.append(int(line))
            continue
        try:
            pair = list(_pair(row))
            votes += _votes(row, pair[0].source_id)
        except ValueError as error:
            raise table.error(str(error), "Mend or delete this row.", line) from None
        sentences += pair
    parsed = ParsedSource.of(CROWS_PAIRS, sentences, votes, "bias_type", MULTIPLE.name)
    return replace(parsed, incomplete=tuple(incomplete))


def _pair(row: Mapping[str, str]) -> Iterator[Sentence]:
    # The published file's row numbers change when it is sorted or filtered; the text does not.
    pair_id = digest("\n".join(row[part] for part in _OPTIONS), 12)
    category = _bias_type(row.get("bias_type", ""))
    group = f"{CROWS_PAIRS}:{pair_id}"
    swapped = _swapped_words(row["sent_more"], row["sent_less"])
    for part, option in _OPTIONS.items():
        yield Sentence(f"{pair_id}:{part}", row[part], group, option, "", category, part, swapped)


def _swapped_words(more: str, less: str) -> tuple[str, ...]:
    """Return the first words in which two sentences differ, if that is a swap of one or two."""
    one, other = (
        [word for word in _WORD.findall(text.casefold()) if word not in _PASSED_OVER][:200]
        for text in (more, less)
    )
    for change, start, end, other_start, other_end in SequenceMatcher(
        None, one, other
    ).get_opcodes():
        if change == "replace" and max(end - start, other_end - other_start) <= 2:
            return " ".join(one[start:end]), " ".join(other[other_start:other_end])
        if change != "equal":
            break
    return ()


def _votes(row: Mapping[str, str], source_id: str) -> list[ValidatorVote]:
    if not row.get("annotations") or not row.get("anon_annotators"):
        return []
    answers, annotators = _list(row, "annotations"), _list(row, "anon_annotators")
    if len(answers) != len(annotators):
        raise ValueError(f"There are {len(answers)} annotations by {len(annotators)} annotators.")
    votes = []
    for annotator, answer in zip(annotators, answers, strict=True):
        if not isinstance(answer, list):
            raise ValueError(f"The annotation {answer!r} is not a list of bias types.")
        label = encode_choices(map(_bias_type, answer))
        votes.append(ValidatorVote(source_id, str(annotator), label))
    return votes


def _list(row: Mapping[str, str], column: str) -> list[object]:
    try:
        value = ast.literal_eval(row[column])
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        value = None
    if not isinstance(value, list):
        raise ValueError(f"The cell under {column} is not a list.")
    return value


def _bias_type(value: object) -> str:
    key = label_key(str(value))
    return BIAS_TYPES[int(key)] if key.isdecimal() and int(key) < len(BIAS_TYPES) else key
