"""What an annotator's page shows: the welcome, an item, or the end."""

from collections.abc import Iterator
from itertools import chain, repeat

from flask import render_template
from markupsafe import Markup

from tercet.annotation.channels.web.answers import CONTROLS, LONGEST_COMMENT
from tercet.annotation.channels.web.desk import Visit
from tercet.annotation.rounds import briefing
from tercet.core.kinds import LONGEST_WRITTEN_ANSWER
from tercet.core.submissions import SKIPPED
from tercet.core.text import word_bounds
from tercet.core.wording import filled
from tercet.study.records.web import read_given

# B, C, G and S go back, comment, open the guidelines and skip.
_ANSWER_KEYS = "1234567890qwertyuiopadfhjklzxvnm"


def pieces_of(text: str) -> Iterator[tuple[str, str]]:
    """Yield each word with what stands before it, and last whatever follows the words."""
    done = 0
    for start, end in zip(*word_bounds(text), strict=True):
        yield text[done:start], text[start:end]
        done = end
    yield text[done:], ""


TEMPLATE_NAMES = {
    "CONTROLS": CONTROLS,
    "LONGEST_COMMENT": LONGEST_COMMENT,
    "LONGEST_WRITTEN_ANSWER": LONGEST_WRITTEN_ANSWER,
    "condition_in_words": briefing.condition_in_words,
    "filled": filled,
    "offered_labels": briefing.offered_labels,
    "pieces_of": pieces_of,
    "prompt": briefing.prompt,
    "shown_label": briefing.shown_label,
}


def _render(template: str, visit: Visit, **values: object) -> str:
    return render_template(template, visit=visit, words=visit.briefing.wording, **values)


def welcome(visit: Visit) -> str:
    """The content warning and the guidelines. No text is sent until they have been passed."""
    return (
        _render("welcome.html", visit, guidelines=guidelines(visit)) if visit.owed else end(visit)
    )


def guidelines(visit: Visit) -> Markup:
    return Markup(briefing.markdown_parser().render(visit.briefing.guidelines))


def end(visit: Visit, notice: str = "") -> str:
    return (
        way_out(visit, visit.ending) if visit.ending else _render("end.html", visit, notice=notice)
    )


def consent(visit: Visit) -> str:
    text = visit.crowd.call.consent if visit.crowd else ""
    return _render("consent.html", visit, consent=Markup(briefing.markdown_parser().render(text)))


def way_out(visit: Visit, ending: str) -> str:
    """A participant's last screen, with the completion code for their ending."""
    why = getattr(visit.briefing.wording, "crowd_" + ending.replace(" ", "_"))
    code = visit.crowd.call.codes.get(ending) if visit.crowd else None
    return _render("exit.html", visit, ending=ending, why=why, code=code)


def next_item(visit: Visit, notice: str = "") -> str:
    return item(visit, next(iter(visit.owed)), notice) if visit.owed else end(visit, notice)


def item(visit: Visit, uid: str, notice: str = "") -> str:
    """An item that is owed, or one that is done, with the answers as they stand."""
    study, assignment = visit.desk.study, visit.live.entries[uid].assignment
    earlier = read_given(study, assignment)
    given = earlier[-1] if earlier and uid not in visit.owed else None
    position = len(visit.done) if uid in visit.owed else visit.done.index(uid)
    return _render(
        "item.html",
        visit,
        notice=notice,
        shown=briefing.shown_fields(study, visit.live.round, [assignment])[0],
        task=visit.task(uid),
        given=given,
        was_skipped=bool(given and given.status == SKIPPED),
        after=len(earlier),
        number=position + 1,
        previous=visit.done[position - 1] if position else None,
        next_key=chain(_ANSWER_KEYS, repeat("")).__next__,
    )
