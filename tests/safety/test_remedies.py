"""A user who meets a stop does what its message says, and gets through.

Each case in remedies/ starts with `## its title`, in a new study's folder that holds the files of
`prepare`. Its lines are:

    > NAME      save the lines up to the next mark as this file
    $ WORDS     run tercet. It must succeed, unless the next line is a stop
    ! WORDS     the command stops with these words, and leaves the store as it was
    = WORDS     the command's output holds these words
    @ ACTION    do one of `ACTIONS` by hand

`<6 rows: ROW>` repeats a row, with a number for each # and made-up words for each ~. `<tea>` is an
item's id, `<run in DIR>` the one run there, `<model bert>` a tiny model, and `<endpoint>` an
imitation of a model's server.

Stops that need a server, a browser or a particular export are followed beside their own tests.
"""

import json
import random
import re
import shlex
import shutil
from pathlib import Path

import pytest

import tercet
from tercet.cli.main import main
from tests.annotation.kit import NO, fill_sheet
from tests.collection import sources
from tests.modeling.conftest import tiny  # noqa: F401
from tests.modeling.samples import labelled_rows, write_splits
from tests.snapshots import dump
from tests.workflows.models.conftest import server  # noqa: F401

TEA = "The tea is hot."
PEOPLE = ("ana", "ben", "cem")


def prepare(folder):
    rows = labelled_rows(100).rename(columns={"Sentence": "text"}).rename(columns=str.lower)
    write_splits(folder / "data", rows, (60, 20, 20))
    votes = rows.merge(rows.head(3).assign(annotator=PEOPLE)["annotator"], how="cross")
    votes.to_csv(folder / "votes.csv", index=False)
    (folder / "texts.txt").write_text(f"{TEA}\nIt rained all day.\n")
    (folder / "stereoset.json").write_text(json.dumps(sources.stereoset_document()))
    (folder / "crows.csv").write_text(sources.crows_pairs_csv())
    reply = sources.comment(1, "The tailor in our town was always early.", parent_id="t3_s1")
    sources.write_dump(folder / "comments.zst", [reply])
    sources.write_dump(folder / "posts.zst", [sources.submission(1, "Who was early?")])


def made_up_words(seed):
    """Words that keep two texts from being near duplicates."""
    dice = random.Random(seed)
    return " ".join("".join(dice.choices("bdgklmnprst" + "aeiou" * 2, k=6)) for _ in range(4))


def fill(*paths):
    for path in paths:
        fill_sheet(path, lambda text: NO)


def copy(source, target):
    (shutil.copytree if Path(source).is_dir() else shutil.copy)(source, target)


def replace(path, old, new):
    text = Path(path).read_text(encoding="utf-8")
    assert old in text
    Path(path).write_text(text.replace(old, new), encoding="utf-8")


ACTIONS = {"fill": fill, "copy": copy, "move": shutil.move, "replace": replace}


def cases():
    for path in sorted(Path(__file__).with_name("remedies").glob("*.txt")):
        for case in path.read_text(encoding="utf-8").split("## ")[1:]:
            title, *parts = re.split(r"^([>$!=@]) ", case, flags=re.MULTILINE)
            steps = list(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))
            yield pytest.param(steps, id=f"{path.stem}: {title.strip()}")


@pytest.mark.slow
@pytest.mark.parametrize("steps", list(cases()))
def test_the_remedy_works(steps, study, request, monkeypatch, capsys):
    def filled_in(text):
        text = re.sub(r"<model (\S+)>", lambda m: str(request.getfixturevalue("tiny")(m[1])), text)
        text = re.sub("<endpoint>", lambda _: request.getfixturevalue("server").url, text)
        text = re.sub(r"<(\d+) rows: (.*)>", lambda m: numbered(m[2], int(m[1])), text)
        text = re.sub(r"<run in (\S+)>", lambda m: str(next(Path(m[1]).glob("*-*"))), text)
        return text.replace("<tea>", tercet.item_id(TEA))

    def numbered(row, count):
        return "\n".join(
            row.replace("#", str(n)).replace("~", made_up_words(f"{row} {n}")) for n in range(count)
        )

    marks = [mark for mark, _ in steps]
    assert "!" in marks
    assert marks[-1] == "="
    prepare(study.path)
    monkeypatch.chdir(study.path)
    said, stopped = "", None
    for (mark, text), following in zip(steps, [*marks[1:], ""], strict=True):
        text = filled_in(text)
        if mark == ">":
            name, _, content = text.partition("\n")
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(content + "\n", encoding="utf-8")
        elif mark == "@":
            action, *words = shlex.split(text)
            ACTIONS[action](*words)
        elif mark == "$":
            words, before = shlex.split(text), dump(study)
            if stopped and stopped[:2] == words[:2] and following != "!":
                added = [word for word in words if word.startswith("--") and word not in stopped]
                assert all(flag in said for flag in added), "the message did not name that flag"
            with pytest.raises(SystemExit) as end:
                main(words)
            said = " ".join(" ".join(capsys.readouterr()).split())
            stopped = words if following == "!" else None
            assert bool(end.value.code) == bool(stopped), f"{text}: {said}"
            assert not stopped or dump(study) == before
        else:
            assert text in said
