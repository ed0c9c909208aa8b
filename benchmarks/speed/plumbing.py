"""What surrounds the learning: clustering measures, reading data, and the leaderboard."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
from PIL import Image
from sklearn import metrics

from benchmarks.speed import inputs
from benchmarks.speed.runner import finished_sweep
from benchmarks.speed.timing import Trial, best_seconds, print_table, ratio, ready
from dendsom_avalanche.data.own import read_dataset
from dendsom_avalanche.data.public import load_idx
from dendsom_avalanche.metrics.clustering import Points
from dendsom_avalanche.report.formats import to_markdown
from dendsom_avalanche.report.tables import make_tables
from dendsom_avalanche.runner.store import read_records

type Races = Iterator[tuple[str, Trial, str, Trial]]
"""A job and our trial of it, and a peer's name and trial."""


def report(data_dir: Path, rounds: int) -> None:
    rows = {}
    pyarrow.set_cpu_count(1)
    pd.set_option("mode.max_threads", 1)
    with TemporaryDirectory() as scratch:
        for races in (_measures(), _loading(Path(scratch), data_dir), _leaderboard(Path(scratch))):
            for job, ours, name, theirs in races:
                seconds = best_seconds({"ours": ours, "theirs": theirs}, rounds)
                rows[job] = {
                    "Seconds": f"{seconds['ours']:.2g}",
                    "Speed over a peer": ratio(seconds["theirs"] / seconds["ours"]),
                    "Peer": name,
                }
    print_table("Around the learning", rows)


def _measures() -> Races:
    def scikit_learn(x: Any, clusters: np.ndarray) -> None:
        metrics.silhouette_score(x, clusters)
        dense = x if isinstance(x, np.ndarray) else x.toarray()
        metrics.calinski_harabasz_score(dense, clusters)
        metrics.davies_bouldin_score(dense, clusters)

    def first(x: Any, y: np.ndarray) -> None:
        Points(x).measures(y % 35, y)

    for name, (x, y) in {"embeddings": inputs.embeddings(4000), "text": inputs.text(4000)}.items():
        theirs, points = ready(scikit_learn, x, y % 35), Points(x)
        points.measures(y % 35, y)
        yield f"Measures of a clustering: {name}", ready(first, x, y), "scikit-learn", theirs
        yield (
            f"Of each further one: {name}",
            ready(points.measures, y % 35, y),
            "scikit-learn",
            theirs,
        )


def _loading(folder: Path, data_dir: Path) -> Races:
    x, y = inputs.embeddings(10_000)
    table = pd.DataFrame(x).add_prefix("e").assign(label=y)
    csv, parquet, npz = (folder / f"table.{suffix}" for suffix in ("csv", "parquet", "npz"))
    table.to_csv(csv, index=False)
    table.to_parquet(parquet)
    np.savez(npz, x=x, y=y)
    yield "Read CSV", ready(read_dataset, csv), "pandas", ready(pd.read_csv, csv)
    yield "Read Parquet", ready(read_dataset, parquet), "pandas", ready(pd.read_parquet, parquet)
    yield "Read .npz", ready(read_dataset, npz), "NumPy", ready(lambda: dict(np.load(npz)))

    images, files = inputs.images((3, 64, 64), 4000), []
    for number, (image, label) in enumerate(zip(*images, strict=True)):
        files.append(folder / "images" / str(label) / f"{number}.jpg")
        files[-1].parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.transpose(1, 2, 0)).save(files[-1])
    pillow = ready(lambda: np.stack([np.asarray(Image.open(file)) for file in files]))
    yield "Read 4,000 JPEG files", ready(read_dataset, folder / "images"), "Pillow", pillow

    packed = list((data_dir / "MNIST" / "raw").glob("*.gz"))
    if packed:
        unpack = ready(lambda: [gzip.decompress(file.read_bytes()) for file in packed])
        yield "Read MNIST", ready(load_idx, "MNIST", data_dir), "gzip", unpack


def _leaderboard(folder: Path) -> Races:
    _, out = finished_sweep(folder, settings=200)

    def pandas() -> Any:
        [file] = out.rglob("*.jsonl")
        records = pd.read_json(file, lines=True)[1:]
        gains = [run["entry"]["parameters"]["gain"] for run in records["run"]]
        scores = pd.DataFrame([result["scores"] for result in records["result"]])
        return scores.groupby(gains).agg(["mean", "sem"])

    ours = ready(lambda: to_markdown(make_tables(read_records([out]))))
    yield "A leaderboard of 20,000 runs", ours, "pandas", ready(pandas)
