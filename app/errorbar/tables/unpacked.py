"""How many bytes packed cells take once they are unpacked, found without unpacking them."""

import re

import polars as pl

CELL_BYTES = 8
COLUMN_BYTES = 4096
"""A column costs about as much to handle as this many bytes of cells, however short it is."""
LONG_CELLS = "errorbar.long_cell_bytes"
"""The key, in the Parquet metadata, of the bytes in a table's text and lists. Only a table with long cells has it."""

_PARQUET, _ARROW_STREAM = b"PAR1", b"\xff\xff\xff\xff"
_LZ4_FRAME = re.compile(b"\x04\x22\x4d\x18")
"""In an Arrow stream each compressed buffer starts with these bytes, and the eight before them are its full length."""


def content_bytes(cells: pl.Series) -> int:
    """Count the bytes in a column's text and lists, as if each cell had a copy of its own.

    Polars' own estimate counts a repeated value once, but casting the column or writing it out copies every cell.
    """
    cells = cells.alias("")  # Polars would read a name such as `^x$` as a pattern
    match cells.dtype:
        case pl.String():
            return _total(cells.str.len_bytes())
        case pl.Binary():
            return _total(cells.bin.size())
        case pl.Categorical() | pl.Enum():
            return content_bytes(cells.cast(pl.String))
        case pl.List() | pl.Array():
            return column_bytes(cells.explode(empty_as_null=False, keep_nulls=False))
        case pl.Map():
            return content_bytes(cells.map.entries())
        case pl.BaseExtension():
            return content_bytes(cells.ext.storage())
        case pl.Struct():
            return sum(map(column_bytes, cells.struct.unnest()))
    return 0


def _total(lengths: pl.Series) -> int:
    return int(lengths.cast(pl.UInt64).sum())  # a sum of 32-bit lengths would wrap round at 4 GB


def column_bytes(cells: pl.Series) -> int:
    return CELL_BYTES * len(cells) + content_bytes(cells)


def cell_count(cells: pl.Series) -> int:
    """Count a column's cells, where each element of a list, a struct or a map is one, and no row is less than one."""
    match cells.dtype:
        case pl.List() | pl.Array():
            return max(len(cells), cell_count(cells.explode(empty_as_null=False, keep_nulls=False)))
        case pl.Map():
            return cell_count(cells.map.entries())
        case pl.BaseExtension():
            return cell_count(cells.ext.storage())
        case pl.Struct():
            return max(len(cells), sum(map(cell_count, cells.struct.unnest())))
    return len(cells)


def unpacked_bytes(blob: bytes) -> int:
    """Estimate the size of the table in a Parquet file or an Arrow stream. Any other blob has its own length."""
    if blob.startswith(_PARQUET):
        scan = pl.scan_parquet(blob)
        cells = int(scan.select(pl.len()).collect().item()) * len(scan.collect_schema())
        return CELL_BYTES * cells + int(pl.read_parquet_metadata(blob).get(LONG_CELLS, 0))
    if blob.startswith(_ARROW_STREAM):
        starts = (frame.start() for frame in _LZ4_FRAME.finditer(blob))
        return max(len(blob), sum(int.from_bytes(blob[start - 8 : start], "little") for start in starts))
    return len(blob)
