"""One event loop for all calls.

A notebook already runs a loop in its main thread, so calls run on a loop in another. Both in a
terminal and in a notebook an interrupt then reaches the waiting thread, which stops the session.
"""

import asyncio
import functools
import os
import threading

_starting = threading.Lock()


def loop() -> asyncio.AbstractEventLoop:
    """The loop, started at first use. litellm's cached clients belong to it, so it never ends."""
    with _starting:
        return _loop_of(os.getpid())


@functools.cache
def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    # By process, because a forked child inherits the loop without its thread.
    made = asyncio.new_event_loop()
    threading.Thread(target=made.run_forever, name="osdg-calls", daemon=True).start()
    return made
