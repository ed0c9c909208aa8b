"""The file of a saved model: an .npz of plain arrays, with a JSON tree that refers to them."""

import json
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from scipy import sparse

from dendsom_avalanche.errors import InputError, one_line
from dendsom_avalanche.files import replacing
from dendsom_avalanche.kernels.devices import is_on_gpu, to_host

FORMAT = 1
MOST_BYTES = 1 << 34


def write(path: Path, model: Any) -> None:
    arrays: dict[str, Any] = {}

    def encode(value: Any) -> Any:
        """What JSON lacks becomes an object with one key, which names its kind."""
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
        if hasattr(value, "_saved"):
            return {"learner": encode(value._saved())}
        if not (hasattr(value, "__array__") or is_on_gpu(value)):
            raise InputError(f"a model that holds {value!r} cannot be saved")
        array = np.asarray(to_host(value))
        if array.dtype == object:
            return {"objects": encode(array.tolist())}
        arrays[name := f"array{len(arrays)}"] = array
        return {"array": name}

    tree = json.dumps(encode(model)).encode()
    _check_bytes(path, sum(array.nbytes for array in arrays.values()))
    with replacing(path) as file:
        np.savez(file, dendsom_model=FORMAT, tree=np.frombuffer(tree, np.uint8), **arrays)


def read(path: Path, make_learner: Callable[[Any], Any]) -> Any:
    try:
        with ZipFile(path) as archive:
            _check_bytes(path, sum(member.file_size for member in archive.infolist()))
        with np.load(path, allow_pickle=False) as arrays:
            if "dendsom_model" not in arrays:
                raise InputError(f"{path} is not a saved model: it names no format")
            if (found := arrays["dendsom_model"].item()) != FORMAT:
                raise InputError(
                    f"{path} has format {found}, and this version reads {FORMAT}; upgrade"
                )
            decoders = _DECODERS | {"array": arrays.__getitem__, "learner": make_learner}

            def decode(tagged: dict[str, Any]) -> Any:
                [(kind, content)] = tagged.items()
                return decoders[kind](content)

            return json.loads(arrays["tree"].tobytes(), object_hook=decode)
    except (BadZipFile, EOFError, LookupError, TypeError, ValueError, zlib.error) as error:
        if isinstance(error, InputError) and str(path) in str(error):
            raise
        raise InputError(f"{path} is not a whole saved model ({one_line(error)})") from error


def _check_bytes(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"{path} would take {size:,} bytes, beyond the limit of {MOST_BYTES:,}")


def _generator(state: tuple[Any, ...]) -> np.random.RandomState:
    generator = np.random.RandomState()
    generator.set_state(state)
    return generator


def _matrix(parts: list[Any]) -> Any:
    matrix = sparse.csr_array(tuple(parts[:3]), shape=parts[3])
    matrix.check_format(full_check=True)
    return matrix


_DECODERS: dict[str, Callable[[Any], Any]] = {
    "tuple": tuple,
    "dict": dict,
    "scalar": lambda array: array[()],
    "objects": lambda values: np.array(values, object),
    "random": _generator,
    "csr": _matrix,
}
