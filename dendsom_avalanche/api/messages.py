"""Messages and progress. They go to standard error, so that standard output has only results."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.registry import installed

_LOG_SECONDS = 30  # Between progress messages, when the output is not a terminal.

messages = Console(markup=False, emoji=False, highlight=False, stderr=True, soft_wrap=True)


def report_broken_plugins(strict: bool = False) -> None:
    for failure in installed().failures:
        if strict:
            raise InputError(failure)
        messages.print(f"warning: {failure}")


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a terminal's bar, or writes a line now and then to a log."""
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    bar = Progress(*columns, console=messages, transient=True, redirect_stdout=False)
    with bar if messages.is_interactive else nullcontext():
        task, last_logged = bar.add_task(title, total=total), time.monotonic()

        def advance(count: int) -> None:
            nonlocal last_logged
            bar.advance(task, count)
            if not messages.is_interactive and time.monotonic() > last_logged + _LOG_SECONDS:
                messages.print(f"{title}: {bar.tasks[0].completed:,.0f} of {total:,} done.")
                last_logged = time.monotonic()

        yield advance
