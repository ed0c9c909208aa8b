"""The variational autoencoder of the generative baselines (Kingma and Welling, 2014)."""

import math

import torch
from torch import nn

from dendsom_avalanche.strategies.baselines.dense import Dense
from dendsom_avalanche.strategies.baselines.models import perceptron


class VAE(nn.Module):
    """Two hidden layers each way. Values lie between 0 and 1, and have a Bernoulli likelihood."""

    def __init__(self, shape: tuple[int, ...], hidden: int, latent: int) -> None:
        super().__init__()
        self.latent, self._shape = latent, shape
        inputs = math.prod(shape)
        self.encoder = nn.Sequential(perceptron(inputs, hidden), Dense(hidden, 2 * latent))
        self.decoder = nn.Sequential(perceptron(latent, hidden), Dense(hidden, inputs))

    def imagine(self, noise: torch.Tensor) -> torch.Tensor:
        """A sample for each row of standard normal `noise`."""
        return self.decoder(noise).view(-1, *self._shape).sigmoid()

    def losses(self, x: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
        """Each sample's negative evidence lower bound, over its number of values."""
        mean, log_variance = self.encoder(x).chunk(2, dim=1)
        divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum(dim=1) / 2
        misfit = self._misfit(x, mean + noise * (log_variance / 2).exp())
        return (misfit + divergence) / x[0].numel()

    def log_likelihood(self, x: torch.Tensor, noises: torch.Tensor) -> torch.Tensor:
        """Estimated by importance sampling, with one draw for each row of `noises`."""
        mean, log_variance = self.encoder(x).chunk(2, dim=1)
        weights = []
        for noise in noises:
            z = mean + noise * (log_variance / 2).exp()
            prior_over_proposal = (noise.square() + log_variance - z.square()).sum(dim=1) / 2
            weights.append(prior_over_proposal - self._misfit(x, z))
        return torch.stack(weights).logsumexp(dim=0) - math.log(len(noises))

    def _misfit(self, x: torch.Tensor, z: torch.Tensor) -> torch.Tensor:
        return cross_entropies(self.decoder(z), x.flatten(1)).sum(dim=1)


def cross_entropies(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Torch's `binary_cross_entropy_with_logits`, less the `log1p` that takes most of its time."""
    size = logits.abs()
    return torch.addcmul(size / 2, 0.5 - targets, logits) - size.sigmoid().log()
