"""The bytes behind a file or standard input, and their text in blocks of whole rows."""

import codecs
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self
lazy import gzip

lazy import chardet

from oddsmith.errors import OddsmithError
from oddsmith.tables.options import MAX_CELL, MAX_LINE
from oddsmith.tables.terminal import quoted

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5", "cp1252"]
_EVIDENCE = 1 << 20
# The last block is at least this long, so that it holds all of a footer.
_TAIL = 1 << 12


@dataclass(frozen=True, slots=True)
class Source:
    """Bytes that can be read again: a file, or what came down a pipe."""

    label: str
    content: Path | bytes
    stamp: tuple[int, int] = (0, 0)  # the file's size and time of change

    @classmethod
    def from_path(cls, path: Path) -> Self:
        label = f"The file {quoted(path)}"
        with _reading(label):
            if path.is_fifo():
                return cls(label, path.read_bytes())
            stamp = _stamp(path)
            if not path.is_file():
                raise OddsmithError(f'{quoted(path)} is not a file. Name a file, or several as in "folder/*.csv".')
            return cls(label, path.absolute(), stamp)

    @classmethod
    def from_stdin(cls) -> Self:
        if sys.stdin is None or sys.stdin.isatty():
            raise OddsmithError('Nothing is piped to standard input. Pipe a table in, or name a file in place of "-".')
        return cls("Standard input", sys.stdin.buffer.read())

    def check(self) -> None:
        with _reading(self.label):
            if isinstance(self.content, Path) and _stamp(self.content) != self.stamp:
                raise OddsmithError(f"{self.label} changed while it was being read. Try again once it is complete.")

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The bytes, unpacked if they are gzipped."""
        self.check()
        content = self.content
        with _reading(self.label), content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as raw:
            packed = raw.read(2) == b"\x1f\x8b"
            raw.seek(0)
            stream: Any = gzip.GzipFile(fileobj=raw) if packed else raw
            yield stream
        self.check()

    def start(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def estimate_size(self) -> int:
        """About how many bytes there are, once unpacked."""
        stored = len(self.content) if isinstance(self.content, bytes) else self.stamp[0]
        with self.open() as stream:
            unpacked = len(stream.read(4 * _EVIDENCE))
            return stored * unpacked // max(getattr(stream, "fileobj", stream).tell(), 1)


class Text:
    """A source's text."""

    def __init__(self, source: Source, encoding: str | None):
        # The extra byte tells chardet that its evidence may end in the middle of a character.
        start = source.start(_EVIDENCE + 1)
        encoding = encoding or chardet.detect(start, max_bytes=_EVIDENCE, include_encodings=_ENCODINGS)["encoding"]
        if encoding is None:
            raise OddsmithError(f"{source.label} is not text. Save it as CSV, xlsx or Parquet, or give its encoding.")
        self.source, self.encoding = source, codecs.lookup(encoding).name.replace("ascii", "utf-8")
        # Polars takes such bytes as they are.
        self._ready = self.encoding in ("utf-8", "utf-8-sig") and not re.search(b"\r[^\n]", start[: 1 << 16])

    def head(self, count: int) -> list[str]:
        """The first lines, fewer if they are very long."""
        lines: list[str] = []
        size = 0
        with self._open(decoded=True) as stream:
            while len(lines) < count and (size < _EVIDENCE or len(lines) < 3) and (line := self._line(stream)):
                lines.append(line if lines else line.removeprefix("\ufeff"))
                size += len(line)
        return lines

    def blocks(self, skip: int, size: int) -> Iterator[tuple[bytes, bool]]:
        """UTF-8 blocks of whole rows, after `skip` lines, each with whether it is the last."""
        with self._open(decoded=not self._ready) as stream:
            for _ in range(skip):
                self._line(stream)
            block = self._rows(stream, max(size, _TAIL))
            while len(later := self._rows(stream, max(size, _TAIL))) >= _TAIL:
                yield block, False
                block = later
        yield block + later, True

    def _rows(self, stream: IO[Any], size: int) -> bytes:
        block = _utf8(stream.read(size)) + _utf8(self._line(stream))
        if b'"' not in block or block.count(b'"') % 2 == 0:
            return block
        # A quoted cell is open. Read on to its end; a quote that never closes is a stray one.
        lines, added = [block], 0
        while added < 4 * MAX_CELL and (line := _utf8(self._line(stream))):
            lines.append(line)
            added += len(line)
            if line.count(b'"') % 2:
                break
        return b"".join(lines)

    def _line[Line: (str, bytes)](self, stream: IO[Line]) -> Line:
        line = stream.readline(MAX_LINE)
        if len(line) == MAX_LINE:
            raise OddsmithError(
                f"{self.source.label} has a line longer than the limit of {MAX_LINE:,} characters. "
                "Check that it is a table, with a line per row."
            )
        return line

    @contextmanager
    def _open(self, *, decoded: bool) -> Iterator[IO[Any]]:
        with self.source.open() as stream:
            try:
                yield io.TextIOWrapper(stream, self.encoding) if decoded else stream
            except UnicodeError as error:
                raise self.undecodable() from error

    def undecodable(self) -> OddsmithError:
        return OddsmithError(
            f"{self.source.label} is not {self.encoding} throughout. "
            'Give its encoding, such as encoding="cp1252" or encoding="gbk".'
        )


def _utf8(text: str | bytes) -> bytes:
    return text.encode() if isinstance(text, str) else text


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


@contextmanager
def _reading(label: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise OddsmithError(f"{label} does not exist. Check its name and its folder.") from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise OddsmithError(f"{label} cannot be read ({cause}). Check that it is whole and readable.") from error
