"""How any part of the server says no. `errors.py` makes the reply."""

from collections.abc import Mapping

from pentad.model.errors import PentadError

RETRY_SOON = {"Retry-After": "1"}


class Refusal(PentadError):
    """A failure that exists only over HTTP, such as a missing key."""

    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.headers = headers
