"""Studies with context, and in other languages, from public data to a release."""

import random

import pandas as pd
import pytest

import tercet

pytestmark = pytest.mark.slow

ABUSE = """
name = "abuse"
[[questions]]
name = "abusive"
labels = ["no", "yes"]
"""
TURNS = ["prev_agent", "prev_user", "agent"]


def test_convabuse_is_released_with_its_context(cli, real_data, tmp_path, monkeypatch):
    votes = pd.read_csv(real_data / "convabuse/ConvAbuseEMNLPfull.csv", dtype=str, na_filter=False)
    (tmp_path / "abuse.toml").write_text(
        ABUSE + 'columns = ["is_abuse.1"]\naliases = {no = ["1"], yes = ["0"]}\n'
    )
    cli("init", tmp_path / "study", "--scheme", tmp_path / "abuse.toml")
    monkeypatch.chdir(tmp_path / "study")
    item = [word for name in ("conv_id", *TURNS, "user") for word in ("--item", name)]
    context = [word for name in TURNS for word in ("--context", name)]
    file = real_data / "convabuse/ConvAbuseEMNLPfull.csv"
    cli("import", file, *item, *context, "--text", "user", "--label", "is_abuse.1")
    made = cli("release", "1.0.0", "--allow", "ties", "--json").json
    assert sum(made["splits"].values()) == 4185
    assert len(votes.drop_duplicates(["conv_id", *TURNS, "user"])) == 4185
    alpha = made["agreement"]["abusive"]["coefficients"]["krippendorff_alpha"]
    assert alpha["value"] == pytest.approx(0.6012, abs=5e-5)
    cli("verify", "releases/1.0.0")
    with_context = made["baselines"][0]["scores"]["abusive"]
    bare = cli("train", "releases/1.0.0", "--method", "linear", "--no-context", "--json")
    without = bare.json["scores"]["abusive"]
    print(made["splits"], made["overrides"], with_context, without, sep="\n")
    assert with_context["macro_f1"] != without["macro_f1"]
    assert min(with_context["ci"][0], without["ci"][0]) > without["majority_f1"]


@pytest.mark.parametrize(
    ("name", "columns", "language", "items"),
    [
        ("crows_french.csv", {}, "fr", 1462),
        (
            "IndiBias_v1_sample.csv",
            {"more": "sent_more_hindi", "less": "sent_less_hindi"},
            "hi",
            560,
        ),
    ],
)
def test_a_translation_is_released_with_a_baseline(
    real_data, tmp_path, name, columns, language, items
):
    """The simulated annotators say whether the pair is of the commonest bias type, nine times in
    ten. A baseline that could not read the script's words could not learn that."""
    (tmp_path / "own.toml").write_text(ABUSE.replace("abusive", "topic"))
    study = tercet.init_study(tmp_path / "s", scheme=tmp_path / "own.toml", notice="Simulated.")
    settings = study.path / "study.toml"
    settings.write_text(settings.read_text().replace('["en"]', f'["{language}"]'))
    study = tercet.open_study(study.path)
    tercet.collect_crows_pairs(study, real_data / "translations" / name, source="own", **columns)
    rows, dice = tercet.study_items(study), random.Random(0)
    truth = rows["bias_type"] == rows["bias_type"].mode()[0]
    votes = [
        (text, f"simulated-{n}", "yes" if is_it != (dice.random() < 0.1) else "no")
        for text, is_it in zip(rows["text"], truth, strict=True)
        for n in range(3)
    ]
    pd.DataFrame(votes, columns=["text", "annotator", "topic"]).to_csv(tmp_path / "v.csv")
    tercet.import_files(study, tmp_path / "v.csv")
    made = tercet.release_study(study, "1.0.0")
    score = made.baselines[0].scores["topic"]
    print(made.manifest.splits, score)
    assert sum(made.manifest.splits.values()) == items
    assert score.ci[0] > score.majority_f1 + 0.1
    assert tercet.verify_release(made.path).passed
    assert f"language:\n- {language}\n" in (made.path / "README.md").read_text()
