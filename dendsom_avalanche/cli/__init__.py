"""The `dendsom` command. Each command imports what it needs, so that `--help` is instant."""

import sys

from dendsom_avalanche.cli.commands import app
from dendsom_avalanche.errors import InputError, one_line


def main() -> None:
    try:
        app()
    except (InputError, OSError) as error:
        print(f"error: {one_line(error)}", file=sys.stderr)
        sys.exit(2)
