"""Joins the files or sheets that one dataset is spread over."""

from typing import Any, NamedTuple

import numpy as np

from dendsom_avalanche.data.own.pictures import in_common_form
from dendsom_avalanche.data.own.raw import Labels, RawData, check_bytes
from dendsom_avalanche.errors import InputError


class NamedPart(NamedTuple):
    source: str
    split: int
    raw: RawData


def join_parts(parts: list[NamedPart]) -> RawData:
    first = parts[0].raw
    arrays = [part.raw.x for part in parts]
    check_bytes(parts[0].source, sum(x.nbytes for x in arrays))
    if are_pictures := all(part.raw.full_scale for part in parts):
        arrays = in_common_form(arrays)
    for number, (source, _, raw) in enumerate(parts):
        if raw.splits is not None:
            raise InputError(f"{source} has splits of its own; name it alone")
        names, wanted = ([name.casefold() for name in each.columns] for each in (raw, first))
        forms = _form(arrays[number]), _form(arrays[0])
        if sorted(names) != sorted(wanted) or forms[0] != forms[1]:
            odd = sorted(set(names) ^ set(wanted))[:5] or forms
            raise InputError(f"the features of {source} and {parts[0].source} differ: {odd}")
        if names != wanted:
            arrays[number] = raw.x[:, np.argsort(names)[np.argsort(np.argsort(wanted))]]
    starts = np.cumsum([0] + [len(part.raw.labels.values) for part in parts])
    x = np.concatenate(arrays)
    return RawData(
        x=x,
        labels=Labels(
            np.concatenate([part.raw.labels.values.astype(str) for part in parts]),
            np.concatenate([part.raw.labels.indices + starts[i] for i, part in enumerate(parts)]),
        ),
        splits=np.repeat([part.split for part in parts], list(map(len, arrays))),
        columns=first.columns,
        remarks=list(dict.fromkeys(remark for part in parts for remark in part.raw.remarks)),
        full_scale=np.iinfo(x.dtype).max if are_pictures else None,
    )


def _form(x: np.ndarray) -> tuple[Any, ...]:
    """Images of bytes are on another scale than other images."""
    return (x.shape[1:], "uint8") if x.dtype == np.uint8 and x.ndim > 2 else x.shape[1:]
