"""The arrays of a request as one Parquet blob: a single row, with a list for each array, named by its place."""

import io
import json
from collections.abc import Mapping

import polars as pl

from errorbar.errors import Loc


def pack(columns: Mapping[Loc, pl.Series]) -> bytes:
    lists = {json.dumps(loc): pl.Series([values]) for loc, values in columns.items()}
    frame = pl.DataFrame(dict(sorted(lists.items())))
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression="lz4", statistics=False)
    return buffer.getvalue()


def unpack(parquet: bytes) -> dict[Loc, pl.Series]:
    return {tuple(json.loads(column.name)): column[0] for column in pl.read_parquet(io.BytesIO(parquet))}
