"""Which of a table's columns is what."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from dendsom_avalanche.data.own.found import SPLITS, Reading
from dendsom_avalanche.errors import InputError, unknown

_LABELS = ("label", "labels", "class", "target")
# In a table sorted by class, the number of a row would give its class away.
_ROW_NUMBERS = re.compile(r"|#|id|idx|index|row|.*[ _]id|unnamed: \d+|__index_level_\d+__")


class Columns(NamedTuple):
    names: list[str]
    label: int
    split: int | None
    features: list[int]
    remarks: list[str]


def label_candidates(header: list[str], reading: Reading) -> list[int]:
    """A column named y counts only if there is no better, and none named x makes it a place."""
    names, ignored = list(map(_plain, header)), set(map(_plain, reading.ignore_columns))
    choices = [_LABELS, () if "x" in names else ("y",)]
    for wanted in [(_plain(reading.label_column),)] if reading.label_column else choices:
        if found := [at for at, name in enumerate(names) if name in wanted and name not in ignored]:
            return found
    return []


def assign_columns(path: Path, header: list[str], reading: Reading) -> Columns:
    names, candidates = list(map(_plain, header)), label_candidates(header, reading)
    if not candidates:
        if reading.label_column:
            raise unknown(
                f"label column of {path}:", reading.label_column, {*names[:50], *names[-1:]}
            )
        shown = header if len(header) < 9 else [*header[:4], "...", *header[-3:]]
        raise InputError(
            f"{path} has no column named label, class, target or y; choose one with "
            f"--label-column. Its header row is: {', '.join(cell[:30] for cell in shown)}"
        )
    if len(candidates) > 1:
        rivals = " and ".join(repr(header[at]) for at in candidates)
        raise InputError(
            f"{path} has the columns {rivals}; choose with --label-column, and drop the other "
            "with --ignore-column"
        )
    [label], ignored = candidates, set(map(_plain, reading.ignore_columns))
    if strangers := sorted(ignored - set(names)):
        raise unknown(f"column of {path} to ignore:", strangers[0], names[:50])
    if twins := [name for name, count in Counter(header).items() if count > 1 and name.strip()]:
        raise InputError(f"{path} has more than one column named {twins[0]!r}")
    others = [at for at, name in enumerate(names) if at != label and name not in ignored]
    split = next((at for at in others if names[at] == "split"), None)
    # One that is named like the label most likely spells it another way.
    idle = {at for at in others if _ROW_NUMBERS.fullmatch(names[at]) or names[at] in _LABELS}
    features = [at for at in others if at != split and at not in idle]
    if not features:
        raise InputError(f"{path} has no columns of features")
    left_out = [header[at].strip() or f"the unnamed column {at + 1}" for at in sorted(idle)]
    remarks = [f"Not taken as features: {', '.join(left_out)}."] if idle else []
    return Columns([names[at] for at in features], label, split, features, remarks)


def split_named(text: str, place: str) -> str:
    if _plain(text) not in SPLITS:
        raise InputError(f"{place}: the split is {text!r}, not train, validation or test")
    return SPLITS[_plain(text)]


def _plain(name: str) -> str:
    return name.strip().casefold()
