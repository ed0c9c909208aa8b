"""Metrics of a run, as pure functions of arrays."""
