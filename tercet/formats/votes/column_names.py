"""The usual names for a column's role. Nothing here tells a person's name from a question's."""

import re
import unicodedata

from tercet.core.annotators import is_model_name
from tercet.core.text import name_key
from tercet.formats.tables.groups import GROUP_NAMES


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
_ANNOTATOR_COLUMNS = {
    *(who + rest for who in PEOPLE for rest in ("", "id", "name", "email", "no", "number", "code")),
    *("completedby", "annotatedby", "labeledby", "labelledby", "ratedby", "codedby"),
} - ALSO_NAMES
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
    "pred preds predicted prediction predictions model auto automatic machine system llm "
    "classifier prob probability logit silver weak baseline svm"
)
MODELS_OR_PEOPLE = _set("ai albert bert claude deberta distilbert gemma hatebert roberta")
ITEM_WORDS = _set("item unit sentence sent task doc document example case tweet post")
_ASIDE = _set(
    "comment comments note notes remark remarks feedback rationale reason explanation "
    "justification confidence conf certainty time times timestamp date seconds secs duration ms "
    "id ids url link email ip status batch split fold round session version guidelines licence "
    "license order position skip skipped trust unnamed subreddit outlet language lang"
)
_ASIDE_OR_ASKED = _set("language lang position order reason justification trust")
_SPLITS = _set("train training val valid validation dev devel test testing eval heldout holdout")
_WORD = re.compile(r"(?<=[._])-\d+|\d+|[A-Z]{2,}(?![^\W\d_A-Z])|[^\W\d_][^\W\d_A-Z]*")


def words(name: str) -> list[str]:
    """Split ``Ann1_biasLabel`` into ann, 1, bias and label."""
    name = unicodedata.normalize("NFKC", name)
    return [word.casefold() for word in _WORD.findall(name.lower() if name.isupper() else name)]


def is_derived(name: str) -> bool:
    """Gold, a majority, a count or a model's prediction: made from votes, or in their place."""
    parts = words(name)
    counts = len(parts) > 1 and parts[0] == "n" and not parts[1].isdigit()
    return counts or not _DERIVED.isdisjoint(parts) or is_model_name(name)


def is_annotator_column(name: str) -> bool:
    return name_key(name) in _ANNOTATOR_COLUMNS


def may_be_asked(name: str) -> bool:
    """Say whether a name is set aside only for a word that heads questions too."""
    return is_aside(name) and _ASIDE.intersection(words(name)) <= _ASIDE_OR_ASKED


def is_aside(name: str) -> bool:
    """A remark, a time, an id or other bookkeeping."""
    parts = words(name)
    return not name.endswith("?") and len(parts) < 5 and not _ASIDE.isdisjoint(parts)


def is_answer(name: str) -> bool:
    return not ANSWERS.isdisjoint(words(name)) and not is_derived(name) and not is_aside(name)


def names_an_item(name: str) -> bool:
    """Say whether a header is ``item3``, ``Sentence 12`` or the like."""
    parts = words(name)
    return len(parts) == 2 and parts[0] in ITEM_WORDS and parts[1].isdigit()


def is_split(name: str) -> bool:
    return not _SPLITS.isdisjoint(words(name))


ONLY_QUESTION = "label"
