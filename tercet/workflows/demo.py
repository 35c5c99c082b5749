"""The whole path, offline, on the example study. Each step is a public function."""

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
from tercet.core.files import StrPath, shipped
from tercet.study.folder import SETTINGS_FILE, Study, init_study
from tercet.workflows.agree import AgreementReport, agree, save_report
from tercet.workflows.release import Released, release_study

NOTICE = (
    "This is an example, not research data. A language model wrote the sentences, and they are "
    "model-labelled. The votes are simulated from those labels: no person labelled anything."
)

# How often each simulated annotator departs from the model's label, on a clear sentence.
_ERROR_RATES = {"simulated-1": 0.03, "simulated-2": 0.05, "simulated-3": 0.09}
_BORDERLINE_ERROR_RATE = 0.25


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
    is_study = (path / SETTINGS_FILE).exists()
    study = init_study(path, notice=NOTICE)
    if is_study and study.settings.notice != NOTICE:
        raise StudyError(
            "This folder holds a study of yours, and the demo would add simulated votes to it.",
            "Name a new folder: `tercet demo DIR`.",
            path=path,
        )
    step("Collecting the example sentences")
    collect_stereoset(study, example / "stereoset.json", source="example-contexts")
    collect_crows_pairs(study, example / "crows_pairs.csv", source="example-pairs")
    collect_file(study, example / "sentences.txt", source="example-sentences")
    step("Importing three simulated annotators' votes")
    labels = pd.read_csv(example / "labels.csv", keep_default_na=False).set_index("text")
    with tempfile.TemporaryDirectory() as scratch:
        votes = Path(scratch) / "example" / "simulated-votes.csv"
        votes.parent.mkdir()
        _simulate_votes(study, labels).to_csv(votes, index=False)
        import_files(study, votes, round="simulated")
    step("Measuring agreement")
    agreement = agree(study)
    report = save_report(study, agreement)
    step("Settling ties with the model's labels")
    for tie in disputes(study).itertuples():
        label = labels[tie.question][tie.text] or "others"
        reason = "Simulated: the model's label, or others where it gave none."
        add_ruling(study, tie.item, {tie.question: label}, by="simulated-senior", reason=reason)
    return Demo(study, agreement, report, release_study(study, "1.0.0", progress=progress))


def _simulate_votes(study: Study, labels: pd.DataFrame) -> pd.DataFrame:
    rng = random.Random(study.settings.seed)

    def answer(question: str, label: str, error_rate: float) -> str:
        if label and rng.random() >= error_rate:
            return label
        return rng.choice([one for one in study.scheme.question(question).labels if one != label])

    rows = []
    for row in labels.itertuples():
        for annotator, usual in _ERROR_RATES.items():
            rate = _BORDERLINE_ERROR_RATE if row.difficulty == "borderline" else usual
            bias = answer("bias", row.bias, rate)
            stereotype = answer("stereotype", row.stereotype, rate)
            category = answer("category", row.category, rate) if "yes" in (bias, stereotype) else ""
            rows.append((row.Index, annotator, bias, stereotype, category))
    return pd.DataFrame(rows, columns=["text", "annotator", "bias", "stereotype", "category"])
