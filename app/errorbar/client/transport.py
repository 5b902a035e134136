"""HTTP with retries, and refusals as exceptions."""

import random
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import httpx

from errorbar import __version__
from errorbar.client.errors import ApiError, ClientError, Unreachable
from errorbar.explanations import Explanation
from errorbar.retry_after import retry_after

_PASSING = (429, 502, 503, 504)
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 30.0
_BACKGROUND_TIMEOUT = 30.0


def server_url(text: str, remedy: str) -> httpx.URL:
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL:
        raise ClientError(remedy) from None
    if url.scheme not in ("http", "https") or not url.host:
        raise ClientError(remedy)
    return url


def bearer(key: str, variable: str) -> dict[str, str]:
    """Return the header that carries a key, if there is one."""
    key = key.strip()
    # httpx would quote a header that it refuses, and so write the key to a build's log.
    if not (key.isascii() and key.isprintable()):
        raise ClientError(f"The API key has a line break or a character outside ASCII. Check {variable}.")
    return {"Authorization": f"Bearer {key}"} if key else {}


def back_off(attempt: int) -> float:
    """Return the seconds to pause after a try has failed, where the first is 0."""
    return min(_FIRST_PAUSE * 2.0 ** min(attempt, 16) * random.uniform(1, 1.5), _LONGEST_PAUSE)


class Transport:
    def __init__(self, url: str, api_key: str | None, timeout: float, retries: int) -> None:
        base = server_url(
            url, "Set ERRORBAR_URL, or pass `url`, to the server's address, such as http://127.0.0.1:8000."
        )
        headers = {"User-Agent": f"errorbar/{__version__}", **bearer(api_key or "", "ERRORBAR_API_KEY")}
        self.url = str(base.copy_with(userinfo=b"")).rstrip("/")
        # A proxy cannot reach this machine's loopback, and loading the certificates takes longer than a small run.
        local = base.scheme == "http" and base.host in ("127.0.0.1", "::1", "localhost")
        self._http = httpx.Client(
            base_url=base,
            headers=headers,
            timeout=httpx.Timeout(timeout, connect=min(timeout, 10)),
            trust_env=not local,
            verify=not local,
        )
        self._retries = retries
        self.another = partial(Transport, url, api_key, min(timeout, _BACKGROUND_TIMEOUT), 0)
        """This makes a connection for a thread that does its own retrying."""

    def close(self) -> None:
        self._http.close()

    def send(self, method: str, path: str, *, repeatable: bool = True, **content: Any) -> httpx.Response:
        """Send a request, with retries.

        One that is not `repeatable` is sent again only if the server cannot have acted on it.
        """
        attempt = 0
        while True:
            last = attempt >= self._retries
            pause = back_off(attempt)
            try:
                response = self._http.request(method, path, **content)
            except httpx.RequestError as error:
                if "CERTIFICATE_VERIFY_FAILED" in str(error):
                    raise Unreachable(
                        f"The certificate of {self.url} is not trusted ({error}). If an authority of your own signed "
                        "it, name that authority's certificate in SSL_CERT_FILE."
                    ) from error
                if last or not (repeatable or isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)):
                    message = (
                        f"{self.url} did not answer ({str(error) or type(error).__name__}). Is the server running?"
                    )
                    raise Unreachable(message) from error
            else:
                if response.is_success:
                    return response
                if last or response.status_code not in (_PASSING if repeatable else (429,)):
                    raise self._refusal(response)
                if asked := retry_after(response.headers):
                    pause = min(asked, _LONGEST_PAUSE)
            time.sleep(pause)
            attempt += 1

    def json(self, method: str, path: str, **content: Any) -> Any:
        return self.read(self.send(method, path, **content))

    def pages(self, path: str, params: dict[str, Any]) -> Iterator[Any]:
        """Yield the items of a list, and fetch each page when it is reached."""
        while True:
            page = self.json("GET", path, params=params)
            yield from page["items"]
            if page["next_cursor"] is None:
                return
            params = {**params, "cursor": page["next_cursor"]}

    def read(self, response: httpx.Response) -> Any:
        try:
            return response.json()
        except ValueError:
            raise self._refusal(response) from None

    def _refusal(self, response: httpx.Response) -> ApiError:
        status = response.status_code
        try:
            problem = response.json()
            detail = Explanation.read(problem["detail"], problem)
            return ApiError(detail, status, problem["code"], problem.get("errors") or ())
        except (ValueError, KeyError, TypeError):
            moved = f", to {response.headers['Location']}" if response.has_redirect_location else ""
            message = f"{self.url} answered {status} {response.reason_phrase}{moved}, and not as errorbar does."
            return ApiError(f"{message} Check the URL and any proxy in between.", status)
