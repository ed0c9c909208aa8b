from copy import deepcopy

import pytest
import torch
from avalanche.training.supervised import StreamingLDA
from torch import nn
from torch.distributions import Bernoulli, Normal, kl_divergence
from torch.testing import assert_close

from dendsom_avalanche.errors import Unsuitable
from dendsom_avalanche.networks.vae import VAE, binary_cross_entropy
from tests.factories import context_for, declared

SMALL = {"hidden": 32, "latent": 4, "learning_rate": 5e-3, "steps": 120}


def test_a_vaes_likelihood_is_the_integral_over_its_latent_variable():
    torch.manual_seed(0)
    vae, x = VAE((3,), hidden=4, latent=1), torch.tensor([[0.0, 1, 1], [1, 0, 0], [1, 1, 1]])
    nn.init.normal_(vae.decoder[-1].weight, std=3)
    nn.init.constant_(vae.encoder[-1].bias, 0.5)  # A poor proposal, which the weights must undo.
    prior = Normal(0, 1).icdf((torch.arange(400) + 0.5) / 400)[:, None]
    exact = Bernoulli(vae.generate(prior)).log_prob(x[:, None]).sum(dim=2).exp().mean(dim=1).log()
    assert_close(vae.log_likelihood(x, prior), exact, atol=0.01, rtol=0)

    mean, log_variance = vae.encoder(x[:1])[0]
    proposal, z = Normal(mean, (log_variance / 2).exp()), mean + (log_variance / 2).exp()
    fit = Bernoulli(vae.generate(z.view(1, 1))).log_prob(x[:1]).sum()
    bound = fit - kl_divergence(proposal, Normal(0, 1))
    assert_close(vae.losses(x[:1], torch.ones(1, 1))[0], -bound / 3)


@pytest.mark.parametrize("name", ["dgr", "generative-classifier"])
def test_a_vae_refuses_values_that_it_cannot_model(stream_of, name):
    stream = deepcopy(stream_of("class"))  # Its samples are shared with other tests.
    last = stream.train[-1]
    last.data[last.rows[0], 0, 0, 0] = 16
    context = context_for(stream, "class")
    method, parameters = declared(name, context)
    with pytest.raises(Unsuitable, match="between 0 and 1"):
        method.check(parameters, context)


@pytest.mark.parametrize("name", ["dgr", "dgr-distill"])
def test_generated_samples_keep_the_first_classes_in_network_and_generator(learning, name):
    run = learning(name, **SMALL).learn(2)
    assert min(run.accuracy(0), run.accuracy(1)) > 70
    generated = run.plugin.generator.vae.generate(torch.randn(200, 4))
    assert 0.25 < (run.model(generated).argmax(dim=1) < 2).float().mean() < 0.75


def test_only_distillation_keeps_the_teachers_doubts(learning):
    def confidence(name):
        run = learning(name, "task", **SMALL | {"steps": 3}).learn()
        run.strategy.steps = 40
        return run.learn().outputs(0).softmax(dim=1).amax(dim=1).mean()

    assert confidence("dgr-distill") < confidence("dgr") - 0.1


def test_the_generative_classifier_leaves_other_classes_alone(learning):
    run = learning("generative-classifier", learning_rate=3e-3, batch_size=4).learn()
    first = run.outputs(0)[:, :2]
    assert torch.equal(run.learn().outputs(0)[:, :2], first)
    assert min(run.accuracy(0), run.accuracy(1)) > 85


def test_slda_predicts_as_avalanches(learning):
    """Theirs adds each class's first sample to the covariance as if the class's mean were 0."""
    run = learning("slda").learn(2)
    stock = StreamingLDA(slda_model=nn.Flatten(), criterion=None, input_size=64, num_classes=4)
    stock.shrinkage_param = run.strategy.classifier.shrinkage
    for part in run.stream.train[:2]:
        for x, y in zip(torch.tensor(part.x), torch.tensor(part.y), strict=True):
            stock.fit(x.view(1, -1), y[None])
    for task in (0, 1):
        expected = stock.predict(run.samples(task).flatten(1)).argmax(dim=1)
        assert (run.outputs(task).argmax(dim=1) == expected).float().mean() > 0.98
        assert run.accuracy(task) > 90


@pytest.mark.parametrize("target", [0, 0.3, 1])
def test_the_cross_entropy_and_its_slope_are_torchs_even_at_the_extremes(target):
    logits = torch.tensor([-1e4, -90, -3, 0, 1e-3, 20, 1e4], requires_grad=True)

    def results(loss, **options):
        values = loss(logits, torch.full_like(logits, target), **options)
        return values, torch.autograd.grad(values.sum(), logits)

    torchs = results(nn.functional.binary_cross_entropy_with_logits, reduction="none")
    assert_close(results(binary_cross_entropy), torchs)
