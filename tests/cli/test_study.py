from pathlib import Path

import pytest

PUBLISHED = Path(__file__).parents[2] / "docs/cora"
SUITE = """
scenarios = ["regular", "drift"]
seeds = 4

[[methods]]
name = "dynamic-gng"
grid = { law = ["linear", "constant"], gain = { log = [0.01, 1], count = 3 } }

[[methods]]
name = "k-means"
"""


def test_a_sweep_becomes_a_page_without_torch(dendsom, dendsom_process):
    (dendsom.folder / "sweep.toml").write_text(SUITE)
    done = dendsom_process("run sweep.toml", PYTHONPROFILEIMPORTTIME="1")
    assert "Skipping k-means on digits, drift" in done.stderr
    assert "| torch\n" not in done.stderr.replace("  ", "")
    assert "dynamic-gng (law=linear" in done.stdout

    dendsom("study results")
    page = (dendsom.folder / "study/README.md").read_text()
    assert "13 configurations and 52 runs" in page
    assert page.count("### A dynamic rate against a constant one") == 2
    assert (dendsom.folder / "study/drift.png").read_bytes().startswith(b"\x89PNG")

    (dendsom.folder / "study/README.md").write_text("mine")
    assert "would be lost" in dendsom("study results", status=2).stderr


def test_the_published_page_is_what_its_summary_gives(dendsom, monkeypatch):
    # Only the text is compared, and the figures take half of the time.
    monkeypatch.setattr("dendsom_avalanche.report.study.page.draw_curves", lambda *_: None)
    dendsom(f"study {PUBLISHED / 'summary.csv.gz'}")
    assert (dendsom.folder / "study/README.md").read_text() == (PUBLISHED / "README.md").read_text()


@pytest.mark.parametrize(("kind", "label"), [("topology", "neural gas"), ("rates", "per unit")])
def test_plots(dendsom, kind, label):
    dendsom(f"plot {kind} --out pictures/plot.svg")
    assert label in (dendsom.folder / "pictures/plot.svg").read_text()


def test_a_careless_plugin_clusterer_is_repeatable(dendsom):
    dendsom.install(
        "careless",
        "from sklearn.cluster import Birch, KMeans\n"
        "from dendsom_avalanche.registry import *\n"
        "@hookimpl\n"
        "def dendsom_clusterers():\n"
        "    yield Clusterer(name='unseeded', build=lambda *_: KMeans(10))\n"
        "    yield Clusterer(name='birch', build=lambda *_: Birch(threshold=2, n_clusters=None))\n",
    )
    for out in "ab":
        dendsom(f"run --scenario regular --method unseeded --method birch --out {out}")
    first, second = ([row["mse"] for row in dendsom.rows(out)] for out in "ab")
    assert first == second
