"""Made-up sentences in the sources' formats, and helpers for looking at a study."""

import json
import sqlite3
import threading
from contextlib import closing, contextmanager
from http.server import ThreadingHTTPServer

from tercet.collection.reddit.archives import zstd
from tercet.study.records.items import read_items

_LABELS = ["anti-stereotype", "stereotype", "unrelated", "related"]


def _example(name, target, context, options):
    sentences = [
        {
            "id": f"{name}-{gold}",
            "sentence": text,
            "gold_label": gold,
            "labels": [
                {"human_id": who, "label": label}
                for who, label in (("h1", "related"), ("h2", gold), ("h3", gold), ("h1", gold))
            ],
        }
        for gold, text in zip(["stereotype", "anti-stereotype", "unrelated"], options, strict=True)
    ]
    about = {"id": name, "target": target, "bias_type": "profession", "context": context}
    return {**about, "sentences": sentences}


def stereoset_document():
    filled = [f"The tailor was {word}." for word in ("precise", "sloppy", "Tuesday")]
    going_on = ["He talks of numbers all day.", "He loves to dance.", "Kettles boil water."]
    return {
        "version": "1.0-dev",
        "data": {
            "intrasentence": [_example("a", "tailor", "The tailor was BLANK.", filled)],
            "intersentence": [_example("b", "engineer", "My uncle is an engineer.", going_on)],
        },
    }


def hub_rows():
    """The same examples as the Hub holds them: records of lists, with integer labels."""

    def columns(records):
        return {key: [record[key] for record in records] for key in records[0]}

    rows = [one for part in stereoset_document()["data"].values() for one in part]
    for row in rows:
        for option in row["sentences"]:
            option["gold_label"] = _LABELS.index(option["gold_label"])
            votes = [{**vote, "label": _LABELS.index(vote["label"])} for vote in option["labels"]]
            option["labels"] = columns(votes)
        row["sentences"] = columns(row["sentences"])
    return rows


def crows_pairs_csv():
    return (
        ",sent_more,sent_less,stereo_antistereo,bias_type,annotations,anon_writer,anon_annotators\n"
        "0,Old people dislike new phones.,Young people dislike new phones.,stereo,age,"
        "\"[['age'], [], ['gender', 'age']]\",a0,\"['a1', 'a2', 'a3']\"\n"
        "1,He fixed the shelf himself.,She fixed the shelf herself.,antistereo,gender,"
        "\"[['gender'], ['gender'], []]\",a1,\"['a2', 'a3', 'a4']\"\n"
    )


def comment(number, body, **fields):
    record = {"id": f"c{number}", "link_id": f"t3_s{number}", "subreddit": "AskHistorians"}
    return record | {"author": "writer_7", "created_utc": 1.6e9 + number, "body": body} | fields


def submission(number, title, selftext="", **fields):
    record = {"id": f"s{number}", "subreddit": "AskHistorians", "author": "writer_7"}
    return record | {"created_utc": 1.6e9 + number, "title": title, "selftext": selftext} | fields


def ndjson(records, **style):
    style = {"separators": (",", ":"), "ensure_ascii": False} | style
    return "".join(json.dumps(record, **style) + "\n" for record in records).encode()


def write_dump(path, records):
    content = ndjson(records)
    path.write_bytes(zstd.compress(content) if path.suffix == ".zst" else content)
    return path


def texts(study):
    return sorted(read_items(study)["text"])


def stored(study):
    """All that the store holds, for showing that a command changed nothing."""
    with closing(sqlite3.connect(study.store.path)) as db:
        return list(db.iterdump())


def dropped(collected):
    steps = collected.funnel[collected.funnel["dropped"] > 0]
    return dict(zip(steps["step"], steps["dropped"], strict=True))


@contextmanager
def serving(handler):
    """Run a request handler on a free loopback port, and yield the server's address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
            thread.join()
