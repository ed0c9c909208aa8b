"""Finds the role of each of a table's columns, such as the label, the split or a feature."""

import re
from collections import Counter
from typing import NamedTuple

from dendsom_avalanche.data.own.raw import ReadOptions
from dendsom_avalanche.errors import InputError, unknown

_LABEL_NAMES = ("label", "labels", "class", "target")
# In a table sorted by class, a row number would leak the label.
_IDENTIFIER = re.compile(
    r"|#|idx|index|row|no\.?|nr\.?|(.*[ _.-])?(id|uuid)|id[ _.-].*|unnamed: \d+|__index_level_\d+__"
)
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")


class Columns(NamedTuple):
    label: int
    split: int | None
    domain: int | None
    text: int | None
    features: list[int]
    remarks: list[str]


def label_candidates(header: list[str], options: ReadOptions) -> list[int]:
    """The columns that may be the label. "y" is the fallback, unless "x" makes it a coordinate."""
    names, ignored = list(map(_normalize, header)), set(map(_normalize, options.ignore_columns))
    choices = [_LABEL_NAMES, () if "x" in names else ("y",)]
    for requested in [(_normalize(options.label_column),)] if options.label_column else choices:
        if matches := [i for i, n in enumerate(names) if n in requested and n not in ignored]:
            return matches
    return []


def assign_columns(source: str, header: list[str], options: ReadOptions) -> Columns:
    label, names = _label_column(source, header, options), list(map(_normalize, header))
    ignored = set(map(_normalize, options.ignore_columns))
    if missing := sorted(ignored - set(names)):
        raise unknown(f"column of {source} to ignore:", missing[0], names[:50])
    if duplicates := [name for name, n in Counter(header).items() if n > 1 and name.strip()]:
        raise InputError(f"{source} has more than one column named {duplicates[0]!r}")
    others = [index for index, name in enumerate(names) if index != label and name not in ignored]
    domain = _find_column(f"--domain-column of {source}:", options.domain_column, names, others)
    others = [index for index in others if index != domain]
    text = _find_column(f"--text-column of {source}:", options.text_column, names, others)
    split = next((index for index in others if names[index] == "split"), None)
    # A second column with a name such as "target" is probably the label in another encoding.
    unused = {i for i in others if _is_identifier(header[i]) or names[i] in _LABEL_NAMES} - {text}
    features = [index for index in others if index != split and index not in unused]
    if not features:
        raise InputError(f"{source} has no columns of features")
    left_out = [header[i].strip() or f"the unnamed column {i + 1}" for i in sorted(unused)]
    remarks = [f"Not taken as features: {', '.join(left_out)}."] if unused else []
    return Columns(label, split, domain, text, features, remarks)


def _label_column(source: str, header: list[str], options: ReadOptions) -> int:
    candidates, requested = label_candidates(header, options), options.label_column
    if len(candidates) > 1:
        listed = " and ".join(repr(header[index]) for index in candidates)
        raise InputError(
            f"{source} has the columns {listed}; choose with --label-column, and drop the other "
            "with --ignore-column"
        )
    if candidates:
        return candidates[0]
    if requested and re.fullmatch(r"-?[0-9]{1,9}", requested):
        if not 1 <= abs(number := int(requested)) <= len(header):
            raise InputError(f"{source} has the columns 1 to {len(header)}, and no column {number}")
        return number - 1 if number > 0 else len(header) + number
    if requested:
        names = list(map(_normalize, header))
        raise unknown(f"label column of {source}:", requested, {*names[:50], *names[-1:]})
    shown = header if len(header) < 9 else [*header[:4], "...", *header[-3:]]
    raise InputError(
        f"{source} has no column named label, class, target or y; choose one with "
        f"--label-column. Its header row is: {', '.join(cell[:30] for cell in shown)}"
    )


def _find_column(option: str, name: str | None, names: list[str], free: list[int]) -> int | None:
    """The column by its name, or by its number from 1, among those that are `free`."""
    if name is None:
        return None
    requested = _normalize(name)
    by_name = [index for index in free if names[index] == requested]
    if matches := by_name or [index for index in free if str(index + 1) == requested]:
        return matches[0]
    raise unknown(option, name, [names[index] for index in {*free[:50], *free[-1:]}])


def _is_identifier(name: str) -> bool:
    if name == "NO":  # Nitric oxide. If it numbers the rows, `identifier_columns` finds it.
        return False
    return bool(_IDENTIFIER.fullmatch(_normalize(_CAMEL_CASE.sub(" ", name))))


def _normalize(name: str) -> str:
    return name.strip().removeprefix("# ").casefold()  # `np.savetxt` starts its header so.
