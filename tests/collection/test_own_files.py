import pytest

from tercet.collection.own_files import collect_file
from tercet.core.errors import InputError
from tercet.study.records.items import read_items, read_origins
from tercet.study.records.known_labels import read_known_labels
from tests.collection.sources import dropped, stored, texts

LINES = ['"Well, no," said Zoë; she left.', "007", "NA", "=1+1 is <b>two</b>"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("header", ["", "Sentence\r\n"])
def test_a_text_file_has_one_text_a_line(study, tmp_path, encoding, header):
    path = tmp_path / "mine.txt"
    path.write_bytes((header + "\r\n\r\n".join(LINES)).encode(encoding))
    collect_file(study, path, encoding="cp1252" if encoding == "cp1252" else None)
    assert texts(study) == sorted(LINES)


def test_a_table_saved_as_txt_is_a_table(study, tmp_path):
    (tmp_path / "mine.txt").write_text("id\ttext\n1\tFirst one, here.\n2\tSecond one.\n")
    collect_file(study, tmp_path / "mine.txt")
    assert texts(study) == ["First one, here.", "Second one."]


def test_columns_go_into_the_origin(study, tmp_path):
    path = tmp_path / "mine.csv"
    path.write_text(
        "ID;Sentence;Pair ID;Target;License\n"
        "a;Cats nap all day.;1;cats;MIT\nb;Dogs bark.;1.0;dogs;\n"
        "c;;2;;\nd;Dogs  bark.;;;\ne;Hens lay.;2;;\n"
    )
    collected = collect_file(study, path, source="pets", licence="CC0-1.0")
    assert dropped(collected) == {"blank": 1, "repeated text": 1}
    items = read_items(study).set_index("text")
    assert items["group"]["Cats nap all day."] == items["group"]["Dogs bark."]
    assert items["group"].nunique() == 2
    origins = read_origins(study).set_index("source_id")
    assert origins["licence"].to_dict() == {"a": "MIT"} | dict.fromkeys("bde", "CC0-1.0")
    assert (origins["target"]["a"], set(origins["source"])) == ("cats", {"pets"})
    before = stored(study)
    collect_file(study, path, source="pets", licence="CC0-1.0")
    assert stored(study) == before


def test_weak_labels_are_checked_against_the_scheme(cli, study, tmp_path):
    (tmp_path / "mine.txt").write_text("Rain fell at noon.\n")
    run = ("--study", study.path, "collect", "file", tmp_path / "mine.txt", "--weak-label")
    assert "Its labels are 'no', 'yes'" in cli(*run, "bias=maybe", status=2).err
    assert "names no question" in cli(*run, "no", status=2).err
    assert texts(study) == []
    cli(*run, "Bias=0")
    assert read_known_labels(study, "weak")[["question", "label"]].to_numpy().tolist() == [
        ["bias", "no"]
    ]


def test_a_fault_in_the_second_file_keeps_the_first_out(study, tmp_path):
    (tmp_path / "a.csv").write_text("words\nRain fell at noon.\n")
    (tmp_path / "b.csv").write_text("wording,n\nSnow fell at night.,1\n")
    with pytest.raises(InputError, match=r"b\.csv.*no column 'words'"):
        collect_file(study, [tmp_path / "a.csv", tmp_path / "b.csv"], text="words")
    assert texts(study) == []
