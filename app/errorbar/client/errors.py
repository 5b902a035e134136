"""What the client raises. The errors that carry a run are beside `Run`."""

from collections.abc import Mapping, Sequence
from typing import Any

from errorbar.explanations import explain


class ClientError(Exception):
    """The base of the client's errors."""


class Unreachable(ClientError):
    """No answer came, even after retries."""


class ApiError(ClientError):
    """The server refused a request. The message is the server's, and names the cause and the remedy."""

    def __init__(self, message: str, status: int = 0, code: str = "", errors: Sequence[Mapping[str, Any]] = ()) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.errors = list(errors)
        """With a 422, this has a `loc` and a `msg` for each place where the request is wrong."""
        self.remedies = explain(message).remedies
        """Each of these has a sentence of the message as `text`, the `field` that it sets, and any `value`."""
