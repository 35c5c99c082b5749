"""Which models a study has, and how each is asked."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from tercet.annotation.models.endpoint import DEFAULT_SETTINGS, Endpoint
from tercet.core.annotators import CUT_OFF, LABELLED, OUTSIDE, REFUSED
from tercet.core.errors import InputError
from tercet.core.files import StrPath
from tercet.core.toml import read_prose
from tercet.study.folder import Study
from tercet.study.records.models import model_answers, read_models, register_model, save_model
from tercet.study.records.rounds import keep_document

TEMPLATE = "prompt template"  # the kind of document


def add_model(
    study: Study,
    name: str,
    *,
    endpoint: str | None = None,
    model_id: str | None = None,
    run: StrPath | None = None,
    prompt: StrPath | None = None,
    settings: Mapping[str, Any] | None = None,
    key_variable: str = "",
) -> str:
    """Say how a model is asked, in the place of any earlier way, and return its name.

    Nothing is sent: `label_with_model` does that.

    Args:
        endpoint: the address of a server with OpenAI's chat API, and `model_id` the model there.
        run: in place of those, the folder of a saved run.
        prompt: a file to use in place of Tercet's instructions. ``{guidelines}`` and
            ``{questions}`` in it are filled in.
        settings: sent with each call. The defaults are ``temperature=0`` and ``max_tokens=500``,
            and None drops one.
        key_variable: the environment variable that holds the key. By default ``OPENAI_API_KEY``
            is sent to OpenAI and to this machine, and no key to any other host.
    """
    for_endpoint = endpoint or model_id or prompt or settings or key_variable
    if for_endpoint if run else not (endpoint and model_id):
        raise InputError(
            "A model is either asked at an endpoint or is a saved run.",
            "Give --endpoint URL with --id MODEL, or else --run RUN alone.",
        )
    with study.store.writing():
        model = register_model(study, name)
        if run:
            source = {"run": _run_folder(study, Path(run))}
        else:
            sent = {**DEFAULT_SETTINGS, **(settings or {})}
            sent = {key: value for key, value in sent.items() if value is not None}
            template = keep_document(study, TEMPLATE, read_prose(Path(prompt))) if prompt else ""
            source = asdict(Endpoint(str(endpoint), str(model_id), sent, template, key_variable))
        save_model(study, model._replace(source=source))
    return model.name


def _run_folder(study: Study, folder: Path) -> str:
    """Check the run. One inside the study is known by its place there, so the study can move."""
    from tercet.annotation.models.saved_runs import questions_of
    from tercet.modeling.runs import load_run

    questions_of(load_run(folder), study.scheme)
    folder = folder.resolve()
    return str(folder.relative_to(study.path) if folder.is_relative_to(study.path) else folder)


def study_models(study: Study) -> pd.DataFrame:
    """Return each ``model`` with its ``source``, its ``items``, and its answers by status."""
    with study.store.reading():
        models, answers = read_models(study), model_answers(study)
    statuses, rows = (LABELLED, REFUSED, OUTSIDE, CUT_OFF), []
    for name, model in models.items():
        own, source = answers[answers["model"] == name], model.source
        where = f"{source['model_id']} at {source['url']}" if "url" in source else source.get("run")
        counts = [int((own["status"] == status).sum()) for status in statuses]
        rows.append((name, where or "a file", own["item"].nunique(), *counts))
    return pd.DataFrame(rows, columns=["model", "source", "items", *statuses])
