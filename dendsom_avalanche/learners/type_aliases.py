"""The types of the estimators' parameters and inputs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

type MatrixLike = ArrayLike | sparse.sparray | sparse.spmatrix
"""X as a user gives it: an array on the host or a GPU, a DataFrame or a sparse matrix."""

type Matrix = Any
"""X after validation: a NumPy array, a CuPy array or a CSR matrix. They share no base class."""

type Size2D = int | tuple[int, int]
"""(rows, columns), or one number for both."""

type Seed = int | np.random.RandomState | None

type Index = slice | np.ndarray
"""Selects rows of an array."""

type Winners = Iterator[tuple[Index, np.ndarray]]
"""For each chunk of X, its rows and their winning units, of shape (n_samples, n_fields)."""

type State = dict[str, Any]
"""Fitted state as plain values and arrays. Its keys are part of the file format."""
