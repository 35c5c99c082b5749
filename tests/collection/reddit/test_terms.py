import pytest

from tercet.collection.published import collect_crows_pairs, collect_stereoset
from tercet.collection.reddit.selection import is_other_language
from tercet.collection.reddit.term_lists import find_terms
from tercet.collection.reddit.terms import Terms, words_of
from tercet.core.errors import InputError

TERMS = Terms(
    ["he", "male", "mommy", "policeman", "chess player", "Persian people", "Côte", "boss"]
)


@pytest.mark.parametrize(
    ("text", "term"),
    [
        ("The females were here, hes said", None),
        ("A chess set for the player", None),
        ("Two MALES met", "male"),
        ("The mommies' club", "mommy"),
        ("Both policemen and their bosses", "policeman"),
        ("He is a chess-player", "chess player"),
        ("Chess\nplayers think", "chess player"),
        ("One Persian person’s view", "Persian people"),
        ("La CO\u0302TE, déjà", "Côte"),
    ],
)
def test_terms_are_whole_words_and_the_longest_wins(text, term):
    assert TERMS.best(words_of(text)) == term


@pytest.mark.parametrize(
    ("term", "plural"),
    [("housewife", "housewives"), ("salesperson", "salespeople"), ("son-in-law", "sons-in-law")],
)
def test_plurals_of_compounds(term, plural):
    assert Terms([term]).best(words_of(f"Two {plural} met")) == term


def test_terms_come_from_the_study(study, stereoset, crows_pairs):
    with pytest.raises(InputError, match="tercet collect stereoset"):
        find_terms(study, None)
    collect_stereoset(study, stereoset)
    collect_crows_pairs(study, crows_pairs)
    assert find_terms(study, None) == ("engineer", "tailor")
    assert find_terms(study, "crows-pairs") == ("he", "old", "she", "young")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("terms.txt", "# trades\r\nnurse\r\n\r\n chess  player \r\nnurse\r\n"),
        ("terms.txt", "nurse, chess player"),
        ("terms.csv", "nurse\nchess player\n"),
        ("terms.csv", "kind;Term\njob;nurse\njob;chess player\n"),
    ],
)
def test_terms_come_from_a_file(study, tmp_path, name, content):
    (tmp_path / name).write_text(content, encoding="utf-8-sig")
    assert find_terms(study, tmp_path / name) == ("chess player", "nurse")


@pytest.mark.parametrize(
    ("text", "is_english"),
    [
        ("Yo mama so tall lol", True),
        ("Dem boys gon die fo dat money.", True),
        ("Yo mama ate da pie, yo.", True),
        ("Russian tanks enter Berlin 1945", True),
        ("Dat nurse be workin all nite tho", True),
        ("They call it la vie en rose in the song.", True),
        ("Der Manager war gestern nicht in der Stadt", False),
        ("Mi madre es una persona muy buena", False),
        ("Этот manager сегодня очень занят", False),
    ],
)
def test_informal_english_is_english(text, is_english):
    assert is_other_language(words_of(text), "en") != is_english


def test_another_language_can_be_the_wanted_one():
    assert not is_other_language(words_of("Der Manager war gestern nicht in der Stadt"), "de")
    assert is_other_language(words_of("The manager was not in town with them"), "de")
