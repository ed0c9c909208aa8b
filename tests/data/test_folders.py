"""Folders of images, as people keep them."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from dendsom_avalanche.data.own import ReadOptions, read_dataset
from dendsom_avalanche.errors import InputError

GREY = np.arange(0, 240, 20, dtype=np.uint8).reshape(3, 4)


def write_images(root, *folders):
    for folder in folders:
        (root / folder).mkdir(parents=True)
        for number in range(2):
            Image.fromarray(GREY // (2 - number)).save(root / folder / f"{number}.png")


def read_beside_grey(root, image, name="odd.png", size=None, **options):
    """Read `image` among grey images. Return it, and one of the grey ones."""
    write_images(root, "train/a", "train/b", "test/a")
    image.save(root / "test/a" / name, **options)
    dataset = read_dataset(root, ReadOptions(image_size=size, scale="none"))
    return dataset.test_x[-1], dataset.test_x[1]


def test_splits_in_any_case_inside_a_wrapper_with_stray_files(tmp_path):
    write_images(
        tmp_path / "set", "Training/10", "Training/9/more", "TEST/9", "val/9", "TEST/.cache"
    )
    write_images(tmp_path, "__MACOSX/set")
    for stray in ("TEST/9/._0.png", "TEST/9/Thumbs.db", "TEST/9/notes.md", "LICENSE"):
        (tmp_path / "set" / stray).write_text("x")
    dataset = read_dataset(tmp_path)
    assert dataset.classes[dataset.train_y].tolist() == [10, 10, 9, 9]
    assert_array_equal(dataset.test_x, [[GREY // 2], [GREY]])
    assert dataset.remarks[0] == "Other entries are left out: 2 (.md, no suffix)."
    assert "2 validation samples are not used" in dataset.remarks[1]


def test_splits_with_longer_names_are_not_taken_for_classes(tmp_path):
    write_images(tmp_path / "a", "training_set/cat", "training_set/dog", "seg_test/seg_test/dog")
    summary = "4 training and 2 test samples of 1x3x4 values, in 2 classes: cat, dog."
    assert read_dataset(tmp_path / "a").summary() == summary
    write_images(tmp_path / "b", "train", "test")
    with pytest.raises(InputError, match="is in no folder of a class"):
        read_dataset(tmp_path / "b")


def test_a_wrapper_may_be_named_like_a_split(tmp_path):
    write_images(tmp_path / "train_test_split", "train/a", "train/b", "train_2/b", "test/a")
    dataset = read_dataset(tmp_path)
    assert dataset.summary().startswith("6 training and 2 test samples")
    assert dataset.classes.tolist() == ["a", "b"]
    assert dataset.remarks[0] == "Folders of the same split are pooled: train, train_2."


@pytest.mark.parametrize("names", [["bus", "train"], ["bullet_train", "bus", "test_tube"]])
def test_a_class_may_be_called_train(tmp_path, names):
    write_images(tmp_path, *names)
    assert read_dataset(tmp_path).classes.tolist() == names


@pytest.mark.parametrize(
    "layout", ["{group}/{split}/{label}", "{group}/more/{split}/{label}", "{label}/{split}"]
)
def test_splits_below_other_folders_are_kept(tmp_path, layout):
    for group, (split, level), label in product("uv", [("train", 200), ("test", 100)], "ab"):
        folder = tmp_path / layout.format(group=group, split=split, label=label)
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.uint8([[level, ord(label)]])).save(folder / f"{group}.png")
    dataset = read_dataset(tmp_path)
    assert dataset.classes.tolist() == ["a", "b"]
    for x, y, level in (
        (dataset.train_x, dataset.train_y, 200),
        (dataset.test_x, dataset.test_y, 100),
    ):
        assert x[:, 0, 0].tolist() == [[level, ord("a") + label] for label in y]
        assert len(y) == 4
    write_images(tmp_path, "w/a")
    with pytest.raises(InputError, match="w has no folders for training and testing"):
        read_dataset(tmp_path)


def test_large_photographs_get_a_remark_about_image_size(tmp_path):
    for label, level in product("ab", (1, 255)):
        (tmp_path / label).mkdir(exist_ok=True)
        Image.new("L", (400, 300), level).save(tmp_path / label / f"{level}.png")
    assert "400x300. With --image-size" in read_dataset(tmp_path).remarks[0]


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "LA", "P"])
def test_grey_is_grey_however_it_was_saved(tmp_path, mode):
    assert_array_equal(
        read_beside_grey(tmp_path, Image.fromarray(GREY).convert(mode)), [[GREY]] * 2
    )


def test_beside_colour_grey_gets_three_channels(tmp_path):
    odd, grey = read_beside_grey(tmp_path, Image.new("RGB", (4, 3), "red"), "odd.BMP")
    assert odd[:, 0, 0].tolist() == [255, 0, 0]
    assert_array_equal(grey, [GREY] * 3)


def test_sixteen_bits_keep_their_depth(tmp_path):
    odd, grey = read_beside_grey(tmp_path, Image.fromarray(GREY.astype(np.uint16) * 257 + 1))
    assert_allclose(odd - grey, 1 / 65535, rtol=0.01)


def test_transparency_becomes_white(tmp_path):
    ink = Image.fromarray(np.dstack([0 * GREY, GREY]))
    assert_array_equal(read_beside_grey(tmp_path, ink)[0], [255 - GREY])


def test_transparency_becomes_black_behind_white_content(tmp_path):
    chalk = Image.fromarray(np.dstack([np.full_like(GREY, 255), GREY]))
    assert_array_equal(read_beside_grey(tmp_path, chalk)[0], [GREY])


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    assert_array_equal(*read_beside_grey(tmp_path, Image.fromarray(np.rot90(GREY)), exif=exif))


def test_sizes_that_differ_are_refused_or_brought_to_one(tmp_path):
    wide = Image.new("L", (90, 30), 7)
    with pytest.raises(InputError, match=r"odd.png is 90x30, but .* is 4x3; use --image-size"):
        read_beside_grey(tmp_path / "a", wide)
    assert_array_equal(read_beside_grey(tmp_path / "b", wide, size=2)[0], np.full((1, 2, 2), 7))


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("train/a/cut.jpg", r"a/cut.jpg cannot be read"),
        ("test/loose.png", "loose.png is in no folder of a class"),
        ("train/empty/x.heic", "class .*empty has no images"),
    ],
)
def test_what_would_be_dropped_is_named(tmp_path, extra, message):
    write_images(tmp_path, "train/a", "train/b", "test/a")
    (tmp_path / extra).parent.mkdir(exist_ok=True)
    (tmp_path / extra).write_text("x")
    with pytest.raises(InputError, match=message):
        read_dataset(tmp_path)


@pytest.mark.parametrize(
    ("other", "message"),
    [("test/c", "class 'c' has no training samples"), ("held/a", "may be a class, or the test")],
)
def test_folders_that_do_not_match(tmp_path, other, message):
    write_images(tmp_path, "train/a", "train/b", other)
    with pytest.raises(InputError, match=message):
        read_dataset(tmp_path)
