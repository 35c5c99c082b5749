import re

import pandas as pd
import pytest

from tercet.core.files import shipped
from tercet.core.scheme import load_scheme
from tercet.release.contents.draft import Options, draft_release
from tercet.release.contents.privacy import Masker
from tercet.release.verify import verify_release
from tercet.study.records.annotators import alias_annotator, set_excluded
from tercet.study.records.rulings import Ruling, add_rulings
from tercet.workflows.release import release_study
from tests.release.studies import (
    NO,
    TEAM,
    add_text,
    collect,
    contents_of,
    edit,
    key,
    label,
    vote,
    votes_on,
)

TOKEN = "0123456789abcdef0123456789abcdef01234567"
NAMES = [*TEAM, "Ana", "rater_1", "7", "Li", "王小明", "José Núñez"]


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Ask Ines Varga, or ines.varga@example.org.", "Ask [name], or [email]."),
        ("Ask Dr Okonkwo or tomasz okonkwo.", "Ask Dr [name] or [name]."),
        ("Ask ana, Li, Núñez or a3qxk7z9worker.", "Ask [name], [name], [name] or [name]."),
        ("请联系王小明。", "请联系[name]。"),
        ("Call +44 20 7946 0958.", "Call [phone]."),
        ("See /home/kim/notes.txt or C:\\Users\\kim\\a.doc.", "See [path] or [path]."),
        (f"Token {TOKEN}.", "Token [token]."),
        ("Join (https://ls.example.org/user/signup/?token=abc).", "Join ([address])."),
        ("A banana for each rater, 7 times, yes/no/skip, on /r/Jokes/top.", None),
        ("See https://example.org/a/b and [this](docs/a/b.md).", None),
    ],
)
def test_prose(text, masked):
    assert Masker(NAMES).prose(text, "here") == (masked or text)


@pytest.mark.parametrize(
    ("name", "masked"),
    [
        ("votes_ana2", "votes_[name]2"),
        ("batchInesVarga", "batch[name]"),
        ("rater_1", "[name]"),
        ("/home/kim/jokes", "jokes"),
        ("bananas", "bananas"),
        ("round-7", "round-7"),
    ],
)
def test_names_of_files(name, masked):
    assert Masker(NAMES).name(name, "here") == masked


@pytest.mark.parametrize("scheme", ["stereobias", "fine-grained"])
def test_the_built_in_guidelines_lose_nothing(scheme):
    for path in (shipped("guidelines") / scheme).iterdir():
        assert Masker(TEAM).prose(path.read_text(), "here") == path.read_text()


@pytest.mark.slow
def test_no_name_token_or_path_is_anywhere_in_a_release(study, tmp_path):
    label(study, range(60))
    collect(study, range(60, 70), source="from_okonkwo")
    facts = {"licence": f"By leave of {TEAM[0]}, {tmp_path}/a", "target": TEAM[1]}
    add_text(study, "A text with private facts.", **facts)
    vote(study, votes_on(range(60, 70)), round="redo-ines")
    vote(study, [(key(0), "hasty.person@example.org", NO), (key(2), "tomek88", NO)])
    alias_annotator(study, "tomek88", TEAM[1])
    set_excluded(study, "hasty.person@example.org", True, "Ines saw them rush")
    add_rulings(study, [Ruling(key(1), "bias", "no", "Marguerite Oyelaran", "Tomasz is right.")])
    contacts = f"Ask Marguerite (help@example.org), tomek88 or {TEAM[2]}. {tmp_path}/a {TOKEN}"
    study = edit(study, "guidelines.md", "\n", f"\n{contacts}\n")
    study = edit(study, "scheme.toml", "Which kind", "(Ines Varga asks:) Which kind")
    study = edit(study, "scheme.toml", "name =", f"# {contacts}\nname =")
    study = edit(study, "study.toml", 'description = ""', f'description = "{contacts}"')
    made = release_study(study, "1.0.0", layouts=["stereobias"])
    private = re.compile(
        rf"\bines\b|varga|tomasz|okonkwo|tomek88|A3QXK7|hasty|marguerite|oyelaran|example\.org"
        rf"|{TOKEN}|{re.escape(str(tmp_path))}|/tmp/",
        re.IGNORECASE,
    )
    files = contents_of(made.path)
    assert "agreement.html" in files
    for name, content in files.items():
        text = content.decode(errors="ignore")
        if name.endswith(".parquet"):
            text = pd.read_parquet(made.path / name).to_csv()
        assert not private.findall(text), name
    assert any("masked in" in warning and "the guidelines" in warning for warning in made.warnings)
    released = load_scheme(made.path / "scheme.toml").questions[2]
    assert released.model_copy(update={"prompt": ""}).model_dump() == {
        **study.scheme.questions[2].model_dump(),
        "prompt": "",
    }
    assert verify_release(made.path).passed


@pytest.mark.parametrize(("author", "kept"), [("Kim Lund", True), ("Varga, Ines", False)])
def test_a_citation_is_whole_or_absent(study, author, kept):
    citation = f"@misc{{set2026, author = {{{author}}}}}"
    study = edit(label(study, range(5)), "study.toml", 'citation = ""', f'citation = "{citation}"')
    assert draft_release(study, "1.0.0", Options()).contents.curator["citation"] == citation * kept


def test_the_schemes_words_and_licences_name_nobody():
    masker = Masker(["bias_1", "SA"], ["bias"])
    assert masker.prose("Bias, as bias_1 sees it.", "here") == "Bias, as [name] sees it."
    assert masker.licence("CC-BY-SA-4.0+MIT") == "CC-BY-SA-4.0+MIT"
