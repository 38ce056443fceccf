"""Whether a table is read whole or streamed."""

from collections.abc import Callable, Iterable
from pathlib import Path

lazy import psutil

from oddsmith.tables.table import Table

_SMALL_FILES = 1 << 20
_SMALL_TABLE = 128 << 20
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def default_memory() -> int:
    """Half of what is free, on the machine and in this process's container."""
    free = int(psutil.virtual_memory().available)
    if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        free = min(free, int(limit) - psutil.Process().memory_info().rss)
    return max(free // 2, _SMALL_TABLE)


def exceeds_memory(table: Table, names: Callable[[], Iterable[str]], memory: int | None) -> bool:
    """Whether the named columns need more than `memory` bytes. The cheap questions come first."""
    if memory is None and (table.in_memory or 0 < sum(path.stat().st_size for path in table.paths) < _SMALL_FILES):
        return False
    most = table.estimate_bytes(table.names)
    if most <= (memory or _SMALL_TABLE):
        return False
    return most * len(list(names())) > (memory or default_memory()) * len(table.names)
