"""The `dendsom` command. Each command imports what it needs, so that `--help` is instant."""

import codecs
import io
import sys
from typing import Any

from dendsom_avalanche.cli.commands import app
from dendsom_avalanche.errors import InputError, one_line

_STAND_INS = {"±": "+", "≈": "~", "†": "*"}


def _in_ascii(error: Any) -> tuple[str, int]:
    """One character for each that the console lacks, so that tables stay aligned."""
    lacking = error.object[error.start : error.end]
    return "".join(_STAND_INS.get(character, "?") for character in lacking), error.end


def main() -> None:
    codecs.register_error("dendsom", _in_ascii)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="dendsom")
    try:
        app()
    except (InputError, OSError) as error:
        print(f"error: {one_line(error)}", file=sys.stderr)
        sys.exit(2)
