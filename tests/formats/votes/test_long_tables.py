"""Tables with one row per vote."""

import pandas as pd
import pytest

from tercet.core.errors import InputError
from tercet.core.scheme import load_scheme
from tercet.core.votes import count_non_votes
from tercet.formats.votes import Columns, NoAnnotators, read_votes
from tercet.formats.votes.times import parse_seconds, parse_times
from tests.formats.votes.support import read, said, votes

STEREOBIAS = load_scheme("stereobias")
BODY = "1,Ana,yes\n1,Ben,no\n2,Ana,no\n2,Ben,no\n"
VOTES = ["1/Ana/label/yes", "1/Ben/label/no", "2/Ana/label/no", "2/Ben/label/no"]


@pytest.mark.parametrize(
    "header",
    ["item,annotator", "Task ID ,Worker ID", "id,rater", "question,worker", "post_id,user"],
)
def test_usual_headers_need_no_flags(tmp_path, header):
    assert votes(read(tmp_path, f"{header},label\n{BODY}")) == VOTES


def test_other_headers_stop_and_show_the_flags(tmp_path):
    content = f"thing,whom,label\n{BODY}"
    with pytest.raises(NoAnnotators, match="--annotator COL --label COL"):
        read(tmp_path, content)
    with pytest.raises(InputError, match="--item COL"):
        read(tmp_path, content, annotator="whom")
    with pytest.raises(InputError, match="no column 'who'"):
        read(tmp_path, content, annotator="who")
    assert votes(read(tmp_path, content, item="thing", annotator="whom")) == VOTES


@pytest.mark.parametrize(
    ("content", "flag"),
    [
        ("item,worker,reviewer,label\n1,a,x,Y\n1,b,x,N\n2,a,y,Y\n", "--annotator COL"),
        ("pair_a_id,pair_b_id,rater,label\n1,1,a,Y\n1,2,a,N\n2,1,a,Y\n", "--item COL"),
        ("id,rater,task,label\n1,a,bias,Y\n1,a,tone,N\n2,a,bias,Y\n", "--item COL"),
        ("item,rater,gold\n1,a,Y\n1,b,Y\n", "--label COL"),
    ],
)
def test_an_ambiguous_table_stops(tmp_path, content, flag):
    with pytest.raises(InputError, match=flag):
        read(tmp_path, content)


def test_a_frame_reads_like_a_file():
    wide = pd.DataFrame(
        {"ann1": [1, 2], "ann2": [1.0, None], "ann3": ["1", 2]}, pd.Index(["a", "b"], name="id")
    )
    long = wide.reset_index().melt("id", var_name="rater", value_name="label")
    expected = [*(f"a/ann{n}/label/1" for n in (1, 2, 3)), "b/ann1/label/2", "b/ann3/label/2"]
    assert (
        votes(read_votes(wide)) == votes(read_votes(long.astype({"rater": "category"}))) == expected
    )


def test_flags_that_contradict_each_other():
    with pytest.raises(InputError, match="does not go with"):
        Columns(annotators=["a", "b"], labels="label")


def test_the_authors_of_texts_are_not_annotators(tmp_path):
    with pytest.raises(NoAnnotators):
        read(tmp_path, "text,user,label\nHello,u1,yes\nBye,u2,no\nAgain,u1,no\n")


def test_an_id_for_each_vote_is_not_the_item(tmp_path):
    files = read(tmp_path, "id,text,rater,label\n1,NA,a,Y\n2,NA,b,N\n3,007,a,Y\n4,007,b,Y\n")
    assert files.items["text"].to_dict() == {"NA": "NA", "007": "007"}


def test_an_id_on_two_texts_is_an_error(tmp_path):
    with pytest.raises(InputError, match=r"line 3: .*'Bye'.*line 2.*'Hello'"):
        read(tmp_path, "item,text,rater,label\n1,Hello,a,Y\n1,Bye,b,N\n")


def test_questions_are_told_from_gold_and_from_facts_about_items_and_people(tmp_path):
    rows = [
        f"{i},{rater},{(i + n) % 2},{i * n % 3},{i % 2},{i % 2},{n + 30},web,t{i // 2}"
        for i in range(40)
        for n, rater in enumerate("abc")
    ]
    header = "item,rater,bias,tone,gold,checked,age,source,group\n"
    files = read(tmp_path, header + "\n".join(rows))
    assert list(files.kinds) == ["bias", "tone"]
    assert list(files.items.columns) == ["group", "source"]
    assert "passed over: 'checked', 'age'" in said(files)


