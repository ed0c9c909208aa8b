"""Datasets, and the protocols that cut them into streams of plain arrays."""

from dendsom_avalanche.data.dataset import Dataset
from dendsom_avalanche.data.stream import Part, Stream

__all__ = ["Dataset", "Part", "Stream"]
