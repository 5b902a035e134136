"""The versions that a run records."""

from functools import cache
from importlib.metadata import version
from platform import python_version

from errorbar import __version__

_LIBRARIES = ("numpy", "scipy", "numba", "polars", "scikit-learn")


@cache
def versions() -> dict[str, str]:
    return {"errorbar": __version__, "python": python_version(), **{name: version(name) for name in _LIBRARIES}}
