"""`osdg lab`: put the course in a folder and open it in JupyterLab."""

import argparse
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

from osdg_kit.cli.course import DEFAULT_FOLDER, place_course


def register(commands: Any) -> None:
    parser = commands.add_parser("lab", help="open the course in JupyterLab")
    parser.add_argument(
        "folder",
        nargs="?",
        metavar="FOLDER",
        help="where your copy of the course lives; notebooks that you have edited are kept, "
        "and the others are brought up to date "
        f"(default: a checkout's own notebooks, or else ./{DEFAULT_FOLDER})",
    )
    add_run_argument(parser)
    parser.add_argument("--copy-only", action="store_true", help="do not start JupyterLab")
    parser.add_argument(
        "--jupyter",
        default="",
        metavar="FLAGS",
        help="for JupyterLab itself, such as --jupyter='--no-browser --port=9000'",
    )
    parser.set_defaults(handler=_lab)


def add_run_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--run",
        help="the tournament for notebooks 01 to 07 and 13: a run folder, a table or an oracle",
    )


def environment(run: str | None) -> dict[str, str]:
    """The environment of a server whose notebooks open `run`, which is tried first."""
    if not run:
        return dict(os.environ)
    from osdg_kit import dictator

    dictator.load(run)
    # A kernel starts in its notebook's folder, where a relative path means something else.
    path = Path(run).expanduser()
    if path.exists():
        run = str(path.resolve())
    return os.environ | {"OSDG_RUN": run}


def split_flags(flags: str) -> list[str]:
    """Flags for another program, split as a shell would, but with a Windows path left whole."""
    words = shlex.shlex(flags, posix=True)
    words.whitespace_split = True
    words.commenters = ""
    if os.name != "posix" or not re.search(r"\\[ \"']", flags):
        words.escape = ""
    return list(words)


def serve(arguments: list[str], folder: Path, env: dict[str, str]) -> int:
    """Run `python -m arguments` until it ends."""
    command = [sys.executable, "-m", *arguments]
    if os.name == "posix":
        sys.stdout.flush()
        os.chdir(folder)
        os.execve(sys.executable, command, env)
    with subprocess.Popen(command, cwd=folder, env=env) as server:
        while True:
            try:
                return server.wait()
            except KeyboardInterrupt:
                continue  # The server gets Ctrl-C too, and decides.


def _lab(args: argparse.Namespace) -> int:
    env = environment(args.run)
    first = place_course(args.folder)[0]
    print(f"The course is in {first.parent}")
    if args.copy_only:
        return 0
    flags = split_flags(args.jupyter)
    # Jupyter refuses root unless told, and in a container there is often no one else.
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--allow-root")
    start = f"--LabApp.default_url=/lab/tree/{first.name}"
    return serve(["jupyterlab", start, *flags], first.parent, env)
