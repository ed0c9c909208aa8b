"""The Numba back end. docs/architecture.md explains why it is fast."""
