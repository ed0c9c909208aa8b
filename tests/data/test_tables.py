"""Tables and arrays, as people save them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from dendsom_avalanche.data import Dataset
from dendsom_avalanche.data.own import Reading, arrays, found, read_dataset
from dendsom_avalanche.errors import InputError

X = np.float32([[0.5, 1], [-2.25, 30], [1.125, 5], [4, 6], [7, 8], [9, 1e3]])
Y = ["cat", "NA", "cat", "NA", "cat", "NA"]
CLEAN = "a,b,label\n" + "".join(f"{a:g},{b:g},{y}\n" for (a, b), y in zip(X, Y, strict=True))
FRAME = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "label": Y})
EXPECTED = Dataset.from_samples(X, Y)


@pytest.fixture
def read(tmp_path):
    def read(text, name="t.csv", **reading):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return read_dataset(tmp_path / name, Reading(**reading))

    return read


def assert_same(dataset, expected=EXPECTED):
    assert dataset.fingerprint == expected.fingerprint
    assert_array_equal(dataset.classes, expected.classes)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " , "),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        "Class,,\nA title, of sorts\n\n" + CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("label", ' "Target"'),
        CLEAN.replace("1000", '"1,000.0"').replace("-", "\N{MINUS SIGN}"),
        CLEAN.replace(",", ";").replace(".", ",").replace("1000", "1.000"),
        FRAME.to_csv(),
        FRAME.rename_axis("Sample ID").to_csv(quoting=1),
        FRAME[["label", "a", "b"]].to_csv(index=False),
    ],
)
def test_text_reads_alike(read, text):
    assert_same(read(text))


def test_the_quick_reader_takes_a_clean_file_and_agrees_on_damaged_ones(read, monkeypatch):
    def outcome(text):
        try:
            dataset = read(text)
        except InputError as error:
            return str(error)
        return dataset.fingerprint, dataset.classes.tolist()

    random, marks = np.random.default_rng(0), [*'",;. \t\n\re-+x1', "", "nan", "1e99"]
    places = random.integers(CLEAN.index("\n") + 1, len(CLEAN), 400)
    texts = [CLEAN[:at] + random.choice(marks) + CLEAN[at + random.integers(2) :] for at in places]
    quick = list(map(outcome, texts))
    with monkeypatch.context() as patch:
        patch.setattr("dendsom_avalanche.data.own.text._has_decimal_commas", None)
        assert_same(read("A title\n\n" + CLEAN))
    monkeypatch.setattr("dendsom_avalanche.data.own.text.read_clean", lambda *_: None)
    assert quick == list(map(outcome, texts))


def test_a_label_that_is_spelt_like_a_header_stays_a_label(read):
    labels = ["n", "y"] * 3
    assert_same(read(FRAME.assign(label=labels).to_csv()), Dataset.from_samples(X, labels))


def test_columns_can_be_chosen(read):
    text = FRAME.rename(columns={"label": "kind"}).assign(note="n", target=1).to_csv(index=False)
    dataset = read(text, label_column="Kind", ignore_columns=("note",))
    assert_same(dataset)
    assert "Not taken as features: target." in dataset.remarks
    with pytest.raises(InputError, match="to ignore: 'not'; did you mean 'note'"):
        read(text, label_column="Kind", ignore_columns=("not",))


def test_accents_are_one_class_however_they_are_composed_and_letters_two(read):
    dataset = read("f,y\n1,\u00e9\n2,e\u0301\n3,\u00c9\n4,\u00c9\n")
    assert dataset.classes.tolist() == ["\u00c9", "\u00e9"]


def test_true_and_false_are_numbers_and_numeric_labels_sort_as_numbers(read):
    dataset = read("on,y\n" + "True,10\nFALSE,2.0\nfalse,1.000e+01\ntrue,2\n")
    assert dataset.classes.tolist() == [2, 10]
    assert sorted([*dataset.train_x[:, 0], *dataset.test_x[:, 0]]) == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "t.csv is empty"),
        ("a,label\n", "no samples"),
        ("1,2,3\n4,5,6\n", "no column named label, .* --label-column"),
        (",a,kind\n0,2,x\n", "header row is: , a, kind"),
        ("x,y,z\n4,5,6\n", "no column named label"),
        ("a,label,class\n1,2,3\n", "'label' and 'class'; choose"),
        ("a,a,label\n1,2,3\n", "more than one column named 'a'"),
        ("id,label\n1,2\n", "no columns of features"),
        (CLEAN + "1,2\n", "row 8: 2 cells, where the header has 3"),
        (CLEAN + "1,2,5,cat\n", "row 8: 4 cells"),
        (CLEAN + "1,2, \n", "row 8: the label is missing"),
        (CLEAN + "1,,cat\n", "row 8, column 'b': the value is missing"),
        (CLEAN + "nan,1,cat\n", "row 8, column 'a': 'nan' is not a finite"),
        (CLEAN + "1e39,1,cat\n", "row 8, column 'a': '1e39' is not a finite"),
        (CLEAN + '1,2,"cat\n3,4,cat\n', "row 9: unexpected end of data"),
        (CLEAN + "1,2,Cat\n", "'Cat' and 'cat' may be one class"),
        (CLEAN + "1,2,cat.\n", "'cat' and 'cat.' may be one class"),
        ("a;label\n1,234;x\n5;x\n", "row 2: '1,234' may have decimals or thousands"),
        ("a;label\n1,5;x\n1.25;x\n", "row 3, column 'a': '1.25' .* decimal comma"),
        ("a,y\n1,0.1\n2,0.2\n3,0.7\n", "3 samples have 3 labels"),
        ("a,y\n1,x\n2,x\n", "all samples are of one class"),
        ("a,y,split\n1,x,trian\n", "row 2: the split is 'trian'"),
        ("1,2,n\n3,4,y\n5,6,n\n", "no column named label"),
        ("a,y\n1,1\n2,NA\n3,2\n", "the label of sample 2 is missing"),
        ("a,ClassId,label\n1,5,x\n2,5,x\n4,0,z\n7,0,z\n", "'classid' has one value for each"),
        ("n,y\n" + "".join(f"{n},{n // 15}\n" for n in range(30)), "'n' counts the rows"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_what_is_broken_or_ambiguous_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("last", "remark"), [("TEST", None), ("val", "validation samples are the test")]
)
def test_a_column_of_splits(read, last, remark):
    dataset = read(FRAME.assign(Split=["train"] * 4 + [last] * 2).to_csv(index=False))
    assert_same(dataset, Dataset(X[:4], Y[:4], X[4:], Y[4:]))
    *about_splits, about_scale = dataset.remarks[1:]
    assert [remark in said for said in about_splits] == [True] * bool(remark)
    assert "reach 1000 and are not scaled" in about_scale


def test_a_folder_of_tables_is_matched_by_the_names_of_columns(tmp_path):
    frame, x = FRAME.assign(c=X[:, 0] * 2), np.c_[X, X[:, 0] * 2]
    frame[:4].to_csv(tmp_path / "Train.csv", index=False)
    frame[4:][["b", "c", "label", "a"]].to_parquet(tmp_path / "test.parquet")
    assert_same(read_dataset(tmp_path), Dataset(x[:4], Y[:4], x[4:], Y[4:]))
    frame.rename(columns={"c": "d"}).to_parquet(tmp_path / "test.parquet")
    with pytest.raises(InputError, match=r"differ: \['c', 'd'\]"):
        read_dataset(tmp_path)
    frame.to_parquet(tmp_path / "train.parquet")
    with pytest.raises(InputError, match="more than one file for a split"):
        read_dataset(tmp_path)


@pytest.mark.parametrize(
    "frame",
    [
        FRAME.set_axis([5, 3, 1, 0, 2, 4]).astype({"label": "category", "b": int}),
        pd.DataFrame({"embedding": list(X), "label": Y}),
    ],
)
def test_parquet(read, frame):
    assert_same(read(frame.to_parquet(), "t.PARQUET"))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"a": [1, 2, None, 4, 5, 6]}, "row 3, column 'a': the value is missing"),
        ({"a": [[1.0]] * 5 + [[np.inf]]}, "row 6, column 'a': a value is missing or not finite"),
        ({"a": [[1]] * 5 + [[1, 2]]}, "row 6, column 'a': its length"),
        ({"a": "text"}, "column 'a': it holds .*string, not numbers"),
        ({"label": ["x", None] * 3}, "row 2: the label is missing"),
    ],
)
def test_faults_in_parquet(read, changes, message):
    with pytest.raises(InputError, match=message):
        read(FRAME.assign(**changes).to_parquet(), "t.parquet")


def npz(tmp_path, *unnamed, **arrays):
    np.savez(tmp_path / "t.npz", *unnamed, **arrays)
    return read_dataset(tmp_path / "t.npz")


def test_arrays_by_their_usual_names(tmp_path):
    assert_same(npz(tmp_path, X, Y))
    assert_same(npz(tmp_path, Embeddings=X.astype(float), labels=np.array(Y, "S")))
    parts = {"X_train": X[:4], "train_labels": Y[:4], "x_test": X[4:], "y_test": Y[4:]}
    assert_same(npz(tmp_path, **parts, class_names=["a"]), Dataset(*parts.values()))


def test_channels_last_and_one_hot_labels(tmp_path):
    images = np.random.default_rng(0).integers(256, size=(6, 3, 5, 7), dtype=np.uint8)
    labels = np.arange(6) % 2
    expected = Dataset.from_samples(images, labels)
    assert_same(npz(tmp_path, x=images.transpose(0, 2, 3, 1), y=np.eye(2)[labels]), expected)
    assert_same(npz(tmp_path, x=images, y=labels[:, None]), expected)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": X}, "has the arrays x; it needs"),
        (dict.fromkeys(["arr_0", "arr_1", "arr_2", "arr_3"], X), "it needs one x"),
        ({"x": X, "images": X, "y": Y}, "it needs one x"),
        ({"x": X, "y": Y[1:]}, "x has 6 samples, but y 5 labels"),
        ({"x": np.where(X == 5, np.nan, X), "y": Y}, r"x\[2\] is NaN or infinite"),
        ({"x": X, "y": np.array(Y, object)}, r"astype\(str\)"),
    ],
)
def test_faults_in_arrays(tmp_path, arrays, message):
    with pytest.raises(InputError, match=message):
        npz(tmp_path, **arrays)


@pytest.mark.parametrize("name", ["t.npz", "t.parquet", "t.xlsx"])
def test_a_file_of_another_kind(read, name):
    with pytest.raises(InputError, match=name):
        read(CLEAN, name)


def test_a_small_file_that_would_unpack_beyond_the_limit(tmp_path, monkeypatch):
    for module in (found, arrays):
        monkeypatch.setattr(module, "MOST_BYTES", 100_000)
    np.savez_compressed(tmp_path / "t.npz", x=np.zeros((50_000, 2)), y=np.zeros(50_000))
    pd.DataFrame({"a": np.zeros(50_000), "y": 0}).to_parquet(tmp_path / "t.parquet")
    for file in tmp_path.iterdir():
        assert file.stat().st_size < 10_000
        with pytest.raises(InputError, match="beyond the limit of 100,000"):
            read_dataset(file)
