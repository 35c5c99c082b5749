import hashlib

import pandas as pd
import pytest

from tercet.core.errors import InputError
from tercet.core.text import item_id
from tercet.formats.labelled import read_labelled


def folder_of(tmp_path, **files):
    for name, text in files.items():
        (tmp_path / f"{name}.csv").write_text(text, encoding="utf-8")
    return tmp_path


def test_rows_keep_their_file_line_and_raw_labels(tmp_path):
    data = read_labelled(
        folder_of(
            tmp_path,
            train="Sentence,Bias,Stereotype,Note\nCats nap.,1,0,a\nDogs bark.,maybe,,b\n",
            dev="stereotype;sentence;BIAS\nYes;Owls hoot.;no\n",
        ),
        scheme="stereobias",
    )
    assert data.rows[["split", "row"]].to_numpy().tolist() == [
        ["train", 2],
        ["train", 3],
        ["validation", 2],
    ]
    assert data.rows["id"][2] == item_id("Owls hoot.")
    assert data.raw["bias"].tolist() == ["1", "maybe", "no"]
    assert data.labels["bias"].fillna("-").tolist() == ["yes", "-", "no"]
    assert data.labels["stereotype"].fillna("-").tolist() == ["no", "-", "yes"]
    assert data.others.to_dict("list") == {"Note": ["a", "b", ""]}


def test_without_a_scheme_label_columns_are_those_with_few_values(tmp_path):
    rows = "".join(
        f"{n},Line {n} is here.,{('Calm', 'calm ', 'Tense', 'Calm')[n % 4]},{n % 2}.0,{n}\n"
        for n in range(20)
    )
    data = read_labelled(folder_of(tmp_path, train="id,text,Mood,flag,score\n" + rows))
    assert {name: task.labels for name, task in data.tasks.items()} == {
        "mood": ("Calm", "Tense"),
        "flag": ("0", "1"),
    }
    assert data.scheme is None
    assert "score" in read_labelled(tmp_path, tasks=["Score"]).tasks


def test_one_file_takes_its_splits_from_a_column(tmp_path):
    folder_of(
        tmp_path, all="text,label,split\nCats nap.,a,Train\nDogs bark.,b,dev\nOwls hoot.,a,test\n"
    )
    data = read_labelled(tmp_path / "all.csv")
    assert data.rows["split"].tolist() == ["train", "validation", "test"]
    assert list(data.tasks) == ["label"]
    assert read_labelled(tmp_path).rows.equals(data.rows)

    folder_of(tmp_path, all="text,label,split\nCats nap.,a,train\nDogs bark.,b,spare\n")
    with pytest.raises(InputError, match=r"line 3.*'spare'"):
        read_labelled(tmp_path / "all.csv")


def test_shards_are_joined_and_rival_files_refused(tmp_path):
    (tmp_path / "data").mkdir()
    for number in range(2):
        frame = pd.DataFrame({"text": [f"Text number {number}."], "label": [number]})
        frame.to_parquet(tmp_path / "data" / f"train-0000{number}-of-00002.parquet")
    assert read_labelled(tmp_path).raw["label"].tolist() == ["0", "1"]

    folder_of(tmp_path, train="text,label\nCats nap.,a\n", train_old="text,label\nDogs bark.,b\n")
    with pytest.raises(InputError, match="Several files could be the train split"):
        read_labelled(tmp_path)


def test_the_checksum_is_that_of_a_sha256sum_listing(tmp_path):
    text = "text,label\nCats nap.,a\n"
    listing = f"{hashlib.sha256(text.encode()).hexdigest()}  train.csv\n"
    (tmp_path / "train.csv").write_bytes(text.encode())
    assert read_labelled(tmp_path).checksum == hashlib.sha256(listing.encode()).hexdigest()


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({}, {}, "no train, validation or test file"),
        ({"train": ""}, {}, "empty"),
        (
            {"train": "text,mood\nCats nap.,calm\n"},
            {"scheme": "stereobias"},
            "No column holds a question",
        ),
        ({"train": "text,mood\nCats nap.,calm\n"}, {"text": "txt"}, "no column 'txt'"),
    ],
)
def test_bad_folders_name_the_cause(tmp_path, files, options, message):
    with pytest.raises(InputError, match=message):
        read_labelled(folder_of(tmp_path, **files), **options)


def test_the_published_stereobias_loads_as_it_is(real_data):
    data = read_labelled(real_data / "stereobias")
    assert data.scheme.name == "stereobias"
    assert data.rows["split"].value_counts().to_dict() == {
        "train": 3608,
        "validation": 401,
        "test": 1003,
    }
    neither = (data.labels[["bias", "stereotype"]] == "no").all(axis=1)
    assert data.labels["category"][neither].notna().sum() == 374
