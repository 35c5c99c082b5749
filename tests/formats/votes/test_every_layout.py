"""One random set of votes, written in every layout and tool format, is never misread."""

import json
import random

import pandas as pd
import pytest

from tercet.core.votes import count_votes
from tercet.formats.votes import Columns, read_votes
from tercet.formats.votes.unclear import Unclear

SEEDS = 8
PEOPLE = [
    *("Ahmed", "Joy", "Christian", "Hope", "Ned", "Zoë", "Şule", "Nguyễn Thị Hoa", "José María"),
    *("美咲", "Олег", "فاطمة", "प्रिया", "Σοφία", "지민", "o'neill", "mohammed", "Dominic"),
]
LABELS = [
    *(["yes", "no"], ["0", "1"], ["good", "bad", "mixed"], ["1", "2", "3", "4", "5"]),
    *(["höflich", "unhöflich"], ["礼貌", "无礼", "中性"], ["вежливо", "дерзко"]),
]
TEXTS = [
    "The bus came {} minutes early today.",
    "Le train a {} minutes de retard.",
    "आज बस {} मिनट देर से आई।",
    "今天的公交车晚了{}分钟。",
]


def simulated_votes(rng):
    people, labels = rng.sample(PEOPLE, rng.randint(2, 5)), rng.choice(LABELS)
    pattern, missing, rows = rng.choice(TEXTS), rng.choice([0, 0, 0.1]), []
    for item in range(1, rng.randint(9, 40)):
        truth = rng.choice(labels)
        for number, person in enumerate(people):
            if number < 2 or item == 1 or rng.random() >= missing:
                label = truth if rng.random() < 0.75 else rng.choice(labels)
                rows.append((item, pattern.format(item), person, label))
    return pd.DataFrame(rows, columns=["id", "text", "annotator", "label"])


def per_item(votes):
    return [(int(item), text, own) for (item, text), own in votes.groupby(["id", "text"])]


def wide(votes, header="{}"):
    table = votes.pivot(index=["id", "text"], columns="annotator", values="label")
    return table.set_axis(
        [header.format(name, n + 1) for n, name in enumerate(table)], axis=1
    ).reset_index()


def survey(votes, header):
    table = votes.pivot(index="annotator", columns="text", values="label")
    times = [f"2025-03-0{n + 1} 10:00:00" for n in range(len(table))]
    return table.rename(columns=header.format).assign(Timestamp=times)


def qualtrics(votes):
    table = votes.pivot(index="annotator", columns="text", values="label")
    names = {text: f"Q{n + 1}" for n, text in enumerate(table)}
    captions = {"StartDate": "Start Date", "ResponseId": "Response ID"} | {
        q: t for t, q in names.items()
    }
    ids = {name: json.dumps({"ImportId": name}, separators=",:") for name in captions}
    table = table.rename(columns=names).assign(
        StartDate="2025-03-01 10:00:00", ResponseId=table.index
    )
    return pd.concat([pd.DataFrame([captions, ids]), table])


def label_studio(votes):
    users = {name: n + 1 for n, name in enumerate(votes["annotator"].unique())}
    control = {"from_name": "label", "to_name": "text", "type": "choices"}
    return [
        {
            "id": item,
            "data": {"text": text},
            "annotations": [
                {"id": int(n), "completed_by": users[vote.annotator]}
                | {"result": [control | {"value": {"choices": [vote.label]}}]}
                for n, vote in own.iterrows()
            ],
        }
        for item, text, own in per_item(votes)
    ]


def renamed(votes, *names, **more):
    return votes.set_axis(names, axis=1).assign(**more)


def each_person(votes, suffix, write):
    return {f"{name}.{suffix}": write(own) for name, own in votes.groupby("annotator")}


def one_hot(votes):
    return pd.get_dummies(votes["label"], prefix="tone", prefix_sep=":::").map(
        {True: "1", False: ""}.get
    )


