import pytest

from dendsom_avalanche import load_model

RUN = "run --scenario class --method dendsom --method dynamic-gng --method naive"


def test_models_are_kept_on_request_and_drawn(dendsom, digits):
    dendsom(RUN)
    dendsom("plot matrix --method naive --out matrix.svg")
    assert "after learning task" in (dendsom.folder / "matrix.svg").read_text()
    assert "3 runs match" in dendsom("plot matrix", status=2).stderr
    assert "--save-models" in dendsom("plot prototypes --method dendsom", status=2).stderr

    assert "2 to do, 1 already done" in dendsom(f"{RUN} --save-models").stderr
    assert "0 to do" in dendsom(f"{RUN} --save-models").stderr
    [file] = dendsom.folder.glob("results/models/digits-class-dendsom-*.npz")
    accuracy = 100 * load_model(file).score(digits.test_x, digits.test_y)
    assert accuracy == pytest.approx(dendsom.accuracies()["dendsom", "class"], abs=0.3)

    for kind, method in [
        ("prototypes", "dynamic-gng"),
        ("u-matrix", "dendsom"),
        ("reconstructions", "dendsom"),
    ]:
        dendsom(f"plot {kind} --method {method}")
        assert (dendsom.folder / f"{kind}.png").read_bytes().startswith(b"\x89PNG")
    assert "no grid" in dendsom("plot u-matrix --method dynamic-gng", status=2).stderr

    dendsom("publish results --out page")
    assert "| naive (bound) |" in (dendsom.folder / "page/README.md").read_text()
