import json
from pathlib import Path

import pytest

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.records import latest_records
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
        (
            '"dendsom_records": 2',
            '"dendsom_records": 3',
            "format 3, and this version reads up to 2",
        ),
        ('"dendsom_records"', '"other"', "not a file of records"),
    ],
)
def test_a_file_that_cannot_be_read_is_named(path, old, new, message):
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"{path.name}.*{message}"):
        list(read_records([path]))


def test_a_damaged_line_or_a_foreign_file_costs_no_other_record(path, tmp_path, caplog):
    path.write_text(path.read_text().replace('"seed":0', '"seed":', 1))
    (tmp_path / "log.jsonl").write_text('{"loss": 1}\n{"loss": 0}\n')
    assert list(read_records([tmp_path])) == RECORDS[1:]
    assert f"{path.name}, line 2: skipping what is not a valid record" in caplog.text
    assert "log.jsonl, which is not a file of records" in caplog.text


@pytest.mark.parametrize("cut", [0, 30], ids=["whole", "cut short"])
def test_joined_files_keep_each_records_machine(path, tmp_path, cut):
    Store(tmp_path / "other").append(other := record("c", processor="q"))
    first, second = path.read_bytes(), next(tmp_path.glob("other/*/*")).read_bytes()
    path.write_bytes(first[: len(first) - cut] + b"\xef\xbb\xbf" + second)
    assert list(read_records([path])) == [*RECORDS[: 1 if cut else 2], other]


def test_records_of_format_1_open_whole(tmp_path):
    """Version 0.1.0 wrote the file, and it is never made again."""
    file = Path(__file__).with_name("format1.jsonl")
    header, *lines = map(json.loads, file.read_text().splitlines())
    records = list(read_records([file]))
    assert [each.model_dump(exclude_defaults=True) for each in records] == lines
    assert all(each.machine == header and each.run.setting.scoring == 1 for each in records)
    for each in records:  # As `publish` does.
        Store(tmp_path).append(each)
    assert sorted(read_records([tmp_path]), key=lambda each: each.finished) == records


def test_a_later_failure_does_not_hide_a_result_of_the_same_key():
    done, failed = record("a"), record("a", None)
    assert list(latest_records([failed, done]).values()) == [done]
