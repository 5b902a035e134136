"""The server that a command talks to: the one at `ERRORBAR_URL`, or else one that lives as long as the command."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from errorbar import formatting
from errorbar.cli.installation import require_service
from errorbar.errors import ErrorbarError

if TYPE_CHECKING:
    from errorbar.client import Client

_NOT_STORED = re.compile(r"There is no (alias|run with id|model with id|monitor with id) ")


def is_remote() -> bool:
    return bool(os.environ.get("ERRORBAR_URL", "").strip())


@contextmanager
def connect() -> "Iterator[Client]":
    from errorbar.client import Client, ClientError
    from errorbar.client.warning_log import silenced

    if not is_remote():
        require_service("Set ERRORBAR_URL to the server's address. Running without one")
    try:
        # The commands print a run's warnings themselves.
        with silenced(), ExitStack() as stack:
            yield stack.enter_context(Client() if is_remote() else _embedded(stack))
    except ClientError as error:
        message = str(error)
        if not is_remote() and _NOT_STORED.search(message):
            message += " ERRORBAR_URL is not set, so no server was asked: only the local database was searched."
        raise ErrorbarError(formatting.printable(message, keep="")) from error


def _embedded(stack: ExitStack) -> "Client":
    from pydantic import SecretStr

    from errorbar.api.server import embedded
    from errorbar.client import Client
    from errorbar.settings import load_settings

    # A key of its own keeps the machine's other users out of the port.
    key = secrets.token_urlsafe()
    settings = load_settings()
    quiet = {} if "log_level" in settings.model_fields_set else {"log_level": "error"}
    url = stack.enter_context(embedded(settings.model_copy(update={"api_keys": (SecretStr(key),), **quiet})))
    return Client(url, api_key=key)
