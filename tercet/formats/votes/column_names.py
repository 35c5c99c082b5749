"""What the name of a column, file or worksheet says about its role, annotator or question."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from tercet.formats.tables.groups import GROUP_NAMES

if TYPE_CHECKING:
    from tercet.core.scheme import Scheme


def _set(names: str) -> frozenset[str]:
    return frozenset(names.split())


PEOPLE = _set(
    "annotator ann annot worker rater coder judge labeler labeller reviewer turker assessor "
    "evaluator tagger contributor participant respondent performer validator grader human expert "
    "anotador annotateur annotatore"
)
ALSO_NAMES = _set("ann human expert")  # alone, these as likely head one person's labels
ANSWERS = _set(
    "label labels answer answers vote votes rating response annotation judgement judgment "
    "choice choices class decision score grade code etiqueta étiquette bewertung"
)
ITEM_NAMES = (
    *("item", "item_id", "uid", "text_id", "sentence_id", "sent_id", "case_id", "task", "task_id"),
    *("unit", "unit_id", "example_id", "instance_id", "sample_id", "doc_id", "document_id"),
    *("post_id", "tweet_id", "comment_id", "rev_id", "hit_id", "question_id", "instance"),
)
# These number the rows as often as the items.
ROW_ID_NAMES = ("id", "idx", "index", "no", "s_no", "nr", "number", "#", "key", "row", "unnamed_0")
# Item numbers may start again in each of these.
BATCH_NAMES = (
    *("batch", "batch_id", "block", "part", "set", "list", "split", "file", "survey", "dataset"),
    *("document", "doc", "article", "conversation", "dialogue", "page"),
)
ANNOTATOR_SUFFIXES = ("", "id", "name", "email", "no", "number", "code")
# These name a text's author as often as an annotator.
USER_NAMES = ("user", "user_id", "username", "name", "email", "person", "who", "by")
QUESTION_NAMES = ("question", "question_name", "dimension", "criterion", "aspect", "task")

DETAILS = {
    "submitted_at": (
        *("submitted_at", "submit_time", "updated_at", "timestamp", "annotated_at", "labeled_at"),
        *("labelled_at", "created_at", "datetime", "date", "time"),
    ),
    "seconds": ("seconds", "lead_time", "duration", "time_spent", "time_taken", "work_time"),
    "source_id": ("submission_id", "annotation_id", "assignment_id", "vote_id", "judgment_id"),
    "comment": ("comment", "comments", "note", "notes", "remark", "remarks", "feedback"),
    "round": ("round", "round_id", "annotation_round"),
}
ATTRIBUTES = {
    "group": GROUP_NAMES,
    "source": ("source", "dataset", "origin", "corpus"),
    "category": ("category", "bias_type", "topic"),
}

_DERIVED = _set(
    "gold golden truth maj majority consensus final adjudicated adjudication adjudicator agreed "
    "resolved aggregate aggregated agg expected correct reference true original orig gt mv "
    "count counts num total sum mean avg average median mode std pct percent share agreement "
    "agree disagreement kappa entropy unanimous ruling result overall "
    "pred preds predicted prediction predictions model auto automatic machine system llm ai "
    "classifier prob probability logit silver weak baseline svm"
)
_MODEL = re.compile(r"(chat)?gpt|(ro|de|distil|al|hate)?berta?$|llama|mistral|gemini|gemma|qwen")
MODELS_OR_PEOPLE = _set("ai albert bert berta claude gemma roberta")
ITEM_WORDS = _set("item unit sentence sent task doc document example case tweet post")
_ASIDE = _set(
    "comment comments note notes remark remarks feedback rationale reason explanation "
    "justification confidence conf certainty time times timestamp date seconds secs duration ms "
    "id ids url link email ip status batch split fold round session version guidelines licence "
    "license order position skip skipped trust unnamed subreddit outlet language lang"
)
_ASIDE_OR_ASKED = _set("language lang position order reason justification trust")
# Words that name what is asked, and never a person.
_SUBJECTS = _set(
    "bias biased stereotype stereo toxic hate hateful abuse sexism racism misogyny sentiment "
    "stance emotion irony sarcasm humor humour spam threat insult obscene harm category topic "
    "type target intent explicit implicit made quality valid relevant fluency gender race "
    "religion age yes no none neither other others neutral pos neg true false good bad unsure "
    "anger fear joy sad love funny surprise disgust is has was q question flag keep"
)
_ABSTRACT = re.compile(r"\w{3,}(ive|ic|ist|ism|ity|ous|ful|ed|tion|ment|ness|able|ical|ency)")
_SPLITS = _set("train training val valid validation dev devel test testing eval heldout holdout")
_WORD = re.compile(r"\d+|[A-Z]{2,}(?![^\W\d_A-Z])|[^\W\d_][^\W\d_A-Z]*")


def words(name: str) -> list[str]:
    """Split ``Ann1_biasLabel`` into ann, 1, bias and label."""
    name = unicodedata.normalize("NFKC", name)
    return [word.casefold() for word in _WORD.findall(name.lower() if name.isupper() else name)]


def is_derived(name: str) -> bool:
    """Gold, a majority, a count or a model's prediction: made from votes, or in their place."""
    parts = words(name)
    counts = len(parts) > 1 and parts[0] == "n" and not parts[1].isdigit()
    return counts or any(part in _DERIVED or _MODEL.match(part) for part in parts)


