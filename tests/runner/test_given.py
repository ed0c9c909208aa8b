"""torch datasets and Avalanche benchmarks as `run_suite`'s datasets."""

import numpy as np
import pytest
import torch
from avalanche.benchmarks import nc_benchmark, ni_benchmark
from PIL import Image
from torch.utils.data import TensorDataset

from dendsom_avalanche import load_predictions, run_suite
from dendsom_avalanche.errors import InputError


@pytest.fixture
def pair(digits):
    def tensors(x, y):
        dataset = TensorDataset(torch.tensor(x), torch.tensor(y))
        dataset.targets = y.tolist()
        return dataset

    return tensors(digits.train_x, digits.train_y), tensors(digits.test_x, digits.test_y)


@pytest.fixture
def run(tmp_path):
    return lambda datasets, **more: run_suite(
        datasets=datasets, methods="ncm", out=tmp_path, **more
    )


def test_a_pair_of_torch_datasets_is_the_same_data(run, pair):
    table = run(["digits", pair], scenarios="class")
    assert sorted(table.dataset) == ["TensorDataset", "digits"]
    assert table.fingerprint.nunique() == table.accuracy.nunique() == 1


def test_one_dataset_of_pillow_images_with_a_random_transform(run, digits):
    class Noisy(torch.utils.data.Dataset):
        def __len__(self):
            return 300

        def __getitem__(self, index):
            pixels = digits.train_x[index, 0] * 200 + torch.rand(8, 8).numpy() * 20
            return Image.fromarray(pixels.astype(np.uint8)), f"digit {digits.train_y[index]}"

    first, again = (run({"noisy": Noisy()}, scenarios="class") for _ in range(2))
    assert first.accuracy.item() == again.accuracy.item() > 80


@pytest.mark.parametrize(("task_labels", "scenario"), [(False, "class"), (True, "task")])
def test_a_benchmark_keeps_its_experiences(run, pair, tmp_path, task_labels, scenario):
    order = [9, 0, 4, 1, 2, 3, 5, 6, 7, 8]
    options = {"fixed_class_order": order, "per_exp_classes": {0: 4}}
    table = run(nc_benchmark(*pair, 3, task_labels, **options))
    assert (table.scenario.item(), table.protocol.item()) == (scenario, "experiences")
    classes = load_predictions(tmp_path).groupby("task").label.agg(lambda y: "".join(sorted({*y})))
    assert classes.tolist() == ["0149", "235", "678"]
    ours = run("digits", scenarios=scenario, protocol={"tasks": 3, "class_order": order})
    assert table.accuracy.item() == pytest.approx(ours.accuracy.item())


def test_a_benchmark_of_new_instances_has_one_test_set(run, pair):
    table = run(ni_benchmark(*pair, 4, seed=0))
    assert table.scenario.item() == "domain"
    assert table.accuracy.item() == pytest.approx(run("digits", scenarios="class").accuracy.item())
    with pytest.raises(InputError, match="so the scenario is not class"):
        run(ni_benchmark(*pair, 4, seed=0), scenarios="class")


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        ([(torch.ones(2), 0), (torch.ones(3), 1)], r"sample 1 is float32 of shape \(3,\)"),
        ([{"x": 1, "y": 2}], r"must be pairs \(x, y\), and not dict"),
        ([(torch.ones(2), torch.ones(3))], "needs one label"),
        ([], "it has no samples"),
        (torch.utils.data.Dataset(), "needs a length"),
    ],
)
def test_a_dataset_that_cannot_be_read(run, samples, message):
    with pytest.raises(InputError, match=f"the dataset mine: .*{message}"):
        run({"mine": samples})
