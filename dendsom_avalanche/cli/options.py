"""The flags that several commands share, and the parsing of their values."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from dendsom_avalanche.errors import InputError

Strict = Annotated[bool, Option("--strict", help="Stop if any plugin fails to load.")]
DataDir = Annotated[
    Path | None, Option(help="Public datasets. Default: $DENDSOM_DATA, or ~/.cache/dendsom.")
]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="[METHOD.]NAME=VALUE", help="Set a parameter of the methods."),
]


def repeated(help_text: str, metavar: str = "NAME") -> Any:
    return Option(metavar=metavar, help=f"{help_text} Repeat it for several.")


Plugins = Annotated[list[str] | None, repeated("Load a plugin without installing it.", "FILE.py")]


def parse_overrides(assignments: list[str] | None) -> dict[str, Any]:
    overrides: dict[str, Any] = {}
    for name, value in map(parse_assignment, assignments or []):
        if overrides.setdefault(name, value) != value:
            raise InputError(
                f"--set gives {name} both {overrides[name]!r} and {value!r}; to try several "
                f"values, use --sweep {name}=A,B or a grid in a suite file"
            )
    return overrides


def parse_assignment(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set takes NAME=VALUE, not {text!r}")
    return name.strip(), parse_value(value.strip())


def parse_values(flag: str, text: str) -> tuple[str, list[Any]]:
    name, equals, values = text.partition("=")
    if not equals or not values.strip():
        raise InputError(f"{flag} takes NAME=A,B,..., not {text!r}")
    listed = parse_value(f"[{values}]")
    return name.strip(), listed if isinstance(listed, list) else [
        parse_value(v.strip()) for v in values.split(",")
    ]


def parse_list_or_value(text: str) -> Any:
    """A list needs neither brackets nor quotes."""
    if isinstance(value := parse_value(text), list) or "," not in text:
        return value
    labels = [label.strip() for label in text.strip("[]").split(",")]
    return [int(label) if re.fullmatch("0|-?[1-9][0-9]*", label) else label for label in labels]


def parse_value(text: str) -> Any:
    """A value as a suite file would write it, where a plain word needs no quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text
