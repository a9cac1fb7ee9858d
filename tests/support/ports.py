"""A port for a server that must be told one, or that stops and starts again."""

import socket
from contextlib import contextmanager

import pytest


@contextmanager
def reserved_port():
    """It is bound and not listened on. So Linux gives it to nobody who asks for any port, refuses
    connections while no server is there, and lets one with SO_REUSEADDR take it.
    """
    with socket.socket() as kept:
        kept.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        kept.bind(("127.0.0.1", 0))
        yield kept.getsockname()[1]


@pytest.fixture
def own_port():
    with reserved_port() as port:
        yield port
