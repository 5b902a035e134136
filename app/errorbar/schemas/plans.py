"""Split plans: our splits for a caller who trains elsewhere."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from errorbar.schemas.base import InProject, Result, StoredInProject, Text
from errorbar.schemas.methods import AutoMethod, ChosenMethod, Method
from errorbar.schemas.nested import NestedColumnRef
from errorbar.schemas.rows import RowRoles


class SplitPlanRequest(RowRoles, InProject):
    """The same data, `method` and `seed` give the splits that a resampling would make, so the two can be compared."""

    labels: NestedColumnRef
    method: Method = AutoMethod()
    seed: int = Field(0, ge=0, lt=2**63)
    name: Text | None = None


class SplitPlan(StoredInProject):
    id: str
    name: str | None
    created_at: datetime
    n: int
    classes: list[str]
    method: Annotated[ChosenMethod, Field(discriminator="type")]
    method_reason: str | None
    """Why `auto` chose the method."""
    seed: int
    splits: int
    """How many models to train."""
    sha256: str
    """The `splits` hash in the provenance of any resampling with these splits."""


class PlannedSplit(Result):
    """Row numbers count from 0 in the data as it was given. A bootstrap lists some more than once."""

    split: int
    role: Literal["estimate", "interval", "all_rows"]
    """What the split is for. Treat all alike: fit on `train`, and predict each entry of `test`."""
    train: list[int]
    test: list[int]
