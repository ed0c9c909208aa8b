"""Datasets, and the protocols that turn them into streams of NumPy arrays."""

from dendsom_avalanche.data.dataset import Dataset
from dendsom_avalanche.data.stream import Part, Stream

__all__ = ["Dataset", "Part", "Stream"]
