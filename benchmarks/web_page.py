"""Tercet's own page under load, under kills and beside Label Studio, and planning for a crowd.

    python -m benchmarks.web_page load|kills|browser|planning

All answers are simulated. Exits with 1 if a target is missed.
"""

import argparse
import http.client
import multiprocessing
import random
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlencode

import psutil

import tercet
from tercet.study.records.submissions import read_all_submissions
from tests.annotation.channels.label_studio.kit import free_port
from tests.annotation.channels.web.kit import Server, Visitor
from tests.annotation.kit import NO, TEAM, YES, add_controls, add_sentences


class Browser:
    """One kept connection. Like the page's script, it sends a request until Tercet answers."""

    def __init__(self, port: int) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
        self.retries = 0

    def get(self, path: str, headers: dict[str, str]) -> SimpleNamespace:
        return self._ask("GET", path, None, headers)

    def post(self, path: str, data: dict[str, str], headers: dict[str, str]) -> SimpleNamespace:
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        return self._ask("POST", path, urlencode(data).encode(), headers | form)

    def _ask(self, *request: object) -> SimpleNamespace:
        while True:
            try:
                self._connection.request(*request)
                reply = self._connection.getresponse()
                text = reply.read().decode()
                if reply.status != 429:
                    return SimpleNamespace(text=text, status_code=reply.status)
            except ConnectionRefusedError:
                self._connection.close()
            except (OSError, http.client.HTTPException):
                self._connection.close()
                self.retries += 1
            time.sleep(0.05)


class Team:
    """People who answer at a steady pace until stopped. Each answer has its own comment."""

    def __init__(self, links: dict[str, str], port: int, every: float) -> None:
        self.acknowledged: list[tuple[str, str, str]] = []
        self.waits: list[float] = []
        self._stop, self._browsers = threading.Event(), [Browser(port) for _ in links]
        self._threads = [
            threading.Thread(target=self._work, args=(name, Visitor(browser, link), every))
            for (name, link), browser in zip(links.items(), self._browsers, strict=True)
        ]
        for thread in self._threads:
            thread.start()

    def _work(self, name: str, visitor: Visitor, every: float) -> None:
        rng = random.Random(name)
        time.sleep(rng.uniform(0, every))
        due = time.perf_counter()
        visitor.get()
        while visitor.uid and not self._stop.wait((due := due + every) - time.perf_counter()):
            answers, comment = YES if rng.random() < 0.15 else NO, visitor.uid
            start = time.perf_counter()
            if visitor.answer(answers, comment=comment, seconds="9").status == 200:
                self.acknowledged.append((name, comment, answers["bias"]))
            self.waits.append(time.perf_counter() - start)
            due = max(due, time.perf_counter() - every)

    def finish(self, study: tercet.Study) -> bool:
        """Stop, and tell whether the study holds each acknowledged answer once, and no other."""
        self._stop.set()
        for thread in self._threads:
            thread.join()
        held = read_all_submissions(study)
        rows = (held.records["annotator"], held.records["comment"], held.answers["bias"])
        stored, given = Counter(zip(*rows, strict=True)), Counter(self.acknowledged)
        cut = sum(browser.retries for browser in self._browsers)
        print(
            f"{given.total():,} of {len(self.waits):,} answers acknowledged, {cut:,} requests cut "
            f"off; lost {(given - stored).total()}, doubled {(stored - given).total()}"
        )
        return stored == given and given.total() == len(self.waits)


def crowd_round(folder: Path, items: int, people: int) -> tuple[tercet.Study, dict[str, str]]:
    study = tercet.init_study(folder / "study")
    add_sentences(study, items)
    add_controls(study, 40)
    team = [f"person{n}" for n in range(people)]
    return study, tercet.open_round(study, team=team, via="web", adaptive=True).links


