"""The protocols whose tasks come with the data: its domains, or a benchmark's experiences."""

from collections.abc import Sequence

import numpy as np

from dendsom_avalanche.data.dataset import Dataset
from dendsom_avalanche.data.stream import Part, Stream
from dendsom_avalanche.errors import InputError


def by_domain(
    dataset: Dataset,
    scenario: str,
    random: np.random.Generator,
    *,
    domain_order: str | Sequence[object] = "fixed",
) -> Stream:
    """`domain_order` is "fixed" (sorted), "shuffled", or a list of all the domains' names."""
    if (domains := dataset.domains) is None:
        raise InputError(
            "the dataset has no domains; give folders DOMAIN/CLASS/ or DOMAIN/SPLIT/CLASS/, or a "
            "table with --domain-column"
        )
    order_random, sample_random = random.spawn(2)
    train, test = [], []
    for domain in _order(domains.names.tolist(), domain_order, order_random):
        train_rows, test_rows = (np.flatnonzero(d == domain) for d in (domains.train, domains.test))
        for split, rows in ("training", train_rows), (dataset.test_name, test_rows):
            if not len(rows):
                raise InputError(
                    f"the domain {domains.names.tolist()[domain]!r} has no {split} samples"
                )
        train.append(_part(dataset.train_x, dataset.train_y, sample_random.permutation(train_rows)))
        test.append(_part(dataset.test_x, dataset.test_y, test_rows))
    return Stream(train, test, keeps_classes=True)


def by_experience(dataset: Dataset, scenario: str, random: np.random.Generator) -> Stream:
    """The domains are the experiences of an Avalanche benchmark. One test set may serve all."""
    if (domains := dataset.domains) is None:
        raise InputError("the experiences protocol is for Avalanche benchmarks, from run_suite")
    train, test, has_one_test = [], [], not domains.test.any()
    for number in range(len(domains.names)):
        task = number if scenario == "task" else 0
        rows = random.permutation(np.flatnonzero(domains.train == number))
        train.append(_part(dataset.train_x, dataset.train_y, rows, task))
        if not (has_one_test and number):
            test.append(
                _part(dataset.test_x, dataset.test_y, np.flatnonzero(domains.test == number), task)
            )
    if has_one_test and scenario == "task":
        raise InputError("Task-IL needs a test experience for each task, and there is only one")
    is_first = np.isin(np.arange(len(dataset.classes)), train[0].y)
    if scenario != "task" and is_first.all() != (scenario == "domain"):
        found = "all" if is_first.all() else "only some"
        raise InputError(
            f"the first experience has {found} of the classes, so the scenario is not {scenario}"
        )
    return Stream(train, test, keeps_classes=True)


def _part(x: np.ndarray, y: np.ndarray, rows: np.ndarray, task: int = 0) -> Part:
    return Part(x, y[rows], np.full(len(rows), task), rows)


def _order(
    names: list[object], order: str | Sequence[object], random: np.random.Generator
) -> list[int]:
    if order == "fixed":
        return list(range(len(names)))
    if order == "shuffled":
        return random.permutation(len(names)).tolist()
    known, given = list(map(str, names)), list(map(str, order))
    if sorted(given) != sorted(known):
        raise InputError(f"domain_order must be 'fixed', 'shuffled' or an order of {names}")
    return list(map(known.index, given))
