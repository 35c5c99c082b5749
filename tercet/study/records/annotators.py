"""Annotators: their names, their aliases, and who is excluded."""

import hmac
import re
import shlex
from collections.abc import Iterable

from tercet.core.annotators import Annotator
from tercet.core.errors import InputError, listing, suggestion
from tercet.core.text import normalise, person_key
from tercet.study.folder import Study, read_fact
from tercet.study.records.lineage import follow
from tercet.study.records.quotations import withdrawn_texts
from tercet.study.store import now

_STAND_IN = re.compile("forgotten-[0-9a-f]{10}")


def register(study: Study, names: Iterable[str]) -> dict[str, str]:
    """Make sure that the study knows these names, and return the key of each."""
    keys = {name: person_key(name) for name in names}
    with study.store.writing() as db:
        _refuse_forgotten(study, [name for name in keys if not _STAND_IN.fullmatch(keys[name])])
        db.executemany(
            "INSERT OR IGNORE INTO annotators (key, name) VALUES (?, ?)",
            [(key, normalise(name)) for name, key in keys.items()],
        )
    return keys


def register_people(study: Study, names: Iterable[str]) -> dict[str, str]:
    """As `register`, for work that only a person may do."""
    with study.store.writing() as db:
        keys = register(study, names)
        _refuse_forgotten(study, keys)
        models = {key for (key,) in db.execute("SELECT key FROM annotators WHERE kind = 'model'")}
        if named := [name for name, key in keys.items() if key in models]:
            raise InputError(
                f"The study has {listing(named)} as a model, and only a person can be named here.",
                "Name somebody else. A model answers with `tercet model label`.",
            )
    return keys


def read_annotators(study: Study) -> dict[str, Annotator]:
    """Map every key, aliases included, to the annotator behind it."""
    attributes: dict[str, dict[str, str]] = {}
    with study.store.reading() as db:
        for key, name, value in db.execute("SELECT annotator, name, value FROM attributes"):
            attributes.setdefault(key, {})[name] = value
        known = {
            key: Annotator(name, kind, attributes.get(key, {}))
            for key, name, kind in db.execute("SELECT key, name, kind FROM annotators")
        }
        behind = follow(_aliases(study))
    return {key: known[behind.get(key, key)] for key in known}


def _aliases(study: Study) -> dict[str, str]:
    with study.store.reading() as db:
        latest = dict(db.execute("SELECT alias, annotator FROM aliases ORDER BY id"))
    return {alias: person for alias, person in latest.items() if alias != person}


def names_by_key(study: Study) -> dict[str, str]:
    """Map every key, aliases included, to the name of the person behind it."""
    return {key: annotator.name for key, annotator in read_annotators(study).items()}


def find_annotator(study: Study, name: str) -> str:
    """Return the name under which the study knows this person."""
    names = names_by_key(study)
    if person_key(name) not in names:
        known = sorted(set(names.values()))
        raise InputError(
            f"The study has no annotator {name!r}.",
            f"{suggestion(name, known)}It has {listing(known) or 'none yet'}.",
        )
    return names[person_key(name)]


def alias_annotator(study: Study, alias: str, annotator: str) -> None:
    """Say that `alias` is the same person as `annotator`, in all past and future submissions.

    To undo it, give the alias as both.
    """
    if not alias.strip() or not annotator.strip():
        raise InputError("A name is blank.", "Give the alias, then the person's usual name.")
    with study.store.writing() as db:
        if person_key(alias) not in names_by_key(study):
            find_annotator(study, annotator)  # one of the two must be known, or it is a typo
        keys = register(study, [alias, annotator])
        source, target = keys[alias], keys[annotator]
        aliases, step = _aliases(study), target
        while step in aliases and source != target:
            step = aliases[step]
            if step == source:
                raise InputError(
                    f"{annotator!r} is already an alias of {alias!r}.", "They count as one person."
                )
        if aliases.get(source, source) == target:
            return
        if source != target:
            _require_same_standing(study, alias, annotator)
            register_people(study, [alias, annotator])  # or votes would become a model's answers
        db.execute("INSERT INTO aliases VALUES (NULL, ?, ?, ?)", (source, target, now()))


