"""The networks that gradient methods train."""

from dendsom_avalanche.networks.backbones import convolutional, perceptron
from dendsom_avalanche.networks.classifier import MASK_VALUE, LabelMask, MaskedClassifier
from dendsom_avalanche.networks.dense import Dense
from dendsom_avalanche.networks.modules import eval_mode, reset_parameters
from dendsom_avalanche.networks.resnet import resnet18
from dendsom_avalanche.networks.vae import VAE

__all__ = [
    "MASK_VALUE",
    "VAE",
    "Dense",
    "LabelMask",
    "MaskedClassifier",
    "convolutional",
    "eval_mode",
    "perceptron",
    "reset_parameters",
    "resnet18",
]
