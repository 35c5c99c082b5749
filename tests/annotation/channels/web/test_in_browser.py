"""Tercet's own page in Chromium, against a real server."""

import os
import re
from contextlib import contextmanager
from pathlib import Path

import pytest

import tercet
from tercet import round_links
from tercet.core.scheme import built_in_schemes
from tercet.core.spans import read_marking
from tercet.study.records.attributes import read_attributes
from tercet.study.records.items import Candidate, add_items, read_texts
from tercet.study.records.rulings import read_rulings
from tercet.study.records.submissions import read_all_submissions
from tests.annotation.channels.test_prolific import link_for, opened, with_terms
from tests.annotation.channels.web.kit import TEAM, Server, votes_of
from tests.annotation.kit import NO, add_controls, add_sentences, study_with_scheme
from tests.browser import browser_page

Axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe
expect = pytest.importorskip("playwright.sync_api").expect

pytestmark = pytest.mark.slow
expect.set_options(timeout=60_000)

ENGINEERS = "Engineers are always hopeless at small talk, so don't seat one next to Gran."
MARKUP = "The <b>bakery</b> opens at 7 & closes <script>alert(1)</script> at noon."
PARENT = "We have two seats left at the top table. Who should get them?"


@pytest.fixture(scope="module")
def browser():
    with browser_page() as page:
        yield page.context.browser


class Person:
    """Works the page with the keyboard alone at desk size, or by touch alone on a phone."""

    def __init__(self, page, by_touch):
        self.page, self.by_touch = page, by_touch

    def use(self, control):
        if self.by_touch:
            control.tap()
        else:
            key = control.locator("kbd").first.inner_text()
            self.page.keyboard.press({"↵": "Enter", "Esc": "Escape"}.get(key, key.lower()))

    def press(self, name):
        self.use(self.page.get_by_role("button", name=name, exact=True).last)
        self.page.wait_for_selector("#screen:not([aria-busy]) main")

    def write(self, holder, text):
        self.use(holder.locator("summary, textarea").first if self.by_touch else holder)
        if self.by_touch:
            holder.locator("textarea").tap()
        self.page.keyboard.press("Control+a")
        self.page.keyboard.type(text)
        if not self.by_touch:
            self.page.keyboard.press("Escape")

    def mark(self, question, first, last):
        if self.by_touch:
            for number in range(first, last + 1):
                question.locator(".word").nth(number).tap()
            return
        self.use(question.locator(".hint"))
        at = question.locator(".word").evaluate_all("all => all.indexOf(document.activeElement)")
        steps = ["ArrowUp"] * at + ["ArrowDown"] * first
        for key in [*steps, "Space", *["Shift+ArrowDown"] * (last - first)]:
            self.page.keyboard.press(key)

    def fill(self, answers):
        """An answer is a label, a text, or a list of labels and runs of words."""
        for name, answer in answers.items():
            question = self.page.locator(f"fieldset[name={name}]")
            if question.locator("textarea").count():
                self.write(question.locator(".written"), answer)
                continue
            for part in answer if isinstance(answer, list) else [answer]:
                if isinstance(part, tuple):
                    self.mark(question, *part)
                else:
                    label = self.page.get_by_text(part, exact=True)
                    self.use(question.locator(".option").filter(has=label))

    def answer(self, answers, save="Save"):
        self.fill(answers)
        self.press(save)

    @property
    def text(self):
        shown = self.page.locator("#text")
        return shown.text_content() if shown.count() else None

    def look(self, name):
        """Check the screen with axe-core, and that nothing on it is out of reach to the side."""
        if folder := os.environ.get("TERCET_SCREENSHOTS"):
            size = "phone" if self.by_touch else "desk"
            self.page.screenshot(path=Path(folder) / f"web-{name}-{size}.png")
        found = Axe().run(self.page).response["violations"]
        assert [(one["id"], one["nodes"]) for one in found if one["impact"] != "minor"] == []
        width = self.page.viewport_size["width"]
        assert self.page.evaluate("document.documentElement.scrollWidth") <= width


@contextmanager
def person_at(browser, link, by_touch=False):
    size = {"width": 390, "height": 780} if by_touch else {"width": 1280, "height": 720}
    context = browser.new_context(viewport=size, has_touch=by_touch, is_mobile=by_touch)
    context.set_default_timeout(60_000)
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "dialog", lambda box: box.accept() if box.type == "beforeunload" else faults.append(box)
    )
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
    page.goto(link)
    page.wait_for_selector("main")
    yield Person(page, by_touch)
    context.close()
    assert faults == []


