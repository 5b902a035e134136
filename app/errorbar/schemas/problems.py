"""Errors on the wire (RFC 9457), and pydantic's errors in those terms."""

from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from errorbar.errors import Fault, InvalidInput
from errorbar.schemas.base import Result

MAX_FAULTS = 20
_MAX_TEXT = 500

Model = TypeVar("Model", bound=BaseModel)


class ProblemItem(Result):
    loc: list[str | int]
    msg: str


class Problem(Result):
    type: str = "about:blank"
    title: str
    status: int
    code: str
    """Stable, for programs."""
    detail: str
    """The cause and the remedy."""
    errors: list[ProblemItem] | None = None
    """With a 422: where the request is wrong."""


def _fault(error: Any) -> Fault:
    loc = tuple(part[:100] if isinstance(part, str) else part for part in error["loc"])
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, InvalidInput):
        return Fault(loc + cause.loc, str(cause))
    message = {
        "extra_forbidden": "unknown field; check its spelling against /docs",
        "missing": "this field is required",
    }.get(error["type"], error["msg"].removeprefix("Value error, "))
    return Fault(loc, message[:_MAX_TEXT])


def refusal(errors: Sequence[Any]) -> InvalidInput:
    """pydantic's errors as one refusal, without the input that they quote."""
    faults = [_fault(error) for error in errors[:MAX_FAULTS]]
    lines = [f"{'.'.join(map(str, f.loc))}: {f.message}" if f.loc else f.message for f in faults[:3]]
    more = f"; and {len(errors) - 3} more" if len(errors) > 3 else ""
    return InvalidInput("; ".join(line.rstrip(".") for line in lines) + more + ".", faults=faults)


def parse(model: type[Model], body: bytes) -> Model:
    """Validate straight from bytes, which is several times faster than going through `json.loads`."""
    try:
        return model.model_validate_json(body)
    except ValidationError as error:
        raise refusal(error.errors(include_input=False, include_url=False)) from None
