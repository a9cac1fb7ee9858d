"""How a process that takes many spans treats its memory."""

import ctypes
import gc
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from pentad.model.settings import MIB

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from malloc.h


def keep_one_heap() -> None:
    """glibc gives threads heaps of their own, and each keeps the most that it ever held. It also
    hands each request's buffers back to the system, which must then clear them for the next.
    """
    if platform.libc_ver()[0] == "glibc":
        set_option = ctypes.CDLL(None).mallopt
        set_option(_M_ARENA_MAX, 1)
        set_option(_M_MMAP_THRESHOLD, 8 * MIB)
        set_option(_M_TRIM_THRESHOLD, 32 * MIB)


def give_back_free_memory() -> None:
    """One heap only shrinks from its end, and would stay as large as at its busiest moment."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def loading() -> Iterator[None]:
    """Importing makes many objects and hardly any garbage. They last as long as the process, so
    no later search for cycles need look at them: the one at exit takes a tenth of a second.
    """
    gc.disable()
    known = len(sys.modules)
    try:
        yield
    finally:
        if len(sys.modules) > known:
            gc.freeze()
        collect_seldom()


def collect_seldom() -> None:
    """Runs and spans make thousands of objects and no cycles. At Python's own threshold, looking
    for cycles among them takes a fifth of the time.
    """
    gc.set_threshold(50_000)
    gc.enable()
