"""The libraries that only some sources need, and the extras that install them."""

from importlib import import_module
from typing import Any

from errorbar.client.errors import ClientError


def require(library: str, *, extra: str | None = None, subject: str) -> Any:
    """Return the library, or say how to install it. `subject` is what needs it, and opens the message."""
    try:
        return import_module(library)
    except ImportError as error:
        other_way = f", or install errorbar's client with its extra `{extra}`" if extra else ""
        raise ClientError(
            f"{subject} needs {library}, which could not be imported ({error}). Run `pip install {library}`{other_way}."
        ) from None
