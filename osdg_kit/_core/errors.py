"""Stops that are no fault of the code, and that a notebook shows without a traceback."""


class _Brief(BaseException):
    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines in place of the traceback."""
        return str(self).splitlines()


class UserError(_Brief, ValueError):
    """A stop whose message gives the cause and the remedy."""


class Interrupted(_Brief, KeyboardInterrupt):
    """An interrupt, with what was kept."""
