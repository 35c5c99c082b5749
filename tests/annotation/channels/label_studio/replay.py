"""Replays HateCheck's real votes through a server. The tests and the benchmark share this."""

import pandas as pd

from tercet.annotation.channels.label_studio import LabelStudio
from tercet.annotation.channels.label_studio.server import start_studio
from tercet.annotation.rounds.delivery import deliver, located_places
from tercet.annotation.rounds.opening import record_round
from tercet.annotation.rounds.request import Request
from tercet.core.text import item_id
from tercet.study.records.items import Candidate, add_items
from tercet.study.records.rounds import LABELLING, Plan
from tests.annotation.channels.label_studio.kit import Account, project_of, result
from tests.annotation.kit import study_with_scheme

SCHEME = """name = "hatecheck"
[[questions]]
name = "label"
labels = ["non-hateful", "hateful"]
"""


def hatecheck_study(folder, real_data, sample=None):
    """Return a study of HateCheck's texts, and its votes as text, annotator and label."""
    sheet = pd.read_csv(real_data / "votes" / "hatecheck_all_annotations.csv")
    if sample:
        split = sheet[sheet["count_label_h"].between(1, 4)].head(sample // 8)
        sheet = pd.concat(
            [split, sheet.drop(split.index).sample(sample - len(split), random_state=0)]
        )
    columns = {f"label_{n}": f"rater{n}@example.org" for n in range(1, 11)}
    votes = sheet.rename(columns={"test_case": "text", **columns})
    votes = votes.melt("text", list(columns.values()), "annotator", "label").dropna()
    study = study_with_scheme(folder, SCHEME)
    add_items(study, [Candidate(text, "hatecheck") for text in sheet["test_case"]])
    return study, votes


def import_answers(curator, email, link, decide):
    """Swap a project's tasks for the same with annotations: the server's only bulk route."""
    project, tasks = project_of(link), curator.tasks(link)
    curator.call("DELETE", f"projects/{project}/tasks/")
    by = {"email": email}
    body = [
        {
            "data": t["data"],
            "annotations": [{"completed_by": by, "result": result(decide(t["data"]["text"]))}],
        }
        for t in tasks
    ]
    curator.call("POST", f"projects/{project}/import", json=body)


def replay(study, host, votes):
    """Open a round in which everyone has the items that they really had, and answer it."""
    team = sorted(set(votes["annotator"]))
    request = Request(tuple(team), "label-studio", 5, seed=0, control_share=0, pass_mark=0.8)
    plans = [Plan(item_id(vote.text), vote.annotator, "planned") for vote in votes.itertuples()]
    start_studio(host, team=team)
    round_ = record_round(study, "r1", LABELLING, LabelStudio(), request.as_json(), team, plans)
    said = votes.set_index(["annotator", "text"])["label"].to_dict()
    deliver(study, round_, LabelStudio(), rebuild=True)
    for email, link in located_places(study, round_, LabelStudio()).items():
        import_answers(
            Account(host), email, link, lambda text, who=email: {"label": said[who, text]}
        )
