"""Concatenates the files or sheets of one dataset."""

from typing import NamedTuple

import numpy as np

from dendsom_avalanche import disk
from dendsom_avalanche.data.inputs import Inputs
from dendsom_avalanche.data.own.images import promote_images
from dendsom_avalanche.data.own.raw import Labels, RawData
from dendsom_avalanche.errors import InputError


class Shard(NamedTuple):
    """One file or sheet, whose samples all belong to one split."""

    source: str
    split: int
    raw: RawData


def concatenate_shards(shards: list[Shard]) -> RawData:
    first = shards[0].raw
    arrays = [shard.raw.x for shard in shards]
    if are_images := all(shard.raw.max_pixel for shard in shards):
        arrays = promote_images(arrays)
    for number, (source, _, raw) in enumerate(shards):
        if raw.splits is not None:
            raise InputError(f"{source} has splits of its own; name it alone")
        names, expected = ([name.casefold() for name in data.columns] for data in (raw, first))
        layouts = _layout(arrays[number]), _layout(arrays[0])
        if sorted(names) != sorted(expected) or layouts[0] != layouts[1]:
            difference = sorted(set(names) ^ set(expected))[:5] or layouts
            raise InputError(
                f"the features of {source} and {shards[0].source} differ: {difference}"
            )
        if names != expected:
            arrays[number] = raw.x[:, np.argsort(names)[np.argsort(np.argsort(expected))]]
    domains = [shard.raw.domains for shard in shards if shard.raw.domains]
    inputs = [shard.raw.inputs for shard in shards if shard.raw.inputs]
    if len({each.modality for each in inputs}) > 1:
        raise InputError(f"{shards[0].source} and the files beside it mix images and text")
    x = disk.concatenate(arrays)
    return RawData(
        x=x,
        labels=_concatenate([shard.raw.labels for shard in shards]),
        domains=_concatenate(domains) if len(domains) == len(shards) else None,
        splits=np.repeat([shard.split for shard in shards], list(map(len, arrays))),
        columns=first.columns,
        has_header=first.has_header,
        remarks=list(dict.fromkeys(remark for shard in shards for remark in shard.raw.remarks)),
        max_pixel=np.iinfo(x.dtype).max if are_images else None,
        inputs=Inputs.concatenate(inputs) if inputs else None,
    )


def _concatenate(parts: list[Labels]) -> Labels:
    starts = np.cumsum([0, *(len(part.values) for part in parts[:-1])])
    indices = [part.indices + start for part, start in zip(parts, starts, strict=True)]
    return Labels(np.concatenate([part.values for part in parts]), np.concatenate(indices))


def _layout(x: np.ndarray) -> tuple[object, ...]:
    """What shards must share: the sample shape, and whether images are uint8 pixels."""
    return (x.shape[1:], "uint8") if x.dtype == np.uint8 and x.ndim > 2 else x.shape[1:]
