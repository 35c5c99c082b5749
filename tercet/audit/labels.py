"""What counts as a conflict between labels, and as an answer against the scheme's conditions."""

import numpy as np
import pandas as pd

from tercet.core.conditions import asked_rows
from tercet.core.scheme import Question, Scheme


def conflicts(keys: pd.Series, labels: pd.DataFrame, scheme: Scheme | None) -> pd.DataFrame:
    """Mark the rows whose text repeats with another label. `keys` are the texts' loose keys.

    Returns:
        For every row, ``main``, and ``conditional`` where only the answers to conditional
        questions differ. A missing label conflicts with none.
    """
    repeated = keys[keys.duplicated(keep=False)]
    differ = labels.loc[repeated.index].groupby(repeated).transform("nunique") > 1
    follow_ups = [q.name for q in scheme.questions if q.asked_when] if scheme else []
    main = differ.drop(columns=follow_ups, errors="ignore").any(axis=1)
    marks = pd.DataFrame({"main": main, "conditional": differ.any(axis=1) & ~main})
    return marks.reindex(keys.index, fill_value=False)


def against_condition(
    scheme: Scheme, question: Question, labels: pd.DataFrame, given: pd.Series
) -> tuple[pd.Series, pd.Series]:
    """Mark the answers that a row's other answers rule out, and the blanks where one is due.

    Args:
        labels: in the scheme's spelling, and missing for a blank or a label outside it.
        given: the rows that have anything written for the question.
    """
    parents = [q for q in scheme.questions if q.name in labels and _decides(q, question)]
    asked = asked_rows(scheme, question, labels)
    # Where an answer that it depends on is unknown, so is whether it had to be asked.
    unknown = [labels[q.name].isna() & asked_rows(scheme, q, labels) for q in parents]
    needless = given & ~asked & ~np.any(unknown, axis=0)
    return needless, ~given & asked & labels[[q.name for q in parents]].notna().any(axis=1)


def _decides(parent: Question, question: Question) -> bool:
    return question.asked_when is not None and parent.name in question.asked_when.questions
