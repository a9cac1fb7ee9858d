"""A file that a reader is handed: its bytes, JSON values or zip members, within the limits."""

import gzip
import io
import json
import sys
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, cast

from pentad.formats.json_list import ListReader
from pentad.formats.json_text import json_values
from pentad.model.errors import InputError, TooLargeError
from pentad.model.settings import MIB, Settings

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_HEAD_BYTES = 1 << 16
_BAD_ARCHIVE = (
    *(zipfile.BadZipFile, zlib.error, ZstdError, EOFError, OSError),
    *(NotImplementedError, RuntimeError, ValueError, OverflowError),
)


class InputFile:
    """Gzip is undone on the way. `records` can be gone through once."""

    def __init__(self, path: Path | str, settings: Settings, name: str | None = None) -> None:
        self.path = Path(path)
        self.name = name or str(path)  # what errors call it
        self.settings = settings
        self.limits = settings.limits
        if not self.path.is_file():
            what = "is not a plain file" if self.path.exists() else "does not exist"
            if self.path.is_dir():
                what = f"is a folder. Name the files in it, as in {Path(self.name, '*.jsonl')}"
            raise InputError(f"{self.name} {what}.")
        self.size = self.path.stat().st_size  # once gzip is undone
        self._check_size("the file", self.size, "file_bytes")
        with self._open() as stream:
            self.head = stream.read(_HEAD_BYTES)
            self.is_gzip = isinstance(stream, gzip.GzipFile)
            if self.is_gzip:
                # Seeking inflates and keeps nothing, so a bomb is refused before it is parsed.
                self.size = stream.seek(self.limits.decompressed_bytes) + len(stream.read(1))
                self.check_unpacked(self.size)
        self._encoding = json.detect_encoding(self.head)
        self._start = self.head.decode(self._encoding, "replace").lstrip()
        if not self._start and len(self.head) < _HEAD_BYTES:
            raise InputError(f"{self.name} is empty. Check the step that wrote it.")

    @property
    def stem(self) -> str:
        """The name without its folder, `.gz` and extension: the task of a one-run log."""
        return Path(Path(self.name).name.removesuffix(".gz")).stem

    @property
    def is_zip(self) -> bool:
        return self.head.startswith(b"PK\x03\x04")

    @property
    def is_json_list(self) -> bool:
        return self._start.startswith("[") and self._start[1:].lstrip()[:1] in '{[]"'

    @property
    def is_json(self) -> bool:
        """Whether it starts as JSON does. A title such as "[Draft] Results" does not."""
        return self.is_json_list or self._start.startswith("{") or not self._start

    @cached_property
    def first(self) -> dict[str, Any]:
        """The first of `records`, to recognise a format by. Empty if that is no JSON object."""
        value = self._peeked[0][1] if self._peeked else None
        return value if isinstance(value, dict) else {}

    def records(self) -> Iterator[tuple[str, Any]]:
        """Each JSON value with its place. A list at the top gives its items."""
        return chain(self._peeked, self._records)

    def content(self) -> bytes:
        """All the bytes, for a format that cannot be read a piece at a time."""
        self.check_held(self.size)
        with self._open() as stream:
            return stream.read(self.size)

    @cached_property
    def members(self) -> dict[str, int]:
        """The names and sizes in a zip archive. Empty for any other file."""
        if not self.is_zip:
            return {}
        with self._zip_errors():
            sizes = {info.filename: info.file_size for info in self._archive.infolist()}
        # The zip module reads no more of a member than the size that it declares.
        self.check_unpacked(sum(sizes.values()))
        self._check_size("a member", max(sizes.values(), default=0), "document_bytes")
        return sizes

    def member(self, name: str) -> bytes:
        with self._zip_errors(), self._archive.open(name) as stream:
            return stream.read(self.members[name] + 1)

    def json_member(self, name: str) -> Any:
        text = self.member(name).decode(errors="replace")
        return next(json_values(text, f"{self.name}, {name}", self.limits), None)

    @cached_property
    def _archive(self) -> zipfile.ZipFile:
        archive = zipfile.ZipFile(io.BytesIO(self.content()) if self.is_gzip else self.path)
        weakref.finalize(self, archive.close)
        return archive

    @contextmanager
    def _zip_errors(self) -> Iterator[None]:
        try:
            yield
        except _BAD_ARCHIVE as error:
            raise InputError(
                f"{self.name}: the zip archive is cut off or damaged ({error}). Copy it again."
            ) from None

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        try:
            with self.path.open("rb") as raw:
                if raw.peek(2).startswith(b"\x1f\x8b"):
                    yield cast("IO[bytes]", gzip.GzipFile(fileobj=raw))
                else:
                    yield raw
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise InputError(
                f"{self.name}: the gzip data is cut off or damaged ({error}). Copy it again."
            ) from None
        except OSError as error:
            raise InputError(f"{self.name} cannot be read: {error.strerror}.") from None

    @cached_property
    def _peeked(self) -> list[tuple[str, Any]]:
        return list(islice(self._records, 1))

    @cached_property
    def _records(self) -> Iterator[tuple[str, Any]]:
        return self._read_records() if self.is_json else iter(())

    def _read_records(self) -> Iterator[tuple[str, Any]]:
        if self.is_json_list and self.size > self.limits.document_bytes // 16:
            items = ListReader(self._pieces(), self.name, self.limits, self.check_held).items()
            yield from ((f"{self.name}, item {n}", item) for n, item in enumerate(items, 1))
            return
        count = 0
        for where, text, number in self._documents(self._lines()):
            for value in json_values(text, self.name, self.limits, number):
                if where and not isinstance(value, list):
                    yield where, value
                    continue
                for item in value if isinstance(value, list) else [value]:
                    count += 1
                    yield f"{self.name}, item {count}", item

    def _documents(self, lines: Iterator[tuple[int, str]]) -> Iterator[tuple[str | None, str, int]]:
        """Each line of JSON Lines, with its place; or else the whole text."""
        opening = list(islice(((n, line) for n, line in lines if not line.isspace()), 1))
        if not opening:
            return
        number, line = opening[0]
        if line.lstrip().startswith("{") and line.rstrip().endswith("}"):
            for number, line in chain([opening.pop()], lines):
                yield f"{self.name}, line {number}", line, number
            return
        self.check_held(self.size)
        rest = (
            "".join(line for _, line in some)
            for some in iter(lambda: list(islice(lines, 4096)), [])
        )
        yield None, "".join([line, *rest]), number

    def _lines(self) -> Iterator[tuple[int, str]]:
        number, held, size = 1, [], 0
        for piece in self._pieces(by_line=True):
            size += len(piece) if piece.isascii() else len(piece.encode())
            self.check_held(size, f", line {number}")
            held.append(piece)
            if piece.endswith("\n"):
                line, held, size = "".join(held), [], 0
                yield number, line
                number += 1
        if held:
            line, held = "".join(held), []
            yield number, line

    def _pieces(self, *, by_line: bool = False) -> Iterator[str]:
        """None is long, so that a long line is refused before all of it is read."""
        number, longest = 1, min(MIB, self.limits.document_bytes)
        with (
            self._open() as stream,
            # Bytes that do not decode are let through, so that their line can be named.
            io.TextIOWrapper(stream, self._encoding, "surrogateescape") as text,
        ):
            try:
                while piece := text.readline(longest) if by_line else text.read(longest):
                    if not piece.isascii():
                        piece.encode()
                    number += piece.endswith("\n") if by_line else piece.count("\n")
                    yield piece
            except UnicodeError as error:
                if isinstance(error, UnicodeEncodeError):
                    number += error.object.count("\n", 0, error.start)
                raise InputError(
                    f"{self.name}, line {number}: the text is not UTF-8, or is cut off within a "
                    "character. Save JSON as UTF-8."
                ) from None

    def check_held(self, size: int, place: str = "") -> None:
        self._check_size("the part that must be read at once", size, "document_bytes", place)

    def check_unpacked(self, size: int) -> None:
        self._check_size("decompressed, it", size, "decompressed_bytes")

    def _check_size(self, what: str, size: int, limit: str, place: str = "") -> None:
        most = getattr(self.limits, limit)
        if size > most:
            raise TooLargeError(
                f"{self.name}{place}: {what} is over the limit of {most:,} bytes. "
                f"Split it, or raise limits.{limit} in pentad.toml"
                " (for an upload, server.body_bytes too)."
            )
