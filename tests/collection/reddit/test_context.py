import pytest

from tercet.collection.reddit import context_search
from tercet.collection.reddit.collect import collect_reddit
from tercet.collection.reddit.context import context_ids
from tercet.core.errors import InputError
from tercet.study.records.items import read_origins, read_whole_items
from tercet.workflows.withdraw import withdraw
from tests.collection.sources import comment, dropped, stored, submission, write_dump

TITLE = "Who made coats in 1700?"
PARENT = "Mostly **guilds** of marmalade lovers, says u/somebody."
REPLY, ANSWER = "A tailor would never have joined one.", "Every tailor in town made them."
OPTIONS = {"terms": ["tailor"], "with_context": True, "workers": 1}


def dumps(folder, body=PARENT, **parent):
    under = {"link_id": "t3_s1"}
    comments = [
        comment(1, body, parent_id="t3_s1", **under, **parent),
        comment(2, REPLY, parent_id="t1_c1", **under),
        comment(3, ANSWER, parent_id="s1", **under),
    ]
    posts = [submission(1, TITLE), submission(2, "How many needles did a tailor own?")]
    return [write_dump(folder / "RC.zst", comments), write_dump(folder / "RS.zst", posts)]


def contexts(study):
    return {item.text: list(item.context.items()) for item in read_whole_items(study).values()}


def holders(study):
    files = [path for path in study.path.rglob("*") if path.is_file()]
    return [path.name for path in files if b"marmalade" in path.read_bytes()]


def test_a_comment_comes_with_its_cleaned_parent_and_its_title(study, tmp_path):
    collect_reddit(study, dumps(tmp_path), **OPTIONS)
    assert contexts(study) == {
        REPLY: [("title", TITLE), ("parent", "Mostly guilds of marmalade lovers, says [user].")],
        ANSWER: [("title", TITLE)],
        "How many needles did a tailor own?": [],
    }
    origins = read_origins(study).set_index("source_id")["details"].map(context_ids)
    assert origins["t1_c2"] == {"title": "t3_s1", "parent": "t1_c1"}
    assert origins["t1_c3"] == {"title": "t3_s1"}


@pytest.mark.parametrize(
    ("parent", "reason"),
    [
        ({"body": "[removed]"}, "context deleted or removed"),
        ({"author": "AutoModerator"}, "context filtered out"),
        ({"body": "Regards from writer_7 to you"}, "context filtered out"),
        ({"body": "> only a quotation"}, "context filtered out"),
        ({"body": "long " * 4001}, "context too long"),
        ({"id": "c9"}, "context not found"),
    ],
)
def test_a_comment_whose_parent_cannot_be_shown_is_dropped(study, tmp_path, parent, reason):
    collected = collect_reddit(study, dumps(tmp_path, **parent), **OPTIONS)
    assert dropped(collected)[reason] == 1
    assert REPLY not in contexts(study)
    assert collected.funnel["left"].iloc[-1] == collected.new == 2


def test_comments_alone_stop_and_the_search_resumes_from_checkpoints(study, tmp_path, monkeypatch):
    comments, posts = dumps(tmp_path)
    before = stored(study)
    with pytest.raises(InputError, match="none of the submissions"):
        collect_reddit(study, comments, **OPTIONS)
    assert stored(study) == before
    read, search = [], context_search._search
    monkeypatch.setattr(
        context_search, "_search", lambda task: read.append(task[0].path.name) or search(task)
    )
    assert collect_reddit(study, [comments, posts], **OPTIONS).new == 3
    assert read == ["RS.zst"]


def test_a_parent_that_is_deleted_later_takes_its_replies_along(study, tmp_path, cli):
    first = dumps(tmp_path)
    collect_reddit(study, first, **OPTIONS)
    later = write_dump(tmp_path / "later.zst", [comment(1, "[deleted]")])
    command = ("--study", study.path, "collect", "reddit", *first, later, "--terms", "none")
    assert "--withdraw-deleted" in cli(*command, "--with-context", "--workers", 1, status=2).err
    cli(*command, "--with-context", "--workers", 1, "--withdraw-deleted")
    assert REPLY not in contexts(study)
    assert ANSWER in contexts(study)
    assert not holders(study)


def test_a_withdrawn_post_does_not_come_back_as_context(study, tmp_path):
    files = dumps(tmp_path)
    collect_reddit(study, files, **OPTIONS)
    assert len(holders(study)) == 2  # the store and a checkpoint
    done = withdraw(study, "t1_c1")
    assert withdraw(study, "t1_c1").items == done.items
    assert dropped(collect_reddit(study, files, **OPTIONS))["context withdrawn"] == 1
    assert not holders(study)
    collect_reddit(study, files, terms=["tailor"], workers=1)
    assert contexts(study)[REPLY] == []  # nobody withdrew the reply's own words
