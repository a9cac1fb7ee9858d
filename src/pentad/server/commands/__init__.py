"""What a command asks of a store. The same function answers in the command's own process, or in a
server for `--server`, and the command prints what it returns.

A function's annotations are its wire format: it takes a workspace and then keywords that JSON can
hold. It must treat them as a stranger's, and so never as a path, a command or an address.
"""

from collections.abc import Callable
from typing import Any, Literal, TypeVar

# As the rights of `permissions.py`: READ, SEND and EDIT.
Kind = Literal["read", "send", "edit"]
F = TypeVar("F", bound=Callable[..., Any])

MODULES = ("figures", "claims", "datasets", "experiments")
OFFERED: dict[Callable[..., Any], Kind] = {}


def offered(kind: Kind) -> Callable[[F], F]:
    """It must be safe to do twice, or else take a transaction first: that is then done once."""

    def offer(work: F) -> F:
        OFFERED[work] = kind
        return work

    return offer
