"""`--features` from the command line, with a plugin's encoders that log what they are given."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from dendsom_avalanche import load_model
from dendsom_avalanche.data.inputs import Inputs
from dendsom_avalanche.encoders.cache import FeatureCache, pieces_of
from tests.command import wait_until

PLUGIN = """
import os, time
from pathlib import Path
import numpy as np
from dendsom_avalanche.registry import Encoder, hookimpl

def logged(row):
    def encode(samples):
        while Path("pause").exists() and Path("log").exists() and Path("log").stat().st_size > 600:
            Path("paused").touch()
            time.sleep(0.05)
        with open("log", "a") as log:
            log.write("." * len(samples))
        return np.array([row(sample) for sample in samples], float)
    return lambda device: encode

def pixels(image):
    return np.asarray(image.resize((4, 4), 0)).ravel() - 100.0

def letters(text):
    return [text.count(letter) for letter in "abcdefgh0123456789"]

@hookimpl
def dendsom_encoders():
    yield Encoder(name="pixels", build=logged(pixels))
    yield Encoder(name="letters", build=logged(letters), modality="text")
    yield Encoder(name="nan", build=logged(lambda _: [np.nan]))
    yield Encoder(name="flat", build=logged(lambda _: 1))
    yield Encoder(name="crash", build=logged(lambda _: os._exit(7)))
