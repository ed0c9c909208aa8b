from pathlib import Path

import pytest

from dendsom_avalanche import load_model

RUN = "run --scenario class --method dendsom --method dynamic-gng --method naive"


def test_models_are_kept_on_request_and_drawn(dendsom, digits, monkeypatch):
    monkeypatch.chdir(dendsom.folder)
    dendsom(f"{RUN} --save-models")
    [file] = Path().glob("results/models/digits-class-dendsom-*.npz")
    accuracy = 100 * load_model(file).score(digits.test_x, digits.test_y)
    assert accuracy == pytest.approx(dendsom.accuracies()["dendsom", "class"], abs=0.3)

    dendsom("plot matrix --method naive --out matrix.svg")
    assert "after learning task" in Path("matrix.svg").read_text()
    for kind, method in [
        ("prototypes", "dynamic-gng"),
        ("u-matrix", "dendsom"),
        ("reconstructions", "dendsom"),
    ]:
        dendsom(f"plot {kind} --method {method}")
        assert Path(f"{kind}.png").read_bytes().startswith(b"\x89PNG")
    dendsom("publish results --out page")
    assert "| naive (reference) |" in Path("page/README.md").read_text()

    file.unlink()
    assert "1 to do, 2 already done" in dendsom(f"{RUN} --save-models --dry-run").stderr
    for arguments, message in [
        ("matrix", "3 runs match"),
        ("prototypes --method dendsom", "--save-models"),
        ("prototypes --method naive", "no map to draw"),
        ("u-matrix --method dynamic-gng", "no grid"),
    ]:
        assert message in dendsom(f"plot {arguments}", status=2).stderr
