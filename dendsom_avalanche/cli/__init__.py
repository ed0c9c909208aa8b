"""The `dendsom` command. Each command imports what it needs, so that `--help` is instant."""

import codecs
import io
import sys
from typing import Any

from dendsom_avalanche.cli.commands import app
from dendsom_avalanche.errors import InputError, one_line

_ASCII_FALLBACKS = {"±": "+", "≈": "~", "†": "*"}


def _replace_unencodable(error: Any) -> tuple[str, int]:
    """Replace each character that cannot be encoded by one other, so tables stay aligned."""
    unencodable = error.object[error.start : error.end]
    return "".join(_ASCII_FALLBACKS.get(character, "?") for character in unencodable), error.end


def main() -> None:
    codecs.register_error("dendsom", _replace_unencodable)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="dendsom")
    try:
        app()
    except (InputError, OSError) as error:
        print(f"error: {one_line(error)}", file=sys.stderr)
        sys.exit(2)
