"""Reading a CSV file with all its checks, beside pandas' bare `read_csv`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow

from benchmarks.speed.timing import best_seconds, print_table, ratio, ready
from dendsom_avalanche.data.own import read_dataset

_ROWS, _FEATURES = 300_000, 10
_FORMS: dict[str, dict[str, Any]] = {
    "Commas": {},
    "Tabs": {"sep": "\t"},
    "Bars": {"sep": "|"},
    "Semicolons, decimal commas": {"sep": ";", "decimal": ","},
    "Commas, all quoted": {"quoting": 1},
    "Spaces": {"sep": " "},
}


def report(data_dir: Path, rounds: int) -> None:
    pyarrow.set_cpu_count(1)
    pd.set_option("mode.max_threads", 1)
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(_ROWS, _FEATURES)).round(6)).add_prefix("f")
    table["label"] = random.choice(["ant", "bee", "cat", "dog"], _ROWS)
    with TemporaryDirectory() as folder:
        rows = {name: _measure(table, form, Path(folder), rounds) for name, form in _FORMS.items()}
    print_table(f"A CSV file of {_ROWS:,} rows", rows)


def _measure(table: Any, form: dict[str, Any], folder: Path, rounds: int) -> dict[str, str]:
    short, long = folder / "short.csv", folder / "long.csv"
    table.to_csv(short, index=False, **form)
    header, body = short.read_text().split("\n", 1)
    # Each copy gets other leading digits, or it would only repeat samples.
    point = form.get("decimal", ".")
    copies = (body.replace(f"0{point}", f"{digit}{point}") for digit in range(10))
    long.write_text(f"{header}\n{''.join(copies)}")
    trials = {"ours": ready(read_dataset, short), "pandas": ready(pd.read_csv, short, **form)}
    seconds = best_seconds(trials | {"long": ready(read_dataset, long)}, rounds)
    return {
        "Seconds": f"{seconds['ours']:.2f}",
        "Time over pandas'": ratio(seconds["ours"] / seconds["pandas"]),
        "Time at ten times the rows": ratio(seconds["long"] / seconds["ours"]),
    }
