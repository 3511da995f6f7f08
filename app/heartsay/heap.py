"""Gives freed memory back to the system, and spares the garbage collector needless work."""

import ctypes
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def trim() -> None:
    """glibc keeps what each thread once needed, about 400 MB of the models' scratch space, until it is asked."""
    if sys.platform == "linux" and (malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        malloc_trim(0)


@contextmanager
def importing() -> Iterator[None]:
    """Modules stay for good. Searching them for garbage as they load takes a fifth of their time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
