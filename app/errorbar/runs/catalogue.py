"""Finds the kinds of run."""

import importlib
import pkgutil
from functools import cache
from typing import TYPE_CHECKING, Any

from errorbar.runs import kinds as package

if TYPE_CHECKING:
    from errorbar.runs.kind import RunKind


@cache
def kind_names() -> tuple[str, ...]:
    """A kind's module bears its name, so a worker imports only the kinds that it meets."""
    return tuple(module.name for module in pkgutil.iter_modules(package.__path__))


def kind_named(name: str) -> "RunKind[Any]":
    kind: RunKind[Any] = importlib.import_module(f"{package.__name__}.{name}").KIND
    return kind


def all_kinds() -> list["RunKind[Any]"]:
    """Evaluations first: they are what a new reader of /docs is looking for."""
    return [kind_named(name) for name in sorted(kind_names(), key=lambda name: name != "evaluation")]
