"""What the command line does, as Python functions."""

from dendsom_avalanche.api.checking import check_method
from dendsom_avalanche.api.running import run_suite

__all__ = ["check_method", "run_suite"]
