"""Let long work in a thread be abandoned, at points where that is safe."""

import contextlib
import threading
from collections.abc import Iterator


class Cancelled(BaseException):
    """The work is no longer wanted. Like an interrupt, it passes `except Exception`."""


class _Work(threading.local):
    unwanted: threading.Event | None = None


_work = _Work()


@contextlib.contextmanager
def cancelled_by(unwanted: threading.Event) -> Iterator[None]:
    """Leave the block at this thread's first `checkpoint` after the event is set."""
    _work.unwanted = unwanted
    try:
        with contextlib.suppress(Cancelled):
            yield
    finally:
        _work.unwanted = None


def checkpoint() -> None:
    """Stop here if the work in hand has been cancelled."""
    if _work.unwanted is not None and _work.unwanted.is_set():
        raise Cancelled
