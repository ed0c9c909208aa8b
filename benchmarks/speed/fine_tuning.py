"""One pass of fine-tuning on Split MNIST: the same network, optimiser and steps three ways."""

import gzip
import io
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from avalanche.benchmarks.classic import SplitMNIST
from avalanche.training import Naive
from torch import nn

from benchmarks.speed.timing import best_seconds, print_table
from dendsom_avalanche.builtin.networks import HIDDEN
from dendsom_avalanche.data.public import load_idx
from dendsom_avalanche.data.split import split
from dendsom_avalanche.networks import perceptron
from dendsom_avalanche.registry import Context
from dendsom_avalanche.strategies import GradientParameters, GradientStrategy, make_benchmark


def report(data_dir: Path, rounds: int, device: str = "cpu") -> None:
    stream = split(load_idx("MNIST", data_dir), "class", np.random.default_rng(0), tasks=5)
    tensors = [
        (torch.tensor(part.x, device=device) / 255, torch.tensor(part.y, device=device))
        for part in stream.train
    ]
    context = Context(
        dataset="mnist",
        scenario="class",
        sample_shape=(1, 28, 28),
        sample_type="uint8",
        outputs=10,
        tasks=5,
        training_samples=60_000,
        test_samples=10_000,
        seed=0,
        device=device,
        threads=1,
    )
    stock_benchmark = _stock_benchmark(data_dir)

    def measure(batch_size: int) -> dict[str, str]:
        def ours() -> Callable[[], Any]:
            hparams = GradientParameters(network="mlp", batch_size=batch_size)
            strategy = GradientStrategy(hparams=hparams, context=context)
            benchmark = make_benchmark(stream)
            return lambda: list(map(strategy.train, benchmark.train_stream))

        def stock() -> Callable[[], Any]:
            model, optimizer = _plain(device)
            strategy = Naive(
                model=model,
                optimizer=optimizer,
                train_mb_size=batch_size,
                evaluator=None,
                device=device,
            )
            return lambda: list(map(strategy.train, stock_benchmark.train_stream))

        def bare() -> Callable[[], Any]:
            model, optimizer = _plain(device)
            return lambda: _bare_loop(model, optimizer, tensors, batch_size)

        with redirect_stdout(io.StringIO()):
            seconds = best_seconds(
                {"ours": ours, "stock": stock, "bare": bare},
                rounds,
                torch.get_device_module(device).synchronize,
            )
        return {
            "Seconds": f"{seconds['ours']:.1f}",
            "Time over a bare PyTorch loop's": f"{seconds['ours'] / seconds['bare']:.2f}",
            "Speed over stock Avalanche's": f"{seconds['stock'] / seconds['ours']:.2f}",
        }

    print_table("Fine-tuning, one pass", {f"Batch {size}": measure(size) for size in (128, 32)})


def _plain(device: str) -> tuple[nn.Module, torch.optim.Optimizer]:
    model = nn.Sequential(perceptron(784, HIDDEN), nn.Linear(HIDDEN, 10)).to(device)
    return model, torch.optim.Adam(model.parameters(), fused=True)


def _bare_loop(model: Any, optimizer: Any, tasks: list[Any], size: int) -> None:
    for x, y in tasks:
        for samples, labels in zip(x.split(size), y.split(size), strict=True):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(samples), labels).backward()
            optimizer.step()


def _stock_benchmark(data_dir: Path) -> Any:
    with TemporaryDirectory() as folder:  # torchvision wants the files unpacked.
        raw = Path(folder, "MNIST", "raw")
        raw.mkdir(parents=True)
        for file in (data_dir / "MNIST" / "raw").glob("*-ubyte*"):
            content = file.read_bytes()
            (raw / file.stem).write_bytes(gzip.decompress(content) if file.suffix else content)
        return SplitMNIST(5, fixed_class_order=list(range(10)), dataset_root=folder)
