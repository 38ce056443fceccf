"""Writing a file all at once or not at all."""

import importlib.util
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from oddsmith.errors import OddsmithError

type PathLike = str | os.PathLike[str]


@contextmanager
def atomic_path(path: PathLike, *, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yield a temporary path with the same ending, which becomes `path` only if the block ends well.

    Writing over one of `inputs` is refused.
    """
    target = Path(os.path.realpath(Path(path).expanduser()))
    temporary = target.parent / f".{os.urandom(6).hex()}{target.suffix}"
    try:
        exists = target.exists()
        if exists and not target.is_file():
            raise OddsmithError(f'Cannot write "{path}": it is a folder or a device. Give the name of a file.')
        if exists and any(Path(source).exists() and target.samefile(source) for source in inputs):
            raise OddsmithError(f'"{path}" is also an input, and writing would destroy it. Choose another name.')
        # A private file stays private, also while its successor is being written.
        temporary.touch(mode=target.stat().st_mode & 0o777 | 0o600 if exists else 0o666, exist_ok=False)
        try:
            yield temporary
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise OddsmithError(
            f'Cannot write "{path}": {error.strerror or error}. Check that its folder exists, is writable and has room.'
        ) from error


def require_extra(module: str, extra: str, purpose: str) -> None:
    """Stop, with the command that installs it, if an optional library is absent."""
    if importlib.util.find_spec(module) is None:
        raise OddsmithError(f'{purpose} needs {module}. Install it with: pip install "oddsmith[{extra}]"')
