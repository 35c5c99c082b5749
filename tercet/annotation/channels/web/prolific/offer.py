"""What is offered to Prolific's participants: the batch, the time, the pay and the codes."""

import json
import math
import random
import secrets
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from tercet.annotation.channels.web.crowd import ID_NAMES
from tercet.annotation.channels.web.links import located
from tercet.annotation.rounds.briefing import read_briefing
from tercet.annotation.rounds.channel import is_loopback
from tercet.annotation.rounds.closing import pay_per_item
from tercet.annotation.rounds.planning import usable_controls
from tercet.annotation.rounds.request import Request
from tercet.core.errors import InputError, counted
from tercet.core.files import write_text
from tercet.core.text import spaced_words
from tercet.study.folder import Study
from tercet.study.records.participants import Call, call_of
from tercet.study.records.rounds import Plan, Round, round_folder
from tercet.study.records.web import add_link, read_links

_EXIT_URL = "https://app.prolific.com/submissions/complete?cc="
_WORDS_A_MINUTE = 200
# Somebody who is out of time gets no code, as Prolific has ended their submission already.
_CODE_TYPES = {
    "finished": "COMPLETED",
    "no consent": "NO_CONSENT",
    "failed the test": "OTHER",
    "no work left": "OTHER",
}


def make_call(study: Study, request: Request, plans: Sequence[Plan]) -> Call:
    """Work out the terms from ``study.toml``. The time to read the guidelines is paid too."""
    wanted, rounds = study.settings.prolific, study.settings.rounds
    consent, controls = wanted.consent.strip(), usable_controls(study, request.ask)
    if request.qualification:
        raise InputError(
            "On Prolific, people are tested within a round.",
            "Leave out --qualification, and set `test` under [prolific] in study.toml.",
        )
    if not consent:
        raise InputError(
            "Participants must consent, and the study has no text for them to agree to.",
            'Write it in study.toml, under [prolific], as consent = """…""".',
        )
    if len(controls) < wanted.test:
        raise InputError(
            f"The test needs {counted(wanted.test, 'control')}, and there are {len(controls)}.",
            "Add some with `tercet import FILE --as controls`, or lower `test` in study.toml.",
        )
    votes = Counter(plan.item for plan in plans)
    batch = min(wanted.batch, len(votes))
    hidden = min(math.ceil(batch * request.control_share), len(controls) - wanted.test)
    size, rate = wanted.test + batch + hidden, pay_per_item(study)
    reading = len(spaced_words(f"{consent} {study.guidelines}")) / _WORDS_A_MINUTE
    minutes = math.ceil(reading + size * rounds.seconds_per_item / 60)
    return Call(
        batch=batch,
        test=random.Random(request.seed).sample(controls, wanted.test),
        controls=size - batch,
        places=max(math.ceil(len(plans) / batch), *votes.values()),
        minutes=minutes,
        allowed=math.ceil(2 + 2 * minutes + 2 * math.sqrt(minutes)),
        reward=round(size * rate + reading / 60 * rounds.pay_per_hour, 2),
        rate=rate,
        currency=rounds.currency,
        consent=consent,
        about={name: list(values) for name, values in wanted.about.items()},
        codes={ending: "C" + secrets.token_hex(4).upper() for ending in _CODE_TYPES},
        exit_url=_EXIT_URL,
    )


def study_file(study: Study, round_: Round) -> Path:
    return round_folder(study, round_) / "prolific.json"


def study_link(study: Study, round_: Round) -> str:
    """Return the one link for all participants, with the places where Prolific puts their ids."""
    with study.store.writing():
        link = read_links(study, round_.id).get(None) or add_link(study, round_.id, None)
    ids = "&".join(f"{name}={{{{%{name}%}}}}" for name in ID_NAMES)
    return located(study, f"/?{ids}#{link.secret}")


def write_study_file(study: Study, round_: Round) -> list[str]:
    """Write the file for Prolific's client, once the page is public. Returns the warnings."""
    call, briefing, link = call_of(round_), read_briefing(study, round_), study_link(study, round_)
    if is_loopback(urlsplit(link).hostname or ""):
        return [
            "There is no study file for Prolific yet, as the page has no public address. Run "
            "`tercet serve --public-url https://…`, and `tercet round pull` beside it."
        ]
    scheme, words = briefing.scheme, briefing.wording
    returned = {"action": "REQUEST_RETURN", "return_reason": words.crowd_ended}
    description = {
        "name": scheme.title or study.settings.name,
        "internal_name": f"{study.settings.name} {round_.name}",
        "description": (
            f"{scheme.description} {words.warning_heading}: {briefing.content_warning}".strip()
        ),
        "external_study_url": link,
        "prolific_id_option": "url_parameters",
        "completion_codes": [
            {
                "code": code,
                "code_type": _CODE_TYPES[ending],
                "actions": [{"action": "MANUALLY_REVIEW"} if ending == "finished" else returned],
            }
            for ending, code in call.codes.items()
        ],
        "total_available_places": call.places,
        "estimated_completion_time": call.minutes,
        "maximum_allowed_time": call.allowed,
        "reward": round(call.reward * 100),  # in cents, unlike a bonus
        "device_compatibility": ["desktop", "tablet", "mobile"],
    }
    text = json.dumps(description, indent=2, ensure_ascii=False) + "\n"
    write_text(study_file(study, round_), text, private=True)
    return []
