"""The whole path, offline, on the example study. Each step is a public function."""

import json
import random
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tercet.annotation.adjudication import add_ruling, disputes
from tercet.annotation.importing.files import import_files
from tercet.collection.own_files import collect_file
from tercet.collection.published import collect_crows_pairs, collect_stereoset
from tercet.core.errors import StudyError
from tercet.core.files import StrPath, shipped, write_text
from tercet.core.items import items_of
from tercet.core.scheme import scheme_file
from tercet.core.text import word_bounds
from tercet.core.toml import read_prose
from tercet.formats.votes import Columns
from tercet.study.folder import (
    GUIDELINES_FILE,
    SCHEME_FILE,
    SETTINGS_FILE,
    Study,
    init_study,
    open_study,
)
from tercet.study.records.items import read_items
from tercet.workflows.agree import AgreementReport, agree, save_report
from tercet.workflows.release import Released, release_study

NOTICE = (
    "This is an example, not research data. A language model wrote the sentences, and they are "
    "model-labelled. The votes, and the answers of the model that is judged, are simulated from "
    "those labels: no person labelled anything."
)

# How often each simulated annotator departs from the example's label, on a clear sentence.
_ERROR_RATES = {"simulated-1": 0.03, "simulated-2": 0.05, "simulated-3": 0.09}
_BORDERLINE_ERROR_RATE = 0.25
# The model is as careful as the best of them, but sees stereotypes where there are none.
_MODEL, _MODEL_ERROR_RATE, _MODEL_FALSE_ALARMS = "simulated-model", 0.03, 0.4

_WORDS, _WORDS_PROMPT = "biased_words", "Which words show the bias?"
_WORDS_QUESTION = f"""
[[questions]]
name = "{_WORDS}"
kind = "spans"
prompt = "{_WORDS_PROMPT}"
labels = ["bias"]
asked_when = {{ all = {{ bias = "yes" }} }}
"""


@dataclass(frozen=True)
class Demo:
    """The example study, with its agreement, the path of its report, and its release."""

    study: Study
    agreement: AgreementReport
    report: Path
    release: Released


def run_demo(
    path: StrPath = "tercet-demo", *, progress: Callable[[str], None] | None = None
) -> Demo:
    """Collect, vote, measure, adjudicate and release the example study in a folder."""
    path, example, step = Path(path), shipped("data") / "example", progress or (lambda _: None)
    study = _example_study(path)
    step("Collecting the example sentences")
    stereoset = example / "stereoset.json"
    collect_stereoset(study, stereoset, source="example-contexts", context_apart=True)
    collect_crows_pairs(study, example / "crows_pairs.csv", source="example-pairs")
    collect_file(study, example / "sentences.txt", source="example-sentences")
    step("Importing three simulated annotators' votes, and a simulated model's answers")
    labels = _example_labels(study, example / "labels.csv")
    votes = _simulate_answers(study, labels)
    import_files(study, votes, round="simulated", columns=Columns(item="id", models=_MODEL))
    step("Measuring agreement")
    agreement = agree(study)
    report = save_report(study, agreement)
    step("Settling ties with the example's labels")
    for tie in disputes(study).itertuples():
        label = labels[tie.question][tie.item] or "others"
        reason = "Simulated: the example's label, or others where it gave none."
        add_ruling(study, tie.item, {tie.question: label}, by="simulated-senior", reason=reason)
    return Demo(study, agreement, report, release_study(study, "1.0.0", progress=progress))


def _example_study(path: Path) -> Study:
    """The scheme is stereobias, with one more question, on which words are marked."""
    if (path / SETTINGS_FILE).exists():
        if (study := open_study(path)).settings.notice == NOTICE:
            return study
        raise StudyError(
            "This folder holds a study of yours, or an earlier version's example, and the demo "
            "would add simulated votes to it.",
            "Name a new folder: `tercet demo DIR`.",
            path=path,
        )
    source = scheme_file("stereobias").parent
    more = {
        SCHEME_FILE: _WORDS_QUESTION,
        GUIDELINES_FILE: f"\n## Marking words\n\n{_WORDS_PROMPT} Mark the fewest that do.\n",
    }
    with tempfile.TemporaryDirectory() as scratch:
        for name, ending in more.items():
            write_text(Path(scratch, name), read_prose(source / name) + ending)
        return init_study(path, scheme=scratch, notice=NOTICE)


def _example_labels(study: Study, file: Path) -> pd.DataFrame:
    """Return the labels by item id. The file has each text joined to its context."""
    items = read_items(study)
    labels = pd.read_csv(file, keep_default_na=False).set_index("text")
    labels = labels.loc[[" ".join([*one.context.values(), one.text]) for one in items_of(items)]]
    return labels.set_axis(items["id"]).assign(text=items["text"].to_numpy())


def _simulate_answers(study: Study, labels: pd.DataFrame) -> pd.DataFrame:
    rng = random.Random(study.settings.seed)

    def answer(question: str, label: str, error_rate: float) -> str:
        if label and rng.random() >= error_rate:
            return label
        return rng.choice([one for one in study.scheme.question(question).labels if one != label])

    def marked(text: str, words: str) -> str:
        """People find the same place, and differ by a word on where it starts and ends."""
        if not words or (start := text.find(words)) < 0:
            return "[]"
        starts, ends = word_bounds(text)
        first, last = starts.index(start), ends.index(start + len(words))
        first = max(first - (rng.random() < 0.3), 0)
        last = min(last + (rng.random() < 0.3), len(ends) - 1)
        return json.dumps([{"start": starts[first], "end": ends[last], "label": "bias"}])

    rows = []
    for row in labels.itertuples():
        for annotator, usual in {**_ERROR_RATES, _MODEL: _MODEL_ERROR_RATE}.items():
            rate = _BORDERLINE_ERROR_RATE if row.difficulty == "borderline" else usual
            bias = answer("bias", row.bias, rate)
            is_eager = annotator == _MODEL and row.stereotype == "no"
            stereotype = answer(
                "stereotype", row.stereotype, _MODEL_FALSE_ALARMS if is_eager else rate
            )
            category = answer("category", row.category, rate) if "yes" in (bias, stereotype) else ""
            words = marked(row.text, row.biased_words) if bias == "yes" else ""
            rows.append((row.Index, row.text, annotator, bias, stereotype, category, words))
    questions = [one.name for one in study.scheme.questions]
    return pd.DataFrame(rows, columns=["id", "text", "annotator", *questions])
