"""The `osdg` command."""

import argparse
import errno
import io
import os
import pkgutil
import sys
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any, TextIO

from osdg_kit import __version__

__all__ = ["main"]

# For each subcommand, the function that defines its flags and its handler, and a line of help.
_COMMANDS = {
    "analyze": ("analyze:define", "print a tournament's leaderboard, dominance and equilibria"),
    "collect": ("collect:define_collect", "have a model, or the entries' rules, judge a pool"),
    "ruling": ("collect:define_ruling", "give your own verdict on one cell of a run"),
    "hazard": ("hazard:define", "play the Dialogue Moral Hazard Game"),
    "homework": ("homework:define", "make problem sets, and grade them"),
    "ipd": ("ipd:define", "play an Axelrod tournament"),
    "lab": ("lab:define_lab", "open the course in JupyterLab"),
    "present": ("lab:define_present", "show a notebook's panels without its code"),
    "site": ("site:define", "build the course as a web site"),
}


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
    """Run the subcommand that `argv` or the command line names, and return its exit code."""
    if argv is None:
        argv = sys.argv[1:]
    for stream in (sys.stdout, sys.stderr):
        # A Windows console or pipe may have no β or ·.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    parser = argparse.ArgumentParser(prog="osdg", description="How language models cooperate.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (define, summary) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary)
        if name in argv[:1]:  # The other commands' modules would only be slow to import.
            pkgutil.resolve_name(f"osdg_kit.cli.{define}")(command)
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
