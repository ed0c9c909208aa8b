import numpy as np
import pytest

from dendsom_avalanche.data.cora import load_cora
from dendsom_avalanche.errors import InputError

PAPERS = {31: ("Theory", [1, 1433]), 4: ("Case_Based", [7]), 200: ("Theory", [2])}
TABLES = {
    "paper_to_class.txt": "".join(f"{n}\t{subject}\n" for n, (subject, _) in PAPERS.items()),
    "paper_to_word.txt": "".join(f"{n}\tword{w}\n" for n, (_, ws) in PAPERS.items() for w in ws),
}
CONTENT = {
    "cora.content": "".join(
        "\t".join([str(n), *(str(int(w in words)) for w in range(1, 1434)), subject]) + "\n"
        for n, (subject, words) in PAPERS.items()
    )
}


def load(folder, files, change=str):
    (folder / "cora").mkdir()
    for name, text in files.items():
        (folder / "cora" / name).write_bytes(change(text).encode())
    return load_cora(folder)


@pytest.mark.parametrize(
    "change",
    [
        str,
        str.upper,
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace("\t", ";") + ";;\n",
        lambda text: "".join(reversed(text.splitlines(keepends=True))),
    ],
)
@pytest.mark.parametrize("files", [TABLES, CONTENT])
def test_both_layouts_load_alike_however_they_were_saved(tmp_path, files, change):
    dataset = load(tmp_path, files, change)
    samples = np.concatenate([dataset.train_x, dataset.test_x])
    subjects = dataset.classes[np.concatenate([dataset.train_y, dataset.test_y])]
    found = [(s, np.flatnonzero(x).tolist()) for s, x in zip(subjects, samples, strict=True)]
    assert sorted(found) == [("case_based", [6]), ("theory", [0, 1432]), ("theory", [1])]


@pytest.mark.parametrize(
    ("files", "change", "message"),
    [
        ({}, str, "CORA is missing from"),
        (TABLES, lambda text: "paper\tclass\n" + text, r"class.txt, line 1: expected 2 fields"),
        (TABLES, lambda text: text.replace("word7", "word0"), "line 3: 'word0' is not one of"),
        (TABLES, lambda text: text.replace("4\tword", "5\tword"), "paper 5 is not in"),
        (TABLES, lambda text: text.replace("200\tword2\n", ""), "no word of paper 200"),
        (CONTENT, lambda text: text + text, "line 4: paper 31 is listed twice"),
        (CONTENT, lambda text: text.replace("\t1\t", "\t2\t"), "neither 0 nor 1"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, files, change, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, files, change)


def test_real_cora(shared):
    dataset = load_cora(shared / "data")
    samples = np.concatenate([dataset.train_x, dataset.test_x])
    assert (samples.shape, samples.sum(), len(dataset.classes)) == ((2708, 1433), 49216, 7)
