"""The readers, on small files in the real formats, downloaded from a server on this machine."""

import gzip
import hashlib
import io
import pickle
import struct
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from scipy.io import savemat
from torchvision import datasets

from dendsom_avalanche.data import public
from dendsom_avalanche.errors import InputError
from dendsom_avalanche.registry import installed

COLOUR = np.random.default_rng(0).integers(256, size=(4, 3, 32, 32), dtype=np.uint8)
LABELS = np.uint8([0, 1, 1, 2])


def load(name, folder):
    return installed().datasets[name].load(folder)


def md5(content):
    return hashlib.md5(content).hexdigest()


@pytest.fixture
def site(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    folder = tmp_path_factory.mktemp("site")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield folder, f"http://127.0.0.1:{server.server_port}/"
    server.shutdown()
    server.server_close()


def idx(array):
    return (
        struct.pack(f">3sB{array.ndim}I", b"\0\0\x08", array.ndim, *array.shape) + array.tobytes()
    )


@pytest.fixture
def idx_site(site, monkeypatch):
    folder, url = site
    for name, _ in datasets.MNIST.resources:
        (folder / name).write_bytes(
            gzip.compress(idx(COLOUR[:, 0] if "images" in name else LABELS))
        )
    for source in (datasets.MNIST, datasets.FashionMNIST):
        monkeypatch.setattr(source, "mirrors", [url + "gone/", url])
        monkeypatch.setattr(
            source, "resources", [(f.name, md5(f.read_bytes())) for f in folder.iterdir()]
        )
    return folder


@pytest.mark.parametrize(
    ("name", "folder"), [("mnist", "MNIST"), ("fashion-mnist", "FashionMNIST")]
)
def test_only_missing_idx_files_are_downloaded(idx_site, tmp_path, name, folder):
    raw = tmp_path / folder / "raw"
    raw.mkdir(parents=True)
    (raw / "train-labels-idx1-ubyte").write_bytes(idx(LABELS[::-1]))
    dataset = load(name, tmp_path)
    assert_array_equal(dataset.train_x, COLOUR[:, :1])
    assert (dataset.train_y.tolist(), dataset.test_y.tolist()) == ([2, 1, 1, 0], [0, 1, 1, 2])
    assert len(list(raw.iterdir())) == 4


@pytest.mark.parametrize("spoil", [lambda file: file.unlink(), lambda file: file.write_text("x")])
def test_a_failed_download_says_what_is_missing_and_leaves_no_false_file(idx_site, tmp_path, spoil):
    spoil(idx_site / "t10k-images-idx3-ubyte.gz")
    with pytest.raises(InputError, match=r"t10k-images-idx3-ubyte.gz is missing .* --data-dir"):
        load("mnist", tmp_path)
    assert not (tmp_path / "MNIST/raw/t10k-images-idx3-ubyte.gz").exists()


@pytest.mark.parametrize("content", [b"", b"<html>", gzip.compress(idx(LABELS)[:-1], mtime=0)])
def test_a_damaged_idx_file_is_named(idx_site, tmp_path, content):
    load("mnist", tmp_path)
    (tmp_path / "MNIST/raw/t10k-labels-idx1-ubyte.gz").write_bytes(content)
    with pytest.raises(InputError, match=r"t10k-labels-idx1-ubyte\.gz .*delete it"):
        load("mnist", tmp_path)


@pytest.mark.parametrize("name", ["cifar10", "cifar100"])
def test_cifar(site, tmp_path, monkeypatch, name):
    folder, url = site
    source = getattr(datasets, name.upper())
    batch = pickle.dumps({"data": COLOUR.reshape(4, -1), "labels": LABELS.tolist()})
    meta = pickle.dumps({source.meta["key"]: list("abc")})
    with tarfile.open(folder / source.filename, "w:gz") as archive:
        for file, content in (("train", batch), ("test", batch), (source.meta["filename"], meta)):
            member = tarfile.TarInfo(f"{source.base_folder}/{file}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    for attribute, value in {
        "url": url + source.filename,
        "tgz_md5": md5((folder / source.filename).read_bytes()),
        "train_list": [["train", md5(batch)]],
        "test_list": [["test", md5(batch)]],
        "meta": source.meta | {"md5": md5(meta)},
    }.items():
        monkeypatch.setattr(source, attribute, value)
    dataset = load(name, tmp_path)
    expected = sorted(zip(LABELS.tolist(), map(np.ndarray.tobytes, COLOUR), strict=True))
    assert [image.tobytes() for image in dataset.train_x] == [image for _, image in expected]

    (folder / source.filename).unlink()
    assert load(name, tmp_path).test_y.tolist() == sorted(LABELS)
    with pytest.raises(InputError, match="could not be downloaded"):
        load(name, tmp_path / "empty")


def test_cifars_folders_give_the_fingerprint_of_its_archive(tmp_path, monkeypatch):
    images = np.random.default_rng(0).integers(256, size=(40, 32, 32, 3), dtype=np.uint8)
    images[0] = images[0, :, :, :1]  # Grey, as some of the real ones are.
    labels, splits = np.arange(40) % 10, {"train": slice(30), "test": slice(30, 40)}

    def archive(data_dir, train, download):
        rows = splits["train" if train else "test"]
        return SimpleNamespace(data=images[rows], targets=labels[rows].tolist())

    monkeypatch.setattr(datasets, "CIFAR10", archive)
    expected = load("cifar10", tmp_path).fingerprint
    monkeypatch.delattr(datasets, "CIFAR10")
    for name, rows in splits.items():
        for number in range(40)[rows]:
            folder = tmp_path / "cifar10" / name / "abcdefghij"[labels[number]]
            folder.mkdir(parents=True, exist_ok=True)
            Image.fromarray(images[number]).save(folder / f"{99 - number}.png")
    with pytest.raises(InputError, match="not a whole copy of CIFAR-10: it has 30 training"):
        load("cifar10", tmp_path)
    monkeypatch.setattr(public, "CIFAR_SIZES", [30, 10])
    assert load("cifar10", tmp_path).fingerprint == expected


def test_svhn_calls_its_tenth_class_zero(site, tmp_path, monkeypatch):
    folder, url = site
    savemat(folder / "s.mat", {"X": COLOUR.transpose(2, 3, 1, 0), "y": [[10], [1], [1], [2]]})
    entry = [url + "s.mat", "s.mat", md5((folder / "s.mat").read_bytes())]
    monkeypatch.setattr(datasets.SVHN, "split_list", {"train": entry, "test": entry})
    dataset = load("svhn", tmp_path)
    assert_array_equal(dataset.train_x, COLOUR)
    assert_array_equal(dataset.train_y, LABELS)


def test_the_jpeg_copy_of_cifar(tmp_path):
    with pytest.raises(InputError, match=r"no folder .*cifar10-jpeg, .* never downloaded"):
        load("cifar10-jpeg", tmp_path)
    for part in ("train", "test"):
        for name, colour in (("ship", (0, 0, 255)), ("frog", (0, 255, 0))):
            (folder := tmp_path / "cifar10-jpeg" / part / name).mkdir(parents=True)
            Image.new("RGB", (32, 32), colour).save(folder / "0.jpg")
    dataset = load("cifar10-jpeg", tmp_path)
    assert dataset.classes[dataset.test_y].tolist() == ["frog", "ship"]
    assert dataset.test_x.mean(axis=(2, 3)).argmax(axis=1).tolist() == [1, 2]


def test_real_mnist(shared):
    dataset = load("mnist", shared / "data")
    assert (dataset.train_x.shape, dataset.test_y[:3].tolist()) == ((60000, 1, 28, 28), [7, 2, 1])
