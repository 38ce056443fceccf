"""Progress of long work. Low layers announce tasks; whoever installed a reporter shows them.

    with task("Profiling", total=len(terms)) as advance:
        for term in terms:
            ...
            advance()

With no reporter, which is the default, this does nothing.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Protocol


class Advance(Protocol):
    """Marks some steps of a task as done. It may be called from any thread."""

    def __call__(self, steps: int = 1, /) -> None: ...


class Reporter(Protocol):
    """Shows one task for as long as its context lasts."""

    def __call__(self, description: str, total: int | None, /) -> AbstractContextManager[Advance]: ...


_reporter: ContextVar[Reporter | None] = ContextVar("reporter", default=None)


def _ignore(steps: int = 1, /) -> None:
    pass


def task(description: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Announce a task of `total` steps, or of unknown length."""
    reporter = _reporter.get()
    return nullcontext(_ignore) if reporter is None else reporter(description, total)


@contextmanager
def reporting(reporter: Reporter | None) -> Iterator[None]:
    """Send the tasks announced inside to `reporter`. None silences them, as the refits of a bootstrap should be."""
    token = _reporter.set(reporter)
    try:
        yield
    finally:
        _reporter.reset(token)
