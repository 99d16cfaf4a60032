"""The `osdg` command. Each subcommand is a module here with a `register(commands)`."""

import argparse
import errno
import io
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any, TextIO

from osdg_kit import __version__
from osdg_kit.cli import analyze, collect, hazard, homework, ipd, lab, present, site

__all__ = ["main"]


class _Output:
    """Standard output that outlasts its reader, so that `| head` cannot cost a run its files."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # the second on Windows
                raise
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand.

    Parameters
    ----------
    argv : sequence of str, optional
        The arguments; by default, the command line's.

    Returns
    -------
    int
        The exit code.
    """
    for stream in (sys.stdout, sys.stderr):
        # A Windows console or pipe may have no β or ·.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    parser = argparse.ArgumentParser(prog="osdg", description="How language models cooperate.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (analyze, collect, hazard, homework, ipd, lab, present, site):
        module.register(commands)
    args = parser.parse_args(argv)
    try:
        with warnings.catch_warnings(), redirect_stdout(_Output(sys.stdout)):
            warnings.showwarning = lambda message, *_, **__: print(message, file=sys.stderr)
            return args.handler(args) or 0
    except (ValueError, OSError) as error:
        print(f"osdg: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("osdg: interrupted. The same command goes on from here.", file=sys.stderr)
        return 130