def stored(answers, scheme, text):
    """What the study should hold for these answers, with marks as the words that they cover."""
    words = re.findall(r"[\w']+", text)
    return {
        name: [" ".join(words[first : last + 1]) for first, last in answer]
        if scheme.question(name).behaviour.marks_text
        else answer
        for name, answer in answers.items()
    }


def held(study):
    texts, found = read_texts(study), {}
    for (person, item, name), label in votes_of(study).items():
        if study.scheme.question(name).behaviour.marks_text:
            label = [texts[item][one.start : one.end] for one in read_marking(label).spans]
        found.setdefault((person, texts[item]), {})[name] = label
    return found


def _explained(run, group):
    written = {"targeted_group": group, "implication": "That they can't chat; 100% <rude>."}
    return {"biased": "yes", "biased_words": run, **written}


_FINE = {"intentional": "yes", "association": "yes", "made_up": "no"}
# For each scheme: three people's answers on ENGINEERS, their answer on MARKUP, and the ruling.
# The third person's is None where they skip, which leaves the other two tied.
ROUNDS = {
    "stereobias": (
        [{"bias": "yes", "stereotype": "yes", "category": "profession"},
         {"bias": "no", "stereotype": "yes", "category": "others"},
         {"bias": "yes", "stereotype": "no", "category": "gender"}],
        NO,
        {"category": "profession"},
    ),
    "fine-grained": (
        [_FINE, {**_FINE, "intentional": "no"}, None],
        {"intentional": "no", "association": "no", "made_up": "no"},
        {"intentional": "yes"},
    ),
    "bias-explained": (
        [_explained([(0, 0), (2, 6)], "engineers"), {"biased": "no"}, None],
        {"biased": "no"},
        {"biased": "yes", "biased_words": [(2, 3)]},
    ),
}  # fmt: skip


@pytest.mark.parametrize("by_touch", [False, True], ids=["keyboard", "touch"])
@pytest.mark.parametrize("scheme", built_in_schemes())
def test_three_people_finish_a_round_and_a_senior_rules(browser, tmp_path, scheme, by_touch):
    study = tercet.init_study(tmp_path / "study", scheme=scheme)
    add_items(
        study, [Candidate(ENGINEERS, "made", context={"parent": PARENT}), Candidate(MARKUP, "made")]
    )
    on_engineers, on_markup, ruling = ROUNDS[scheme]
    entered = {}
    with Server(study):
        links = tercet.open_round(study, team=TEAM, via="web").links
        for name, own in zip(TEAM, on_engineers, strict=True):
            with person_at(browser, links[name], by_touch) as person:
                assert "Content warning" in person.page.content()
                assert "Engineers are always" not in person.page.content()
                if name == "ann":
                    person.look(f"{scheme}-welcome")
                person.press("Start")
                while text := person.text:
                    if (answers := {ENGINEERS: own, MARKUP: on_markup}[text]) is None:
                        person.press("Skip")
                        person.page.keyboard.type("Too close to home")
                        person.look(f"{scheme}-skip")
                        person.press("Skip")
                        continue
                    person.fill(answers)
                    if (name, text) == ("ann", ENGINEERS):
                        expect(person.page.locator(".context")).to_contain_text(PARENT)
                        expect(person.page.get_by_role("button", name="Save")).to_be_in_viewport()
                        person.look(f"{scheme}-item")
                        person.write(person.page.locator("details"), "A <i>clear</i> case")
                    person.press("Save")
                    entered[name, text] = stored(answers, study.scheme, text)
                expect(person.page.locator("h1")).to_have_text("You are done. Thank you!")
                expect(person.page.locator("header")).to_contain_text("2 of 2 done")
        assert held(study) == entered
        records = read_all_submissions(study).records
        assert len(records) == 6
        assert records["seconds"].gt(0).all()
        comments = {"", "A <i>clear</i> case", *["Too close to home"] * (None in on_engineers)}
        assert set(records["comment"]) == comments

        link = tercet.open_adjudication(study, by="senior", via="web").place
        with person_at(browser, link, by_touch) as senior:
            senior.press("Start")
            assert senior.text == ENGINEERS
            senior.answer(ruling)
            expect(senior.page.locator("#fault")).to_have_text("Give a reason for your ruling.")
            senior.page.keyboard.type("It is about a trade")
            senior.look(f"{scheme}-ruling")
            senior.press("Save")
            senior.look(f"{scheme}-end")
    rulings = read_rulings(study).set_index("question")
    assert set(rulings["reason"]) == {"It is about a trade"}
    labels = rulings["label"].to_dict()
    if marks := labels.get("biased_words"):
        labels["biased_words"] = [ENGINEERS[s.start : s.end] for s in read_marking(marks).spans]
    assert labels == stored(ruling, study.scheme, ENGINEERS)
    assert tercet.disputes(study).empty


