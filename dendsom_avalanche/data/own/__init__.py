"""The user's own files as a dataset. docs/own-data.md says what is accepted."""

from dendsom_avalanche.data.own.dataset import read_dataset
from dendsom_avalanche.data.own.raw import ReadOptions

__all__ = ["ReadOptions", "read_dataset"]
