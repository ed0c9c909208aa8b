"""Large data stays on disk. Here "large" is lowered to a few bytes."""

import io
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from dendsom_avalanche import disk
from dendsom_avalanche.data.own import read_dataset
from dendsom_avalanche.errors import InputError


def as_png(image):
    Image.fromarray(image).save(file := io.BytesIO(), "png", compress_level=0)
    return file.getvalue()


def write(kind, folder, count, side):
    x = np.random.default_rng(0).integers(256, size=(count, side, side, 3), dtype=np.uint8)
    x[0], y = x[0, :, :, :1], np.arange(count) % 2  # A grey image comes first.
    folder.mkdir()
    if kind == "folders":
        for number, image in enumerate(x):
            (folder / str(y[number])).mkdir(exist_ok=True)
            (folder / f"{y[number]}/{number}.png").write_bytes(as_png(image))
    elif kind == "parquet":
        pd.DataFrame({"image": list(map(as_png, x)), "y": y}).to_parquet(folder / "train.parquet")
    elif kind == "npz":
        np.savez(folder / "train.npz", x=np.asfortranarray(x / 2, np.float32), y=y)
    else:
        np.save(folder / "x.npy", x.reshape(count, -1).astype(np.int16))
        np.save(folder / "y.npy", y)
    return folder


@pytest.mark.parametrize("kind", ["folders", "parquet", "npz", "npy"])
def test_mapped_data_equals_that_in_memory_and_is_never_copied_whole(tmp_path, monkeypatch, kind):
    path = write(kind, tmp_path / "data", count=400, side=96)
    expected = read_dataset(path)
    monkeypatch.setattr(disk, "MAX_BYTES_IN_MEMORY", 100_000)
    monkeypatch.setattr(disk, "_BLOCK_VALUES", 100_000)
    monkeypatch.setattr("dendsom_avalanche.data.own.leaks._PROBE_ROWS", 4)
    tracemalloc.start()
    dataset = read_dataset(path)
    fingerprints = dataset.fingerprint, dataset.for_validation().fingerprint
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fingerprints == (expected.fingerprint, expected.for_validation().fingerprint)
    assert peak < 0.5 * 400 * 96 * 96 * 3
    assert not list(disk.cache_folder().iterdir())


@pytest.mark.parametrize(
    ("kind", "message"),
    [("folders", "shrink its 8x8 images with"), ("parquet", "9 free"), ("npz", "DENDSOM_CACHE")],
)
def test_a_disk_that_is_too_small(tmp_path, monkeypatch, kind, message):
    path = write(kind, tmp_path / "data", count=20, side=8)
    monkeypatch.setattr(disk, "MAX_BYTES_IN_MEMORY", 100)
    monkeypatch.setattr(disk.shutil, "disk_usage", lambda _: SimpleNamespace(free=9))
    with pytest.raises(InputError, match=message):
        read_dataset(path)


def test_the_first_row_that_is_not_finite(monkeypatch):
    monkeypatch.setattr(disk, "_BLOCK_VALUES", 5)
    x = np.zeros((9, 2))
    assert disk.first_non_finite(x) is None
    x[7, 1] = x[8, 0] = np.inf
    assert disk.first_non_finite(x) == 7
