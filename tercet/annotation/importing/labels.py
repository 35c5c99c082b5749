"""Finished labels: published gold with its splits, weak labels, and controls."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from tercet.annotation.importing.items import study_ids
from tercet.annotation.importing.outcome import Imported, Options
from tercet.audit.cells import against_condition, conflicts, long_labels
from tercet.audit.leaks import context_keys, item_keys, twins_in_train, twins_in_validation
from tercet.core.errors import InputError, counted, listing
from tercet.core.items import Item, write_fields
from tercet.core.kinds import KINDS, written_answers_in
from tercet.core.scheme import Question, Rule, Scheme
from tercet.core.spans import moved
from tercet.core.text import label_key, name_key, normalise
from tercet.formats.labelled.columns import passed_over_columns, scheme_columns
from tercet.formats.labelled.files import Data, open_files
from tercet.formats.labelled.spans import stored_spans
from tercet.formats.labelled.texts import Texts, find_text, joined, refuse_lost_context, texts_of
from tercet.formats.tables import Table
from tercet.formats.tables.groups import group_column
from tercet.formats.tables.table import TEXT_NAMES
from tercet.formats.votes import Columns
from tercet.study.folder import Study
from tercet.study.records.items import read_whole_items
from tercet.study.records.known_labels import (
    LabelKind,
    add_known_labels,
    control_items,
    only_repeats_earlier_labels,
    read_known_labels,
)
from tercet.study.records.placement import read_splits, remember_splits
from tercet.study.records.rounds import read_assignments, read_rounds
from tercet.study.records.submissions import read_all_submissions


def _in_scheme(target: Question | Rule, cell: str) -> str | None:
    if not target.behaviour.is_written:
        return target.canonical(cell)
    return cell if all(map(target.canonical, written_answers_in(cell))) else None


def report_flaws(
    scheme: Scheme, rows: pd.DataFrame, cells: pd.DataFrame, outcome: Imported
) -> None:
    """Count each kind of flaw in the outcome, and add a warning that names its first rows."""

    def flag(name: str, marked: pd.Series, what: str) -> None:
        if count := int(marked.sum()):
            outcome.flaws[name] = outcome.flaws.get(name, 0) + count
            places = listing(rows["place"][marked], 3)
            outcome.warnings.append(f"{counted(count, 'row')} with {what} ({places}).")

    given = cells.notna() & (cells != "")
    answers = pd.DataFrame(index=cells.index)
    for target in (one for one in scheme.targets if one.name in cells):
        column = cells[target.name].where(given[target.name])
        answers[target.name] = column.map(partial(_in_scheme, target), na_action="ignore")
        outside = column.notna() & answers[target.name].isna()
        what = f"a {target.name} outside the scheme, such as {listing(column[outside].unique(), 3)}"
        flag("outside_scheme", outside, f"{what}, which counts once the scheme has it as an alias")
    for question in (one for one in scheme.questions if one.asked_when and one.name in cells):
        name = question.name
        needless, missing = against_condition(scheme, question, answers, given[name])
        flag("not_asked", needless, f"a {name} that their other answers rule out")
        missing &= cells[name].notna()  # a file that lacks the column leaves no blank
        flag("unanswered", missing, f"no {name} where the scheme asks for one")
    repeats = rows["item"].duplicated()
    flag("repeats", repeats, "the text of an earlier row, which makes them one item")
    keys = item_keys(rows).where(rows["text"] != "", rows["item"])
    differ, first = conflicts(keys, answers, scheme), ~keys.duplicated()
    for name, kind, label in (
        ("conflicts", "main", "label"),
        ("conditional_conflicts", "conditional", "answer to a conditional question"),
    ):
        what = f"a repeat that gives another {label}, which makes a tie if the repeat is exact"
        flag(name, differ[kind] & first, what)
    for name, split, twins in (
        ("leaks", "train", twins_in_train(keys, rows["split"])),
        ("validation_leaks", "validation", twins_in_validation(keys, rows["split"])),
    ):
        what = f"a text that is in {split} too, ignoring case and punctuation"
        flag(name, rows.index.to_series().isin(twins.index), what)
    contexts = context_keys(rows)
    shared = twins_in_train(contexts, rows["split"][contexts.index]).index
    flag("shared_contexts", rows.index.to_series().isin(shared), "a context that is in train too")


LABEL_KINDS: dict[str, LabelKind] = {"gold": "imported", "weak": "weak", "controls": "control"}


def import_labels(study: Study, data: Data, options: Options) -> Imported:
    """Store the files' labels as they are, and flag their flaws. Call it inside a transaction."""
    outcome = Imported(options.kind or "gold")
    rows, cells = _read(data, study.scheme, options.columns, outcome)
    rows["item"] = study_ids(study, rows, options, outcome)
    rows, cells = rows[rows["item"].notna()], cells[rows["item"].notna()]
    # A missing cell is a column that a file lacks; a blank one says that there is no label.
    held = read_whole_items(study, rows["item"])
    rows = rows.assign(context=[write_fields(held[item].context) for item in rows["item"]])
    stored = _on_stored_texts(study.scheme, held, rows, cells).set_axis(rows["item"])
    labels = long_labels(stored).dropna(subset="label")
    labels["label"] = labels["label"].mask(labels["label"] == "")
    labels = _with_lists_apart(study.scheme, labels)
    kind, source = LABEL_KINDS[outcome.kind], options.source or "imported"
    report_flaws(study.scheme, rows, cells, outcome)
    if not options.again and only_repeats_earlier_labels(study, labels, kind, source):
        return _old_labels(options, outcome)
    if kind == "control":
        _check_controls(study, rows, outcome, options)
    elif options.kind is None:
        _refuse_a_rounds_sheet(study, rows)
        _refuse_silent_change(study, labels)
    outcome.labels = add_known_labels(study, labels, kind, source)
    if kind != "control":
        keep_splits(study, rows.dropna(subset="split"), outcome)
    return outcome


