import bz2
import csv
import gzip
import io
import json
import lzma
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tercet.collection.reddit import archives
from tercet.collection.reddit.archives import Tally, json_lines, zstd
from tercet.collection.reddit.dumps import read_dump
from tercet.collection.reddit.filters import taken_down
from tercet.collection.reddit.posts import Post, Stub, post_from
from tercet.core.errors import InputError
from tercet.formats.tables import limits
from tests.collection.sources import comment, ndjson, submission

RECORDS = [
    comment(n, f"Café {'é' * n} number {n * 7919}", subreddit=f"Sub{n % 5}") for n in range(300)
]
POSTS = list(map(post_from, RECORDS))


def long_window(content):
    writer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    parts = [content[start : start + 5000] for start in range(0, len(content), 5000)]
    return b"".join(writer.compress(part, writer.FLUSH_BLOCK) for part in parts) + writer.flush()


def with_checksum(content):
    return zstd.compress(content, options={zstd.CompressionParameter.checksum_flag: 1})


PACKERS = {"zst": long_window, "gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}
PACKERS["plain"] = bytes


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "CHUNK_BYTES", 777)

    def read_content(content, name="dump", **options):
        (tmp_path / name).write_bytes(content)
        tally = Tally()
        return list(read_dump(tmp_path / name, tally, **options)), tally

    return read_content


@pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)
def test_every_packing_is_read_whole_across_chunks_and_frames(read, pack):
    posts, tally = read(pack(ndjson(RECORDS[:100])) + pack(ndjson(RECORDS[100:])))
    assert posts == POSTS
    assert (tally.fault, tally.bad, tally.lines) == ("", 0, 300)


@pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)
@pytest.mark.parametrize("lost", [3, 200])
def test_a_file_cut_short_is_truncated(read, pack, lost):
    posts, tally = read(pack(ndjson(RECORDS))[:-lost])
    assert tally.fault == "truncated"
    assert posts == POSTS[: len(posts)]


def test_a_zstd_file_cut_anywhere_is_truncated(read):
    note = b"\x50\x2a\x4d\x18\x02\0\0\0hi"
    content = with_checksum(ndjson(RECORDS[:2]))
    assert read(note + content + note + content)[0] == POSTS[:2] * 2
    for kept in range(1, len(content)):
        assert read(note + content + content[:kept])[1].fault == "truncated"


def test_a_changed_byte_is_damage(read):
    content = bytearray(with_checksum(ndjson(RECORDS)))
    content[-2] ^= 0xFF
    assert read(bytes(content))[1].fault == "damaged"


@pytest.mark.parametrize(
    "saved",
    [
        lambda raw: raw.replace(b"\n", b"\r\n"),
        lambda raw: raw.replace(b"\n", b"\r"),
        lambda raw: b"\xef\xbb\xbf" + raw.replace(b"\n", b"\n\n").rstrip(),
        lambda raw: raw.decode().encode("utf-16"),
        lambda raw: raw.replace(b"\n", b"\n\0\0", 1),
        lambda _: json.dumps(RECORDS, indent=1).encode(),
        lambda _: json.dumps({"data": RECORDS}).encode(),
    ],
)
def test_json_as_people_save_it(read, saved):
    posts, tally = read(saved(ndjson(RECORDS)))
    assert (posts, tally.bad, tally.fault) == (POSTS, 0, "")


def test_bad_lines_are_located_even_in_other_subreddits(read, monkeypatch):
    monkeypatch.setattr(archives, "CHUNK_BYTES", 8192)
    lines = ndjson(RECORDS).splitlines(keepends=True)
    lines[200] = lines[200][:90] + b"\n"
    lines[250] = b"[1, 2]\n"
    lines[260] = b'{"body":"no id"}\n'
    posts, tally = read(b"".join(lines), subreddits=["sub1"])
    assert [number for number, _ in tally.located] == [201, 251, 261]
    assert sum(post.subreddit == "Sub1" for post in posts) == 60
    assert tally.passed_over == 300 - len(posts) - 3 > 150


names = st.sampled_from(["Jokes", "jokes", "Jokes2", "de", "AskHistorians", "AskHistory", "a_b"])
bodies = st.text(max_size=9) | st.just('"subreddit":"Jokes"')


@given(st.lists(st.tuples(names, bodies, st.booleans()), max_size=30), st.sets(names, min_size=1))
def test_searching_the_bytes_misses_nothing_that_parsing_finds(rows, wanted):
    wanted = {name.lower() for name in wanted}
    lines = [
        ndjson([{"body": body, "subreddit": name}], separators=(",", ": " if spaced else ":"))
        for name, body, spaced in rows
    ]
    found = json_lines(iter([b"{}\n", b"".join(lines)]), sorted(wanted), Tally(), None)
    kept = [n - 2 for n, record in found if record.get("subreddit", "").lower() in wanted]
    assert kept == [n for n, (name, _, _) in enumerate(rows) if name.lower() in wanted]


