"""Frozen encoders' features, beside each library's usual loop. It downloads two small models."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
from PIL import Image

from benchmarks.speed.timing import best_seconds, command, print_table, ratio, ready
from benchmarks.usual_features import usual_sentences, usual_timm
from dendsom_avalanche.data.image_files import ImageFile
from dendsom_avalanche.data.inputs import Inputs
from dendsom_avalanche.encoders.cache import pieces_of
from dendsom_avalanche.encoders.pretrained import locate
from dendsom_avalanche.networks.wrappers import cpu_has_bfloat16
from dendsom_avalanche.runner.encoding import EncoderChoice, compute_piece

RESNET, MINILM = "timm/resnet18.a1_in1k", "sentence-transformers/all-MiniLM-L6-v2"
_SENTENCE = "my card has not come yet and i want to know why the bank took a fee"


def report(_: Path, rounds: int, device: str = "cpu") -> None:
    precisions = ["float32", "bfloat16"] if device == "cuda" or cpu_has_bfloat16() else ["float32"]
    count, rows = 4096 if device == "cuda" else 256, {}
    with TemporaryDirectory() as name:
        for side, suffix in (32, "png"), (500, "jpg"):
            folder = write_images(Path(name, suffix), count, side, suffix)
            trials = {each: ready(_images, folder, each, device) for each in precisions}
            peer = ready(usual_timm, str(locate(RESNET)), str(folder), device)
            seconds = best_seconds(trials | {"peer": peer}, rounds + 1)  # The first loads models.
            rows[f"ResNet-18, {suffix.upper()} files of {side}x{side}"] = _cells(seconds, count)
        texts = _sentences(8 * count)
        trials = {each: ready(_texts, texts, each, device) for each in precisions}
        peer = ready(usual_sentences, str(locate(MINILM)), texts, device)
        seconds = best_seconds(trials | {"peer": peer}, rounds + 1)
        rows["all-MiniLM-L6-v2, sentences"] = _cells(seconds, len(texts))
        folder = write_images(Path(name, "many"), 8 * count, 32, "png")
        script = ready(
            command,
            "python",
            "-m",
            "benchmarks.usual_features",
            locate(RESNET),
            folder,
            device,
            env=os.environ | {"OMP_NUM_THREADS": "1"},
        )
        whole = ready(run_command, folder, Path(name), "--features", RESNET, "--device", device)
        seconds = best_seconds({"float32": whole, "peer": script}, 1)
        rows[f"ResNet-18, {8 * count:,} files: the whole command"] = _cells(seconds, 8 * count)
    print_table("Features", rows)


def write_images(folder: Path, count: int, side: int, suffix: str) -> Path:
    """Smooth random images in ten classes, which compress much as photographs do."""
    random = np.random.default_rng()
    for number in range(count):
        (members := folder / str(number % 10)).mkdir(parents=True, exist_ok=True)
        coarse = Image.fromarray(random.integers(256, size=(side // 8, side // 8, 3), dtype="u1"))
        coarse.resize((side, side)).save(members / f"{number}.{suffix}")
    return folder


def run_command(images: Path, scratch: Path, *options: str) -> None:
    """Run `ncm` on a folder, with an empty cache."""
    out = mkdtemp(dir=scratch)
    arguments = "--dataset", images, "--method", "ncm", "--scenario", "class", "--out", out
    command("dendsom", "run", *arguments, *options, env=os.environ | {"DENDSOM_CACHE": out})


def _sentences(count: int) -> list[str]:
    random = np.random.default_rng()
    words = _SENTENCE.split()
    return [" ".join(random.choice(words, 4 + random.geometric(0.12))) for _ in range(count)]


def _images(folder: Path, precision: str, device: str) -> None:
    files = [ImageFile(str(path)) for path in sorted(folder.glob("*/*"))]
    _compute(RESNET, Inputs.of_files(files), precision, device)


def _texts(texts: list[str], precision: str, device: str) -> None:
    _compute(MINILM, Inputs.of_texts(texts), precision, device)


def _compute(model: str, inputs: Inputs, precision: str, device: str) -> None:
    choice = EncoderChoice(model, locate(model), inputs.modality, precision, device, ())
    for piece in pieces_of(inputs.distinct(inputs.digests)):
        compute_piece(choice, piece)


def _cells(seconds: dict[str, float], count: int) -> dict[str, str]:
    peer = seconds.pop("peer")
    return {"Samples a second": ratio(count / seconds["float32"])} | {
        f"Speed over the usual loop, {name}": ratio(peer / own) for name, own in seconds.items()
    }
