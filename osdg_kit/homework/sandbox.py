"""Confine a student's process with bubblewrap, and check that the confinement holds."""

import os
import re
import shutil
import site
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from osdg_kit._core.resources import shipped

MAX_MEMORY = 2_000_000_000
MAX_PROCESSES = 64
_MAX_FILES = 100_000_000
_PACKAGE = Path(__file__).resolve().parents[1]
# The variables that Python and numpy may need. No other is passed on, so no key is.
_NEEDED = re.compile(r"PATH|LD_LIBRARY_PATH|SYSTEMROOT|OPENBLAS_\w+")
_REMEDY = (
    "If you are already in a virtual machine that holds nothing private, add --no-sandbox. "
    "The students' code can then do whatever you can, and that includes reading the solutions."
)
# It prints what it could reach: a decoy file, and a port that the grader listens on.
_PROBE = """
import os, socket, sys
if os.path.exists(sys.argv[1]):
    print("see a file of yours")
if socket.socket().connect_ex(("127.0.0.1", int(sys.argv[2]))) == 0:
    print("use the network")
"""


def environment(home: str) -> dict[str, str]:
    """The environment variables of a student's process."""
    variables = {name: value for name, value in os.environ.items() if _NEEDED.fullmatch(name)}
    for name in ("HOME", "USERPROFILE", "TMPDIR"):
        variables[name] = home
    return variables | {
        "PYTHONPATH": str(_PACKAGE.parent),
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONUTF8": "1",
        # A set of names is then in the same order each time that a notebook is graded.
        "PYTHONHASHSEED": "0",
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_NUM_THREADS": "1",
    }


def confined(command: list[str], handout: Path) -> list[str]:
    """The command that runs `command` in the sandbox, with an empty /tmp to work in."""
    # No network, no privileges, and no process that outlives the sandbox or the grader.
    options = ["--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"]
    options += ["--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev"]
    # These two folders are held in memory, and are the only ones that can be written to.
    for folder in ("/tmp", "/dev/shm"):
        options += ["--size", str(_MAX_FILES), "--tmpfs", folder]
    for path in _readable(handout):
        options += ["--ro-bind-try", str(path), str(path)]
    options += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/tmp"]
    options += ["--setenv", "HOME", "/tmp", "--setenv", "TMPDIR", "/tmp"]
    limits = [f"--as={MAX_MEMORY}", f"--nproc={MAX_PROCESSES}", f"--fsize={_MAX_FILES}"]
    limits += ["--nofile=256", "--core=0"]
    return ["bwrap", *options, "prlimit", *limits, *command]


def check_sandbox(handout: Path, private: list[Path]) -> None:
    """Refuse to go on, unless the sandbox starts, and hides the network and the `private` paths."""
    if not shutil.which("bwrap"):
        raise ValueError(
            "Grading runs the students' code in a sandbox, and this machine has none. On Linux, "
            f"install bubblewrap, as with `sudo apt install bubblewrap`. {_REMEDY}"
        )
    for path in private:
        for folder in _readable(handout):
            if path.resolve().is_relative_to(folder.resolve()):
                raise ValueError(
                    f"The students' code could read {path}, because it is inside {folder}. "
                    "Move it to another folder."
                )
    with tempfile.TemporaryDirectory() as scratch, socket.create_server(("127.0.0.1", 0)) as server:
        decoy = Path(scratch, "decoy")
        decoy.touch()
        port = server.getsockname()[1]
        probe = subprocess.run(
            confined([sys.executable, "-c", _PROBE, str(decoy), str(port)], handout),
            env=environment(scratch),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    if probe.returncode:
        raise ValueError(
            f"The sandbox could not start: {probe.stderr.strip()}\nIt needs bubblewrap 0.8 or "
            f"later, and a system that allows user namespaces. {_REMEDY}"
        )
    if probe.stdout:
        reached = " and ".join(probe.stdout.splitlines())
        raise ValueError(f"The sandbox does not hold: a program in it could {reached}. {_REMEDY}")


def _readable(handout: Path) -> list[Path]:
    """All that the sandbox shows: programs, libraries, this package, and what was handed out."""
    paths = [Path("/etc/ld.so.cache"), Path("/etc/alternatives"), Path(site.getusersitepackages())]
    # Only these parts of each, because an environment may be made in a folder of the teacher's.
    for prefix in ("/", "/usr", sys.base_prefix, sys.prefix):
        paths += [Path(prefix, part) for part in ("bin", "lib", "lib64", "pyvenv.cfg")]
    # The package and its data, and not the rest of a clone, which has the solutions.
    return [*paths, _PACKAGE, shipped("data"), handout]