@pytest.mark.parametrize("order", [list, reversed])
def test_a_crosspost_goes_by_its_own_subreddit(order):
    def post(own, parent):
        fields = [("subreddit", own), ("crosspost_parent_list", [{"subreddit": parent, "a": "{"}])]
        return dict(order(fields))

    chunks = iter([b"{}\n", ndjson([post("Jokes", "de"), post("de", "fr")])])
    assert [number for number, _ in json_lines(chunks, ["jokes"], Tally(), None)] == [1, 2]


@pytest.mark.parametrize("created", [1600000000, 1600000000.0, "1600000000", "2020-09-13 12:26:40"])
def test_every_form_of_time(created):
    assert post_from(comment(1, "x", created_utc=created)).created == 1_600_000_000


@pytest.mark.parametrize(
    "written", ["r/Jokes", "/r/Jokes", " Jokes", "https://www.reddit.com/r/Jokes/", "", None]
)
def test_only_a_bare_name_lets_a_post_be_passed_over(read, monkeypatch, written):
    monkeypatch.setattr(archives, "CHUNK_BYTES", 8192)
    fields = {"subreddit": written, "permalink": "/r/Jokes/comments/s1/title/"}
    posts, _ = read(ndjson([record | fields for record in RECORDS]), subreddits=["jokes"])
    assert [post.subreddit for post in posts] == ["Jokes"] * 300


def test_a_comment_beside_its_threads_title_is_a_comment():
    assert post_from(comment(1, "Words.", title="Asked")) == post_from(comment(1, "Words."))


def test_half_an_emoji_is_replaced(read):
    posts, _ = read(ndjson([comment(1, "a \ud83d b")], ensure_ascii=True))
    assert posts[0].body == "a \ufffd b"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_csv_export_gives_its_subreddit_in_the_link(read, pack):
    text = io.StringIO()
    link = "https://www.reddit.com/r/Jokes/comments/ab1/title/cd2/"
    rows = [["Score", "Date", "Link", "Body"], [3, "2020-09-13", link, 'Two\n"lines", café']]
    csv.writer(text).writerows(rows)
    posts, _ = read(pack(text.getvalue().encode()), "export.csv")
    assert posts == [Post("t1_cd2", "t3_ab1", "Jokes", 1_599_955_200, "", 'Two\n"lines", café')]


@pytest.mark.parametrize("ids", ["post_id,comment_id", "submission_id,id"])
def test_a_table_of_comments_with_their_threads_title(read, ids):
    posts, _ = read(f"{ids},subreddit,title,body\nab1,cd2,Jokes,Asked,Said\n".encode(), "a.csv")
    assert posts == [Post("t1_cd2", "t3_ab1", "Jokes", None, "", "Said")]


def test_a_stray_quotation_mark_costs_one_row(read):
    rows = ["id,body", 'a1,"open', "a2,plain", "a3,plain", 'a4,"quoted, this"', "a5,plain"]
    posts, tally = read(gzip.compress("\n".join(rows).encode()))
    assert [post.id for post in posts] == ["t1_a2", "t1_a3", "t1_a4", "t1_a5"]
    assert [number for number, _ in tally.located] == [2]


def test_a_saved_comment_tree(read):
    def listing(*things):
        return {
            "kind": "Listing",
            "data": {"children": [{"kind": k, "data": d} for k, d in things]},
        }

    replies = listing(("t1", comment(2, "reply", replies="")), ("more", {"children": ["c9"]}))
    tree = [
        listing(("t3", submission(1, "Title"))),
        listing(("t1", comment(1, "top", replies=replies))),
    ]
    posts, _ = read(json.dumps(tree).encode())
    assert [getattr(post, "id", post) for post in posts] == [
        "t3_s1",
        "t1_c1",
        "t1_c2",
        Stub(("c9",)),
    ]


@pytest.mark.parametrize(
    "content", [b'{"a":1}\n' * 500, b"a,b\n1,2\n", gzip.compress(b"prose\n" * 9, mtime=0)]
)
def test_another_kind_of_file_is_refused(read, content):
    with pytest.raises(InputError, match="not a Reddit dump"):
        read(content)


def test_an_endless_line_is_refused(read, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 5000)
    with pytest.raises(InputError, match="line 2: The line's length is past"):
        read(ndjson([RECORDS[0], comment(1, "x" * 9000)]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "count", "marked"),
    [
        ("RC_2006-01.zst", 3666, 528),
        ("AskMen_submissions.zst", 13_050, 10_373),
        ("RC_2019-08_sample.zst", 1007, None),
        ("mixed_years_comments.ndjson", 27, None),
        ("mixed_years_submissions.ndjson", 31, None),
        ("api_listing.json", 2, 0),
        ("api_comments_page.json", 3, None),
        ("top2013_Jokes.csv", 1000, None),
        ("top2013_AskHistorians.csv", 1000, None),
        ("askhistorians_2021.csv", 999, None),
    ],
)
def test_the_real_files(real_data, name, count, marked):
    tally = Tally()
    posts = list(read_dump(real_data / "reddit" / name, tally))
    assert (len(posts), tally.bad, tally.fault) == (count, 0, "")
    assert all(post.subreddit for post in posts)
    reasons = Counter(map(taken_down, posts))
    assert marked in (None, reasons["deleted"] + reasons["removed"])
