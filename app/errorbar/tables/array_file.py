"""Arrays in a local file, of which a reader takes a few items without loading the rest.

The file is read with `pread`, and not mapped, since the pages of a mapping would count as the reader's memory.
"""

import io
import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from errorbar.limits import MB
from errorbar.tables.unpacked import column_bytes

_PIECE_BYTES = 4 * MB
_READ_BYTES = MB // 4
_BEFORE, _AFTER = len(b'{"c":'), len(b"}\n")
"""A cell is stored as a line of NDJSON, whose value stands between so many other bytes."""
_LATEST = {"day": 9 * 10**7, "ms": 8 * 10**15, "us": 8 * 10**18}
"""Polars cannot write a time that lies further from 1970, as a database's `infinity` does."""


@dataclass(frozen=True)
class Place:
    start: int
    dtype: np.dtype[Any]
    length: int


@dataclass(frozen=True)
class ArrayWriter:
    file: IO[bytes]
    count: Callable[[int], None]
    """This is told how many bytes are about to be written."""
    places: dict[str, Place] = field(default_factory=dict)

    def add(self, name: str, pieces: Iterable[NDArray[Any]]) -> None:
        """Write one flat array, which comes in at least one piece."""
        start, length = self.file.tell(), 0
        for piece in pieces:
            self.count(piece.nbytes)
            self.file.write(np.ascontiguousarray(piece).view(np.uint8).data)
            length += len(piece)
        self.places[name] = Place(start, piece.dtype, length)

    def add_bytes(self, name: str, content: bytes) -> None:
        self.add(name, [np.frombuffer(content, np.uint8)])

    def add_cells(self, name: str, cells: pl.Series) -> None:
        """Write each cell of a column as JSON."""
        ends, size = [np.zeros(1, np.int64)], column_bytes(cells)
        self.count(size)

        def lines() -> Iterator[NDArray[np.uint8]]:
            step = max(1, _PIECE_BYTES * len(cells) // size)
            for rows in cells.rename("c").to_frame().iter_slices(step):
                written = io.BytesIO()
                rows.select(_writable(pl.col("c"), cells.dtype).alias("c")).write_ndjson(written)
                piece = np.frombuffer(written.getbuffer(), np.uint8)
                ends.append(ends[-1][-1] + np.flatnonzero(piece == ord("\n")) + 1)
                yield piece

        self.add(name, lines())
        self.add(f"{name}/ends", ends)


def _writable(cells: pl.Expr, dtype: object) -> pl.Expr:
    """Turn what JSON has no form for into what it has. Bytes become Base64, and a map the list of its entries."""
    match dtype:
        case pl.Binary():
            return cells.bin.encode("base64")
        case pl.BaseExtension():
            return _writable(cells.ext.storage(), dtype.ext_storage())
        case pl.Array():
            return _writable(cells.arr.to_list(), pl.List(dtype.inner))
        case pl.List():
            return cells.list.eval(_writable(pl.element(), dtype.inner))
        case pl.Map():
            return _writable(cells.map.entries(), pl.List(pl.Struct({"key": dtype.key, "value": dtype.value})))
        case pl.Struct() if dtype.fields:
            # The fields are numbered meanwhile, since Polars reads a name such as `*` as a pattern.
            numbered = cells.struct.rename_fields([str(place) for place in range(len(dtype.fields))])
            fields = [_writable(pl.field(str(at)), each.dtype).alias(str(at)) for at, each in enumerate(dtype.fields)]
            return numbered.struct.with_fields(fields).struct.rename_fields([each.name for each in dtype.fields])
        case pl.Date() | pl.Datetime() | pl.Duration() if most := _LATEST.get(getattr(dtype, "time_unit", "day")):
            return pl.when(cells.to_physical().is_between(-most, most)).then(cells)
    return cells


class OpenFile:
    """A file that is closed when nothing refers to it any longer, so a reader may finish after a cache has let go."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        weakref.finalize(self, os.close, descriptor)

    @property
    def size(self) -> int:
        return os.fstat(self._descriptor).st_size

    def read(self, start: int, size: int) -> bytes:
        return os.pread(self._descriptor, size, start)


@dataclass(frozen=True)
class Arrays:
    """What one `ArrayWriter` wrote."""

    file: OpenFile
    places: Mapping[str, Place]

    def read(self, name: str, start: int = 0, count: int | None = None) -> NDArray[Any]:
        place = self.places[name]
        size = place.dtype.itemsize
        count = place.length - start if count is None else count
        return np.frombuffer(self.file.read(place.start + start * size, count * size), place.dtype)

    def cell(self, name: str, row: int) -> Iterator[bytes]:
        """Yield a cell's JSON in pieces, since it may be of any length."""
        start, end = (self.places[name].start + each for each in self.read(f"{name}/ends", row, 2).tolist())
        for at in range(start + _BEFORE, end - _AFTER, _READ_BYTES):
            yield self.file.read(at, min(_READ_BYTES, end - _AFTER - at))
