"""Messages and progress. They go to standard error, so that standard output has only results."""

from rich.console import Console

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.registry import installed

messages = Console(markup=False, emoji=False, highlight=False, stderr=True, soft_wrap=True)


def report_broken_plugins(strict: bool = False) -> None:
    for failure in installed().failures:
        if strict:
            raise InputError(failure)
        messages.print(f"warning: {failure}")
