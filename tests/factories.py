import json
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from dendsom_avalanche.records import SCORING, Entry, Record, Result, Run, Setting
from dendsom_avalanche.registry import Context, installed
from dendsom_avalanche.runner.attempt import Outputs, Success
from dendsom_avalanche.runner.datasets import Datasets
from dendsom_avalanche.runner.execute import ThisProcess, execute
from dendsom_avalanche.runner.plan import make_plan
from dendsom_avalanche.runner.problems import make_problem
from dendsom_avalanche.runner.suite import Suite

_clock = count()


def context_for(stream, scenario, **changes):
    """The context of a run on some stream, under a dataset's name that has no tuned defaults."""
    setting = record().run.setting.model_copy(update={"scenario": scenario})
    defaults = vars(make_problem(setting, stream)) | {"seed": 0, "device": "cpu", "threads": 1}
    return Context(**defaults | changes)


def declared(name, context, **values):
    """An installed method, and its parameters."""
    method = installed().methods[name]
    return method, method.parameters.parse({**method.defaults_for(context), **values}, name)


def run_here(data_dir=None, **suite):
    """Each run of a suite with its result or failure, in this process and with its patches."""
    plan = make_plan(Suite.parse(suite, "suite"), {}, Datasets(data_dir))
    with TemporaryDirectory() as folder:
        outcomes = list(execute(ThisProcess(), plan, plan.runs, Outputs(Path(folder))))
    return [
        (run, outcome.results[0] if isinstance(outcome, Success) else outcome)
        for run, outcome in outcomes
    ]


def load_golden(shared, name):
    case = dict(np.load(shared / "golden" / f"{name}.npz", allow_pickle=False))
    return case, json.loads(str(case["params"]))


def record(
    method="a",
    accuracy=50.0,
    *,
    seed=0,
    seeds=1,
    fingerprint="f" * 16,
    processor="p",
    costs=None,
    scoring=SCORING,
    **entry,
):
    """A fake record, newer than all earlier ones. No accuracy means that the run failed."""
    setting = Setting(
        dataset="d",
        fingerprint=fingerprint,
        scored_on="test",
        scenario="class",
        protocol="p",
        options={},
        scoring=scoring,
    )
    defaults = {"version": 1, "parameters": {}, "changed": [], "bound": False}
    run = Run(
        key=f"{method}-{seed}",
        setting=setting,
        entry=Entry(method=method, **defaults | entry),
        seed=seed,
        planned_seeds=seeds,
        metrics=["accuracy"],
        device="cpu",
        threads=1,
    )
    machine = {"dendsom_records": 2, "processor": processor}
    if accuracy is None:
        return Record(run=run, finished=next(_clock), error="it broke", machine=machine)
    result = Result(
        scores={"accuracy": accuracy, "forgetting": None},
        costs={"train_seconds": 2, "state_bytes": 1e6} | (costs or {}),
        accuracy_matrix=[[accuracy]],
    )
    return Record(run=run, finished=next(_clock), result=result, machine=machine)
