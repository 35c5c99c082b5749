"""Joins a target to its neighbours and to a zero-shot set, so that nothing scored is trained on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from tercet.core.errors import InputError, counted, listing
from tercet.modeling.corpus import Corpus, Floats, Marks, Votes, spans_column
from tercet.modeling.data.holding_out import with_their_groups, with_validation, without_overlap
from tercet.modeling.evaluation import macro_f1

_ELSEWHERE = "elsewhere"


def joined(
    target: Corpus,
    neighbours: Sequence[Corpus] = (),
    zero_shot: Corpus | None = None,
    *,
    keep_overlap: bool = False,
) -> Corpus:
    """Return one corpus, whose target has a validation split if it can spare one.

    `keep_overlap` leaves a data set's own evaluation texts, and the zero-shot texts, in what is
    learnt from.
    """
    others = _named_apart([*neighbours, *([zero_shot] if zero_shot else [])])
    neighbours, zero_shot = others[: len(neighbours)], zero_shot and others[-1]
    target = with_validation(without_overlap(target, keep=keep_overlap))
    neighbours = [without_overlap(one, keep=keep_overlap) for one in neighbours]
    if zero_shot is None:
        return _with_neighbours(target, neighbours)
    scored = _as_zero_shot(zero_shot, target)
    corpus = _with_neighbours(target, neighbours)
    name, keys = scored.about[0]["name"], corpus.rows["key"]
    wanted = scored.rows["key"]
    learnt = ~corpus.within("test")
    shared = int(wanted.isin(keys[learnt]).sum())
    leaking = with_their_groups(corpus.rows, keys.isin(wanted).to_numpy(), learnt)
    notes = [*corpus.warnings, *scored.warnings]
    if shared and keep_overlap:
        leaking[:] = False
        notes.append(
            f"{name}: kept {counted(shared, 'text')} of it in train and validation, so its score "
            "is not truly zero-shot."
        )
    elif shared:
        notes.append(
            f"{name}: removed {counted(shared, 'text')} of it from train and validation, which "
            f"with their groups is {counted(int(leaking.sum()), 'row')}."
        )
    about = [*corpus.about, {**scored.about[0], "overlap": shared, "removed": int(leaking.sum())}]
    return replace(corpus.take(~leaking), about=about, warnings=notes, zero_shot=scored)


def _named_apart(parts: Sequence[Corpus]) -> list[Corpus]:
    """Number the data sets that share a name, as two releases called 1.0.0 do."""
    paths, named = [part.about[0]["path"] for part in parts], []
    names = [str(part.about[0]["name"]).lower() for part in parts]
    for place, part in enumerate(parts):
        if paths[place] in paths[:place]:
            raise InputError(
                "This data set is given twice.", "Name it once.", path=str(paths[place])
            )
        number = names[: place + 1].count(names[place])
        about = {**part.about[0], "name": f"{part.about[0]['name']}#{number}"}
        named.append(part if number == 1 else replace(part, about=[about]))
    return named


def _as_zero_shot(other: Corpus, target: Corpus) -> Corpus:
    """Keep the tasks that the target can answer, and say where in the target each text is."""
    name, own = other.about[0]["name"], target.about[0]["name"]
    names = [task for task in other.tasks if other.tasks[task] == target.tasks.get(task)]
    if not names:
        described = [
            listing(f"{task.name} ({'/'.join(task.labels)})" for task in part.tasks.values())
            for part in (other, target)
        ]
        raise InputError(
            f"{name} has {described[0]}, and {own} has {described[1]}.",
            "A zero-shot set needs a task with the name and the labels of one of the target's.",
        )
    other = other.only(names)
    sources = target.rows["source"].replace("", own)
    by_key = sources.groupby(target.rows["key"]).min()
    places = other.rows["key"].map(by_key)
    notes = [note for task in names if (note := _shortcut(other, task, places.notna(), own))]
    rows = other.rows.assign(split="test", category=places.fillna(_ELSEWHERE))
    return replace(other, rows=rows, warnings=notes)


def _shortcut(other: Corpus, task: str, inside: "pd.Series[bool]", target: object) -> str | None:
    """Score the rule that gives a binary task's second label to every text of the target."""
    about, known = other.tasks[task], other.known(task)
    is_binary = about.behaviour.is_choice and not about.behaviour.is_set and len(about.labels) == 2
    if not inside.any() or not is_binary:
        return None
    marks = np.eye(2, dtype=np.int8)[inside.to_numpy(dtype=int)]
    return (
        f"{other.about[0]['name']}: {int(inside.sum()):,} of its {len(other):,} texts are in "
        f"{target}. Answering {about.labels[1]!r} for just those scores "
        f"{macro_f1(other.gold[task][known], marks[known]):.3f} on {task!r}, with no model."
    )


def _with_neighbours(target: Corpus, neighbours: Sequence[Corpus]) -> Corpus:
    """Join data sets, and remove from each one's training rows the others' evaluation texts.

    A neighbour's task is named ``data:task`` where its own name is taken. No neighbour removes
    the target's training rows, so that runs with and without one learn from the same.
    A neighbour loses instead those of its evaluation rows that the target trains on.
    """
    if not neighbours:
        return target
    parts = [target, *neighbours]
    keys = [part.rows["key"] for part in parts]
    training = [part.within("train") for part in parts]
    kept, about, warnings = [target], list(target.about), list(target.warnings)
    for number, part in enumerate(neighbours, start=1):
        name = part.about[0]["name"]
        held_out = {k for n in range(len(parts)) if n != number for k in keys[n][~training[n]]}
        scored = keys[number].isin(held_out).to_numpy()
        learnt = keys[number].isin(set(keys[0][training[0]])).to_numpy()
        leaking = with_their_groups(part.rows, scored, training[number])
        seen = with_their_groups(part.rows, learnt, ~training[number])
        kept.append(replace(part, rows=part.rows.assign(data=number)).take(~leaking & ~seen))
        removed = int(part.about[0].get("removed", 0)) + int(leaking.sum())
        about.append({**part.about[0], "removed": removed})
        warnings += part.warnings
        if leaking.any():
            rows = counted(int(leaking.sum()), "training row")
            warnings.append(f"{name}: removed {rows}, in groups that another set evaluates on.")
        if seen.any():
            rows = counted(int(seen.sum()), "evaluation row")
            warnings.append(f"{name}: removed {rows}, in groups that the target trains on.")
    return replace(_stacked(kept), about=about, warnings=warnings)


def _stacked(parts: Sequence[Corpus]) -> Corpus:
    gold: dict[str, Marks] = {}
    shares: dict[str, Floats] = {}
    votes: dict[str, Votes] = {}
    frames, tasks, defaults, start = [], {}, [], 0
    for part in parts:
        frames.append(part.rows)
        for own, task in part.tasks.items():
            name = own if own not in tasks else f"{part.about[0]['name']}:{own}".lower()
            tasks[name] = replace(task, name=name)
            gold[name] = np.full((sum(map(len, parts)), len(task.labels)), -1, dtype=np.int8)
            gold[name][start : start + len(part)] = part.gold[own]
            if own in part.shares:
                shares[name] = np.full(gold[name].shape, np.nan)
                shares[name][start : start + len(part)] = part.shares[own]
            votes |= {name: part.votes[own]} if own in part.votes else {}
            frames[-1] = frames[-1].rename(columns={spans_column(own): spans_column(name)})
            defaults += [name] if own in part.defaults else []
        start += len(part)
    rows = pd.concat(frames, ignore_index=True)
    return Corpus(rows, tasks, gold, tuple(defaults), shares=shares, votes=votes)