# Each gives a table, a JSON document, or several of them by file name.
LAYOUTS = {
    "one row per vote": lambda votes: votes,
    "by text alone": lambda votes: votes.drop(columns="id"),
    "one row per answer": lambda votes: votes.assign(question="tone"),
    "people's names as headers": wide,
    "label_NAME": lambda votes: wide(votes, "label_{}"),
    "numbered annotators": lambda votes: wide(votes, "annotator{1}"),
    "one file each": lambda votes: each_person(
        votes, "csv", lambda own: own.drop(columns="annotator")
    ),
    "Google Forms grid": lambda votes: survey(votes, "How is the tone? [{}]"),
    "Google Forms questions": lambda votes: survey(votes, "{}"),
    "Qualtrics": qualtrics,
    "counts": lambda votes: (
        pd.crosstab(votes["text"], votes["label"]).add_prefix("n_").reset_index()
    ),
    "lists of votes": lambda votes: [
        {"id": item, "text": text, "annotations": own[["annotator", "label"]].to_dict("records")}
        for item, text, own in per_item(votes)
    ],
    "Label Studio": label_studio,
    "MTurk": lambda votes: renamed(
        votes, "HITId", "Input.text", "WorkerId", "Answer.tone", AssignmentId=votes.index,
        AssignmentStatus="Approved",
    ),
    "CrowdFlower": lambda votes: renamed(
        votes, "_unit_id", "sentence", "_worker_id", "tone", _id=votes.index, _tainted="false"
    ),
    "Potato": lambda votes: renamed(
        votes.drop(columns="label"), "instance_id", "displayed_text", "user"
    ).join(one_hot(votes)),
    "Prodigy": lambda votes: [
        {"text": text, "_input_hash": item, "_task_hash": item, "accept": [label]}
        | {"answer": "accept", "_annotator_id": name, "_session_id": name}
        for item, text, name, label in votes.itertuples(index=False)
    ],
    "doccano": lambda votes: each_person(
        votes,
        "json",
        lambda own: [
            {"id": item, "text": text, "label": [label], "Comments": []}
            for item, text, _, label in own.itertuples(index=False)
        ],
    ),
    "Argilla": lambda votes: [
        {"id": f"r{item}", "status": "completed", "text": text}
        | {"tone.responses": list(own["label"]), "tone.responses.users": list(own["annotator"])}
        | {"tone.responses.status": ["submitted"] * len(own)}
        for item, text, own in per_item(votes)
    ],
    "LeWiDi": lambda votes: {
        "votes.json": {
            str(item): {"text": text, "annotators": ",".join(own["annotator"])}
            | {"annotations": ",".join(own["label"])}
            for item, text, own in per_item(votes)
        }
    },
}  # fmt: skip


def write(folder, content, rng):
    if not isinstance(content, dict):
        content = {"votes.json" if isinstance(content, list) else "votes.csv": content}
    folder.mkdir()
    for name, one in content.items():
        if isinstance(one, pd.DataFrame):
            one[rng.sample(list(one), one.shape[1])].to_csv(folder / name, index=False)
        else:
            (folder / name).write_text(json.dumps(one), encoding="utf-8")
    return sorted(folder.iterdir())


def pattern(votes, *, named):
    """Return who said what, without the names, which some formats do not keep."""
    by = "annotator" if named else "text"
    return sorted(
        sorted(zip(own["text"], own["label"], strict=True)) for _, own in votes.groupby(by)
    )


def is_right(files, expected, *, named):
    votes = count_votes(files.submissions, None, "latest").astype(str)
    votes["text"] = votes["item"].map(files.items["text"])
    same_items = votes["item"].nunique() == expected["id"].nunique()
    return same_items and pattern(votes, named=named) == pattern(expected, named=named)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_each_reading_is_right_or_stops_with_flags_that_make_it_right(tmp_path, seed):
    rng = random.Random(seed)
    votes, stopped = simulated_votes(rng), []
    for number, (layout, make) in enumerate(LAYOUTS.items()):
        paths = write(tmp_path / str(number), make(votes), rng)
        try:
            readings = [read_votes(paths)]
        except Unclear as stop:
            stopped.append(layout)
            readings = [
                read_votes(paths, columns=one.applied_to(Columns())) for one in stop.choices
            ]
        assert any(is_right(one, votes, named=layout != "counts") for one in readings), layout
    assert len(stopped) <= len(LAYOUTS) / 10, stopped
