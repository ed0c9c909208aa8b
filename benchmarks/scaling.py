"""The panel behind `--scale auto`: real data under that rule, beside forms scaled by hand.

It needs sentence-transformers, and Banking77's train.csv. Scores are on validation data.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from sklearn import datasets, preprocessing
from sklearn.feature_extraction.text import CountVectorizer

from dendsom_avalanche import run_suite
from dendsom_avalanche.report.formats import markdown_table

_INTENTS = 10
_BY_HAND: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "As it comes": np.asarray,
    "Over the largest value": lambda x: x / abs(x).max(),
    "Columns from 0 to 1": preprocessing.minmax_scale,
    "Standardised": preprocessing.scale,
    "Rows of unit length": preprocessing.normalize,
}


def main(banking77: Annotated[Path, typer.Argument(exists=True)], out: Path) -> None:
    """Print the mean Class-IL accuracy of the default methods that take rows."""
    out.mkdir(parents=True, exist_ok=True)
    rows = [["Data", "`auto`", *_BY_HAND]]
    for name, (x, y) in panel(banking77).items():
        forms = [("auto", x), *(("none", scale(x)) for scale in _BY_HAND.values())]
        rows.append([name])
        for number, (scale, samples) in enumerate(forms):
            np.savez(file := out / f"{name} {number}.npz", x=samples, y=y)
            table = run_suite(
                datasets=file,
                scale=scale,
                scenarios="class",
                scored_on="validation",
                protocol={"class_order": "shuffled"},
                seeds=3 if len(y) > 1000 else 10,  # Small validation sets are noisy.
                out=file.with_suffix(""),
            )
            rows[-1].append(f"{table.accuracy.mean(skipna=False):.1f}")
    print(markdown_table(rows, 0).replace("\\`", "`"))


def panel(banking77: Path) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    from sentence_transformers import SentenceTransformer

    queries = pd.read_csv(banking77)
    queries = queries[queries.category.isin(queries.category.unique()[:_INTENTS])]
    texts, intents = queries.text.tolist(), queries.category.to_numpy(str)
    encoder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    return {
        "Wine": datasets.load_wine(return_X_y=True),
        "Breast cancer": datasets.load_breast_cancer(return_X_y=True),
        "Digits": datasets.load_digits(return_X_y=True),
        "Word counts": (CountVectorizer().fit_transform(texts).toarray().astype(float), intents),
        "Sentence embeddings": (encoder.encode(texts).astype(float), intents),
    }


if __name__ == "__main__":
    typer.run(main)