def test_a_unanimous_question_in_a_small_file_is_kept(tmp_path):
    files = read(tmp_path, "item,rater,bias,stereotype\n1,a,no,no\n1,b,yes,no\n")
    assert list(files.kinds) == ["bias", "stereotype"]


def test_spellings_of_a_label_an_id_and_a_name_are_one(tmp_path):
    content = "item;rater;label\n1;Ana;Yes\n1.0;Ben;yes \n2 ;ana ;YES\n2;Ben;yes\n"
    assert votes(read(tmp_path, content)) == [v.rpartition("/")[0] + "/yes" for v in VOTES]
    content = "item;rater;label\n1;a;1\n1;b;1.0\n1;c;1,0\n2;a;2,5\n2;b;2.5\n3;a;10\n"
    labels = read(tmp_path, content).submissions.answers["label"]
    assert labels.cat.categories.tolist() == ["1", "2.5", "10"]


def test_none_is_a_label_and_na_is_what_the_user_says(tmp_path):
    content = "item,rater,label\n1,a,None\n1,b,NA\n2,a,\n"
    with pytest.raises(InputError, match="--blank NA"):
        read(tmp_path, content)
    assert votes(read(tmp_path, content, as_is="NA")) == ["1/a/label/None", "1/b/label/NA"]
    assert votes(read(tmp_path, content, blanks=["na"])) == ["1/a/label/None"]


@pytest.mark.parametrize(
    ("row", "warning"),
    [
        ("One,Cem,maybe", "'maybe' (1 vote, first in votes.csv, line 26)"),
        ("One,Cem,0.5", "'0.5' (1 vote"),
        ("Once,Cem,yes", "Only one annotator has 1 text (see votes.csv, line 26)"),
    ],
)
def test_rare_labels_and_lone_texts_are_pointed_out(tmp_path, row, warning):
    texts = ["One", *(f"T{n}" for n in range(11))]
    clean = "text,rater,label\n" + "".join(f"{text},Ana,yes\n{text},Ben,no\n" for text in texts)
    assert read(tmp_path, clean).warnings == []
    assert warning in " ".join(read(tmp_path, clean + row).warnings)


def test_the_latest_of_two_rows_counts_by_time(tmp_path):
    content = "item,rater,label,timestamp,seconds,comment,round\n"
    content += (
        "1,a,new,2025-01-02 10:00,4.5,sure,2\n1,a,old,2025-01-01 10:00,1:05,,2\n2,a,old,,,,10\n"
    )
    files = read(tmp_path, content)
    records = files.submissions.records
    assert votes(files) == ["1/a/label/new", "2/a/label/old"]
    assert count_non_votes(files.submissions, None) == {"replaced": 1}
    assert "1 earlier submission replaced, the first by 'a' in votes.csv, line 3" in said(files)
    assert (records["seconds"].tolist()[:2], records["comment"][0]) == ([4.5, 65], "sure")
    assert records["round"].cat.categories.tolist() == ["2", "10"]


def test_rows_marked_as_no_votes(tmp_path):
    content = (
        "item,rater,label,status,skip\n1,a,Y,done,\n1,b,Y,Rejected,\n1,c,N,done,x\n1,d,,done,\n"
    )
    files = read(tmp_path, content)
    assert count_non_votes(files.submissions, None) == {"empty": 1, "rejected": 1, "skipped": 1}


def test_a_label_with_no_annotator_is_an_error_and_a_footnote_is_not(tmp_path):
    assert votes(read(tmp_path, f"item,rater,label\n{BODY}Checked on Monday,,\n")) == VOTES
    with pytest.raises(InputError, match="line 6: There is a label with no annotator"):
        read(tmp_path, f"item,rater,label\n{BODY}3,,yes\n")


def test_one_row_per_answer_loses_no_vote_to_a_later_row(tmp_path):
    content = "item,rater,question,label\n1,a,bias,no\n1,a,Tone,calm\n1,b,tone,loud\n1,a,bias,yes\n"
    files = read(tmp_path, content)
    assert votes(files) == ["1/a/Tone/calm", "1/a/bias/yes", "1/b/Tone/loud"]
    assert count_non_votes(files.submissions, None) == {"replaced": 1}


