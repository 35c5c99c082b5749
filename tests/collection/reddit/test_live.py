import os
import time

import pytest

from tercet.collection.reddit.collect import collect_reddit
from tercet.core.errors import InputError, ServiceError
from tercet.study.folder import init_study
from tercet.study.records.items import read_origins
from tests.collection.reddit.fake_reddit import FakeReddit, listing
from tests.collection.sources import (
    comment,
    dropped,
    serving,
    stored,
    submission,
    texts,
    write_dump,
)

OPTIONS = {"subreddits": ["AskHistorians"], "terms": ["tailor", "nurse"], "listings": ["new"]}


def questions(count):
    title = "Did a tailor own {} needles in 1700?".format
    return [submission(n, title(n), num_comments=0) for n in range(count, 0, -1)]


@pytest.fixture
def reddit(tmp_path, monkeypatch):
    """Point the real PRAW, through praw.ini, at a server on the loopback address."""
    import praw.config

    class Server(FakeReddit):
        posts, trees, hidden, faults, requests, waits = questions(250), {}, {}, {}, [], []

    with serving(Server) as address:
        (tmp_path / "praw.ini").write_text(
            f"[DEFAULT]\noauth_url={address}\nreddit_url={address}\n"
        )
        for name in [name for name in os.environ if name.startswith(("praw_", "REDDIT_"))]:
            monkeypatch.delenv(name)
        monkeypatch.delenv("APPDATA", raising=False)
        monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
        monkeypatch.setenv("praw_client_id", "app")
        monkeypatch.setenv("praw_client_secret", "key")
        monkeypatch.setattr(praw.config.Config, "CONFIG", None)
        monkeypatch.setattr(time, "sleep", Server.waits.append)
        assert praw.config.Config("DEFAULT").oauth_url == address
        yield Server


def test_listings_are_paged_and_give_what_a_dump_gives(study, reddit, tmp_path):
    collected = collect_reddit(study, **OPTIONS | {"listings": ["top", "new"]})
    assert collected.funnel["left"].iloc[0] == 250  # each post once
    assert [query.get("after") for _, query in reddit.requests[1:4]] == [None, "t3_s151", "t3_s51"]
    assert not any("1,000" in warning for warning in collected.warnings)
    other = init_study(tmp_path / "other")
    collect_reddit(other, write_dump(tmp_path / "dump.zst", reddit.posts), **OPTIONS)
    assert read_origins(study).equals(read_origins(other))
    before = stored(study)
    collect_reddit(study, **OPTIONS)
    assert stored(study) == before


def test_the_ceiling_is_reported_and_search_reaches_past_it(study, reddit):
    reddit.posts = [*questions(1000), submission(0, "Was a nurse paid well?", num_comments=0)]
    collected = collect_reddit(study, **OPTIONS)
    assert "1,000 posts, which cut short 'r/askhistorians new'" in collected.warnings[0]
    assert collect_reddit(study, **OPTIONS | {"terms": ["nurse"]}, search=True).new == 1


def test_the_newest_are_read_only_back_to_the_first_date(study, reddit):
    for post in reddit.posts[150:]:
        post["created_utc"] = 1.5e9
    assert dropped(collect_reddit(study, **OPTIONS, since="2020"))["outside the dates"] == 50


@pytest.mark.parametrize(("expand", "stubs", "new"), [(0, 1, 1), (1, 0, 2)])
def test_comment_trees(study, reddit, expand, stubs, new):
    reddit.posts = [submission(n, "Who made clothes?", num_comments=3) for n in (1, 2)]
    deep = comment(2, "A tailor served seven years first.")
    top = comment(1, "[removed]", author=None, replies=listing([("t1", deep)]))
    reddit.trees = {"s1": [("t1", top), ("more", {"children": ["c3"]})]}
    reddit.hidden = {"c3": comment(3, "The nurse sewed her own aprons.")}
    collected = collect_reddit(study, **OPTIONS, expand=expand)
    assert (dropped(collected).get("comment stub", 0), collected.new) == (stubs, new)
    assert dropped(collected)["removed"] == 1
    assert "no longer shows the comments of 1 thread" in collected.warnings[0]