"""
RUN = "run --plugin enc.py --method ncm --scenario class"
TEXT = f"{RUN} --dataset t.csv --features letters"


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "enc.py").write_text(PLUGIN)
    rows = [(f"{word} {word} to {n}", word) for n in range(500) for word in ("abba", "fed", "egg")]
    pd.DataFrame(rows, columns=["text", "label"]).to_csv(tmp_path / "t.csv", index=False)
    for (label, colour), n in product({"dark": 10, "light": 200}.items(), range(10)):
        (tmp_path / "photos" / label).mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (9 + n, 7), (colour, n, 0)).save(tmp_path / f"photos/{label}/{n}.png")


def encoded(dendsom):
    """How many samples the encoders have been given."""
    return len(log.read_text()) if (log := dendsom.folder / "log").exists() else 0


def test_features_are_computed_once_for_all_runs_and_commands(dendsom):
    dendsom(f"{TEXT} --method slda --seeds 2 --tune")
    assert "Computed" not in dendsom(f"{TEXT} --out other").stderr
    assert encoded(dendsom) == 1500
    assert dendsom.accuracies("other") == {("ncm", "class"): 100}


def test_a_new_sample_changes_at_most_two_pieces():
    texts = list(map(str, range(5000)))
    before, after = (
        {tuple(piece.items) for piece in pieces_of(Inputs.of_texts(each))}
        for each in (texts, [*texts[:900], "new", *texts[900:]])
    )
    assert len(before) > 10
    assert len(after - before) <= 2


def test_a_dry_run_and_a_wrong_suite_compute_one_piece(dendsom):
    assert "ncm: 1 to do" in dendsom(f"{TEXT} --dry-run").stdout
    assert "cannot split 3 classes" in dendsom(f"{TEXT} --tasks 9", status=2).stderr
    assert 0 < encoded(dendsom) < 600


def test_features_are_not_scaled_and_a_saved_model_takes_them(dendsom):
    dendsom(f"{RUN} --dataset photos --features pixels --save-models --set metric=euclidean")
    model = load_model(*(dendsom.folder / "results/models").iterdir())
    colours = np.array([[104, 5, 0], [106, 5, 0]])  # Either side of the middle.
    assert model.predict(np.tile(colours, 16) - 100.0).tolist() == ["dark", "light"]


def test_rows_on_features_have_their_own_table_and_no_defaults_tuned_on_pixels(dendsom):
    dendsom(f"{RUN} --method som")
    assert "digits on pixels, Class-IL" in dendsom(f"{RUN} --method som --features pixels").stdout
    rows = {(row["features"], row["method"]): row for row in dendsom.rows()}
    assert sorted(row["rank"] for row in rows.values()) == ["1", "1", "2", "2"]
    assert rows["", "som"]["tuned_defaults"]
    assert not rows["pixels", "som"]["tuned_defaults"]


def test_an_edited_encoder_is_not_served_from_the_cache(dendsom):
    dendsom(TEXT)
    (dendsom.folder / "enc.py").write_text(PLUGIN.replace("abcdefgh0123456789", "0123456789"))
    dendsom(TEXT)
    low, high = sorted(float(row["accuracy"]) for row in dendsom.rows())  # In a table each.
    assert low < 50 < high


def test_domains_and_parquet_images(dendsom):
    paths = sorted(dendsom.folder.glob("photos/*/*"))
    rows = [({"bytes": p.read_bytes()}, p.parent.name, int(p.stem) % 2) for p in paths]
    pd.DataFrame(rows, columns=["image", "label", "domain"]).to_parquet(dendsom.folder / "p.pq")
    dendsom("run --plugin enc.py --method ncm --dataset p.pq --features pixels --protocol domains")
    [record] = dendsom.records()
    assert record.result.accuracy_matrix == [[100, 100], [100, 100]]


def test_a_broken_image_is_named_and_a_damaged_piece_is_computed_again(dendsom):
    command = f"{RUN} --dataset photos --features pixels"
    (broken := dendsom.folder / "photos/dark/broken.png").write_bytes(b"\x89PNG")
    message = dendsom(command, status=2).stderr.splitlines()[-1]
    assert message.startswith("error: photos/dark/broken.png cannot be read as an image")
    broken.unlink()
    dendsom(command)
    for piece in dendsom.folder.glob(".cache/features/*/*.npy"):
        piece.write_bytes(piece.read_bytes()[:-8])
    assert "Computed" in dendsom(f"{command} --out other").stderr
    assert dendsom.accuracies("other") == dendsom.accuracies()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            "--dataset t.csv",
            "'text' holds text; learn from it with --text-column 'text' --features",
        ),
        ("--dataset t.csv --text-column text", "text needs an encoder; add --features"),
        ("--dataset t.csv --features letters --text-column txt", "did you mean 'text'?"),
        ("--dataset t.csv --features pixels", "pixels takes images, and the samples are text"),
        ("--dataset photos", "use --image-size to bring all to one size, or --features"),
        ("--dataset photos --features pixels --image-size 8", "drop --image-size"),
        ("--features-precision bfloat16", "--features-precision is for --features"),
        ("--dataset rows.csv --features letters", "name the text of rows.csv with --text-column"),
        ("--dataset rows.npz --features pixels", "rows.npz has rows of numbers"),
        ("--dataset wide.npz --features pixels", "wide.npz has float64 from 0 to 79"),
        ("--dataset gap.csv --features letters", "gap.csv, row 3: the text is missing"),
        ("--dataset bare.csv --features letters --text-column 1 --label-column 2", "no header"),
        ("--features nan", "the encoder nan failed: it gave NaN or infinity"),
        ("--features flat", "it gave (16,) for 16 samples, not rows"),
    ],
)
def test_bad_input_gets_one_line(dendsom, arguments, message):
    (dendsom.folder / "rows.csv").write_text("a,label\n1,x\n2,y\n")
    (dendsom.folder / "gap.csv").write_text("text,label\nhi,x\n ,y\n")
    (dendsom.folder / "bare.csv").write_text("hi there,x\nhello you,x\ngo away,y\n")
    np.savez(dendsom.folder / "rows.npz", x=np.eye(4), y=[0, 0, 1, 1])
    np.savez(dendsom.folder / "wide.npz", x=np.arange(80.0).reshape(4, 4, 5), y=[0, 0, 1, 1])
    [line] = dendsom(f"{RUN} {arguments}", status=2).stderr.splitlines()
    assert message in line


def test_a_killed_commands_finished_pieces_are_kept(dendsom, dendsom_process):
    command = "run --plugin enc.py --dataset t.csv --features letters --scenario regular"
    command += " --method k-means"  # Its workers do not import Avalanche.
    (pause := dendsom.folder / "pause").touch()
    process = dendsom_process.start(command)
    wait_until((dendsom.folder / "paused").exists)
    process.kill()
    process.communicate()
    finished = sum(len(np.load(path)) for path in dendsom.folder.glob(".cache/features/*/*.npy"))
    before = encoded(dendsom)
    pause.unlink()
    dendsom(command)
    assert 0 < finished < 1500
    assert encoded(dendsom) - before == 1500 - finished


def test_two_that_share_the_cache_compute_each_piece_once():
    def compute(piece):
        computed.extend(piece.items)
        time.sleep(0.05)
        return np.array(piece.items, np.float32)[:, None]

    def fill_all(_):
        cache = FeatureCache("key")
        for piece in pieces:
            cache.fill(piece, partial(compute, piece))
        return cache.read(pieces).ravel().tolist()

    pieces, computed = pieces_of(Inputs.of_texts(list(map(str, range(1500))))), []
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(fill_all, range(2))) == [list(range(1500))] * 2
    assert len(computed) == 1500


def test_a_crash_of_the_encoder_gets_one_line(dendsom, real_workers):
    [line] = dendsom(f"{RUN} --features crash --dry-run", status=2).stderr.splitlines()
    assert "the encoder crash crashed (EXIT(7))" in line
