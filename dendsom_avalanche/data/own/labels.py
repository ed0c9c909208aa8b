"""Encodes labels as indices into the sorted classes."""

import re
from decimal import Decimal
from typing import Literal
from unicodedata import normalize

import numpy as np

from dendsom_avalanche.data.own.raw import Labels
from dendsom_avalanche.errors import InputError

_INTEGER = re.compile(r"[+-]?[0-9]{1,18}([.,]0+|[.,][0-9]+[eE]\+0[0-9])?")  # Also 1.0e+00.
_LEADING_ZEROS = re.compile(r"[+-]?(0*)[0-9]")
_MISSING = ("na", "n/a", "#n/a", "nan", "null", "none", "?", "-")


def as_text(label: object) -> str:
    """Bytes are decoded as UTF-8. Invalid ones are escaped, so that distinct labels stay so."""
    return label.decode(errors="backslashreplace") if isinstance(label, bytes) else str(label)


def encode_labels(labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes and each sample's index into them.

    Classes are whole numbers if all are written as such, so that 2 comes before 10, or else text.
    """
    classes, indices = encode(labels, "label")
    if len(classes) < 2:
        raise InputError(f"all samples are of one class, {classes.tolist()[0]!r}")
    if len(classes) > len(indices) / 2:
        raise InputError(
            f"{len(indices):,} samples have {len(classes):,} labels, such as "
            f"{classes.tolist()[0]!r}; these are no classes to learn"
        )
    return classes, indices


def encode(labels: Labels, role: Literal["label", "domain"]) -> tuple[np.ndarray, np.ndarray]:
    """The same for labels or for domains, without the limits on how many there are."""
    texts = [normalize("NFC", " ".join(text.split())) for text in labels.values]
    non_integers = [index for index, text in enumerate(texts) if not _INTEGER.fullmatch(text)]
    if 0 < len(non_integers) < len(texts) and all(
        texts[index].lower() in _MISSING for index in non_integers
    ):
        sample = np.isin(labels.indices, non_integers).argmax()
        text = texts[labels.indices[sample]]
        raise InputError(f"the {role} of sample {sample + 1} is missing: {text!r}")
    values = None if non_integers else _as_integers(texts)
    if values is None:
        _check_spellings(texts, role)
    classes, positions = np.unique(values or texts, return_inverse=True)
    return classes, positions[labels.indices]


def _as_integers(texts: list[str]) -> list[int] | None:
    """None if any has a fraction, or if codes such as 1 and 01 would merge."""
    numbers = [Decimal(text.replace(",", ".")) for text in texts]
    zeros = [_LEADING_ZEROS.findall(text)[0] for text in texts]
    are_distinct = len(set(zip(numbers, zeros, strict=True))) == len(set(numbers))
    return list(map(int, numbers)) if are_distinct and all(n == int(n) for n in numbers) else None


def _check_spellings(texts: list[str], role: str) -> None:
    spellings: dict[str, str] = {}
    for text in sorted(texts):
        # The letters a and A may well be two classes.
        key = normalize("NFKC", text).casefold().rstrip(".") if len(text) > 1 else f" {text}"
        if (other := spellings.setdefault(key, text)) != text:
            kind = "class" if role == "label" else role
            raise InputError(
                f"the {role}s {other!r} and {text!r} may be one {kind}; spell them alike, or "
                "rename one"
            )
