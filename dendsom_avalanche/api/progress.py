"""Shows progress: as a bar on a terminal, and as a line now and then in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Group
from rich.live import Live
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.text import Text

from dendsom_avalanche.api.messages import messages
from dendsom_avalanche.runner.attempt import LOG_SECONDS

_MAX_LINES = 8


class ProgressDisplay:
    """How many things are done, and a line for each that is under way."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._is_live = self._has_begun = False

    @contextmanager
    def showing(self, title: str, total: int, live: bool = True) -> Iterator[None]:
        """Without `live`, even a terminal gets lines, which leave it free for a debugger."""
        columns = "{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
        self._bar = Progress(*columns, console=messages, speed_estimate_period=float("inf"))
        self._task, self._next_line = self._bar.add_task(title, total=total), _later()
        self._is_live, self._lines = live and messages.is_interactive, []
        display = Live(console=messages, transient=True, get_renderable=self._render)
        with display if self._is_live else nullcontext():
            yield

    def advance(self, count: int = 1) -> None:
        self._bar.advance(self._task, count)
        self.show([])

    def show(self, lines: list[str]) -> None:
        more = [f"and {len(lines) - _MAX_LINES:,} more"] if len(lines) > _MAX_LINES else []
        self._lines = [f"  {line}" for line in lines[:_MAX_LINES] + more]
        self._has_begun = self._has_begun or bool(lines or self._bar.tasks[0].completed)
        if not self._is_live and time.monotonic() > self._next_line:
            task, self._next_line = self._bar.tasks[0], _later()
            summary = f"{task.description}: {task.completed:,.0f} of {task.total:,.0f} done."
            messages.print(summary, *self._lines, sep="\n")

    def _render(self) -> Group:
        shown = self._lines if self._has_begun else ["  loading libraries"]
        lines = (Text(line, no_wrap=True, overflow="ellipsis") for line in shown)
        return Group(self._bar, *lines)


def _later() -> float:
    return time.monotonic() + LOG_SECONDS
