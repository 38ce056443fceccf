"""Progress on a terminal. Work that ends quickly shows none, and never loads Rich."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import RLock, Timer

lazy from rich.console import Console
lazy from rich.progress import (
    BarColumn,
    Progress,
    SpinnerColumn,
    TaskID,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
)

from oddsmith.progress import Advance

DELAY = 0.5


@dataclass(eq=False)
class _Task:
    description: str
    total: int | None
    done: int = 0
    bar: TaskID | None = None

    @property
    def count(self) -> str:
        return f"{self.done:,}" if self.done else ""


class TerminalProgress:
    """A bar on standard error for each task that outlasts `delay` seconds."""

    def __init__(self, delay: float = DELAY) -> None:
        self._delay = delay
        self._lock = RLock()
        self._display: Progress | None = None

    @contextmanager
    def __call__(self, description: str, total: int | None, /) -> Iterator[Advance]:
        task = _Task(description, total)

        def advance(steps: int = 1, /) -> None:
            with self._lock:
                task.done += steps
                if self._display is not None and task.bar is not None:
                    self._display.update(task.bar, completed=task.done, count=task.count)

        timer = Timer(self._delay, self._show, [task])
        timer.daemon = True
        timer.start()
        try:
            yield advance
        finally:
            timer.cancel()
            timer.join()
            self._hide(task)

    def _show(self, task: _Task) -> None:
        with self._lock:
            if self._display is None:
                self._display = Progress(
                    SpinnerColumn(),
                    TextColumn("{task.description}", markup=False),
                    BarColumn(),
                    TaskProgressColumn(text_format_no_percentage="{task.fields[count]}"),
                    TimeElapsedColumn(),
                    console=Console(stderr=True),
                    transient=True,
                    redirect_stdout=False,
                )
                self._display.start()
            task.bar = self._display.add_task(task.description, total=task.total, completed=task.done, count=task.count)

    def _hide(self, task: _Task) -> None:
        with self._lock:
            if self._display is not None and task.bar is not None:
                self._display.remove_task(task.bar)
                task.bar = None
                if not self._display.tasks:
                    self._display.stop()
                    self._display = None
