"""Erases a person from the store. A keyed hash of each name stays, so that none comes back."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cache, partial
from sqlite3 import Connection

from tercet.core.personal import Names
from tercet.core.text import digest, label_key, person_key, words_of
from tercet.study.folder import SETTINGS_FILE, Study
from tercet.study.records.annotators import names_by_key, pseudonyms, stand_ins
from tercet.study.store import now
from tercet.study.tables import TABLES, Table, rewriting_history

MASK = "[name]"
_TEAM = re.compile(r"""^(\s*team\s*=\s*\[)((?:"[^"\n]*"|'[^'\n]*'|[^]"'])*)""", re.MULTILINE)
_LISTED = re.compile(r"""(["'])(.*?)\1\s*,? *""")
_LISTING = """
INSERT INTO forgotten VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE
SET pseudonym = excluded.pseudonym, effect = coalesce(excluded.effect, effect)
WHERE pseudonym IS NULL AND excluded.pseudonym NOT NULL
"""  # votes that were kept can be erased later, and never the reverse


@dataclass(frozen=True)
class Effect:
    """What forgetting one person did to the figures. All of it may stand in a public card.

    Attributes:
        votes: the votes that were erased.
        agreement: for each question, its headline coefficient's key, and its first-pass value
            before and after.
    """

    votes: int
    keeps_votes: bool
    agreement: dict[str, tuple[str, float | None, float | None]]


def record_forgetting(study: Study, name: str, effect: Effect) -> None:
    """Put a person on the list that `erase_forgotten` works from."""
    pseudonym = None if effect.keeps_votes else pseudonyms(study, [name])[name]
    row = (stand_ins(study, [name])[name], pseudonym, json.dumps(asdict(effect)), now())
    with study.store.writing() as db:
        db.execute(_LISTING, row)


def read_effects(study: Study) -> list[Effect]:
    query = "SELECT effect FROM forgotten WHERE effect NOT NULL ORDER BY recorded_at"
    return [Effect(**json.loads(cell)) for cell in study.store.frame(query)["effect"]]


def erased_pseudonyms(study: Study) -> set[str]:
    """Return the pseudonyms under which earlier releases have votes that were erased."""
    rows = study.store.frame("SELECT stand_in, pseudonym FROM forgotten WHERE pseudonym NOT NULL")
    return {*rows["pseudonym"], *pseudonyms(study, list(rows["stand_in"])).values()}


def copy_forgettings(source: Study, target: Study) -> list[str]:
    """Erase from one copy of a study the people whom another has forgotten.

    Where one kept their votes and the other did not, they go. Returns as `erase_forgotten` does.
    """
    with source.store.reading() as db:
        rows = db.execute("SELECT * FROM forgotten").fetchall()
    with target.store.writing() as db:
        db.executemany(_LISTING, rows)
        return erase_forgotten(target) if rows else []


def erase_forgotten(study: Study) -> list[str]:
    """Erase everybody on the list, under all their aliases, and return the names that went."""
    with study.store.writing() as db:
        listed = dict(db.execute("SELECT stand_in, pseudonym FROM forgotten"))
        person, spelt = names_by_key(study), dict(db.execute("SELECT key, name FROM annotators"))
        stand_in = stand_ins(study, person)
        going = {person[key] for key in person if stand_in[key] in listed}
        with_votes = {person[key] for key in person if listed.get(stand_in[key])}
        keys = {key: stand_in[key] for key in person if person[key] in going}
        erased = [key for key in keys if person[key] in with_votes]
        if not keys:
            return []
        known_as = pseudonyms(study, erased)
        db.executemany(_LISTING, [(new, known_as.get(k), None, now()) for k, new in keys.items()])
        keys = {key: new for key, new in keys.items() if key != new}
        names = sorted({*keys, *map(spelt.__getitem__, keys)})
        with rewriting_history(db):
            _replace_people(db, keys, erased)
            if names:
                _erase_mentions(db, mentions := Mentions(names, study))
                _remember_words_in_answers(study, db, mentions)
    return names


def _remember_words_in_answers(study: Study, db: Connection, mentions: "Mentions") -> None:
    """A lone surname may be the answer itself, so it stays. A release must still stop at it."""
    if any(one.behaviour.is_written for one in study.scheme.questions):
        query = (
            "SELECT value FROM submissions, json_each(answers) UNION SELECT label FROM rulings "
            "UNION SELECT labels FROM known_labels UNION SELECT label FROM model_answers"
        )
        words = {word for (answer,) in db.execute(query) for word in mentions.words(answer or "")}
        hashes = zip(stand_ins(study, words).values())
        db.executemany("INSERT OR IGNORE INTO forgotten_words VALUES (?)", hashes)


def forgotten_words(study: Study) -> Callable[[str], set[str]]:
    """Return a function that finds the words of forgotten people's names in a written answer."""
    hashes = set(study.store.frame("SELECT hash FROM forgotten_words")["hash"])

    @cache
    def is_forgotten(word: str) -> bool:
        return stand_ins(study, [word])[word] in hashes

    return lambda answer: set(filter(is_forgotten, words_of(answer))) if hashes else set()


def _replace_people(db: Connection, stand_in: Mapping[str, str], erased: Collection[str]) -> None:
    db.create_function("stand_in", 1, stand_in.get)
    db.create_function("hashed", 1, lambda value: value and digest(value, 16))
    theirs = "IN (SELECT value FROM json_each(?))"
    keys = [json.dumps(list(stand_in))]
    db.execute(f"UPDATE members SET has_left = 1 WHERE annotator {theirs}", keys)
    # A service's id for the work, and a file's name, lead back to the person.
    query = "UPDATE submissions SET source_id = hashed(source_id), file = '' WHERE annotator"
    db.execute(f"{query} {theirs}", keys)
    for name, table in TABLES.items():
        if table.holds:
            going = keys if table.holds == "personal" else [json.dumps(list(erased))]
            db.execute(f"DELETE FROM {name} WHERE {table.people[0]} {theirs}", going)
        for column in table.remarks if table.people else ():
            db.execute(f"UPDATE {name} SET {column} = '' WHERE {table.people[0]} {theirs}", keys)
        for column in table.people:
            query = f"UPDATE {name} SET {column} = stand_in({column}) WHERE {column} {theirs}"
            db.execute(query, keys)
    query = "UPDATE OR REPLACE annotators SET key = stand_in(key), name = stand_in(key) WHERE key"
    db.execute(f"{query} {theirs}", keys)
    for key, cell in db.execute("SELECT id, settings FROM rounds").fetchall():
        settings = json.loads(cell)
        if stand_in.keys() & set(settings.get("team", ())):
            settings["team"] = sorted(stand_in.get(one, one) for one in settings["team"])
            db.execute("UPDATE rounds SET settings = ? WHERE id = ?", (json.dumps(settings), key))


class Mentions:
    """Takes some names out of texts.

    A name of one word, such as Mark or 7, can mean something else. So it goes from remarks, and
    stays in documents, where it could change an instruction or a fact.
    """

    def __init__(self, names: Iterable[str], study: Study) -> None:
        self._keys = set(map(person_key, names))
        words = [word for one in study.scheme.targets for word in (one.name, *one.labels)]
        self._names = Names(self._keys, words)
        sure = [
            name
            for name in sorted(self._keys, key=len, reverse=True)
            if len(name) >= 6 and not name.isalpha() and any(map(str.isalpha, name))
            if label_key(name) not in map(label_key, words)
        ]
        self._sure, self._any = (_whole_words(one) for one in (sure, sorted(self._keys)))

    def from_document(self, text: str) -> str:
        return self._sure.sub(MASK, text)

    def from_remark(self, text: str) -> str:
        text = self.from_document(text)
        while found := next(self._names.in_prose(text.replace(MASK, "#" * len(MASK))), None):
            text = text[: found[0]] + MASK + text[found[1] :]
        return text

    def words(self, text: str) -> set[str]:
        return self._names.words_in_prose(text)

    def from_file_name(self, text: str) -> str:
        return self._any.sub(MASK, text)

    def from_own_file(self, name: str, text: str) -> str:
        """Edit one of the curator's three files, and leave the person out of the usual team."""

        def kept(entry: re.Match[str]) -> str:
            return "" if person_key(entry[2]) in self._keys else entry[0]

        if name == SETTINGS_FILE:
            text = _TEAM.sub(lambda team: team[1] + _LISTED.sub(kept, team[2]), text)
        return self.from_document(text)


def _whole_words(names: Collection[str]) -> re.Pattern[str]:
    either = "|".join(map(re.escape, names)) or "(?!)"
    return re.compile(rf"(?<![^\W_])(?:{either})(?![^\W_])", re.IGNORECASE)


def _erase_mentions(db: Connection, mentions: Mentions) -> None:
    edits = [
        ("submissions", "file", mentions.from_file_name),
        ("imported_files", "name", mentions.from_file_name),
        *(edit for name, table in TABLES.items() for edit in _edits(name, table, mentions)),
    ]
    for table, column, edit in edits:
        cells = db.execute(f"SELECT DISTINCT {column} FROM {table} WHERE {column} != ''")
        if changed := {cell: after for (cell,) in cells if (after := edit(cell)) != cell}:
            db.create_function("edited", 1, changed.get)
            db.execute(
                f"UPDATE OR REPLACE {table} SET {column} = edited({column}) "
                f"WHERE edited({column}) NOT NULL"
            )


def _edits(
    name: str, table: Table, mentions: Mentions
) -> list[tuple[str, str, Callable[[str], str]]]:
    in_document = partial(_in_any_spelling, mentions.from_document)
    return [
        *((name, column, mentions.from_remark) for column in table.remarks),
        *((name, column, in_document) for column in table.documents),
    ]


def _in_any_spelling(edit: Callable[[str], str], cell: str) -> str:
    """JSON may spell a name with escapes."""
    is_escaped = cell.startswith('{"') and "\\u" in cell
    plain = json.dumps(json.loads(cell), ensure_ascii=False) if is_escaped else cell
    return cell if (after := edit(plain)) == plain else after
