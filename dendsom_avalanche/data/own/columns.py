"""Which of a table's columns is the label, the split, an identifier or a feature."""

import re
from collections import Counter
from typing import NamedTuple

from dendsom_avalanche.data.own.raw import ReadOptions
from dendsom_avalanche.errors import InputError, unknown

_LABELS = ("label", "labels", "class", "target")
# In a table sorted by class, the number of a row would give its class away.
_IDENTIFIER = re.compile(
    r"|#|idx|index|row|no\.?|nr\.?|(.*[ _.-])?(id|uuid)|id[ _.-].*|unnamed: \d+|__index_level_\d+__"
)
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")


class Columns(NamedTuple):
    label: int
    split: int | None
    features: list[int]
    remarks: list[str]


def label_candidates(header: list[str], options: ReadOptions) -> list[int]:
    """A column named y counts only if there is no better, and no column x makes it a coordinate."""
    names, ignored = list(map(_plain, header)), set(map(_plain, options.ignore_columns))
    choices = [_LABELS, () if "x" in names else ("y",)]
    for wanted in [(_plain(options.label_column),)] if options.label_column else choices:
        if found := [at for at, name in enumerate(names) if name in wanted and name not in ignored]:
            return found
    return []


def assign_columns(source: str, header: list[str], options: ReadOptions) -> Columns:
    label, names = _label(source, header, options), list(map(_plain, header))
    ignored = set(map(_plain, options.ignore_columns))
    if strangers := sorted(ignored - set(names)):
        raise unknown(f"column of {source} to ignore:", strangers[0], names[:50])
    if twins := [name for name, count in Counter(header).items() if count > 1 and name.strip()]:
        raise InputError(f"{source} has more than one column named {twins[0]!r}")
    others = [at for at, name in enumerate(names) if at != label and name not in ignored]
    split = next((at for at in others if names[at] == "split"), None)
    # One that is named like the label most likely spells it another way.
    unused = {at for at in others if _is_identifier(header[at]) or names[at] in _LABELS}
    features = [at for at in others if at != split and at not in unused]
    if not features:
        raise InputError(f"{source} has no columns of features")
    left_out = [header[at].strip() or f"the unnamed column {at + 1}" for at in sorted(unused)]
    remarks = [f"Not taken as features: {', '.join(left_out)}."] if unused else []
    return Columns(label, split, features, remarks)


def _label(source: str, header: list[str], options: ReadOptions) -> int:
    candidates, wanted = label_candidates(header, options), options.label_column
    if len(candidates) > 1:
        rivals = " and ".join(repr(header[at]) for at in candidates)
        raise InputError(
            f"{source} has the columns {rivals}; choose with --label-column, and drop the other "
            "with --ignore-column"
        )
    if candidates:
        return candidates[0]
    if wanted and re.fullmatch(r"-?[0-9]{1,9}", wanted):
        if not 1 <= abs(number := int(wanted)) <= len(header):
            raise InputError(f"{source} has the columns 1 to {len(header)}, and no column {number}")
        return number - 1 if number > 0 else len(header) + number
    if wanted:
        names = list(map(_plain, header))
        raise unknown(f"label column of {source}:", wanted, {*names[:50], *names[-1:]})
    shown = header if len(header) < 9 else [*header[:4], "...", *header[-3:]]
    raise InputError(
        f"{source} has no column named label, class, target or y; choose one with "
        f"--label-column. Its header row is: {', '.join(cell[:30] for cell in shown)}"
    )


def _is_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(_plain(_CAMEL_CASE.sub(" ", name))))


def _plain(name: str) -> str:
    return name.strip().casefold()
