"""Label Studio exports and MTurk batches."""

import pytest

from tercet.core.errors import InputError
from tercet.core.votes import count_non_votes
from tercet.formats.votes.exports.label_studio_tasks import task_entries
from tests.formats.votes.support import read, said, votes


def result(name, **value):
    return {"from_name": name, "to_name": "text", "type": next(iter(value)), "value": value}


def annotation(number, user, *results, **more):
    time = f"2025-01-01T10:00:{number:02}.5Z"
    return {"id": number, "completed_by": user, "result": results, "updated_at": time, **more}


def task(number, text, *annotations, **more):
    return {"id": number, "data": {"text": text}, "annotations": annotations, **more}


YES, NO = result("bias", choices=["yes"]), result("bias", choices=["no"])
HELLO = task(1, "Hello", annotation(1, 1, YES), annotation(2, 2, NO))


def test_the_entries_of_a_task():
    entries = task_entries(
        task(
            1,
            "Hello",
            annotation(1, 3, YES, result("comment", text=["hard"]), updated_by=None, lead_time=2),
            annotation(2, {"id": 4, "email": "b@example.org"}, YES, was_cancelled=True),
            annotation(3, 5, YES, updated_by=3),
            annotation(4, 6),
            drafts=[{"id": 1, "created_username": "a@example.org, 3", "result": [NO]}],
            predictions=[7],
        )
    )
    assert [(entry.user, entry.status, entry.source_id) for entry in entries] == [
        *(("3", "answered", "1"), ("4", "skipped", "2"), ("5", "overwritten", "3")),
        *(("6", "empty", "4"), ("3", "draft", "draft-1"), ("", "prediction", "prediction-7")),
    ]
    first = entries[0]
    assert (first.answers, first.comment, first.seconds) == ({"bias": ("yes",)}, "hard", 2)
    assert entries[1].email == "b@example.org"


CONTROLS = {
    "tags": {"choices": ["b", "a"]},
    "kind": {"taxonomy": [["group", "job"]]},
    "stars": {"rating": 4},
    "box": {"x": 0, "y": 2, "rectanglelabels": ["x"]},
}
FLAT = {"annotator": 1, "annotation_id": 1, "lead_time": 2}


@pytest.mark.parametrize(
    "export",
    [
        task(1, "Hello", annotation(1, 1, *(result(n, **value) for n, value in CONTROLS.items()))),
        {
            "text": "Hello",
            "id": 1,
            **{n: v if n == "tags" else [v] for n, v in CONTROLS.items()},
            **FLAT,
        },
    ],
)
def test_choices_taxonomy_and_rating(tmp_path, export):
    files = read(tmp_path, {"export.json": [export]})
    assert files.kinds == {"tags": "multiple", "kind": "single", "stars": "ordinal"}
    assert [vote.rpartition("/")[2] for vote in votes(files)] == ["group > job", "4", '["a", "b"]']
    assert "passed over: 'box'" in said(files)
    assert "conditions and label order are unknown" in said(files)


def test_a_task_listed_twice_counts_once(tmp_path):
    files = read(tmp_path, {"export.json": [HELLO, HELLO]})
    assert votes(files) == ["Hello/user 1/bias/yes", "Hello/user 2/bias/no"]
    assert count_non_votes(files.submissions, None) == {}


def test_two_servers_are_joined_on_the_item_and_never_on_numbers(tmp_path):
    exports = {
        "a.json": [task(1, "Hello", annotation(1, 1, YES)), task(2, "Bye", annotation(2, 1, NO))],
        "b.json": [task(1, "Bye", annotation(1, 1, YES)), task(2, "Hello", annotation(2, 1, YES))],
    }
    files = read(tmp_path, exports)
    assert votes(files) == [
        *("Bye/user 1 of a.json/bias/no", "Bye/user 1 of b.json/bias/yes"),
        *("Hello/user 1 of a.json/bias/yes", "Hello/user 1 of b.json/bias/yes"),
    ]
    assert "users.json" in files.warnings[0]


