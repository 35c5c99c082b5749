"""``--model`` beside a table with one column for each person."""

import pytest

from tests.formats.votes.support import read

TEXTS = ["The bus came early.", "My soup was cold.", "It rained all day.", "The tea is hot."]
PEOPLE, MODEL = ["good", "bad", "bad", "good"], ["bad", "bad", "good", "good"]


def table(header, *columns):
    return "\n".join([f"text,{header}", *map(",".join, zip(TEXTS, *columns, strict=True))])


def beside(header):
    return {"votes.csv": table(header, PEOPLE, PEOPLE, MODEL)}


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("judge", beside("Ana,Ben,judge")),
        ("gpt-4o", beside("bias_Ana,bias_Ben,bias_gpt-4o")),
        ("our model", beside("bias_ann1,bias_ann2,Our model: bias")),
        (
            "gpt-4o",
            {"votes.csv": table("Ana,Ben", PEOPLE, PEOPLE), "gpt-4o.csv": table("bias", MODEL)},
        ),
    ],
)
def test_a_model_answers_the_peoples_question(tmp_path, name, files):
    found = read(tmp_path, files, models=[name]).submissions
    (question,) = found.answers
    given = found.answers[question].astype(str).groupby(found.records["annotator"].astype(str))
    given = given.agg(list).to_dict()
    assert given.pop(name) == MODEL
    assert list(given.values()) == [PEOPLE, PEOPLE]


def test_a_judge_with_the_peoples_labels_does_not_say_who_voted(tmp_path):
    found = read(tmp_path, beside("Ana,Ben,judge")).submissions
    assert set(found.records["annotator"]) == {"Ana", "Ben", "judge"}
