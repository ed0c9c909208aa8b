"""A run that is stopped resumes at its task, and ends as an unbroken one does."""

import io
import os
from dataclasses import replace

import pytest
import torch

from dendsom_avalanche import disk
from dendsom_avalanche.builtin import networks
from dendsom_avalanche.data import Stream
from dendsom_avalanche.experiments import checkpoints, pickling
from dendsom_avalanche.experiments.continual import run_continual
from dendsom_avalanche.experiments.options import RunOptions
from dendsom_avalanche.registry import installed
from tests.factories import context_for, declared

QUICK = {
    "hidden": 16,
    "latent": 2,
    "warm_up": 40,
    "epochs": 2,
    "batch_size": 32,
    "memory": 30,
    "n_components": 50,
}
METHODS = [name for name in installed().methods if name != "joint"]


@pytest.fixture(autouse=True)
def every_run_is_long(monkeypatch):
    monkeypatch.setattr(checkpoints, "LONG_SECONDS", 0)
    monkeypatch.setattr(networks, "HIDDEN", 16)
    monkeypatch.setattr(checkpoints, "_MAX_SHARE", float("inf"))


@pytest.fixture
def run(stream_of):
    """Runs a method on four short tasks. Returns its result, or None, and the tasks it began."""

    def run(name="replay", stop_in=None, change=lambda method: method, **changes):
        scenario = "task" if name == "xdg" else "class"
        whole = stream_of(scenario)
        stream = Stream([part[:64] for part in whole.train[:4]], whole.test[:4])
        context, tasks, kept = context_for(stream, scenario, **changes), set(), []
        fields = installed().methods[name].parameters.model_fields
        method, parameters = declared(name, context, **{k: QUICK[k] for k in QUICK.keys() & fields})

        def report(status):
            tasks.add(status.task)
            if status.task == stop_in:
                raise KeyboardInterrupt

        options = RunOptions(report, checkpoint_key="key", keep_predictions=kept.append)
        try:
            result = run_continual(change(method), parameters, stream, context, [], options)
        except KeyboardInterrupt:
            return None, tasks
        costs = [result.costs[name] for name in ("passes", "stored_samples", "state_bytes")]
        predictions = [each.tolist() for each in kept[0].predictions]
        return (result.accuracy_matrix, result.anytime_accuracies, costs, predictions), tasks

    return run


def stored():
    return list(disk.cache_folder().glob("checkpoints-*/*/*"))


@pytest.mark.parametrize("name", METHODS)
def test_every_method_resumes_to_the_same_result(run, name):
    unbroken, _ = run(name)
    assert run(name, stop_in=3) == (None, {1, 2, 3})
    assert run(name) == (unbroken, {3, 4})
    assert not stored()


def test_tests_during_tasks_resume_too(run):
    unbroken, _ = run("online-replay", test_every=32)
    run("online-replay", stop_in=2, test_every=32)
    assert len(unbroken[1]) == 8
    assert run("online-replay", test_every=32) == (unbroken, {2, 3, 4})


def test_a_stop_during_a_checkpoint_loses_only_that_task(run, monkeypatch):
    def stop_after_task_3(state, file, *others):
        if state.n_trained == 3:
            file.write(b"half")
            raise KeyboardInterrupt
        dump(state, file, *others)

    unbroken, dump = run()[0], pickling.dump
    with monkeypatch.context() as patch:
        patch.setattr(pickling, "dump", stop_after_task_3)
        assert run() == (None, {1, 2, 3})
    assert run() == (unbroken, {3, 4})


def test_a_checkpoint_is_private_and_holds_no_copy_of_the_data(run, digits):
    run(stop_in=4)
    [file] = stored()
    assert file.parent.stat().st_mode & 0o077 == 0
    assert digits.test_x[0].tobytes() not in file.read_bytes()


@pytest.mark.parametrize("fault", ["damaged", "foreign"])
def test_a_checkpoint_that_cannot_be_trusted_is_not_used(run, monkeypatch, capsys, fault):
    unbroken, _ = run()
    run(stop_in=3)
    if fault == "damaged":
        stored()[0].write_bytes(b"PK")
    else:
        monkeypatch.setattr(checkpoints.os, "fstat", lambda _: os.stat_result([12345] * 10))
    assert run() == (unbroken, {1, 2, 3, 4})
    assert "Starting afresh" in capsys.readouterr().out


def with_a_generator(method):
    def build(*arguments):
        strategy = method.build(*arguments)
        strategy.counter = (number for number in range(9))
        return strategy

    return replace(method, build=build)


def with_a_hook(method):
    def build(*arguments):
        strategy = method.build(*arguments)
        next(strategy.model.parameters()).register_hook(torch.zeros_like)
        return strategy

    return replace(method, build=build)


def with_a_view(method):
    def build(*arguments):
        strategy = method.build(*arguments)
        strategy.view = next(strategy.model.parameters()).detach().numpy()[1:]
        return strategy

    return replace(method, build=build)


def test_gradients_are_kept():
    weight = torch.nn.Parameter(torch.ones(2))
    weight.grad = torch.full((2,), 3.0)
    pickling.dump([weight, weight], file := io.BytesIO(), [], "cpu")
    first, second = pickling.load(io.BytesIO(file.getvalue()), [])
    assert first is second
    assert first.grad.tolist() == [3, 3]


@pytest.mark.parametrize(
    "change",
    [with_a_generator, with_a_hook, with_a_view, lambda method: replace(method, resumable=False)],
)
def test_a_method_that_a_pickle_would_not_keep_starts_afresh(run, change):
    unbroken, _ = run("naive", change=change)
    run("naive", stop_in=3, change=change)
    assert run("naive", change=change) == (unbroken, {1, 2, 3, 4})


def test_a_short_run_has_none_and_old_ones_are_removed(run, monkeypatch):
    run("ncm", stop_in=3)
    old = stored()[0].parent.rename(stored()[0].parent.with_name("old"))
    os.utime(old, (0, 0))
    monkeypatch.setattr(checkpoints, "LONG_SECONDS", 1000)
    run("ncm", stop_in=3)
    assert stored() == [old / "run"]
    run("ncm")
    assert not stored()
