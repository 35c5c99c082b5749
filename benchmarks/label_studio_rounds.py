"""Opening and pulling a round on a real Label Studio, beside the SDK's plain calls.

    python -m benchmarks.label_studio_rounds [--items 5000]
    python -m benchmarks.label_studio_rounds --hatecheck

The second form replays all of HateCheck's votes through the server. Both start a server on
loopback, and time calls in this process. Exits with 1 if a target is missed.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from label_studio_sdk import LabelStudio

import tercet
from tercet.annotation.channels.label_studio.answers import OVERLAP
from tercet.annotation.channels.label_studio.screen import labelling_screen
from tercet.annotation.rounds.briefing import Briefing
from tercet.study.records.items import read_texts
from tests.annotation.channels.label_studio.kit import Account, free_port, project_of
from tests.annotation.channels.label_studio.replay import hatecheck_study, import_answers, replay
from tests.annotation.kit import NO, TEAM, YES, add_sentences, sentence


@contextmanager
def running_server(kept: str | None) -> Iterator[tercet.Study]:
    """Yield a study whose server runs, and point every other study at that server."""
    with tempfile.TemporaryDirectory() as scratch:
        host = tercet.init_study(kept or scratch)
        try:
            tercet.start_studio(host, team=TEAM, port=None if kept else free_port())
            curator = Account(host)
            os.environ.update(LABEL_STUDIO_URL=curator.url, LABEL_STUDIO_API_KEY=curator.token)
            yield host
        finally:
            if not kept:
                tercet.stop_studio(host)


def timed(title: str, work: Callable[[], object]) -> tuple[float, object]:
    start = time.perf_counter()
    result = work()
    taken = time.perf_counter() - start
    print(f"{title:<34}{taken:7.2f} s", flush=True)
    return taken, result


def speed(folder: Path, host: tercet.Study, items: int) -> bool:
    curator, accounts = Account(host), {email: Account(host, email) for email in TEAM}
    sdk = LabelStudio(base_url=curator.url, api_key=curator.token, timeout=600)
    study = tercet.init_study(folder / "speed")
    add_sentences(study, items)
    screen = labelling_screen(Briefing(study.scheme, study.guidelines, is_adjudication=False))
    tasks = [{"data": {"text": sentence(n), "uid": f"u{n:014x}"}} for n in range(items)]
    warm_up, *bare = (sdk.projects.create(title="bare", label_config=screen).id for _ in range(4))
    sdk.projects.import_tasks(warm_up, request=tasks[:100])

    imports, _ = timed(
        "three bare imports", lambda: [sdk.projects.import_tasks(p, request=tasks) for p in bare]
    )
    opening, opened = timed("round open", lambda: tercet.open_round(study, team=TEAM))
    links = dict(zip(opened.loads["annotator"], opened.loads["place"], strict=True))
    for email, link in links.items():
        import_answers(curator, email, link, lambda _: NO)
    to_edit = accounts[TEAM[0]].tasks(links[TEAM[0]])[:10]
    time.sleep(OVERLAP.total_seconds() + 1)  # a pull reads the last half minute's work again

    full, (update,) = timed("full pull", lambda: tercet.pull_round(study, full=True))
    listing, listed = timed(
        "plain tasks.list",
        lambda: sum(1 for link in links.values() for _ in sdk.tasks.list(project=project_of(link))),
    )
    for task in to_edit:
        accounts[TEAM[0]].answer(task, YES)
    later, (more,) = timed("pull after ten new answers", lambda: tercet.pull_round(study))
    assert (update.new, listed, more.new) == (3 * items, 3 * items, 10)

    print(f"open takes {opening / imports:.2f} × the bare imports (target: at most 1.5)")
    print(f"a full pull is {listing / full:.2f} × as fast as tasks.list (target: at least 1.5)")
    print(f"the later pull is {full / later:.1f} × as fast as a full one (target: at least 5)")
    return opening <= 1.5 * imports and listing >= 1.5 * full and full >= 5 * later


def hatecheck(folder: Path, host: tercet.Study) -> bool:
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    data = Path(os.environ.get("TERCET_REAL_DATA", default))
    study, votes = hatecheck_study(folder / "hatecheck", data)
    replay(study, host, votes)
    tercet.pull_round(study)
    texts = read_texts(study)
    pulled = [(texts[v.item], v.annotator, v.label) for v in tercet.study_votes(study).itertuples()]
    same = sorted(pulled) == sorted(votes.itertuples(index=False, name=None))
    from_file, from_server = (
        tercet.agree(source).questions["label"].coefficients["fleiss_kappa"].value
        for source in (data / "votes" / "hatecheck_all_annotations.csv", study)
    )
    print(f"{len(pulled):,} of {len(votes):,} votes came back; identical: {same}")
    print(f"Fleiss' κ from the file {from_file:.9f}, from the server {from_server:.9f}")
    return same and abs(from_file - from_server) < 1e-12


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=5000)
    parser.add_argument("--hatecheck", action="store_true")
    parser.add_argument("--host", help="a study whose server to use, and to leave running")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, running_server(options.host) as host:
        if options.hatecheck:
            return int(not hatecheck(Path(scratch), host))
        return int(not speed(Path(scratch), host, options.items))


if __name__ == "__main__":
    sys.exit(main())