def load(folder: Path) -> bool:
    study, links = crowd_round(folder, 50_000, 200)
    with Server(study) as server:
        curator = Visitor(Browser(server.port), tercet.round_links(study).curator)
        process, bare, probe = psutil.Process(server.process.pid), [], Browser(server.port)
        used, team = sum(process.cpu_times()[:2]), Team(links, server.port, every=2)
        end = time.monotonic() + 60
        while time.monotonic() < end:
            time.sleep(0.25)
            start = time.perf_counter()
            probe.get("/static/icon.svg", {})
            bare.append(time.perf_counter() - start)
            if len(bare) % 16 == 0:
                curator.get("welcome")
        used, memory = sum(process.cpu_times()[:2]) - used, process.memory_info().rss
        is_whole = team.finish(study)
        tercet.round_links(study, replace=["person0"])
        start = time.perf_counter()
        Visitor(Browser(server.port), links["person1"]).get()
        print(f"the first request after another command wrote: {time.perf_counter() - start:.1f} s")
    for title, waits in (("a small file", bare), ("save and next item", team.waits)):
        cuts = statistics.quantiles(waits, n=100)
        shown = ", ".join(f"{n}% within {1000 * cuts[n - 1]:.0f} ms" for n in (50, 95, 99))
        print(f"{title}: {shown}")
    print(f"the server: {1000 * used / len(team.waits):.1f} ms of CPU a save, {memory >> 20} MB")
    return is_whole and cuts[94] <= 0.1


def serve(path: Path, port: int, started: Callable[[object], object]) -> None:
    tercet.serve(tercet.open_study(path), port=port, on_start=started)


def kills(folder: Path) -> bool:
    study, links = crowd_round(folder, 5_000, 10)
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["tercet.annotation.channels.web.server", "__main__"])
    port, rng, started = free_port(), random.Random(0), processes.SimpleQueue()
    team = Team(links, port, every=0.02)
    for kills_so_far in range(101):
        server = processes.Process(target=serve, args=(study.path, port, started.put))
        server.start()
        started.get()
        time.sleep(rng.uniform(0.1, 0.3))
        is_whole = kills_so_far == 100 and team.finish(study)
        server.kill()
        server.join()
    with study.store.reading() as db:
        return is_whole and db.execute("PRAGMA integrity_check").fetchone() == ("ok",)


# From the key that saves until the frame that shows another text.
_TIME_NEXT = """selector => { window.taken = new Promise(done => {
    const text = () => document.querySelector(selector)?.textContent.trim(), before = text();
    let start;
    addEventListener("keydown", event => { if (event.key === "Enter") start ??= performance.now(); }, true);
    const look = () => text() && text() !== before ? done(performance.now() - start) : requestAnimationFrame(look);
    look();
}) }"""  # noqa: E501


def browser(folder: Path) -> bool:
    from benchmarks.label_studio_rounds import running_server
    from tests.annotation.channels.label_studio.kit import Account, Screen
    from tests.browser import browser_page

    def median_wait(page: object, selector: str, save: str) -> float:
        waits = []
        for _ in range(20):
            for key in "13":
                page.wait_for_timeout(500)
                page.keyboard.press(key)
            page.wait_for_timeout(300)
            page.evaluate(_TIME_NEXT, selector)
            page.keyboard.press(save)
            waits.append(page.evaluate("window.taken"))
        return statistics.median(waits)

    study = tercet.init_study(folder / "study")
    add_sentences(study, 400)
    options = {"team": TEAM[:1], "votes_per_item": 1, "items": 200}
    with running_server(None) as host, Server(study), browser_page() as page:
        page.unroute_all()  # which would slow every request
        Screen(page, Account(host, TEAM[0]), tercet.open_round(study, **options).links[TEAM[0]])
        theirs = median_wait(page, ".tercet-text", "Control+Enter")
        page.goto(tercet.open_round(study, via="web", **options).links[TEAM[0]])
        page.get_by_role("button", name="Start").click()
        ours = median_wait(page, "#text", "Enter")
    print(f"Label Studio {theirs:.0f} ms, Tercet's page {ours:.0f} ms: {theirs / ours:.1f} ×")
    return theirs >= 5 * ours


def planning(folder: Path) -> bool:
    study, taken = tercet.init_study(folder / "study"), {}
    add_sentences(study, 20_000)
    add_controls(study, 40)
    for people in (100, 1_000):
        start, team = time.process_time(), [f"person{n}" for n in range(people)]
        tercet.open_round(study, team=team, via="web", dry_run=True)
        taken[people] = time.process_time() - start
        print(f"{people:>5,} people: {taken[people]:.2f} s of CPU")
    print(f"ratio {taken[1_000] / taken[100]:.2f}")
    return taken[1_000] <= 1.5 * taken[100]


def main() -> int:
    parts = {part.__name__: part for part in (load, kills, browser, planning)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    with tempfile.TemporaryDirectory() as scratch:
        return int(not parts[parser.parse_args().part](Path(scratch)))


if __name__ == "__main__":
    sys.exit(main())
