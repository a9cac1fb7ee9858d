"""Errors that a user can act on. A message says where, what, and what to do next."""

import difflib
import traceback
from collections.abc import Iterable


class PentadError(Exception):
    """The base of every error that is shown without a traceback."""


class InputError(PentadError):
    """A file, argument or request is wrong. Nothing was stored."""


class NotFoundError(InputError):
    """The named batch, run, collection or dataset does not exist."""


class ConflictError(InputError):
    """The name is in use, or the thing changed since it was read."""


class TooLargeError(InputError):
    """The input is past a stated limit."""


class BusyError(PentadError):
    """The store cannot be reached or written now. Trying again later is safe."""


class VerifierUnavailable(PentadError):
    """The local verifier cannot fetch or run its model. Other figures can still be computed."""


class MissingExtraError(PentadError):
    """A feature needs an optional dependency."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(
            f"{feature} needs pentad's '{extra}' extra. "
            f"In pentad's folder, run: pip install '.[{extra}]'"
        )


def described(error: BaseException) -> str:
    """Its type and its message, on one line. AutoGen puts a traceback in the message."""
    said = "".join(traceback.format_exception_only(error)).partition("\nTraceback")[0]
    return " ".join(said.split())


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that names the nearest known name; empty if none is."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.casefold()[:200], by_folded, n=1, cutoff=0.5)
    return f" Did you mean '{by_folded[nearest[0]]}'?" if nearest else ""
