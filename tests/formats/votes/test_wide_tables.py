"""One column, file or worksheet per annotator."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tercet.core.errors import InputError
from tercet.core.scheme import load_scheme
from tercet.formats.votes import NoAnnotators, read_votes
from tests.formats.votes.support import SAMPLES, read, said, votes

ANA = "id,text,label\n1,Hello,yes\n2,Bye,no\n"
BEN = "Label,Text,ID\nno,Bye,2\nno,Hello,1\n"
VOTES = ["1/Ana/label/yes", "1/Ben/label/no", "2/Ana/label/no", "2/Ben/label/no"]


def people(files):
    return files.submissions.records["annotator"].cat.categories.tolist()


@pytest.mark.parametrize(
    "names",
    [
        *("ann1,ann2,ann3", "label_1,label_2,label_3", "Rater A,Rater B,Rater C", "r1,r2,r3"),
        *("coder_ana,coder_ben,coder_cem", "Ana,Ben,Cem", "A,B,C", "1,2,3", "美咲,Олег,Zoë"),
    ],
)
def test_annotators_are_found_and_gold_is_not_one(tmp_path, names):
    header = f"id,text,{names},gold,majority,gpt4,pred_1,pred_2,n_yes,label\n"
    files = read(tmp_path, header + "1,Hello,Y,Y,,Y,Y,N,Y,Y,2,Y\n2,Bye,,N,N,N,N,N,N,Y,0,N\n")
    first, second, third = names.split(",")
    expected = [
        f"1/{first}/label/Y",
        f"1/{second}/label/Y",
        f"2/{second}/label/N",
        f"2/{third}/label/N",
    ]
    assert votes(files) == sorted(expected)
    assert "not votes (gold, counts or predictions): 'gold', 'majority', 'gpt4'" in said(files)


@pytest.mark.parametrize(
    "names",
    [
        "bias_ann1,stereotype_ann1,bias_ann2,stereotype_ann2",
        "ann1_bias,ann1_stereotype,ann2_bias,ann2_stereotype",
        "Bias (Rater 1),Stereotype (Rater 1),Bias (Rater 2),Stereotype (Rater 2)",
        "bias_1,stereotype_1,bias_2,stereotype_2",
        "Ana bias,Ana stereotype,Ben bias,Ben stereotype",
        "bias_ana,stereotype_ana,bias_ben,stereotype_ben",
        "bias,stereotype,bias,stereotype",
    ],
)
def test_several_questions(tmp_path, names):
    content = f"id,{names},comment_1,comment_2\n1,yes,no,no,,hard,\n"
    for flags in ({}, {"annotators": names.split(",")} if names.count("bias,") < 2 else {}):
        files = read(tmp_path, content, load_scheme("stereobias"), **flags)
        answers = files.submissions.answers.astype(object).fillna("").to_dict("list")
        assert answers == {"bias": ["yes", "no"], "stereotype": ["no", ""]}
        assert len(people(files)) == 2


def test_columns_that_name_the_annotator_of_each_label(tmp_path):
    content = "id,worker_1,label_1,worker_2,label_2\n1,Ana,yes,Ben,no\n2,Ben,no,Ana,no\n"
    assert votes(read(tmp_path, content)) == VOTES


def test_numbers_are_votes_and_rows_are_items(tmp_path):
    files = read(tmp_path, "a,b,c\n1,1,2\n1,2,1\n2,1,1\n")
    assert [vote[-1] for vote in votes(files)] == list("112121211")
    assert "each line is an item" in said(files)


@pytest.mark.parametrize(
    "content",
    [
        "text,bias,stereotype\nHello,1,0\nBye,0,1\n",
        "text,toxic,offensive\nHello,1,0\nBye,0,1\n",
        "text,yes,no\nHello,1,2\nBye,2,1\n",
        "id,split,V,A,D\n1,train,3,3,2\n2,test,2,3,3\n",
        "id,V,A,D\n1,3,3,2\n1,2,3,3\n2,1,2,1\n2,2,2,2\n",
        "text,label,gold\nHello,1,0\nBye,0,1\n",
        "sentence1,sentence2,label\nThe bus is late.,The bus is here.,no\n",
    ],
)
def test_questions_and_counts_are_not_annotators(tmp_path, content):
    with pytest.raises(NoAnnotators):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,ann1,ann2,Maria\n1,Y,N,Y\n2,N,N,N\n", "--annotators ann1,ann2,Maria"),
        ("id,Ana,Ben,Cem\n1,yes,no,Y\n2,no,no,N\n3,yes,yes,Y\n", "'Cem' has other labels"),
        (
            "id,Ana,Ben,Cem,Dee\n"
            + "".join(
                f"{n},{','.join(votes)}\n"
                for n, votes in enumerate(
                    ["YYNY", "NYNN", "NYYY", "NNYN", "YNYY", "YNNN", *["YYYY", "NNNN"] * 2] * 5
                )
            ),
            "'Dee' always sides",
        ),
        ("id,Ana,Ben,Albert\n1,Y,N,Y\n2,N,Y,N\n", "'Albert' could be a person or a model"),
        ("s1,Y,N\ns2,Y,N\ns3,N,Y\ns4,N,N\ns5,Y,N\n", "agree no more than chance"),
    ],
)
def test_a_doubtful_column_stops_the_reading(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content)


@pytest.mark.parametrize("names", ["label_1,label_2,label_3", "Ana,Ben,Cem"])
def test_counts_beside_the_annotators_columns_do_not_take_their_place(tmp_path, names):
    grid = ["YYY", "NNN", "YYN", "NNN", "YYY", "NYN", "YYY", "NNN"]
    rows = [f"{n},{','.join(r)},{r.count('Y')},{r.count('N')}" for n, r in enumerate(grid)]
    files = read(tmp_path, "\n".join([f"id,{names},count_y,count_n", *rows]))
    assert people(files) == names.split(",")


def test_a_sparse_table_of_numbers_holds_no_counts(tmp_path):
    rows = ["0,,0,", ",2,,2", "3,3,,", ",,1,1", "2,,,2", ",0,0,", "3,,3,", ",1,,1"]
    assert len(votes(read(tmp_path, "\n".join(["a,b,c,d", *rows])))) == 16


def test_rows_are_annotators_where_the_columns_are_items(tmp_path):
    files = read(tmp_path, ",item1,item2\nAna,yes,no\nBen,no,no\n")
    assert votes(files) == [f"item{vote}" for vote in VOTES]


@pytest.mark.parametrize("header", ["unit{}", "s{}", "The bus number {} came early."])
def test_an_item_whose_label_no_other_has_is_kept(tmp_path, header):
    names = ",".join(map(header.format, range(5)))
    rows = [f"coder,{names},age", "ana,odd,good,bad,good,bad,31", "ben,odd,good,bad,bad,bad,45"]
    assert len(votes(read(tmp_path, "\n".join(rows)))) == 10


def test_remarks_above_a_table_with_no_header_drop_no_row(tmp_path):
    rows = (SAMPLES / "no_header.csv").read_text()
    with pytest.raises(InputError):
        read(tmp_path, f"Exported:,today\n\n{rows}")


def test_either_half_of_a_header_may_be_the_person(tmp_path):
    content = "id,ana_calm,ana_kind,ben_calm,ben_kind\n1,Y,Y,Y,N\n2,N,N,Y,N\n3,Y,Y,Y,Y\n"
    with pytest.raises(InputError, match="--annotators ana,ben"):
        read(tmp_path, content)
    assert list(read(tmp_path, content, annotators=["ana", "ben"]).kinds) == ["calm", "kind"]


def test_given_annotators_are_the_only_ones(tmp_path):
    content = "id,Ana,Ben,Cem\n1,yes,no,no\n2,no,no,no\n"
    assert votes(read(tmp_path, content, annotators=["ana", "ben"])) == VOTES


@pytest.mark.parametrize("names", [("Ana.csv", "Ben.tsv"), ("Ana/labels.csv", "Ben/labels.csv")])
def test_one_file_per_annotator(tmp_path, names):
    assert votes(read(tmp_path, dict(zip(names, (ANA, BEN), strict=True)))) == VOTES


def test_one_worksheet_per_annotator(tmp_path):
    sheets = {
        "Read me": ["x", "y"],
        "Ana": ["yes", "no"],
        "Ben": ["no", "no"],
        "Gold": ["no", "no"],
    }
    with pd.ExcelWriter(tmp_path / "round.xlsx") as book:
        for name, labels in sheets.items():
            pd.DataFrame({"id": [1, 2], "label": labels}).to_excel(book, sheet_name=name)
    files = read_votes(tmp_path / "round.xlsx")
    assert votes(files) == VOTES
    assert "'Gold' is passed over" in files.warnings[0]


def test_files_whose_ids_disagree_are_joined_on_the_text(tmp_path):
    files = read(tmp_path, {"Ana.csv": ANA, "Ben.csv": "id,text,label\n1,Bye ,no\n2,Hello,no\n"})
    assert votes(files)[2:] == ["Hello/Ana/label/yes", "Hello/Ben/label/no"]
    assert "stands on different texts" in " ".join(files.reading)


def test_a_round_in_a_files_name_is_no_part_of_the_annotator(tmp_path):
    again = "id,text,label\n1,Hello,no\n"
    files = read(tmp_path, {"Ana round 2.csv": again, "round1_Ana.csv": ANA, "round1_Ben.csv": BEN})
    assert votes(files) == ["1/Ana/label/no", *VOTES[1:]]
    assert files.submissions.records["round"].cat.categories.tolist() == ["1", "2"]


def test_each_person_may_head_the_labels_in_their_own_way(tmp_path):
    assert votes(read(tmp_path, {"Ana.csv": ANA, "Ben.csv": BEN.replace("Label", "Ben")})) == VOTES


def test_by_leaves_named_annotators_alone(tmp_path):
    others = "id,text,rater,label\n1,Hello,Ben,no\n2,Bye,Ben,no\n"
    assert votes(read(tmp_path, {"mine.csv": ANA, "others.csv": others}, by="Ana")) == VOTES


def test_one_persons_file_needs_a_name(tmp_path):
    with pytest.raises(NoAnnotators, match="--by NAME"):
        read(tmp_path, ANA)
    assert votes(read(tmp_path, ANA, by="Ana")) == VOTES[::2]


def test_splits_and_parts_of_a_data_set_are_never_annotators(tmp_path):
    with pytest.raises(NoAnnotators):
        read(tmp_path, {"train.csv": ANA, "my_test.csv": BEN})
    with pytest.raises(NoAnnotators):
        read(tmp_path, {"one.csv": ANA, "two.csv": "id,text,label\n1,Again,yes\n2,More,no\n"})


def test_a_copy_of_a_file_is_not_a_second_annotator(tmp_path):
    with pytest.raises(InputError, match="second copy"):
        read(tmp_path, {"Ana.csv": ANA, "Ben.csv": BEN, "Ana (1).csv": ANA})


def test_a_table_of_people_beside_one_persons_file_is_no_person(tmp_path):
    team = "id,text,Cem,Dee\n1,Hello,yes,yes\n2,Bye,no,no\n"
    with pytest.raises(InputError, match="'Cem', 'Dee', so they may be people"):
        read(tmp_path, {"Ana.csv": ANA, "team.csv": team})


def test_files_that_read_two_ways_stop(tmp_path):
    content = "id,Ana,Ben\n1,yes,no\n2,no,no\n"
    with pytest.raises(InputError, match=r"--annotators.*--label"):
        read(tmp_path, {"monday.csv": content, "friday.csv": content})


@settings(max_examples=15)
@given(
    st.lists(
        st.lists(st.sampled_from(["a", "b", "None", ""]), min_size=3, max_size=3),
        min_size=1,
        max_size=8,
    )
)
def test_every_layout_gives_the_same_votes(tmp_path_factory, grid):
    folder, names = tmp_path_factory.getbasetemp(), ["ann1", "ann2", "ann3"]
    grid = [["a", "b", "a"], *grid]
    cells = [(n, name, row[at]) for n, row in enumerate(grid) for at, name in enumerate(names)]
    wide = "id,ann1,ann2,ann3\n" + "".join(f"{n},{','.join(row)}\n" for n, row in enumerate(grid))
    long = "label,id,annotator\n" + "".join(f"{c},{n},{name}\n" for n, name, c in reversed(cells))
    apart = {
        f"{name}.csv": "id,label\n" + "".join(f"{n},{c}\n" for n, who, c in cells if who == name)
        for name in names
    }
    expected = sorted(f"{n}/{name}/label/{cell}" for n, name, cell in cells if cell)
    assert [votes(read(folder, files)) for files in (wide, long, apart)] == [expected] * 3
