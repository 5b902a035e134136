"""The sizes past which input is refused."""

from dataclasses import dataclass

MB = 1024 * 1024
IN_MEMORY_BYTES = MB // 2
"""The API process keeps a body or an answer of up to this size in memory, and a larger one in a temporary file."""
LAST_HEADER_ROW = 1000
"""A file's header is never looked for below this row."""
MOST_FOOTER_ROWS = 1000


@dataclass(frozen=True)
class Limits:
    """Each field is set by the variable of its name, such as `ERRORBAR_MAX_ROWS`."""

    max_body_bytes: int = 128 * MB
    max_file_bytes: int = 512 * MB
    max_rows: int = 20_000_000
    max_cells: int = 200_000_000
    max_columns: int = 20_000
    max_classes: int = 2_000
    max_replicates: int = 100_000
    max_splits: int = 1_000_000
    max_slices: int = 1_000
    max_waiting_ids: int = 50_000_000
    max_open_windows: int = 25_000
