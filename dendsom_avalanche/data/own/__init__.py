"""Reads the user's own files into a dataset. docs/own-data.md lists the accepted formats."""

from dendsom_avalanche.data.own.dataset import read_dataset
from dendsom_avalanche.data.own.raw import ReadOptions

__all__ = ["ReadOptions", "read_dataset"]
