"""The file of a saved model: an .npz of plain arrays, with a JSON tree that refers to them."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from scipy import sparse

from dendsom_avalanche.errors import InputError, one_line
from dendsom_avalanche.files import check_format, check_size, open_npz
from dendsom_avalanche.kernels.devices import is_on_gpu, to_host
from dendsom_avalanche.learners.type_aliases import State

FORMAT = 2
MAX_BYTES = 1 << 34


def is_savable(model: object) -> bool:
    """Return whether the model's class is from this package. Subclasses cannot be loaded."""
    return type(model).__module__.startswith(f"{__package__}.")


def dump(model: object, file: BinaryIO) -> None:
    arrays: dict[str, Any] = {}

    def encode(value: Any) -> Any:
        """Encode a type that JSON lacks as an object whose only key names the type."""
        if value is None or type(value) in (bool, int, float, str):
            return value
        if isinstance(value, list):
            return list(map(encode, value))
        if isinstance(value, tuple):
            return {"tuple": encode(list(value))}
        if isinstance(value, dict):
            return {"dict": [[name, encode(part)] for name, part in value.items()]}
        if isinstance(value, np.generic):
            return {"scalar": encode(np.asarray(value))}
        if isinstance(value, np.random.RandomState):
            return {"random": encode(value.get_state())}
        if sparse.issparse(value):
            rows = value.tocsr()
            return {"csr": encode([rows.data, rows.indices, rows.indptr, rows.shape])}
        if hasattr(value, "_serialize"):
            return {"learner": encode(value._serialize())}
        if not (hasattr(value, "__array__") or is_on_gpu(value)):
            raise InputError(f"a model that holds {value!r} cannot be saved")
        array = np.asarray(to_host(value))
        if array.dtype == object:
            return {"objects": encode(array.tolist())}
        arrays[name := f"array{len(arrays)}"] = array
        return {"array": name}

    tree = json.dumps(encode(model)).encode()
    check_size("the model", sum(array.nbytes for array in arrays.values()), MAX_BYTES)
    np.savez(file, dendsom_model=FORMAT, tree=np.frombuffer(tree, np.uint8), **arrays)


def read[T](path: Path | BinaryIO, make_learner: Callable[[State], T]) -> T:
    """Decode a saved model. `make_learner` rebuilds each estimator, the innermost first."""
    with open_npz(path, MAX_BYTES) as arrays:
        if "dendsom_model" not in arrays:
            raise InputError(f"{path} is not a saved model: it names no format")
        check_format(path, arrays["dendsom_model"].item(), FORMAT)
        decoders: dict[str, Callable[[Any], object]] = {
            "tuple": tuple,
            "dict": dict,
            "scalar": lambda array: array[()],
            "objects": lambda values: np.array(values, object),
            "random": _decode_random_state,
            "csr": _decode_csr,
            "array": arrays.__getitem__,
            "learner": make_learner,
        }

        def decode(tagged: dict[str, Any]) -> Any:
            [(kind, content)] = tagged.items()
            return decoders[kind](content)

        try:
            return json.loads(arrays["tree"].tobytes(), object_hook=decode)
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(f"{path} is not a valid saved model ({one_line(error)})") from error


def _decode_random_state(state: tuple[Any, ...]) -> np.random.RandomState:
    generator = np.random.RandomState()
    generator.set_state(state)
    return generator


def _decode_csr(parts: list[Any]) -> sparse.csr_array:
    matrix = sparse.csr_array(tuple(parts[:3]), shape=parts[3])
    matrix.check_format(full_check=True)
    return matrix
