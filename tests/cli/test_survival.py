"""Nothing is lost, whatever happens to a command or to one of its runs."""

import os
import signal
import sys

import psutil
import pytest

from tests.command import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sends Linux's signals")


def start_and_hold(dendsom, command, **environment):
    """Three runs are done, and the fourth is under way."""
    (dendsom.folder / "gate").touch()
    process = dendsom.start(f"{command} --seeds 6", **environment)
    wait_until(lambda: len(dendsom.records()) == 3)
    return process


def assert_only_the_rest_is_done(dendsom, command):
    (dendsom.folder / "gate").unlink(missing_ok=True)
    kept = dendsom.records()
    assert "Runs: 3 to do, 3 already done" in dendsom(f"{command} --seeds 6").stderr
    records = dendsom.records()
    assert sorted(record.run.seed for record in records if record.result) == [*range(6)]
    assert all(record in records for record in kept)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("how", ["ctrl-c", "kill -9", "hang-up"])
def test_a_stopped_command_keeps_its_runs_and_leaves_nothing_behind(
    dendsom, dendsom_process, faulty, how
):
    (scratch := dendsom.folder / "tmp").mkdir()
    process = start_and_hold(dendsom_process, faulty, TMPDIR=str(scratch))
    children = psutil.Process(process.pid).children(recursive=True)
    if how == "ctrl-c":
        os.killpg(process.pid, signal.SIGINT)
        output = process.communicate()[1]
        assert process.returncode == 130
        assert "Finished runs are kept" in output
        assert "Traceback" not in output
    elif how == "hang-up":
        os.killpg(process.pid, signal.SIGHUP)
        process.communicate()
    else:
        process.kill()
        process.communicate()
    wait_until(lambda: all(map(is_gone, children)), seconds=20)
    assert children
    assert not list(scratch.iterdir())
    assert_only_the_rest_is_done(dendsom, faulty)


def test_a_timeout_ends_a_runs_children_and_removes_its_temporary_files(
    dendsom, faulty, dendsom_process
):
    (scratch := dendsom.folder / "tmp").mkdir()
    dendsom_process(f"{faulty} --set fault=litters --timeout 2", status=1, TMPDIR=str(scratch))
    child = int((dendsom.folder / "child").read_text())
    wait_until(lambda: not psutil.pid_exists(child) or is_gone(psutil.Process(child)), seconds=20)
    assert not list(scratch.iterdir())


def test_a_disk_that_fills_in_mid_record(dendsom, dendsom_process, faulty):
    process = start_and_hold(dendsom_process, faulty)
    [file] = dendsom.folder.glob("results/records/*")
    limit = file.stat().st_size + 100
    psutil.Process(process.pid).rlimit(psutil.RLIMIT_FSIZE, (limit, limit))
    (dendsom.folder / "gate").unlink()
    assert "cannot write results to results" in process.communicate()[1]
    assert (process.returncode, file.stat().st_size) == (2, limit)
    assert_only_the_rest_is_done(dendsom, faulty)


def test_two_commands_share_a_folder(dendsom, dendsom_process, faulty):
    first = start_and_hold(dendsom_process, faulty)
    dendsom("run --method k-means --scenario regular")
    (dendsom.folder / "gate").unlink()
    first.communicate()
    assert first.returncode == 0
    page = (dendsom.folder / "results/leaderboard.md").read_text()
    assert "| k-means |" in page
    assert "| faulty |" in page
    assert len(dendsom.records()) == 7


def test_each_run_fails_alone_and_with_its_cause(dendsom, faults, real_workers):
    command, causes = faults
    done = dendsom(f"{command} --jobs 2", status=1)
    assert "Failed runs: 8." in done.stderr
    records = {record.run.entry.parameters["fault"]: record for record in dendsom.records()}
    assert records.keys() == causes.keys()
    assert records.pop("fine").result
    for fault, record in records.items():
        assert causes[fault] in record.error
        assert record.error in done.stderr
    for fault in ("raises", "segfaults", "hangs"):
        log = dendsom.folder / "results/failures" / f"{records[fault].run.key}.txt"
        assert "faulty.py" in log.read_text()


def test_workers_are_reused_and_threads_are_shared_out(dendsom, faulty, real_workers):
    dendsom(f"{faulty} --seeds 12 --jobs 2 --threads 1000")
    starts = [line.split() for line in (dendsom.folder / "started").read_text().splitlines()]
    processes, _, blas, threads = map(set, zip(*starts, strict=True))
    assert len(processes) == 2
    assert blas == {"1"}
    assert 1 <= int(*threads) <= max(1, os.cpu_count() // 2)


def test_a_worker_that_has_grown_is_replaced_silently(dendsom, dendsom_process, faulty):
    done = dendsom_process(f"{faulty} --seeds 3 --set fault=hoards")
    processes = {line.split()[0] for line in (dendsom.folder / "started").read_text().splitlines()}
    assert len(processes) == 2  # The memory of a worker's first run does not count as growth.
    assert [bool(record.result) for record in dendsom.records()] == [True] * 3
    assert "Warning" not in done.stderr


def test_a_dry_run_lists_what_is_left_and_does_nothing(dendsom, faulty):
    assert "  faulty: 2 to do, 0 done" in dendsom(f"{faulty} --seeds 2 --dry-run").stdout
    assert not (dendsom.folder / "results").exists()
    dendsom(f"{faulty} --seeds 2")
    lines = dendsom(f"{faulty} --method k-means --seeds 5 --dry-run").stdout.splitlines()
    assert lines[1:] == ["  faulty: 3 to do, 2 done", "  k-means: 5 to do, 0 done"]
    assert len(dendsom.records()) == 2


def test_records_of_a_newer_format_are_refused_and_left_alone(dendsom, faulty):
    (newer := dendsom.folder / "results/records").mkdir(parents=True)
    (newer / "a.jsonl").write_text('{"dendsom_records": 3}\n')
    assert (
        "has format 3, and this version reads up to 2; upgrade" in dendsom(faulty, status=2).stderr
    )
    assert [path.name for path in newer.iterdir()] == ["a.jsonl"]


@pytest.mark.parametrize(
    "arguments", ["--seeds 1000000000", "--set map_shape=100000", "--dataset huge.csv"]
)
def test_what_is_beyond_a_limit_is_refused(dendsom, arguments):
    with (dendsom.folder / "huge.csv").open("w") as file:
        file.truncate(1 << 34)
    assert "beyond the limit" in dendsom(f"run --method som {arguments}", status=2).stderr
    assert not (dendsom.folder / "results").exists()
