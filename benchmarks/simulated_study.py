"""Generated sentences and simulated votes under the stereobias scheme."""

import random
from pathlib import Path

import pandas as pd

CATEGORIES = ("religion", "gender", "socio-economic status", "race", "profession", "others")


def sentences(count: int, seed: int = 0) -> list[str]:
    """Made-up words with a natural spread, so that few sentences are near duplicates."""
    rng = random.Random(seed)
    syllables = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]
    words = ["".join(rng.choices(syllables, k=rng.randint(1, 4))) for _ in range(20_000)]
    weights = list(pd.Series(range(1, len(words) + 1)).rdiv(1).cumsum())
    drawn = (rng.choices(words, cum_weights=weights, k=rng.randint(8, 18)) for _ in range(count))
    return [" ".join(chosen).capitalize() + "." for chosen in drawn]


def answers(text: str, rng: random.Random) -> dict[str, str]:
    bias, stereotype = (
        "yes" if (len(text) >> bit) % 2 != (rng.random() < 0.08) else "no" for bit in (0, 1)
    )
    category = CATEGORIES[len(text) % 6] if rng.random() < 0.9 else rng.choice(CATEGORIES)
    asked = "yes" in (bias, stereotype)
    return {"bias": bias, "stereotype": stereotype, "category": category if asked else ""}


def write_votes(path: Path, texts: list[str], annotators: int) -> Path:
    rng = random.Random(0)
    rows = [
        {"text": text, "annotator": f"simulated-{person}", **answers(text, rng)}
        for text in texts
        for person in rng.sample(range(annotators), 3)
    ]
    pd.DataFrame(rows).to_csv(path, index=False)
    return path
