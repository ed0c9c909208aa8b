"""Writes the index of each package that is named on the command line."""

import sys
from importlib import import_module

from dendsom_avalanche.registry.index import write_index

for name in sys.argv[1:]:
    write_index(import_module(name))
