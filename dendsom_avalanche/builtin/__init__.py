"""The built-in networks, datasets, protocols, metrics and reference clusterers."""
