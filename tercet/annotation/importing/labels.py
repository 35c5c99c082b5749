"""Finished labels: published gold with its splits, weak labels, and controls."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from tercet.annotation.importing.items import study_ids
from tercet.annotation.importing.outcome import Imported, Options
from tercet.audit.cells import against_condition, conflicts
from tercet.audit.leaks import twins_in_train, twins_in_validation
from tercet.core.errors import InputError, counted, listing
from tercet.core.scheme import Scheme
from tercet.core.text import label_key, loose_key, name_key
from tercet.formats.labelled.files import split_named
from tercet.formats.tables import Table, read_table
from tercet.formats.tables.groups import group_column
from tercet.formats.tables.table import TEXT_NAMES
from tercet.study.folder import Study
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
        answers[target.name] = column.map(target.canonical, na_action="ignore")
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
    keys = rows["text"].where(rows["text"] != "", rows["item"]).map(loose_key)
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


LABEL_KINDS: dict[str, LabelKind] = {"gold": "imported", "weak": "weak", "controls": "control"}


def import_labels(study: Study, paths: Sequence[Path], options: Options) -> Imported:
    """Store the files' labels as they are, and flag their flaws. Call it inside a transaction."""
    outcome = Imported(options.kind or "gold")
    tables = [read_table(path, sheet=options.columns.sheet) for path in paths]
    parts = [_read(table, study.scheme, options, outcome) for table in tables]
    rows = pd.concat([part[0] for part in parts], ignore_index=True)
    cells = pd.concat([part[1] for part in parts], ignore_index=True)
    rows["item"] = study_ids(study, rows, options, outcome)
    rows, cells = rows[rows["item"].notna()], cells[rows["item"].notna()]
    # A missing cell is a column that a file lacks; a blank one says that there is no label.
    labels = cells.assign(item=rows["item"]).melt("item", var_name="question", value_name="label")
    labels = labels.dropna(subset="label")
    labels["label"] = labels["label"].mask(labels["label"] == "")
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
        _keep_splits(study, rows.dropna(subset="split"), outcome)
    return outcome


def _old_labels(options: Options, outcome: Imported) -> Imported:
    """The files would take a revision back. That is no accident only if the curator says so."""
    cause = "These labels were imported before, and have been revised since."
    mend = "To go back to them, pass --again."
    if not all(options.imported_before.values()):
        raise InputError(cause, mend)
    outcome.warnings.append(f"Passed over. {cause} {mend}")
    return outcome


def _read(
    table: Table, scheme: Scheme, options: Options, outcome: Imported
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a table's rows, and its labels in the scheme's spelling where it has one."""
    given, frame = options.columns, table.frame
    targets = _label_columns(table, scheme, options)
    key = table.column(given.item[0]) if given.item else table.find("id", "item")
    by_key = key and not given.text and not table.find(*TEXT_NAMES) and not table.prose_columns()
    text = None if by_key else table.text_column(given.text)
    group = group_column(table, given.group, item=text or key, taken=targets)
    origin = {name: column for name in ("source", "licence") if (column := table.find(name))}
    blanks = {"", *map(label_key, given.blanks)}
    cells = pd.DataFrame(index=frame.index)
    for column, name in targets.items():
        target = scheme.find(name)
        filled = [cell for cell in frame[column].unique() if label_key(cell) not in blanks]
        spelt = {cell: target and target.canonical(cell) for cell in filled}
        if target and filled and not any(spelt.values()):
            raise table.error(
                f"The column {column!r} holds {listing(filled, 5)}: no label of {name!r}.",
                f"Its labels are {listing(target.labels)}. Add the file's spellings to `aliases` "
                "in the scheme.",
            )
        cells[name] = [spelt[c] or c.strip() if c in spelt else "" for c in frame[column]]
    names = frame[text or key].str.strip()
    labelled = (cells != "").any(axis=1)
    if (orphans := labelled & (names == "")).any():
        raise table.error(
            "This row has labels and no text.", "Mend or delete it.", orphans.idxmax()
        )
    if not labelled.any():
        raise table.error("No row has a label.", "Add unlabelled texts with `tercet collect file`.")
    rows = pd.DataFrame(
        {
            "key": frame[key] if key else "",
            "text": frame[text] if text else "",
            "group": frame[group] if group else "",
            **{name: frame[column] for name, column in origin.items()},
            "split": _splits(table),
            "place": [f"{table.path.name}:{row}" for row in frame.index],
        },
        index=frame.index,
    )
    read = ", ".join(c if name_key(c) == name_key(n) else f"{c} as {n}" for c, n in targets.items())
    facts = [f"{counted(len(frame), 'row')} taken as {outcome.kind} labels, not as votes ({read})"]
    outcome.reading.append(f"{table.path.name}: {'; '.join(facts + table.notes)}.")
    return rows[names != ""], cells[names != ""]


def _label_columns(table: Table, scheme: Scheme, options: Options) -> dict[str, str]:
    """Return the question or rule that each label column holds."""
    named = [table.column(name) for name in options.columns.labels]
    found = {c: target.name for c in named or table.frame if (target := scheme.find(c))}
    only = options.columns.question or (
        scheme.questions[0].name if len(scheme.questions) == 1 else None
    )
    lone = named or list(filter(None, [table.find("label", "gold", "gold_label", "label_gold")]))
    if only and len(lone) == 1 and not found:
        return {lone[0]: (scheme.find(only) or scheme.question(only)).name}
    for column in set(named) - set(found):
        scheme.question(column)
    if len(set(found.values())) < len(found):
        raise table.error(f"Two of {listing(found)} hold one question.", "Choose with --label COL.")
    if not found:
        raise table.error(
            f"No column names an annotator, or a question of the scheme "
            f"({listing(t.name for t in scheme.targets)}). The columns are {table.column_list}.",
            "For votes give --annotator COL --label COL, or --annotators COL,COL. For finished "
            "labels give --label COL --question NAME.",
        )
    return found


def _splits(table: Table) -> pd.Series:
    column = table.find("split")
    if column is None:
        return pd.Series(split_named(table.path.stem), table.frame.index, dtype=object)
    cells = table.frame[column].str.strip()
    splits = cells.map({cell: split_named(cell) for cell in cells.unique()})
    if (unknown := splits.isna() & (cells != "")).any():
        raise table.error(
            f"{cells[unknown].iloc[0]!r} names no split.",
            "Write train, validation or test, or leave it blank.",
            unknown.idxmax(),
        )
    return splits


def _keep_splits(study: Study, rows: pd.DataFrame, outcome: Imported) -> None:
    released = read_splits(study, released_only=True)
    moved = rows[
        [released.get(i, s) != s for i, s in zip(rows["item"], rows["split"], strict=True)]
    ]
    if len(moved):
        raise InputError(
            f"{counted(len(moved), 'row')} would move an item out of the split in which it was "
            f"released: {listing(moved['place'], 5)}.",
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
