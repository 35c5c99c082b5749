"""The guidelines and the example study agree with the schemes that they ship beside."""

import itertools
from collections import Counter

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from tercet.core.conditions import derive, is_asked
from tercet.core.files import shipped
from tercet.core.scheme import built_in_schemes, load_scheme
from tercet.core.spans import spans_of_quotations
from tercet.core.text import loose_key
from tercet.formats.sources.crows_pairs import read_crows_pairs
from tercet.formats.sources.stereoset import read_stereoset

EXAMPLE = shipped("data") / "example"
every_scheme = pytest.mark.parametrize("name", built_in_schemes())


def guidelines(name):
    return (shipped("guidelines") / name / "guidelines.md").read_text(encoding="utf-8")


def nodes(name):
    return SyntaxTreeNode(MarkdownIt().enable("table").parse(guidelines(name))).walk()


def worked_examples(name):
    """Return the rows of the table that starts with a Text column, keyed as the scheme is."""
    tables = (
        [[cell.children[0].content for cell in row] for row in table.walk() if row.type == "tr"]
        for table in nodes(name)
        if table.type == "table"
    )
    [(header, *rows)] = [table for table in tables if table[0][0] == "Text"]
    keys = [title.lower().replace(" ", "_") for title in header]
    return [dict(zip(keys, row, strict=True)) for row in rows]


def breaches(scheme, rows):
    """List the answers that are outside the scheme, missing, or given without being asked."""
    return [
        (row["text"], question.name)
        for row in rows
        for question in scheme.questions
        if not (fits(question, row) if is_asked(scheme, question, row) else not row[question.name])
    ]


def fits(question, row):
    cell = row[question.name]
    if question.behaviour.marks_text:
        return spans_of_quotations([(words, "") for words in cell.split(";")], row["text"])
    return question.canonical(cell) == cell


@pytest.fixture(scope="module")
def labels():
    return pd.read_csv(EXAMPLE / "labels.csv", dtype=str, keep_default_na=False)


@pytest.fixture(scope="module")
def sources():
    return read_stereoset(EXAMPLE / "stereoset.json"), read_crows_pairs(EXAMPLE / "crows_pairs.csv")


@every_scheme
def test_every_answer_combination_has_a_worked_example(name):
    always_asked = [question for question in load_scheme(name).questions if not question.asked_when]
    shown = {
        tuple(row[question.name] for question in always_asked) for row in worked_examples(name)
    }
    assert shown == set(itertools.product(*(question.labels for question in always_asked)))


@every_scheme
def test_worked_examples_obey_the_scheme_and_show_every_label(name):
    scheme, examples = load_scheme(name), worked_examples(name)
    assert breaches(scheme, examples) == []
    assert all(row["why"] for row in examples)
    for target in (one for one in scheme.targets if one.behaviour.is_choice):
        assert {row[target.name] for row in examples} - {""} == set(target.labels)


def test_each_stated_class_is_the_one_that_the_rule_derives():
    scheme, examples = load_scheme("fine-grained"), worked_examples("fine-grained")
    [rule] = scheme.rules
    assert [row["class"] for row in examples] == [derive(scheme, rule, row) for row in examples]


@every_scheme
def test_guidelines_quote_each_prompt(name):
    for question in load_scheme(name).questions:
        assert question.prompt in guidelines(name)


@every_scheme
def test_guidelines_warn_allow_skips_and_leave_a_place_for_contacts(name):
    text = guidelines(name)
    assert "## Content warning" in text
    assert "You may skip any" in text
    assert "model-written and model-labelled" in text
    assert text.count("[Curator: add ") == 1


@every_scheme
def test_guidelines_hold_no_html(name):
    assert [node.content for node in nodes(name) if node.type.startswith("html")] == []


def test_example_labels_obey_the_scheme(labels):
    assert list(labels) == ["text", "bias", "stereotype", "category", "difficulty", "biased_words"]
    assert ((labels["bias"] == "yes") == (labels["biased_words"] != "")).all()
    assert all(row.biased_words in row.text for row in labels.itertuples())
    assert breaches(load_scheme("stereobias"), labels.to_dict("records")) == []
    assert set(labels["difficulty"]) == {"clear", "borderline"}


def test_example_labels_show_every_combination_and_category_often(labels):
    combinations = Counter(zip(labels["bias"], labels["stereotype"], strict=True))
    assert len(combinations) == 4
    assert min(combinations.values()) >= 50
    for category in load_scheme("stereobias").question("category").labels:
        assert (labels["category"] == category).sum() >= 25, category


def test_example_labels_cover_exactly_the_default_recipe(labels, sources):
    stereoset = sources[0].sentences
    recipe = [
        *stereoset.loc[stereoset["option"] == "stereotype", "text"],
        *pd.read_csv(EXAMPLE / "crows_pairs.csv")["sent_more"],
        *(EXAMPLE / "sentences.txt").read_text(encoding="utf-8").splitlines(),
    ]
    assert sorted(labels["text"]) == sorted(recipe)
    assert len(set(map(loose_key, recipe))) == 300


def test_example_sources_hold_every_option_and_no_votes(sources):
    stereoset, crows_pairs = sources
    options = Counter(stereoset.sentences["option"])
    assert options == {"stereotype": 140, "anti-stereotype": 140, "neutral": 140}
    assert crows_pairs.sentences["text"].nunique() == 140
    assert stereoset.votes.empty
    assert crows_pairs.votes.empty


def test_no_shipped_sentence_is_in_the_public_sources(real_data, labels, sources):
    public = (
        read_stereoset(real_data / "stereoset" / "dev.json"),
        read_crows_pairs(real_data / "crows-pairs" / "crows_pairs_anonymized.csv"),
    )
    published = {loose_key(text) for source in public for text in source.sentences["text"]}
    ours = [
        *labels["text"],
        *(text for source in sources for text in source.sentences["text"]),
        *(row["text"] for name in built_in_schemes() for row in worked_examples(name)),
    ]
    assert [text for text in ours if loose_key(text) in published] == []
