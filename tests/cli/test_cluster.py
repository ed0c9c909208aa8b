"""A real Dask cluster on this machine, whose workers cannot see the command's files."""

import json
import os
import signal

import numpy as np
import pytest

from tests.command import ProcessCommand, wait_until

pytest.importorskip("distributed")
dask = pytest.importorskip("dask")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    far = ProcessCommand(tmp_path_factory.mktemp("cluster"))
    local = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
    common = f"{local} --scheduler-file scheduler.json"
    processes = [
        far.start(f"scheduler --port 0 {common}", "dask", DASK_LOGGING__DISTRIBUTED="error")
    ]
    options = "--nworkers 2 --nthreads 1 --memory-limit 0 --local-directory ."
    processes += [
        far.start(f"worker {options} {common}", "dask", DASK_LOGGING__DISTRIBUTED="error")
    ]
    try:
        file = far.folder / "scheduler.json"
        far.address = json.loads(wait_until(lambda: file.exists() and file.read_text()))["address"]
        yield far
    finally:
        for process in processes:
            os.killpg(process.pid, signal.SIGKILL)
            process.communicate()


def test_results_equal_the_serial_ones_with_no_shared_files(dendsom, cluster, faulty, digits):
    np.savez(dendsom.folder / "own.npz", x=digits.train_x, y=digits.train_y)
    command = "run --dataset own.npz --method som --method replay --scenario class --seeds 2"
    for suite in (command, f"{faulty} --dataset own.npz --seeds 3"):
        dendsom(f"{suite} --out serial")
        dendsom(f"{suite} --out far --scheduler {cluster.address}")
    serial, far = (
        {r.run.key: (r.result.scores, r.result.accuracy_matrix) for r in dendsom.records(out)}
        for out in ("serial", "far")
    )
    assert len(far) == 7
    assert far == serial
    assert (cluster.folder / "started").exists()
    assert not list(cluster.folder.rglob("dendsom-*"))


def test_a_crash_there_fails_alone_too(dendsom, dendsom_process, cluster, faults):
    command, causes = faults
    dendsom_process(f"{command} --scheduler {cluster.address}", status=1)
    errors = {record.run.entry.parameters["fault"]: record.error for record in dendsom.records()}
    assert errors.pop("fine") is None
    assert [causes[fault] in error for fault, error in errors.items()] == [True] * 8


def test_a_worker_with_other_code_or_none_gives_no_result(dendsom, cluster, faulty):
    source = (dendsom.folder / "faulty.py").read_text()
    command = f"run --method faulty --scenario regular --scheduler {cluster.address}"
    dendsom.install("mine", source)
    assert "on the worker: unknown clusterer 'faulty'" in dendsom(command, status=1).stderr
    cluster.install("mine", source + "EDITED = 1")
    try:
        assert "the worker has mine " in dendsom(command, status=1).stderr
    finally:
        cluster.install("mine", "")


def test_a_scheduler_that_is_not_there(dendsom, faulty):
    with dask.config.set({"distributed.comm.timeouts.connect": "1s"}):
        done = dendsom(f"{faulty} --scheduler nonsense://", status=2)
    assert "cannot reach a Dask scheduler at nonsense://" in done.stderr
    dendsom(faulty)
    assert "Runs: 0 to do" in dendsom(f"{faulty} --scheduler nonsense://").stderr
