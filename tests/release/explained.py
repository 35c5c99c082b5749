"""Small studies with context, details, spans and written answers, and simulated votes."""

import pandas as pd

from tercet.core.spans import Span, mark
from tercet.study.folder import init_study
from tercet.study.records.items import Candidate, add_items
from tests.release.studies import TEAM, contents_of, sentence, vote

SCHEME = """
name = "explained"

[[questions]]
name = "biased"
labels = ["no", "yes"]

[[questions]]
name = "words"
kind = "spans"
labels = ["claim"]
asked_when.all = { biased = ["yes"] }

[[questions]]
name = "target"
kind = "text"
asked_when.all = { biased = ["yes"] }
"""


def new_study(folder):
    (folder / "scheme.toml").write_text(SCHEME)
    return init_study(folder / "study", scheme=folder / "scheme.toml")


def reply(number, source="own", source_id=""):
    """Two replies in a row share their context."""
    context = {
        "title": sentence(5_000 + number // 2 * 2),
        "parent": sentence(1_000 + number // 2 * 2),
    }
    details = {"forum": f"forum {number % 3}", "poster": f"poster{number}@example.org"}
    text = f"🙂 {sentence(number)}"
    return Candidate(text, source, source_id, context=context, item_details=details)


def marking(text, *quotations):
    starts = [text.index(words) for words in quotations]
    spans = [Span(at, at + len(one), "claim") for at, one in zip(starts, quotations, strict=True)]
    return mark(text, spans)[0]


def judge(study, candidate, words="often", targets=("clerks", "clerks", "poets")):
    """A text with the words is biased. The third annotator marks all of it."""
    add_items(study, [candidate])
    vote(study, _rows(candidate, words, targets))
    return candidate.item.id


def _rows(candidate, words, targets):
    text = candidate.text
    return [
        (
            candidate.item.id,
            name,
            ("yes", marking(text, text if name == TEAM[2] else words), target)
            if words in text
            else ("no", None, None),
        )
        for name, target in zip(TEAM, targets, strict=True)
    ]


def judge_all(study, candidates):
    add_items(study, candidates)
    targets = ("clerks", "clerks", "poets")
    vote(study, [row for one in candidates for row in _rows(one, "often", targets)])
    return study


def released_rows(folder):
    files = sorted(folder.glob("jsonl/*.jsonl"))
    rows = [pd.read_json(file, lines=True).assign(split=file.stem) for file in files]
    return pd.concat(rows).set_index("id")


def all_words(folder):
    """Return everything that can be read in a release."""
    return " ".join(
        str(pd.read_parquet(folder / name).to_dict("list"))
        if name.endswith(".parquet")
        else content.decode(errors="ignore")
        for name, content in contents_of(folder).items()
    )
