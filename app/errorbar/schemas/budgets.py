"""Budgets on the wire: a number of gates that share one confidence."""

from pydantic import Field

from errorbar.schemas.base import PathName, Request, Result

MAX_GATES = 1_000
"""No simulation has checked the bounds further into their tails than this many gates take them."""


class BudgetTerms(Request):
    """The first gate that names a budget in its project makes it, and fixes its `gates` and its `confidence`."""

    name: PathName
    gates: int = Field(ge=1, le=MAX_GATES)
    """How many different gates it allows. Each is judged at a confidence of 1 - (1 - `confidence`) / `gates`."""


class BudgetUse(Result):
    name: str
    gates: int
    used: int
    """How many of the gates are spent. Nothing refunds one."""


class Budget(BudgetUse):
    project: str
    confidence: float
    """All its gates together pass a false claim with a chance of at most 1 - `confidence`."""
