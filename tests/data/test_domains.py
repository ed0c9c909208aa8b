import numpy as np
import pandas as pd
import pytest
from PIL import Image

from dendsom_avalanche.data import Dataset
from dendsom_avalanche.data.domains import by_domain
from dendsom_avalanche.data.own import ReadOptions, read_dataset
from dendsom_avalanche.errors import InputError

OPTIONS = ReadOptions(scale="none", domain_column="domain")
SITES, CLASSES = ["art", "photo", "sketch"], ["cat", "dog"]


def stream(dataset, seed=0, **options):
    return by_domain(dataset, "domain", np.random.default_rng(seed), **options)


def table(rows=120):
    """The first feature is the number of the sample's domain."""
    site, label = np.arange(rows) % 3, np.arange(rows) // 3 % 2
    noise = np.random.default_rng(0).random(rows)
    columns = {"a": site + noise / 9, "b": label + noise, "label": np.array(CLASSES)[label]}
    return pd.DataFrame(columns | {"Domain": np.array(SITES)[site]})


def domains_of(parts):
    return [sorted(set(part.x.reshape(len(part), -1)[:, 0].astype(int).tolist())) for part in parts]


@pytest.mark.parametrize("splits", [[""], ["train", "Test"]])
def test_the_top_folders_are_domains(tmp_path, splits):
    for number, (site, split, label, copy) in enumerate(np.ndindex(3, len(splits), 2, 10)):
        folder = tmp_path / SITES[site] / splits[split] / CLASSES[label]
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.uint8([[site, label, number]])).save(folder / f"{copy}.png")
    dataset = read_dataset(tmp_path, OPTIONS)
    for made in stream(dataset), stream(dataset.for_validation()):
        assert domains_of(made.train) == domains_of(made.test) == [[0], [1], [2]]
        for part in (*made.train, *made.test):
            assert part.y.tolist() == part.x[:, 0, 0, 1].tolist()
            assert (part.y.mean(), part.task.max()) == (0.5, 0)
    assert len(stream(dataset).test[0]) == (4 if splits == [""] else 20)


@pytest.mark.parametrize(
    "files", [{"all": slice(120)}, {"train": slice(91), "test": slice(91, 120)}]
)
def test_a_column_gives_the_domains_and_is_no_feature(tmp_path, files):
    for name, rows in files.items():
        table()[rows].to_csv(tmp_path / f"{name}.csv", index=False)
    dataset = read_dataset(tmp_path / "all.csv" if "all" in files else tmp_path, OPTIONS)
    made = stream(dataset, domain_order=["sketch", "art", "photo"])
    assert dataset.train_x.shape[1] == 2
    assert domains_of(made.train) == domains_of(made.test) == [[2], [0], [1]]
    orders = {str(domains_of(stream(dataset, s, domain_order="shuffled").test)) for s in range(9)}
    assert len(orders) > 2


def test_other_domains_make_another_fingerprint():
    x, y = np.eye(4), [0, 1, 0, 1]
    choices = None, (list("aabb"), list("aabb")), (list("abba"), list("aabb"))
    assert len({Dataset(x, y, x, y, domains=domains).fingerprint for domains in choices}) == 3


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t: t.rename(columns={"Domain": "domains"}), "did you mean 'domains'"),
        (lambda t: t.assign(Domain="art"), "all samples are of one domain, 'art'"),
        (lambda t: t.assign(Domain=["Art", *t.Domain[1:]]), "'Art' and 'art' may be one domain"),
        (lambda t: t.assign(Domain=["", *t.Domain[1:]]), "row 2: the domain is missing"),
        (lambda t: t.assign(Domain=["rare", *t.Domain[1:]]), "'rare' has no test samples"),
    ],
)
def test_a_fault_in_the_domains_is_named(tmp_path, change, cause):
    change(table()).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match=cause):
        stream(read_dataset(tmp_path / "t.csv", OPTIONS))


def test_one_command_runs_them(dendsom):
    table().rename(columns={"Domain": "site"}).to_csv(dendsom.folder / "t.csv", index=False)
    run = "run --method slda --method ncm --dataset t.csv --domain-column site"
    assert "is for --protocol domains" in dendsom(run, status=2).stderr
    assert "has no domains" in dendsom("run --protocol domains", status=2).stderr
    dendsom(f"{run} --protocol domains --tune")
    assert {len(record.result.test_sizes) for record in dendsom.records()} == {3}
    assert dendsom.accuracies()["slda", "domain"] > 90
