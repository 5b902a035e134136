"""Finds the kinds of run."""

from functools import cache
from typing import TYPE_CHECKING, Any

from errorbar.discovery import modules_of
from errorbar.runs import kinds

if TYPE_CHECKING:
    from errorbar.runs.kind import RunKind


@cache
def _by_name() -> dict[str, "RunKind[Any]"]:
    return {module.KIND.name: module.KIND for module in modules_of(kinds)}


def kind_named(name: str) -> "RunKind[Any]":
    return _by_name()[name]


def all_kinds() -> list["RunKind[Any]"]:
    """Evaluations first: they are what a new reader of /docs is looking for."""
    return sorted(_by_name().values(), key=lambda kind: kind.name != "evaluation")
