"""Each of Avalanche's supervised strategies, as a user would declare it, in the harness."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from avalanche import models, training
from avalanche.models.packnet import PackNetModel
from avalanche.training.plugins import bic
from avalanche.training.supervised import lamaml_v2
from avalanche.training.templates import BaseTemplate
from torch import nn
from torch.optim.lr_scheduler import MultiStepLR

from dendsom_avalanche.data import Dataset
from dendsom_avalanche.data.split import split
from dendsom_avalanche.experiments.continual import run_continual
from dendsom_avalanche.registry import Method, installed
from tests.factories import context_for

ALL, CLASS, TASK = ("task", "domain", "class"), ("class",), ("task",)
MEMORY = {"mem_size": 60}


def body():
    return nn.Sequential(nn.Flatten(), nn.Linear(64, 32), nn.ReLU())


def mlp(outputs):
    return models.SimpleMLP(outputs, 64, hidden_size=32, drop_rate=0)


def plain(network=mlp, **more):
    def options(outputs):
        model = network(outputs)
        return {"model": model, "optimizer": sgd(model), "criterion": nn.CrossEntropyLoss()} | more

    return options


def sgd(*modules):
    return torch.optim.SGD(nn.ModuleList(modules).parameters(), lr=0.1)


def icarl(outputs):
    features, head = body(), nn.Linear(32, outputs)
    parts = {"feature_extractor": features, "classifier": head, "optimizer": sgd(features, head)}
    return parts | {"memory_size": 60, "buffer_transform": None, "fixed_memory": True}


def scr(outputs):
    model = models.SCRModel(body(), nn.Linear(32, 16))
    return {
        "model": model,
        "optimizer": sgd(model),
        "batch_size_mem": 20,
        "evaluator": None,
        **MEMORY,
    }


def er_aml(outputs):
    options = plain(lambda _: nn.Sequential(body(), nn.Linear(32, outputs)), **MEMORY)(outputs)
    return options | {"feature_extractor": options["model"][0]}


def slda(outputs):
    sizes = {"input_size": 64, "num_classes": outputs, "shrinkage_param": 0.01}
    return {"slda_model": nn.Flatten(), "criterion": nn.CrossEntropyLoss(), **sizes}


def generative_replay(outputs):
    vae = models.MlpVAE((1, 8, 8), nhid=2)
    plugins = [training.plugins.GenerativeReplayPlugin()]
    generator = training.VAETraining(
        model=vae, optimizer=torch.optim.Adam(vae.parameters()), train_mb_size=50, plugins=plugins
    )
    return plain(generator_strategy=generator)(outputs)


def pnn(_):
    return models.PNN(in_features=64, hidden_features_per_column=32)


def packnet(outputs):
    return PackNetModel(mlp(outputs))


def featured(outputs):
    return models.FeatureExtractorModel(body(), nn.Linear(32, outputs))


# By name: its options, its scenarios, and the samples that it has stored at the end.
RUNNING = {
    "Naive": (plain(), ALL, 0),
    "Replay": (plain(**MEMORY), ALL, 60),
    "EWC": (plain(ewc_lambda=1), ALL, 0),
    "LwF": (plain(alpha=1, temperature=2), ALL, 0),
    "SynapticIntelligence": (plain(si_lambda=1), ALL, 0),
    "MAS": (plain(), ALL, 0),
    "LFL": (plain(lambda_e=0.01), ALL, 0),
    "DER": (plain(**MEMORY), ALL, 60),
    "MIR": (plain(**MEMORY, subsample=30, batch_size_mem=10), ALL, 60),
    "ER_ACE": (plain(**MEMORY), ALL, 60),
    "ER_AML": (er_aml, CLASS, 60),
    "SCR": (scr, ALL, 60),
    "GEM": (plain(patterns_per_exp=20), ALL, 60),
    "AGEM": (plain(patterns_per_exp=20, sample_size=12), ALL, 60),
    "GSS_greedy": (plain(**MEMORY, input_size=[1, 8, 8]), CLASS, 40),
    "GDumb": (plain(**MEMORY, train_epochs=8), ALL, 60),
    "ICaRL": (icarl, CLASS, 60),
    "BiC": (plain(**MEMORY, stage_2_epochs=2), CLASS, 66),
    "MER": (plain(**MEMORY, n_inner_steps=1, beta=1, gamma=1), ALL, 60),
    "LaMAML": (
        plain(lambda _: models.MTSimpleMLP(64, 32), n_inner_updates=1, max_buffer_size=60),
        TASK,
        60,
    ),
    "CWRStar": (plain(cwr_layer_name="classifier"), ALL, 0),
    "FeatureReplay": (plain(featured, **MEMORY, last_layer_name="train_classifier"), CLASS, 60),
    "GenerativeReplay": (generative_replay, ALL, 0),
    "StreamingLDA": (slda, ALL, 0),
    "PNNStrategy": (plain(pnn), TASK, 0),
    "PackNet": (plain(packnet, train_epochs=2, post_prune_epochs=1, prune_proportion=0.5), TASK, 0),
    "Cumulative": (plain(), ALL, 450),
    "FromScratchTraining": (plain(), ALL, 0),
    "JointTraining": (plain(), ALL, 450),
}


@pytest.fixture(scope="module")
def six_digits(digits):
    train = np.concatenate([np.flatnonzero(digits.train_y == label)[:75] for label in range(6)])
    test = digits.test_y < 6
    x, y = digits.train_x[train], digits.train_y[train]
    return Dataset(x, y, digits.test_x[test], digits.test_y[test])


def run(dataset, name, scenario):
    def build(_, context):
        kind = getattr(training, name, None) or getattr(lamaml_v2, name)
        return kind(**RUNNING[name][0](context.outputs), train_mb_size=10, eval_mb_size=100)

    stream = split(dataset, scenario, np.random.default_rng(0), tasks=3)
    method = Method(name=name, build=build, joint=name == "JointTraining")
    metrics = list(installed().metrics.values())
    return run_continual(method, None, stream, context_for(stream, scenario), metrics)


@pytest.mark.parametrize(
    ("name", "scenario"), [(name, each) for name, row in RUNNING.items() for each in row[1]]
)
def test_it_runs_and_learns_and_its_samples_are_counted(six_digits, monkeypatch, name, scenario):
    if name == "GEM":
        pytest.importorskip("quadprog", reason="GEM's solver is an optional library")
    if name == "BiC":
        # Avalanche passes an argument that torch has dropped. The manual has the same workaround.
        monkeypatch.setattr(bic, "MultiStepLR", lambda *a, verbose, **k: MultiStepLR(*a, **k))
    result = run(six_digits, name, scenario)
    assert result.accuracy_matrix[0][0] > 70
    assert result.scores["accuracy"] > {"task": 55, "domain": 55, "class": 25}[scenario]
    assert result.costs["stored_samples"] == RUNNING[name][2]


def test_bic_fails_in_avalanche_as_the_manual_says(six_digits):
    with pytest.raises(TypeError, match="unexpected keyword argument 'verbose'"):
        run(six_digits, "BiC", "class")


def test_every_strategy_runs_here_or_has_its_cause_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs/avalanche.md").read_text()
    running, others = (
        set(re.findall(r"`(\w+)`", part)) for part in manual.split("## Those that do not")
    )
    strategies = {
        name
        for name, kind in vars(training).items()
        if inspect.isclass(kind) and issubclass(kind, BaseTemplate) and "Template" not in name
    }
    assert len(strategies) > 30
    assert RUNNING.keys() <= running
    assert strategies - RUNNING.keys() <= others