ARABIC_SCHEME = """
name = "arabic"
title = "تقييم النصوص"
[[questions]]
name = "strength"
kind = "ordinal"
prompt = "ما مدى قوة التعميم؟"
labels = ["ضعيف", "متوسط", "قوي"]
[[questions]]
name = "topics"
kind = "multiple"
prompt = "ما المواضيع؟"
labels = ["عمل", "طعام", "سفر"]
hints = { "عمل" = "المهن والوظائف" }
[[questions]]
name = "words"
kind = "spans"
prompt = "أي الكلمات؟"
labels = ["فئة", "صفة"]
asked_when = { any = { topics = ["عمل", "سفر"] } }
[wording]
language = "ar"
direction = "rtl"
page_start = "ابدأ"
page_save = "احفظ"
"""
ARABIC = "😀 الخبازون في New York يستيقظون دائما مبكرا، اكتب إلى a@example.org اليوم."


@pytest.mark.parametrize("by_touch", [False, True], ids=["keyboard", "touch"])
def test_every_kind_from_right_to_left_and_going_back(browser, tmp_path, by_touch):
    study = study_with_scheme(tmp_path, ARABIC_SCHEME)
    add_items(study, [Candidate(ARABIC, "made", context={"parent": "متى يفتح المخبز؟"})])
    with Server(study):
        link = tercet.open_round(study, team=["ann"], votes_per_item=1, via="web").links["ann"]
        with person_at(browser, link, by_touch) as person:
            person.press("ابدأ")
            assert "example.org" not in person.text
            words = person.page.locator(".word")
            expect(words.first).to_be_hidden()
            person.fill({"strength": "قوي", "topics": ["(none of these)", "عمل", "طعام"]})
            lefts = [words.nth(n).bounding_box()["x"] for n in range(4)]
            assert lefts[0] > lefts[1] > lefts[3] > lefts[2]  # "New York" reads from the left
            person.fill({"words": [(0, 0), "صفة", (4, 6), (words.count() - 1,) * 2]})
            person.look("arabic")
            person.press("احفظ")
            marks = ["الخبازون", "يستيقظون دائما مبكرا", "اليوم"]
            first = {"strength": "قوي", "topics": '["طعام", "عمل"]', "words": marks}
            assert list(held(study).values()) == [first]
            spans = read_marking(tercet.gold(study).set_index("question")["label"]["words"]).spans
            assert [one.label for one in spans] == ["فئة", "صفة", "صفة"]

            person.press("Back")
            person.answer({"strength": "ضعيف"}, "احفظ")
            assert list(held(study).values()) == [{**first, "strength": "ضعيف"}]
            person.press("Back")
            person.answer({"words": "(nothing to mark)"}, "احفظ")
            assert list(held(study).values()) == [{**first, "strength": "ضعيف", "words": []}]
            person.press("Back")
            person.answer({"topics": "(none of these)"}, "احفظ")
            assert list(held(study).values()) == [{"strength": "ضعيف", "topics": "[]"}]


def test_dragging_marks_a_run_and_a_half_filled_item_is_not_saved(browser, tmp_path):
    study = tercet.init_study(tmp_path / "study", scheme="bias-explained")
    add_items(study, [Candidate(ENGINEERS, "made")])
    with Server(study):
        link = tercet.open_round(study, team=["ann"], votes_per_item=1, via="web").links["ann"]
        with person_at(browser, link) as person:
            person.press("Start")
            person.press("Guidelines")
            expect(person.page.locator("#guidelines h2").first).to_be_visible()
            person.look("guidelines")
            person.press("Close")
            person.answer({"biased": "yes"})
            expect(person.page.locator("#fault")).to_have_text(
                "Please answer: Which words show it?"
            )
            assert not held(study)
            words = person.page.locator(".word")
            words.nth(1).drag_to(words.nth(4))
            words.nth(2).click()
            person.answer({"targeted_group": "engineers", "implication": "shy"})
    assert held(study)["ann", ENGINEERS]["biased_words"] == ["are", "hopeless at"]


