"""Takes the models' rows out of a file of votes, and stores them as their answers."""

import shlex

import pandas as pd

from tercet.annotation.importing.outcome import Imported, Options
from tercet.core.errors import InputError, counted
from tercet.core.model_answers import as_model_answers, find_models, set_models_apart
from tercet.core.submissions import ANSWERED, Submissions
from tercet.core.text import person_key
from tercet.study.folder import Study
from tercet.study.records.annotators import read_annotators, register
from tercet.study.records.models import (
    Answer,
    Setup,
    add_model_answers,
    model_answers,
    names_of_known_kind,
    register_model,
    save_model,
    set_kind,
)


def import_model_answers(
    study: Study, submissions: Submissions, options: Options, outcome: Imported
) -> Submissions:
    """Store the answers of the models that were named or are known, and return people's rows."""
    said, records = options.columns, submissions.records
    models = find_models(records, said.models, said.persons, names_of_known_kind(study))
    known = {key for key, one in read_annotators(study).items() if one.kind == "model"}
    persons = set(map(person_key, said.persons))
    for name in (one for one in records["annotator"].unique() if person_key(one) in persons):
        if person_key(name) in known:
            raise InputError(
                f"The study has {name!r} as a model.",
                f"If that is wrong, first run `tercet annotator kind {shlex.quote(name)} person`.",
            )
        register(study, [name])
        set_kind(study, name, "person")
    answering = records["annotator"][records["status"] == ANSWERED].unique()
    models += [name for name in answering if person_key(name) in known]
    by_people, by_models = set_models_apart(submissions, models)
    for name, answers in as_model_answers(by_models, study.scheme).groupby("model"):
        _store(study, name, answers, options, outcome)
    return by_people


def _store(
    study: Study, name: str, answers: pd.DataFrame, options: Options, outcome: Imported
) -> None:
    model = register_model(study, name)
    stored = model_answers(study).query("model == @model.name")
    if model.setup and len(stored):
        raise InputError(
            f"The study has asked {model.name!r} itself, and one verdict cannot mix those answers "
            "with a file's.",
            "Give the model another name in the file.",
        )
    if model.setup:
        save_model(study, model._replace(setup=""))
    held = {one[:2]: one for one in _listed(stored)}
    new = [one for one in _listed(answers) if held.get(one[:2]) != one]
    if (changed := sum(one[:2] in held for one in new)) and not options.replace:
        raise InputError(
            f"This would change {counted(changed, 'answer')} that the study has from {name!r}.",
            "If it is another run of the model, give it another name. Otherwise pass --replace.",
        )
    if new:
        add_model_answers(study, model.name, Setup(), new)
        outcome.model_answers[model.name] = len(new)


def _listed(answers: pd.DataFrame) -> list[Answer]:
    rows = answers[["item", "question", "label", "status"]].to_numpy()
    return [Answer(i, q, None if pd.isna(label) else label, why) for i, q, label, why in rows]