def _require_same_standing(study: Study, alias: str, annotator: str) -> None:
    """Joining them would take votes out of gold, or bring excluded ones back."""
    excluded = read_exclusions(study)
    out = [name for name in (alias, annotator) if find_annotator(study, name) in excluded]
    if len(out) == 1:
        other = annotator if out[0] == alias else alias
        raise InputError(
            f"{out[0]!r} is excluded and {other!r} is not, and one person cannot be both.",
            f"First run `tercet annotator include {shlex.quote(out[0])}` or `tercet annotator "
            f"exclude {shlex.quote(other)} --reason TEXT`.",
        )


def read_exclusions(study: Study, round_id: int | None = None) -> dict[str, str]:
    """Return who is excluded now, each with the reason: from every round, or from one alone."""
    with study.store.reading() as db:
        query = "SELECT annotator, excluded, reason FROM exclusions WHERE round IS ? ORDER BY id"
        events = db.execute(query, (round_id,)).fetchall()
        names = names_by_key(study) if events else {}
    latest = {names[key]: (excluded, reason) for key, excluded, reason in events}
    return {name: reason for name, (excluded, reason) in latest.items() if excluded}


def set_excluded(
    study: Study, annotator: str, excluded: bool, reason: str, round_id: int | None = None
) -> str:
    """Record an exclusion or its end, unless it already holds. Returns the person's name."""
    with study.store.writing() as db:
        name, key = find_annotator(study, annotator), person_key(annotator)
        # It is kept for the name that was given, which may cease to be an alias.
        query = "SELECT excluded FROM exclusions WHERE annotator = ? AND round IS ?"
        (own,) = db.execute(f"{query} ORDER BY id DESC", (key, round_id)).fetchone() or (False,)
        if excluded != own or excluded != (name in read_exclusions(study, round_id)):
            db.execute(
                "INSERT INTO exclusions VALUES (NULL, ?, ?, ?, ?, ?)",
                (key, excluded, withdrawn_texts(study).blank(reason), now(), round_id),
            )
    return name


def pseudonyms(study: Study, names: list[str]) -> dict[str, str]:
    """Return a stable pseudonym for each annotator, which only the study's secret key gives."""
    key = bytes.fromhex(read_fact(study, "secret"))
    return {
        name: "a" + hmac.digest(key, person_key(name).encode(), "sha256").hex()[:10]
        for name in names
    }


def stand_ins(study: Study, names: Iterable[str]) -> dict[str, str]:
    """Return what each name becomes once it is forgotten. Every copy of a study gives the same."""
    secret = bytes.fromhex(read_fact(study, "secret"))
    return {
        name: key
        if _STAND_IN.fullmatch(key := person_key(name))
        else "forgotten-" + hmac.digest(secret, f"\0{key}".encode(), "sha256").hex()[:10]
        for name in names
    }


def forgotten_among(study: Study, names: Iterable[str]) -> dict[str, str]:
    """Return the stand-in of each of these names that is a forgotten person's, or a stand-in."""
    with study.store.reading() as db:
        listed = {key for (key,) in db.execute("SELECT stand_in FROM forgotten")}
        found = stand_ins(study, names) if listed else {}
    return {name: stand_in for name, stand_in in found.items() if stand_in in listed}


def forgotten_with_votes_kept(study: Study, names: Iterable[str]) -> list[str]:
    """Return those of these names whose votes the study has kept under a stand-in."""
    with study.store.reading() as db:
        kept = {
            key for (key,) in db.execute("SELECT stand_in FROM forgotten WHERE pseudonym IS NULL")
        }
    return [name for name, key in forgotten_among(study, names).items() if key in kept]


def _refuse_forgotten(study: Study, names: Iterable[str]) -> None:
    if found := forgotten_among(study, names):
        raise InputError(
            f"The study has forgotten {listing(found)}, and keeps nothing more under that name.",
            "Leave it out. Somebody who wants to take part again needs another name.",
        )
