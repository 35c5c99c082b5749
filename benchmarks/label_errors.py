"""How well `tercet audit` finds labels that were flipped on purpose, beside plain TF-IDF.

    python benchmarks/label_errors.py [--seeds 10]

For each seed, 5% of the published StereoBias's stereotype labels are flipped. The lift is the
share of flips among the top 5% of suspects, over the 5% that chance gives. Exits with 1 if the
mean lift is under 9. It also sets the audit's estimate of real errors beside the planted ones.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from tercet.workflows.audit import Audit, audit_data

DATA = Path(os.environ.get("TERCET_REAL_DATA", Path(__file__).resolve().parents[2] / "shared/data"))
SHARE, TARGET = 0.05, 9


def audited(rows: pd.DataFrame) -> Audit:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.csv"
        rows.to_csv(path, index=False)
        return audit_data(path, tasks=["stereotype"])


def plain_ranking(rows: pd.DataFrame) -> np.ndarray:
    features = TfidfVectorizer(ngram_range=(1, 2)).fit_transform(rows["Sentence"])
    labels, model = rows["Stereotype"].to_numpy(), LogisticRegression(solver="liblinear")
    shares = cross_val_predict(model, features, labels, method="predict_proba")
    return np.argsort(shares[np.arange(len(rows)), labels])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    files = (DATA / "stereobias" / f"{split}.csv" for split in ("train", "val", "test"))
    published = pd.concat(map(pd.read_csv, files), ignore_index=True)
    size = round(SHARE * len(published))
    lifts, errors = [], []
    for seed in range(parser.parse_args().seeds):
        flipped = np.random.default_rng(seed).choice(len(published), size, replace=False)
        rows = published.copy()
        rows.loc[flipped, "Stereotype"] = 1 - rows.loc[flipped, "Stereotype"]
        audit = audited(rows)
        suspects = audit.suspects["row"].to_numpy() - 2
        planted = np.isin(suspects, flipped).sum()
        errors.append(
            {
                "suspects": len(suspects),
                "flips among them": planted,
                "estimate": audit.estimates[0].real,
            }
        )
        rankings = {"tercet": suspects, "plain TF-IDF": plain_ranking(rows)}
        found = {name: np.isin(order[:size], flipped).sum() for name, order in rankings.items()}
        lifts.append({name: n / size / (size / len(rows)) for name, n in found.items()})
    table = pd.DataFrame(lifts).agg(["mean", "min", "max"]).T
    print(table.round(2).to_string())
    print(pd.DataFrame(errors).agg(["mean", "min", "max"]).T.round().to_string())
    print(f"estimate with no flips: {audited(published).estimates[0].real}")
    return int(table.loc["tercet", "mean"] < TARGET)


if __name__ == "__main__":
    sys.exit(main())