def is_surely_derived(name: str) -> bool:
    """Like `is_derived`, but not for a word that is a person's name as well as a model's."""
    return is_derived(" ".join(part for part in words(name) if part not in MODELS_OR_PEOPLE))


def may_be_asked(name: str) -> bool:
    """Say whether a name is set aside only for a word that heads questions too."""
    return is_aside(name) and _ASIDE.intersection(words(name)) <= _ASIDE_OR_ASKED


def is_aside(name: str) -> bool:
    """A remark, a time, an id or other bookkeeping."""
    parts = words(name)
    return not name.endswith("?") and len(parts) < 5 and not _ASIDE.isdisjoint(parts)


def is_answer(name: str) -> bool:
    return not ANSWERS.isdisjoint(words(name)) and not is_derived(name) and not is_aside(name)


def is_subject(name: str) -> bool:
    """Say whether a name reads as something asked about a text."""
    parts = words(name)
    asked = any(part in _SUBJECTS or _ABSTRACT.fullmatch(part) for part in parts)
    return asked or name.endswith("?") or len(parts) > 3


def is_split(name: str) -> bool:
    return not _SPLITS.isdisjoint(words(name))


ONLY_QUESTION = "label"

_INITIALS = ("a", "r", "c", "w", "h", "j", "l", "v", "user")  # a1, r2...
_COPY = re.compile(r"(.+?)(?: \((\d+)\)|\.(\d+))")


class Slot(NamedTuple):
    """A column of one annotator's answers to one question."""

    column: str
    annotator: str
    question: str


def _question(parts: Sequence[str]) -> str:
    return "_".join(part for part in parts if part not in ANSWERS) or ONLY_QUESTION


def marked_slot(column: str) -> Slot | None:
    """Read names such as ``ann1``, ``bias_ann1``, ``Rater A: bias`` and ``coder_ana``."""
    parts = words(column)
    for at, (word, tag) in enumerate(pairwise(parts)):
        person = word in PEOPLE and (tag.isdigit() or len(tag) == 1)
        if person or (word in _INITIALS and tag.isdigit()):
            rest = parts[:at] + parts[at + 2 :]
            return Slot(column, f"{word}{tag}" if rest else column, _question(rest))
    titled = len(parts) > 1 and parts[0] in PEOPLE - ALSO_NAMES
    if titled and not any(is_subject(word) or word in ANSWERS for word in parts[1:]):
        return Slot(column, column, ONLY_QUESTION)
    return None


def numbered_slots(columns: Sequence[str]) -> list[Slot]:
    """Read names such as ``label_1`` and ``bias_2``, or one name that heads several columns."""
    copied = {match[1] for match in map(_COPY.fullmatch, columns) if match}
    found = []
    for column in columns:
        parts = words(column) + (["0"] if column in copied else [])
        if len(parts) > 1 and parts[-1].isdigit() and parts[:-1] not in (["q"], ["question"]):
            found.append((column, parts[:-1]))
    sizes = Counter(tuple(stem) for _, stem in found)
    found = [(column, stem) for column, stem in found if sizes[tuple(stem)] > 1]
    questions = {_question(stem) for _, stem in found if not is_aside("_".join(stem))}
    seen: Counter[str] = Counter()
    slots = []
    for column, stem in found:
        seen[question := _question(stem)] += 1
        number = seen[question] if copied else words(column)[-1]
        plain = questions == {ONLY_QUESTION} == {question} and not copied
        slots.append(Slot(column, column if plain else f"annotator {number}", question))
    return slots


def crossed_slots(columns: Sequence[str], scheme: Scheme | None) -> list[Slot]:
    """Read names such as ``Ana bias`` or ``label_ben``: a question and a person, either first."""
    best: list[Slot] = []
    for person_first in (True, False):
        slots = []
        for column in columns:
            pieces = [piece for piece in re.split(r"[\s_:.()\[\]-]+", column) if piece]
            if len(pieces) < 2:
                continue
            person = pieces.pop(0 if person_first else -1)
            question = "_".join(pieces).casefold()
            asked = scheme and scheme.find(question)
            if is_person(person) and (asked or _reads_as_question(question)):
                slots.append(Slot(column, person, _question(question.split("_"))))
        people = Counter(slot.question for slot in slots)
        best = max(best, [slot for slot in slots if people[slot.question] > 1], key=len)
    return best


def _reads_as_question(name: str) -> bool:
    return is_answer(name) or is_subject(name)


def is_person(name: str) -> bool:
    """Say whether nothing in a name speaks against its being a person's."""
    unlike = (is_subject, is_derived, is_aside, is_answer, is_split)
    return not any(test(name) for test in unlike)