def test_two_exports_of_one_project_do_not_double_the_votes(tmp_path):
    later = [HELLO, task(2, "Bye", annotation(3, 1, NO))]
    assert len(votes(read(tmp_path, {"monday.json": [HELLO], "friday.json": later}))) == 3


def test_a_list_of_users_names_them_in_every_export(tmp_path):
    tone = task(9, "Hello", annotation(9, 1, result("tone", choices=["calm"])))
    files = read(tmp_path, {"a.json": [HELLO], "b.json": [tone], "users.json": {"1": "Ana"}})
    assert votes(files) == ["Hello/Ana/bias/yes", "Hello/Ana/tone/calm", "Hello/user 2/bias/no"]


@pytest.mark.parametrize(
    "export",
    [
        {"a.json": [task(1, "Hello", annotation(1, 1, result("text", choices=["yes"])))]},
        {"a.csv": "_data_text,annotation_id,annotator,id,lead_time,text\nHello,1,1,1,2,yes\n"},
    ],
)
def test_a_question_named_like_the_text_field_keeps_both(tmp_path, export):
    assert votes(read(tmp_path, export)) == ["Hello/user 1/text/yes"]


def test_a_csv_export_with_one_annotation_a_task(tmp_path):
    content = (
        "annotation_id,annotator,bias,id,lead_time,site,text\n1,1,yes,1,2,x,Hello\n,,,2,,y,Bye\n"
    )
    files = read(tmp_path, content)
    assert votes(files) == ["Hello/user 1/bias/yes"]
    assert "hide skips, drafts" in files.warnings[0]


@pytest.mark.parametrize(
    ("export", "message"),
    [
        ([task(1, "Hello")], "no votes"),
        ([HELLO, task(2, "Bye", {"id": 3})], "record 2: The task lacks 'result'"),
        ([HELLO, "text"], "record 2: The task is not as exported"),
        ([task(7, "Bye", annotation(1, None, YES))], "task 7: There is a label with no annotator"),
    ],
)
def test_an_export_that_cannot_be_used(tmp_path, export, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, {"export.json": export})


BATCH = "HITId,AssignmentId,WorkerId,AssignmentStatus,SubmitTime,WorkTimeInSeconds,Reject,"


def batch(columns, *answers):
    statuses = [("Approved", ""), ("Submitted", ""), ("Rejected", ""), ("Submitted", "careless")]
    return (
        BATCH
        + columns
        + "".join(
            f"\nH1,A{n},W{n},{status},Fri May 02 06:07:52 PDT 2025,20,{reject},{cells}"
            for n, ((status, reject), cells) in enumerate(zip(statuses, answers * 2, strict=True))
        )
    )


@pytest.mark.parametrize(
    "content",
    [
        batch("Input.text,Answer.bias,Answer.feedback", "Hello,yes,fun", "Hello,no,"),
        batch("Input.text,Answer.bias.no,Answer.bias.yes", "Hello,false,true", "Hello,true,false"),
        batch(
            "Input.text,Answer.taskAnswers",
            'Hello,"[{""bias"":{""no"":false,""yes"":true}}]"',
            'Hello,"[{""bias"":{""no"":true,""yes"":false}}]"',
        ),
    ],
)
def test_an_mturk_batch_without_its_rejected_work(tmp_path, content):
    files = read(tmp_path, content)
    assert votes(files) == ["H1/W0/Answer.bias/yes", "H1/W1/Answer.bias/no"]
    assert count_non_votes(files.submissions, None) == {"rejected": 2}
    assert files.items["text"].tolist() == ["Hello"]
    assert str(files.submissions.records["submitted_at"][0]) == "2025-05-02 13:07:52+00:00"


def test_a_hit_with_several_items(tmp_path):
    columns = "Input.text1,Input.text2,Answer.bias1,Answer.bias2"
    files = read(tmp_path, batch(columns, "Hello,Bye,yes,no", "Hello,Bye,no,no"), question="bias")
    assert votes(files)[::2] == ["H1#1/W0/bias/yes", "H1#2/W0/bias/no"]
    assert files.items["text"].tolist() == ["Hello", "Bye"]
    assert set(files.submissions.records["seconds"]) == {10}
