"""The columns that a model learns from, as one matrix."""

from dataclasses import dataclass, replace
from typing import Self

from errorbar.stats.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Features:
    values: Floats
    """Rows by columns, in C order. NaN is a missing value; a text column holds codes into its `categories`."""
    names: tuple[str, ...]
    categories: tuple[tuple[str, ...] | None, ...]
    """For each column, its sorted categories, or `None` where it is numeric."""

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Ints) -> Self:
        return replace(self, values=self.values[rows])
