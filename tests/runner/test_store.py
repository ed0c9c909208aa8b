import pytest

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.records import newest
from dendsom_avalanche.runner.store import Store, read_records
from tests.factories import record

RECORDS = [record("a"), record("b", None)]


@pytest.fixture
def path(tmp_path):
    file = Store(tmp_path)
    for each in RECORDS:
        file.append(each)
    return next(tmp_path.rglob("*.jsonl"))


def test_records_come_back_whole_and_folders_merge(path, tmp_path):
    assert list(read_records([path])) == RECORDS
    Store(tmp_path / "elsewhere").append(record("c"))
    assert sorted(r.run.entry.method for r in read_records([tmp_path])) == ["a", "b", "c"]


def test_a_file_cut_anywhere_keeps_its_whole_records(path):
    content = path.read_bytes()
    for length in range(0, len(content), 13):
        path.write_bytes(content[:length])
        whole = max(content[: length + 1].count(b"\n") - 1, 0)
        assert list(read_records([path])) == RECORDS[:whole]


def test_a_file_that_went_through_windows_reads_the_same(path):
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert list(read_records([path])) == RECORDS


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"seed":0', '"seed":', "line 2: not a valid record"),
        ('"dendsom_records": 1', '"dendsom_records": 2', "has format 2, and this version reads 1"),
        ('"dendsom_records"', '"other"', "not a file of records"),
    ],
)
def test_a_file_that_cannot_be_read_is_named(path, old, new, message):
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"{path.name}.*{message}"):
        list(read_records([path]))


def test_a_later_failure_does_not_hide_a_result_of_the_same_key():
    done, failed = record("a"), record("a", None)
    assert list(newest([failed, done]).values()) == [done]
