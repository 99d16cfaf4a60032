"""Stops that are no fault of the code: bad input, an interrupt, and work that was cancelled."""

import contextlib
import threading
from collections.abc import Iterator


class UserError(ValueError):
    """A stop whose message gives the cause and the remedy."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines in place of the traceback."""
        return str(self).splitlines()


def interruption(message: str) -> KeyboardInterrupt:
    """An interrupt that a notebook shows as `message`."""
    interrupt = KeyboardInterrupt(message)
    vars(interrupt)["_render_traceback_"] = message.splitlines
    return interrupt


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
