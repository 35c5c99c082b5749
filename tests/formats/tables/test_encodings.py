"""``--encoding`` and ``--blank`` reach the reader from every command."""

import codecs

import pytest

import tercet
from tercet.core.errors import InputError
from tercet.core.toml import read_prose
from tercet.formats.tables import read_json, read_table, read_text, reading_as

CZECH = "Příliš žluťoučký kůň"
TEXTS = [f"{CZECH} {word} {number}" for number in range(20) for word in ("běží", "spí")]
LABELLED = "text,label\n" + "".join(f"{t},{'ne' if 'spí' in t else 'ano'}\n" for t in TEXTS)
VOTES = "text,annotator,bias\n" + "".join(
    f"{text},{name},{'no' if 'spí' in text else 'yes'}\n" for text in TEXTS for name in "ab"
)


def saved(path, text, encoding="cp1250"):
    path.write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize("read", [read_table, read_text, read_json, read_prose])
@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
def test_a_code_page_stops_every_reader_at_its_line(tmp_path, read, mark, end):
    (tmp_path / "a.csv").write_bytes(mark + end.join([b"text", b"ok", b"\xe9t\xe9"]))
    with pytest.raises(InputError, match="not valid UTF-8") as refusal:
        read(tmp_path / "a.csv")
    assert refusal.value.row == 3


@pytest.mark.parametrize("encoding", ["cp1250", "utf-8-sig", "utf-16"])
def test_a_byte_order_mark_outranks_the_given_encoding(tmp_path, encoding):
    with reading_as("cp1250"):
        table = read_table(saved(tmp_path / "a.csv", LABELLED, encoding))
    assert table.frame["text"].tolist() == TEXTS


@pytest.mark.parametrize("name", ["czech", "rot13", "hex"])
def test_an_unknown_encoding_is_refused(cli, tmp_path, name):
    done = cli("agree", saved(tmp_path / "a.csv", VOTES), "--encoding", name, status=2)
    assert f"There is no encoding {name!r}" in done.err


@pytest.mark.parametrize(
    ("command", "content"),
    [
        (["agree"], VOTES),
        (["aggregate", "--out", "out.csv"], VOTES),
        (["import"], VOTES),
        (["import"], LABELLED.replace("label", "bias").replace("ano", "yes").replace("ne", "no")),
        (["collect", "file"], LABELLED),
        (["audit", "--no-label-errors"], LABELLED),
        (["train", "--folds", "2"], LABELLED),
    ],
    ids=["agree", "aggregate", "import votes", "import gold", "collect", "audit", "train"],
)
def test_a_command_asks_for_the_encoding_and_takes_it(cli, study, monkeypatch, command, content):
    monkeypatch.chdir(study.path)
    path = saved(study.path.parent / "a.csv", content)
    refusal = cli(*command, path, status=2).err
    assert "line 2" in refusal
    assert "--encoding" in refusal
    cli(*command, path, "--encoding", "cp1250")
    if command[0] in ("import", "collect"):
        assert sorted(tercet.study_items(study)["text"]) == sorted(TEXTS)


def test_a_round_opens_from_a_file_in_a_code_page(cli, study, tmp_path):
    path = saved(tmp_path / "a.csv", LABELLED)
    tercet.collect_file(study, path, encoding="cp1250")
    opening = ["round", "open", "--via", "sheets", "--team", "a,b,c", "--dry-run", "--from", path]
    assert "40 items" in cli("--study", study.path, *opening, "--encoding", "cp1250").out


def test_a_blank_value_is_no_text_and_no_group(study, tmp_path):
    path = saved(tmp_path / "a.csv", "text,pair_id\nA cat sat.,NA\nNA,NA\nDogs run far.,NA\n")
    assert tercet.collect_file(study, path, blanks=["NA"]).new == 2
    assert tercet.study_items(study)["group"].nunique() == 2