@pytest.mark.parametrize("request_number", [1, 3])
def test_a_block_page_is_no_private_subreddit_and_no_lost_thread(study, reddit, request_number):
    reddit.posts = [submission(1, "Who made clothes?", num_comments=1)]
    reddit.trees = {"s1": [("t1", comment(1, "A tailor served seven years first."))]}
    reddit.faults = {request_number: (403, {"Content-Type": "text/html"})}
    with pytest.raises(ServiceError, match="block page"):
        collect_reddit(study, **OPTIONS)
    assert collect_reddit(study, **OPTIONS).new == 1


def test_rate_limits_and_429_are_waited_out(study, reddit):
    spent = {"x-ratelimit-remaining": "0", "x-ratelimit-used": "100", "x-ratelimit-reset": "40"}
    reddit.faults = {2: (429, {"retry-after": "7"}), 3: (429, {}), 4: (200, spent)}
    assert collect_reddit(study, **OPTIONS).funnel["left"].iloc[0] == 250
    assert reddit.waits[:3] == [7, 10, pytest.approx(40, abs=5)]


@pytest.mark.parametrize(("status", "message"), [(503, "status 503"), (429, "too many requests")])
def test_an_interrupted_crawl_goes_on_where_it_stopped(study, reddit, tmp_path, status, message):
    other = init_study(tmp_path / "other")
    uninterrupted = collect_reddit(other, **OPTIONS)
    reddit.requests.clear()
    reddit.faults = dict.fromkeys(range(4, 99), (status, {}))
    with pytest.raises(ServiceError, match=f"{message}.*goes on where it stopped"):
        collect_reddit(study, **OPTIONS)
    assert texts(study) == []
    reddit.requests.clear()
    reddit.faults = {}
    assert collect_reddit(study, **OPTIONS).funnel.equals(uninterrupted.funnel)
    assert [query["after"] for _, query in reddit.requests] == ["t3_s51"]
    assert texts(study) == texts(other)
    assert not list((study.path / "checkpoints").glob("*.json"))


@pytest.mark.parametrize(
    ("name", "cause"),
    [(name, f"is {name}") for name in ("private", "banned", "quarantined")]
    + [("typo", "does not exist")],
)
def test_a_closed_subreddit_is_explained_before_any_is_read(cli, study, reddit, name, cause):
    run = ("--study", study.path, "collect", "reddit", "--terms", "none")
    outcome = cli(*run, "--subreddit", "AskHistorians", "--subreddit", name, status=2)
    assert f"r/{name} {cause}" in outcome.err
    assert len(reddit.requests) == 2


def test_credentials(study, reddit, monkeypatch, tmp_path):
    import praw.config

    monkeypatch.setenv("praw_client_secret", "wrong")
    with pytest.raises(ServiceError, match="refused the credentials"):
        collect_reddit(study, **OPTIONS)
    monkeypatch.delenv("praw_client_secret")
    monkeypatch.delenv("praw_client_id")
    with pytest.raises(InputError, match="needs Reddit credentials"):
        collect_reddit(study, **OPTIONS)
    with pytest.raises(InputError, match="no site 'lab'"):
        collect_reddit(study, **OPTIONS, site="lab")
    # The server refuses a user's own sign-in, so this shows that only the app's is used.
    with (tmp_path / "praw.ini").open("a") as file:
        file.write("[lab]\nclient_id=app\nclient_secret=key\nusername=me\npassword=mine\n")
    praw.config.Config.CONFIG = None
    assert collect_reddit(study, **OPTIONS, site="lab").new == 50


def test_parents_and_titles_are_asked_for_by_name_and_match_a_dump(study, reddit, tmp_path):
    reddit.posts = [submission(n, f"Question {n}", num_comments=1) for n in range(120)]
    replies = [
        comment(n, f"Every tailor sewed {n} coats a year.", parent_id=f"t3_s{n}")
        for n in range(120)
    ]
    reddit.trees = {f"s{n}": [("t1", reply)] for n, reply in enumerate(replies)}
    options = OPTIONS | {"with_context": True, "per_term": 200}
    reddit.faults[125] = (403, {})  # the second request for names
    with pytest.raises(ServiceError):
        collect_reddit(study, **options)
    assert collect_reddit(study, **options).new == 120
    assert [path for path, _ in reddit.requests[123:]] == [["api", "info"]] * 4
    other = init_study(tmp_path / "other")
    collect_reddit(other, write_dump(tmp_path / "dump.zst", reddit.posts + replies), **options)
    assert read_origins(study).equals(read_origins(other))