def test_files_with_different_questions_make_one_submission(tmp_path):
    files = read(
        tmp_path,
        {
            "bias.csv": "item,rater,bias,seconds,comment\n1,a,yes,2,hard\n2,a,no,2,\n",
            "stereotype.csv": "item,rater,stereotype,skip,seconds\n1,a,no,,3\n2,a,,x,1\n",
        },
    )
    assert votes(files) == ["1/a/bias/yes", "1/a/stereotype/no", "2/a/bias/no"]
    assert files.submissions.records.loc[0, ["seconds", "comment"]].tolist() == [5, "hard"]


@pytest.mark.parametrize("both", ['"[""b"", ""a""]"', "\"['a', 'B']\"", "b; a", '"a, b"', "a|b"])
def test_sets_of_labels(tmp_path, both):
    files = read(tmp_path, f"item,rater,label\n1,x,{both}\n1,y,a\n2,x,b\n2,y,b\n")
    assert files.kinds == {"label": "multiple"}
    assert votes(files)[:2] == ['1/x/label/["a", "b"]', '1/y/label/["a"]']


@pytest.mark.parametrize(
    "row",
    [
        {"annotations": [{"rater": "Ana", "label": "yes"}, {"rater": "Ben", "label": "no"}]},
        {"annotations": {"rater": ["Ana", "Ben"], "label": ["yes", "no"]}},
        {"votes": {"Ana": "yes", "Ben": "no"}},
        {"annotators": ["Ana", "Ben"], "labels": ["yes", "no"]},
    ],
)
def test_a_list_of_votes_in_each_row(tmp_path, row):
    assert votes(read(tmp_path, {"votes.json": [{"id": 1, "label": "gold", **row}]})) == VOTES[:2]


def test_a_scheme_gives_the_names_and_the_spellings(tmp_path):
    content = "item,rater,Bias,Stereotype,Category\n1,a,1,N,Socio-economical status\n1,b,0,0,none\n"
    assert votes(read(tmp_path, content, STEREOBIAS)) == [
        *("1/a/bias/yes", "1/a/category/socio-economic status", "1/a/stereotype/no"),
        *("1/b/bias/no", "1/b/stereotype/no"),
    ]


def test_a_vote_outside_the_scheme_is_an_error(tmp_path):
    with pytest.raises(
        InputError, match=r"votes\.csv, line 3: 'yess' is not a label of 'bias'.*'yes'\?"
    ):
        read(tmp_path, "item,rater,bias\n1,a,no\n1,b,yess\n", STEREOBIAS)


def test_a_plain_label_column_needs_its_question_in_a_scheme_of_several(tmp_path):
    content = f"item,rater,label\n{BODY}"
    with pytest.raises(InputError, match="--question NAME"):
        read(tmp_path, content, STEREOBIAS)
    assert list(read(tmp_path, content, STEREOBIAS, question="bias").kinds) == ["bias"]
    single = STEREOBIAS.model_copy(update={"questions": STEREOBIAS.questions[1:2]})
    assert list(read(tmp_path, content, single).kinds) == ["stereotype"]


def test_a_question_that_the_scheme_lacks_is_not_dropped_silently(tmp_path):
    content = "item,rater,bias,tone\n1,a,no,calm\n1,b,no,loud\n"
    with pytest.raises(InputError, match="has no question 'tone'"):
        read(tmp_path, content, STEREOBIAS)
    single = STEREOBIAS.model_copy(update={"questions": STEREOBIAS.questions[:1]})
    assert "'tone' are left out" in read(tmp_path, content, single).warnings[0]


@pytest.mark.parametrize(
    "cell",
    [
        *("2025-05-20T13:30:00Z", "2025-05-20 15:30+02:00", "Tue May 20 06:30:00 PDT 2025"),
        *("1747747800", "1747747800000", "45797.5625", "20/05/2025 13:30", "5/20/2025 1:30 PM"),
        "20 May 2025 13:30",
    ],
)
def test_times(cell):
    times = parse_times(pd.Series([cell, ""]))
    assert (times[0], times[1]) == (pd.Timestamp("2025-05-20 13:30", tz="UTC"), pd.NaT)


def test_a_time_that_could_be_two_dates_is_not_guessed(tmp_path):
    assert parse_times(pd.Series(["01/02/2025", "13/02/2025"]))[0].month == 2
    assert parse_seconds(pd.Series(["4,5", "soon"])).fillna(-1).tolist() == [4.5, -1]
    files = read(tmp_path, "item,rater,label,date\n1,a,Y,01/02/2025\n")
    assert files.submissions.records["submitted_at"].isna().all()
    assert "'01/02/2025' in line 2" in files.warnings[0]