def _with_lists_apart(scheme: Scheme, labels: pd.DataFrame) -> pd.DataFrame:
    """Give a row to each written answer in a list. Two people may have written the same."""
    written = [one.name for one in scheme.questions if one.behaviour.is_written]
    lists = labels["question"].isin(written) & labels["label"].notna()
    if not lists.any():
        return labels
    labels = labels.astype({"label": object})
    labels.loc[lists, "label"] = labels["label"][lists].map(json.loads)
    labels = labels.explode("label")
    return labels.assign(repeat=labels.groupby([labels.index, "label"], dropna=False).cumcount())


def _old_labels(options: Options, outcome: Imported) -> Imported:
    """The files would take a revision back. That is no accident only if the curator says so."""
    cause = "These labels were imported before, and have been revised since."
    mend = "To go back to them, pass --again."
    if not all(options.imported_before.values()):
        raise InputError(cause, mend)
    outcome.warnings.append(f"Passed over. {cause} {mend}")
    return outcome


def _read(
    data: Data, scheme: Scheme, given: Columns, outcome: Imported
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the rows that name an item, and their labels, as the scheme spells them if it can."""
    files = open_files(data, given.text, given.sheet, scheme)
    parts, origins, labels, used = [], [], [], []
    for table in files.tables:
        key = _key_column(table, given)
        by_key = key and not (given.text or table.find(*TEXT_NAMES) or table.prose_columns())
        text = None if by_key else find_text(table, given.text, given.context)
        parts.append(part := texts_of(table, text, given.context, given.blanks))
        targets = _label_columns(part, scheme, given)
        labels.append(_labels(part, targets, scheme, given))
        group = group_column(table, given.group, item=text or key, taken=targets)
        roles = {"key": key, "group": group} | {n: table.find(n) for n in ("source", "licence")}
        origin = {role: table.frame[column] if column else "" for role, column in roles.items()}
        origins.append(pd.DataFrame(origin, table.frame.index))
        used += [*targets, *filter(None, roles.values())]
        names = [c if name_key(c) == name_key(n) else f"{c} as {n}" for c, n in targets.items()]
        taken = f"{counted(len(table.frame), 'row')} taken as {outcome.kind} labels, not as votes"
        table.notes.insert(0, f"{taken} ({', '.join(names)})")
    read = joined(parts)
    others = [c for c in read.cells if name_key(c) not in map(name_key, used)]
    refuse_lost_context(read, given.context, read.cells.columns.drop(others))
    rows = read.rows.join(pd.concat(origins, ignore_index=True))
    rows["place"] = [f"{Path(f).name}:{n}" for f, n in zip(rows["file"], rows["row"], strict=True)]
    cells = pd.concat(labels, ignore_index=True)
    by_text = read.part.map(lambda number: parts[number].text_column is not None)
    named = rows["text"].where(by_text, rows["key"]).str.strip() != ""
    if (orphans := (cells.fillna("") != "").any(axis=1) & ~named).any():
        raise read.error("This row has labels and no text.", "Mend or delete it.", orphans.idxmax())
    outcome.reading += [f"{one.path.name}: {'; '.join(one.notes)}." for one in files.tables]
    outcome.reading += passed_over_columns(read.cells[others].fillna(""), scheme)
    outcome.warnings += files.passed_over
    return rows[named], cells[named]


def _key_column(table: Table, given: Columns) -> str | None:
    """Several columns may name an item in a file, but only one can hold a study's ids."""
    named = [table.column(name) for name in given.item]
    return named[0] if len(named) == 1 else table.find("id", "item")


def _label_columns(part: Texts, scheme: Scheme, given: Columns) -> dict[str, str]:
    table = part.table
    found = scheme_columns(replace(table, frame=part.others), scheme, given.labels, given.question)
    if not found:
        raise table.error(
            f"No column names an annotator, or a question of the scheme "
            f"({listing(t.name for t in scheme.targets)}). The columns are {table.column_list}.",
            "For votes give --annotator COL --label COL, or --annotators COL,COL. For finished "
            "labels give --label COL --question NAME.",
        )
    return found


def _labels(part: Texts, targets: dict[str, str], scheme: Scheme, given: Columns) -> pd.DataFrame:
    table, blanks = part.table, {"", *map(label_key, given.blanks)}
    cells = pd.DataFrame(index=table.frame.index)
    for column, name in targets.items():
        target, written = scheme.find(name), table.frame[column]
        if target and KINDS[target.kind].marks_text:
            written = written.mask(written.map(label_key).isin(blanks), "")
            written = stored_spans(
                written, part.rows["text"], scheme.question(name), scheme.wording, table.error
            )
        if target and KINDS[target.kind].is_written:
            cells[name] = [
                _listed(cell) if label_key(cell) not in blanks else "" for cell in written
            ]
            continue
        filled = [cell for cell in written.unique() if label_key(cell) not in blanks]
        spelt = {cell: target and target.canonical(cell) for cell in filled}
        if target and filled and not any(spelt.values()):
            raise table.error(
                f"The column {column!r} holds {listing(filled, 5)}: no label of {name!r}.",
                f"Its labels are {listing(target.labels)}. Add the file's spellings to `aliases` "
                "in the scheme. If a value means no answer, name it with --blank.",
            )
        cells[name] = [spelt[c] or c.strip() if c in spelt else "" for c in written]
    if (cells == "").all(axis=None):
        raise table.error("No row has a label.", "Add unlabelled texts with `tercet collect file`.")
    return cells


def _listed(cell: str) -> str:
    """Return a cell's written answers as a JSON list, or a blank where it has none."""
    answers = [answer for answer in map(normalise, written_answers_in(cell)) if answer]
    return json.dumps(answers) if answers else ""


def _on_stored_texts(
    scheme: Scheme, held: Mapping[str, Item], rows: pd.DataFrame, cells: pd.DataFrame
) -> pd.DataFrame:
    """Carry spans to the study's form of each text, which may be masked or spaced otherwise."""
    cells = cells.copy()
    for target in scheme.targets:
        if KINDS[target.kind].marks_text and target.name in cells:
            for index, cell in cells[target.name].dropna().items():
                text, item = rows["text"][index], rows["item"][index]
                if text and target.canonical(cell):
                    cells.loc[index, target.name] = moved(cell, text, held[item].text)
    return cells


def keep_splits(study: Study, rows: pd.DataFrame, outcome: Imported) -> None:
    """Remember each row's ``item`` in its ``split``. An error names its ``place``."""
    released = read_splits(study, released_only=True)
    moving = rows[
        [released.get(i, s) != s for i, s in zip(rows["item"], rows["split"], strict=True)]
    ]
    if len(moving):
        raise InputError(
            f"{counted(len(moving), 'row')} would move an item out of the split in which it was "
            f"released: {listing(moving['place'], 5)}.",
            "Leave those rows out, or import the labels from a file that names no split.",
        )
    for split, part in rows.groupby("split", sort=False):
        remember_splits(study, dict.fromkeys(part["item"], split), "imported")
        outcome.splits[split] = len(part)


def _refuse_a_rounds_sheet(study: Study, rows: pd.DataFrame) -> None:
    for round_ in (one for one in read_rounds(study) if one.is_open):
        if rows["item"].isin({one.item for one in read_assignments(study, round_)}).any():
            raise InputError(
                f"The files name no annotator, and hold items of the open round {round_.name}.",
                "If this is a sheet of that round, put its uid column back. If it is finished "
                "gold, pass --as gold.",
            )


def _refuse_silent_change(study: Study, labels: pd.DataFrame) -> None:
    """Annotators' files, imported one at a time, look like gold that keeps changing."""
    before = read_known_labels(study, "imported").merge(labels.dropna(), on=["item", "question"])
    same = (before["as_given"] == before["label_y"]).groupby([before["item"], before["question"]])
    if changed := int((~same.any()).sum()):
        raise InputError(
            f"The files name no annotator, and would change {counted(changed, 'gold label')} "
            "imported earlier.",
            "If they are revised gold, pass --as gold. If they are one person's votes, pass "
            "--by NAME.",
        )


def _check_controls(study: Study, rows: pd.DataFrame, outcome: Imported, options: Options) -> None:
    if outcome.flaws.keys() & {"outside_scheme", "conflicts", "conditional_conflicts"}:
        raise InputError(
            "A control needs one right answer. " + " ".join(outcome.warnings), "Mend those rows."
        )
    in_use = {one.item for one in read_assignments(study)} | set(read_splits(study))
    in_use |= {*read_all_submissions(study).records["item"]}
    in_use |= {*read_known_labels(study, "imported", "weak")["item"]}
    taken = rows[rows["item"].isin(in_use - control_items(study))]
    if len(taken) and not options.replace:
        raise InputError(
            f"{counted(len(taken), 'row')} name items that already have a round, votes or labels: "
            f"{listing(taken['place'], 5)}. As controls they would leave all figures and releases.",
            "Use other texts, or pass --replace if that is what you want.",
        )