def test_nothing_is_lost_or_doubled_when_the_network_or_the_server_fails(browser, study):
    add_sentences(study, 5)
    with Server(study) as server:
        link = tercet.open_round(study, team=["ann"], votes_per_item=1, via="web").links["ann"]
        with person_at(browser, link) as person:
            page, trouble = person.page, person.page.locator("#trouble")

            def save_in_vain(done):
                person.fill(NO)
                page.keyboard.press("Enter")
                expect(trouble).to_contain_text("not saved yet")
                expect(page.locator("header")).to_contain_text(f"{done} of 5")

            def recovers(done):
                expect(page.locator("#screen")).to_contain_text(f"{done} of 5")
                expect(trouble).to_be_empty()
                assert len(read_all_submissions(study)) == done

            person.press("Start")
            page.context.set_offline(True)
            save_in_vain(0)
            person.look("offline")
            page.context.set_offline(False)
            recovers(1)

            server.kill()
            save_in_vain(1)
            server.start()
            recovers(2)

            # The answer arrives, and the reply is lost.
            page.route("**/item", lambda route: (route.fetch(), route.abort()))
            save_in_vain(2)
            page.unroute_all(behavior="wait")
            recovers(3)

            # The tab is closed on an unsaved answer, and the link is opened again.
            page.route("**/item", lambda route: route.abort())
            save_in_vain(3)
            person.page = page.context.new_page()
            page.close()
            page, trouble = person.page, person.page.locator("#trouble")
            page.goto(link)
            recovers(4)


def test_the_curator_follows_a_round_and_a_revoked_link_says_what_to_do(browser, study):
    add_sentences(study, 3)
    with Server(study) as server:
        links = tercet.open_round(
            study, team=["<b>ann</b>", "bo"], votes_per_item=2, via="web"
        ).links
        with person_at(browser, round_links(study).curator) as curator:
            expect(curator.page.locator("dl")).to_contain_text("Owed6")
            for name, link in links.items():
                with person_at(browser, link) as person:
                    person.press("Start")
                    person.write(person.page.locator("details"), f"<img src=x> from {name}")
                    person.answer(NO)
                    person.answer({"bias": "yes", "stereotype": "no", "category": "others"})
            expect(curator.page.locator("dl")).to_contain_text("Owed2")
            expect(curator.page.locator("main")).to_contain_text("<img src=x> from <b>ann</b>")
            expect(curator.page.locator("main")).to_contain_text("Agreement so far")
            curator.look("curator")
        with person_at(browser, round_links(study).curator, by_touch=True) as curator:
            expect(curator.page.locator("dl")).to_be_visible()
            curator.look("curator")
        with person_at(browser, links["bo"], by_touch=True) as person:
            person.press("Continue")
            round_links(study, revoke=["bo"])
            person.answer(NO)
            expect(person.page.locator("main")).to_contain_text("Ask the person who sent it")
            person.look("revoked")
        log = server.kill()
    assert len(read_all_submissions(study)) == 4
    assert not re.search("[0-9a-f]{20}", log)


@pytest.mark.parametrize("by_touch", [False, True], ids=["keyboard", "touch"])
def test_a_participant_consents_passes_the_test_and_gets_a_code(browser, study, by_touch):
    study = with_terms(study, batch=1, test=1)
    add_controls(study, 1)
    add_sentences(study, 1)
    offer = opened(study)
    with Server(study) as server:
        link = link_for(offer, 1).replace(
            "https://label.example.org", f"http://127.0.0.1:{server.port}"
        )
        with person_at(browser, link, by_touch) as person:
            person.look("consent")
            person.page.get_by_role("button", name="I agree").press("Enter")
            person.page.get_by_label("First language").select_option("English")
            person.look("about")
            person.press("Start")
            expect(person.page.locator("header")).to_contain_text("0 of 2 done")
            person.answer(NO)
            person.answer(NO)
            person.look("code")
            way_out = person.page.get_by_role("link").get_attribute("href")
    assert way_out.endswith("complete?cc=" + offer["completion_codes"][0]["code"])
    assert read_attributes(study)["value"].tolist() == ["English"]
    assert len(votes_of(study)) == 2
