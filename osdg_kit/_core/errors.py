"""Stops that are no fault of the code, and that a notebook shows without a traceback."""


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
