"""HTTP, with the retries that are safe."""

from time import monotonic, sleep
from typing import Any

import httpx

from evenhand.errors import EvenhandError

_BUSY = (429, 502, 503, 504)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0


class Transport:
    def __init__(self, http: httpx.Client, retry_seconds: float, *, private: bool = False) -> None:
        self.http = http
        self._retry_seconds = retry_seconds
        self.private = private
        self._has_answered = False

    def json(self, method: str, path: str, **options: Any) -> Any:
        response = self.send(method, path, **options)
        try:
            return response.json()
        except ValueError:
            raise _foreign(response) from None

    def send(
        self, method: str, path: str, *, repeatable: bool = True, **options: Any
    ) -> httpx.Response:
        """A request that is not `repeatable` is sent again only if it cannot have had an effect."""
        deadline, pause = None, _FIRST_PAUSE
        while True:
            if self.http.is_closed:
                detail = "The client is closed. Do this inside its `with` block, or before close()."
                raise EvenhandError.of("unreachable", detail)
            try:
                response = self.http.request(method, path, **options)
            except httpx.RequestError as fault:
                detail = (
                    f"The service at {self.http.base_url.netloc.decode()} does not answer: {fault}"
                )
                error, wait = EvenhandError.of("unreachable", detail), pause
                # An address that has never taken a connection is more likely wrong than busy.
                unsent = isinstance(fault, httpx.ConnectError | httpx.ConnectTimeout)
                again = self._has_answered if unsent else repeatable
                if unsent and self.private:
                    detail = "The private service has ended. Call connect() for a new one."
                    raise EvenhandError.of("unreachable", detail) from None
            else:
                self._has_answered = True
                if response.is_success:
                    return response
                error, asked = _problem(response), response.headers.get("retry-after", "")
                wait = max(float(asked), _FIRST_PAUSE) if asked.isdecimal() else pause
                # A job that has failed stays failed, also with a 503.
                again = repeatable and response.status_code in _BUSY
                again = again and "job_id" not in error.problem
            deadline = deadline or monotonic() + self._retry_seconds
            if not again or monotonic() + wait > deadline:
                raise error
            sleep(wait)
            pause = min(2 * pause, _LONGEST_PAUSE)


def _problem(response: httpx.Response) -> EvenhandError:
    if response.headers.get("content-type") == "application/problem+json":
        return EvenhandError(response.json())
    return _foreign(response)


def _foreign(response: httpx.Response) -> EvenhandError:
    address = response.url.copy_with(userinfo=b"")
    return EvenhandError.of(
        "unreachable",
        f"{address} answered {response.status_code} {response.reason_phrase}, and not as "
        "Evenhand does. Check the address, and any proxy on the way.",
    )
