"""The variational autoencoder of the generative methods."""

import math

import torch
from torch import nn

from dendsom_avalanche.networks.backbones import perceptron
from dendsom_avalanche.networks.dense import Dense


class VAE(nn.Module):
    """A variational autoencoder with a Bernoulli likelihood, for values between 0 and 1.

    Parameters
    ----------
    shape : tuple of int
        The shape of one sample.
    hidden : int
        The width of the two hidden layers of the encoder, and of the decoder.
    latent : int
        The number of latent variables.

    References
    ----------
    Kingma and Welling, "Auto-Encoding Variational Bayes", 2014.
    """

    def __init__(self, shape: tuple[int, ...], hidden: int, latent: int) -> None:
        super().__init__()
        self.latent, self._shape = latent, shape
        inputs = math.prod(shape)
        self.encoder = nn.Sequential(perceptron(inputs, hidden), Dense(hidden, 2 * latent))
        self.decoder = nn.Sequential(perceptron(latent, hidden), Dense(hidden, inputs))

    def generate(self, noise: torch.Tensor) -> torch.Tensor:
        """A sample for each row of standard normal `noise`."""
        return self.decoder(noise).view(-1, *self._shape).sigmoid()

    def losses(self, x: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
        """Each sample's negative evidence lower bound, divided by its number of values."""
        mean, log_variance = self.encoder(x).chunk(2, dim=1)
        divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum(dim=1) / 2
        reconstruction = self._reconstruction_loss(x, mean + noise * (log_variance / 2).exp())
        return (reconstruction + divergence) / x[0].numel()

    def log_likelihood(self, x: torch.Tensor, noises: torch.Tensor) -> torch.Tensor:
        """Estimated by importance sampling, with one draw for each row of `noises`."""
        mean, log_variance = self.encoder(x).chunk(2, dim=1)
        weights = []
        for noise in noises:
            z = mean + noise * (log_variance / 2).exp()
            prior_over_proposal = (noise.square() + log_variance - z.square()).sum(dim=1) / 2
            weights.append(prior_over_proposal - self._reconstruction_loss(x, z))
        return torch.stack(weights).logsumexp(dim=0) - math.log(len(noises))

    def _reconstruction_loss(self, x: torch.Tensor, z: torch.Tensor) -> torch.Tensor:
        return binary_cross_entropy(self.decoder(z), x.flatten(1)).sum(dim=1)


def binary_cross_entropy(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Torch's `binary_cross_entropy_with_logits`, without the slow `log1p`."""
    magnitude = logits.abs()
    return torch.addcmul(magnitude / 2, 0.5 - targets, logits) - magnitude.sigmoid().log()
