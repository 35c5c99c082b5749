import pytest

from tercet.core.errors import InputError
from tercet.core.scheme import built_in_schemes, load_scheme

GOOD = 'name = "own"\n[[questions]]\nname = "tone"\nlabels = ["calm", "cross"]\n'
SECOND = '[[questions]]\nname = "why"\nlabels = ["work", "home"]\n'
RULE = '[[rules]]\nname = "mood"\nlabels = ["good", "bad"]\n'


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "own.toml").write_bytes(text.encode(encoding))
    return load_scheme(tmp_path / "own.toml")


def test_built_in_schemes_know_the_published_spellings():
    assert built_in_schemes() == ["bias-explained", "fine-grained", "stereobias"]
    scheme = load_scheme("stereobias")
    assert (
        scheme.question("Category").canonical("Socio-economical status") == "socio-economic status"
    )
    assert [scheme.question("bias").canonical(x) for x in ("1.0", " NO", "maybe")] == [
        "yes",
        "no",
        None,
    ]
    assert load_scheme("fine-grained").find("explicit stereotype").name == "intentional"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_scheme_saved_by_notepad(tmp_path, encoding):
    assert load(tmp_path, GOOD.replace("\n", "\r\n"), encoding) == load(tmp_path, GOOD)


def test_multiple_choice_is_one_label_however_it_is_written(tmp_path):
    question = load(tmp_path, GOOD + 'kind = "multiple"').question("tone")
    written = ("cross; Calm", "calm|cross", "['cross', 'calm']", "calm, cross, calm")
    assert {question.canonical(cell) for cell in written} == {'["calm", "cross"]'}
    assert (question.canonical("[]"), question.canonical("calm; sad")) == ("[]", None)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name = ", "not valid TOML"),
        (GOOD + 'lables = ["a"]', "lables: there is no such setting"),
        (GOOD.replace('"cross"', '"Calm "'), "stands for two labels"),
        (GOOD.replace("tone", "text"), "taken by a column"),
        (GOOD.replace("tone", "my tone"), "may hold only"),
        (GOOD + 'aliases = { sad = ["0"] }', "'sad', not a label"),
        (GOOD + SECOND.replace("why", "Tone"), "names two questions"),
        (GOOD + 'asked_when = { any = { why = "work" } }\n' + SECOND, "no earlier question"),
        (GOOD + SECOND + 'asked_when = { any = { tone = "sad" } }', "no label of 'tone'"),
        (GOOD + RULE + 'cases = [{ when = { tone = "calm" }, label = "good" }]', "last case"),
        (GOOD + '[wording]\nsumbit = "x"', "sumbit: there is no such setting"),
        (GOOD + '[wording]\nonly_if = "Si {conditon}"', "same {placeholders}"),
        (GOOD + '[wording]\nsheet_items = "a/b"', "name worksheets"),
        (GOOD + '[wording]\nnames = { tone = "Skip" }', "two columns one heading"),
    ],
)
def test_a_broken_scheme_names_its_fault(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause) as caught:
        load(tmp_path, text)
    assert "own.toml" in str(caught.value)


def test_a_mistyped_name_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'stereobias'"):
        load_scheme("stereo-bias")
