"""Tables and arrays, as people save them."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from dendsom_avalanche.data import Dataset
from dendsom_avalanche.data.own import ReadOptions, raw, read_dataset
from dendsom_avalanche.errors import InputError

X = np.float32([[0.5, 1], [-2.25, 30], [1.125, 5], [4, 6], [7, 8], [9, 1e3]])
Y = ["cat", "NA", "cat", "NA", "cat", "NA"]
CLEAN = "a,b,label\n" + "".join(f"{a:g},{b:g},{y}\n" for (a, b), y in zip(X, Y, strict=True))
FRAME = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "label": Y})
EXPECTED = Dataset.from_samples(X, Y)
UNSCALED = ReadOptions(scale="none")


@pytest.fixture
def read(tmp_path):
    def read(text, name="t.csv", **options):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return read_dataset(tmp_path / name, UNSCALED._replace(**options))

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
        CLEAN.replace(",", "  ").replace("\n", "\n "),
        CLEAN.replace("cat\n", "cat,,\n"),
        CLEAN.replace("label", "label,,"),
        CLEAN.replace("4,6", "a,b,label\n4,6"),
        CLEAN.replace("1000", "1\u202f000").replace("-2.25", "(2.25)").replace("0.5", "50%"),
        CLEAN.replace("1000", "$1'000").replace("-2.25", "2.25-").replace("30", "+3E1"),
        CLEAN.encode("utf-16"),
        b"\xfe\xff" + CLEAN.encode("utf-16-be"),
        CLEAN.replace("a,b", "\u00b5m,\u20ac").encode("cp1252"),
        CLEAN.partition("\n")[2],
        "A title\n\n" + FRAME[["label", "a", "b"]].to_csv(index=False, header=False),
        FRAME.assign(sampleId='two\nlines, "quoted"').to_csv(index=False),
        FRAME.to_csv(),
        FRAME.rename_axis("Sample ID").to_csv(quoting=1),
        FRAME[["label", "a", "b"]].to_csv(index=False),
    ],
)
def test_text_reads_alike(read, text):
    assert_same(read(text))


def test_a_damaged_file_is_refused_or_keeps_all_its_rows(read):
    random, marks = np.random.default_rng(0), [*'",;. \t\n\re-+x1', "", "nan", "1e99"]
    outcomes = set()
    for i in random.integers(CLEAN.index("\n") + 1, len(CLEAN), 200):
        try:
            dataset = read(CLEAN[:i] + random.choice(marks) + CLEAN[i + random.integers(2) :])
            outcomes.add(len(dataset.train_y) + len(dataset.test_y))
        except InputError:
            outcomes.add("refused")
    assert outcomes == {"refused", 6}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252", "cp1251"])
def test_labels_are_not_garbled(read, encoding):
    label, options = ("\u0436\u0443\u043a", {"encoding": encoding})
    if encoding != "cp1251":
        label, options = "f\u00fcnf \u20ac", {}
    dataset = read(CLEAN.replace("cat", label).encode(encoding), **options)
    assert dataset.classes.tolist() == ["NA", label]
    assert any("cp1252" in remark for remark in dataset.remarks) == (encoding == "cp1252")


def test_a_compressed_file(read):
    assert_same(read(gzip.compress(CLEAN.encode()), "t.CSV.gz"))


@pytest.mark.parametrize("column", ["1", "-3", None])
def test_without_a_header_no_row_is_lost(read, column):
    labels = [1, 2, 2, 2, 3, 3]
    text = FRAME.assign(label=labels)[["label", "a", "b"]].to_csv(header=False, index=False)
    assert_same(read(text, label_column=column), Dataset.from_samples(X, labels))


@pytest.mark.parametrize(("row", "first"), [("{}%,${},{}", [0.01, 1]), ("{1},true,{2}", [1, 1])])
def test_formatted_numbers_in_the_first_row_are_no_header(read, row, first):
    text = "\n".join(row.format(i, i, label) for i, label in enumerate(Y, 1))
    dataset = read(text, label_column="3")
    x = np.r_[dataset.train_x, dataset.test_x]
    assert (len(x), x.min(axis=0).tolist()) == (6, pytest.approx(first))


def test_without_a_header_a_dataframe_is_read_by_position(read):
    dataset = read(FRAME.to_csv(header=False, index=False), label_column="3")
    assert_array_equal(dataset.preprocessing.transform(pd.DataFrame(X)), X)


def test_a_numeric_header_is_not_read_as_a_sample(read):
    text = CLEAN.replace("a,b,label", "400,410,kind")
    with pytest.raises(InputError, match=r"row 1 may be a header.* --label-column 'kind'"):
        read(text, label_column="-1")
    assert_same(read(text, label_column="kind"))


def test_a_value_equal_to_the_label_columns_number_is_no_header(read):
    text = FRAME.rename(columns={"label": "kind"}).assign(p="u", q="v").to_csv(index=False)
    assert_same(read(text.replace(",v", ",3"), label_column="3", ignore_columns=("p", "q")))


def test_quoted_labels_keep_their_spaces(read):
    text = FRAME.replace("cat", 'a, "b"').to_csv(index=False)
    assert read(text).classes.tolist() == ["NA", 'a, "b"']


def test_a_first_label_of_y_is_no_header(read):
    labels = ["y", "n"] * 3
    text = FRAME.assign(label=labels).to_csv(header=False, index=False)
    assert_same(read(text), Dataset.from_samples(X, labels))


def test_numbers_can_name_columns(read):
    assert_same(read(FRAME.set_axis(range(3), axis=1).to_csv(index=False), label_column="2"))
    assert_same(read(FRAME.set_axis([400, 410, "label"], axis=1).to_csv(index=False)))
    with pytest.raises(InputError, match="the columns 1 to 3, and no column 0"):
        read(CLEAN, label_column="0")


@pytest.mark.parametrize(
    ("labels", "classes"),
    [(["1", "01", "001"], ["001", "01", "1"]), (["01", "10", "02"], [1, 2, 10])],
)
def test_padded_labels_do_not_merge(read, labels, classes):
    assert read(FRAME.assign(label=labels * 2).to_csv(index=False)).classes.tolist() == classes


def workbook(start=0, **sheets):
    with pd.ExcelWriter(file := io.BytesIO()) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, startrow=start, startcol=start)
    return file.getvalue()


def test_a_header_from_savetxt(read):
    assert_same(read("# " + FRAME[["label", "a", "b"]].to_csv(index=False)))


def test_a_workbooks_numbers_are_not_read_as_thousands(read):
    mixed = FRAME.assign(a=["1,5", "2,5"] * 3, b=np.arange(6) + 1.125)
    with pytest.raises(InputError, match=r"'1\.125' has a point, but other numbers have a"):
        read(workbook(Data=mixed), "t.xlsx")


def test_workbooks(read):
    notes = pd.DataFrame({"About": ["Measured in May"]})
    assert_same(read(workbook(3, Notes=notes, Data=FRAME), "t.xlsx"))
    divided = workbook(Test=FRAME[4:], Train=FRAME[:4])
    assert_same(read(divided, "t.xlsx"), Dataset(X[:4], Y[:4], X[4:], Y[4:]))
    with pytest.raises(InputError, match="sheet 'Test' has no column named label"):
        read(workbook(Train=FRAME, Test=FRAME.rename(columns={"label": "kind"})), "t.xlsx")
    with pytest.raises(InputError, match="the sheets 'May', 'June'; keep one"):
        read(workbook(May=FRAME, June=FRAME), "t.xlsx")
    with pytest.raises(InputError, match="sheet 'Data', row 6, column 'b': the value is missing"):
        read(workbook(2, Data=FRAME.replace(5, None)), "t.xlsx")


@pytest.mark.parametrize("layout", ["{}-0000{}-of-00002", "data/{}-0000{}-of-00002", "{}/000{}"])
def test_images_in_shards_of_parquet(tmp_path, layout):
    def png(image):
        Image.fromarray(image[0]).save(file := io.BytesIO(), "PNG")
        return {"bytes": file.getvalue(), "path": None}

    images = np.random.default_rng(0).integers(256, size=(6, 1, 3, 4), dtype=np.uint8)
    frame = pd.DataFrame({"image": list(map(png, images)), "label": Y, "width": 4})
    for split, shard, start in ("train", 0, 0), ("train", 1, 2), ("test", 0, 4):
        (file := tmp_path / f"{layout.format(split, shard)}.parquet").parent.mkdir(exist_ok=True)
        frame[start : start + 2].to_parquet(file, index=False)
    dataset = read_dataset(tmp_path)
    assert_same(dataset, Dataset(images[:4], Y[:4], images[4:], Y[4:]))
    assert dataset.remarks == ["Not used beside the images: width."]


def test_pairs_of_npy_files(tmp_path):
    for name, array in {"wine_X": X, "wine_y": Y, "beer_X": X[:2]}.items():
        np.save(tmp_path / name, array)
    assert_same(read_dataset(tmp_path / "wine_X.npy", UNSCALED))
    with pytest.raises(InputError, match="has the arrays beer_X; it needs"):
        read_dataset(tmp_path / "beer_X.npy")
    for name in ("x", "y", "pca"):
        np.save(tmp_path / name, Y if name == "y" else X)
    with pytest.raises(InputError, match=r"pca.npy is not named as samples or labels"):
        read_dataset(tmp_path / "pca.npy")
    (folder := tmp_path / "divided").mkdir()
    parts = {"x_train": X[:4], "y_train": Y[:4], "x_test": X[4:], "y_test": Y[4:]}
    for name, array in parts.items():
        np.save(folder / name, array)
    assert_same(read_dataset(folder, UNSCALED), Dataset(*parts.values()))
    np.save(folder / "y_test", np.array(Y[4:], object))
    with pytest.raises(InputError, match=r"y_test.npy cannot be read .*astype\(str\)"):
        read_dataset(folder)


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
    dataset = read("on,f,y\n" + "True,1,10\nFALSE,2,2.0\nfalse,3,1.000e+01\ntrue,4,2\n")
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
        (CLEAN + "1e999,1,cat\n", "row 8, column 'a': '1e999' is not a finite"),
        (CLEAN + "1e39,1,cat\n", "reach 1e.39, which is too large with --scale none"),
        (CLEAN + "$1,1,cat\n\u20ac1,2,cat\n", "row 9, column 'a': '\u20ac1' is not a finite"),
        ('a,y,id\n1,x,"5\n2,x,6\n3,z,"7"\n4,z,8\n', "row 2: a quotation mark is not closed"),
        ("1,0.5,3\n1,0.7,3\n2,0.1,4\n2,0.2,4\n", "no header; choose one .* from 1 to 3"),
        ("400,410,kind\n1,2,x\n3,4,x\n5,6,x\n", "choose one with --label-column"),
        ("1,,3,x\n4,5,6,x\n7,8,9,z\n1,2,3,z\n", "row 1, column '2': the value is missing"),
        ("1,2,3,\n4,5,6,x\n7,8,9,z\n1,2,3,z\n4,5,7,x\n", "no header; choose one .* from 1 to 4"),
        ("x,1.5,0\nx,2.5,0\nz,3.5,1\nz,4.5,1\n", "column '3' has one value for each class"),
        ("a,y\n1,x\n1,x\n1,z\n1,z\n", "all its training samples are the same"),
        (CLEAN + '1,2,"cat\n3,4,cat\n', "row 8: a quotation mark is not closed"),
        (CLEAN + "1,2,Cat\n", "'Cat' and 'cat' may be one class"),
        (CLEAN + "1,2,cat.\n", "'cat' and 'cat.' may be one class"),
        ("a;label\n1,234;x\n5;x\n", "row 2: '1,234' may have decimals or thousands"),
        ("a;label\n1,5;x\n1.25;x\n", "row 3, column 'a': '1.25' .* decimal comma"),
        ("a,y\n1,0.1\n2,0.2\n3,0.7\n", "3 samples have 3 labels"),
        ("a,y\n1,x\n2,x\n", "all samples are of one class"),
        ("a,y,split\n1,x,trian\n", "row 2: the split is 'trian'"),
        ("a,y\n1,1\n2,NA\n3,2\n", "the label of sample 2 is missing"),
        ("a,Code,label\n1,5,x\n2,5,x\n4,0,z\n7,0,z\n", "'Code' has one value for each"),
        ("n,y\n" + "".join(f"{n},{n // 15}\n" for n in range(30)), "number the rows: n"),
        (CLEAN.encode("utf-16-le"), "zero bytes; if it is text, name its --encoding"),
        (CLEAN.replace("cat", "\u3001").encode("shift-jis"), "or cp1252; name its --encoding"),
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
    assert [remark in note for note in dataset.remarks] == ([True] if remark else [])


def test_a_folder_of_tables_is_matched_by_the_names_of_columns(tmp_path):
    frame, x = FRAME.assign(c=X[:, 0] * 2), np.c_[X, X[:, 0] * 2]
    frame[:4].to_csv(tmp_path / "Train.csv", index=False)
    frame[4:][["b", "c", "label", "a"]].to_parquet(tmp_path / "test.parquet")
    assert_same(read_dataset(tmp_path, UNSCALED), Dataset(x[:4], Y[:4], x[4:], Y[4:]))
    frame.to_csv(tmp_path / "test_set.csv")
    assert read_dataset(tmp_path).remarks == ["Files that are not used: test_set.csv."]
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
        FRAME.assign(b=FRAME["b"].astype(str).astype("category"), label=list(map(str.encode, Y))),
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
        ({"a": [np.empty(0)] * 6, "b": [np.empty(0)] * 6}, "no features but empty lists"),
        ({"a": "text"}, "row 1, column 'a': 'text' is not a finite number"),
        ({"a": pd.Timestamp(0)}, "column 'a': it holds timestamp.*, not numbers"),
        ({"label": ["x", None] * 3}, "row 2: the label is missing"),
    ],
)
def test_faults_in_parquet(read, changes, message):
    with pytest.raises(InputError, match=message):
        read(FRAME.assign(**changes).to_parquet(), "t.parquet")


def npz(tmp_path, *unnamed, **arrays):
    np.savez(tmp_path / "t.npz", *unnamed, **arrays)
    return read_dataset(tmp_path / "t.npz", UNSCALED)


def test_arrays_by_their_usual_names(tmp_path):
    assert_same(npz(tmp_path, X, Y))
    assert_same(npz(tmp_path, Embeddings=X.astype(float), labels=np.array(Y, "S")))
    assert_same(npz(tmp_path, x=X.astype(np.longdouble), y=Y))
    assert npz(tmp_path, x=X, y=["\u00e9".encode(), b"a"] * 3).classes.tolist() == ["a", "\u00e9"]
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
        ({"x": X, "y": np.zeros(6, "i4,i4")}, "y is a structured array"),
        ({"x": np.c_[X, [0, 1] * 3], "y": Y}, "column '3' has one .*; drop it from the array"),
        ({"x": X, "y": Y[1:]}, "x has 6 samples, but y 5 labels"),
        ({"x": np.where(X == 5, np.nan, X), "y": Y}, r"x\[2\] is NaN or infinite"),
        ({"x": X, "y": np.array(Y, object)}, r"astype\(str\)"),
    ],
)
def test_faults_in_arrays(tmp_path, arrays, message):
    with pytest.raises(InputError, match=message):
        npz(tmp_path, **arrays)


@pytest.mark.parametrize("name", ["t.npz", "t.parquet", "t.xlsx", "t.csv.gz", "t.json"])
def test_a_file_of_another_kind(read, name):
    with pytest.raises(InputError, match=name):
        read(CLEAN, name)


def test_a_small_file_that_would_unpack_beyond_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(raw, "MAX_TABLE_BYTES", 100_000)
    pd.DataFrame({"a": np.zeros(50_000), "y": 0}).to_parquet(tmp_path / "t.parquet")
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"0,0\n" * 50_000))
    for file in tmp_path.iterdir():
        assert file.stat().st_size < 10_000
        with pytest.raises(InputError, match="beyond the limit of 100,000"):
            read_dataset(file)
