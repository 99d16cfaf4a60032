"""A student's notebook, run in a process of its own, as the grader sees it.

The notebook is run one statement at a time, so that a statement that fails costs only what depends
on it. If a statement never ends, or ends the process, the notebook is run again without it.
"""

import ast
import contextlib
import functools
import json
import pickle
import queue
import re
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil
from IPython.core.inputtransformer2 import TransformerManager

from osdg_kit.homework import sandbox

_MAX_REPLY = 1_000_000
_MAX_SECONDS_TO_START = 120
# The whole notebook may take this many times as long as one statement.
_MAX_STATEMENT_TIMES = 10
_MAX_QUOTED = 300
# The student's own checks earn nothing, and grading repeats them.
_OWN_CHECK = re.compile(r"grader\.check\('\w+'\)")
_CONTAINERS: dict[str, Any] = {"array": np.array, "dict": dict, "set": set, "tuple": tuple}


class StudentError(Exception):
    """The student's code failed. The message may be shown to them."""


class _Stopped(StudentError):
    """The student's code failed in such a way that its process is gone."""


class _Statement(NamedTuple):
    code: str
    shown: str


@dataclass(frozen=True)
class Limits:
    """How students' code is run. Setting `cancelled` stops all of it."""

    seconds: float
    sandboxed: bool
    cancelled: threading.Event = field(default_factory=threading.Event)


class StudentProcess:
    """Runs code cells, and then gives out the values and functions that they defined."""

    def __init__(self, cells: list[str], handout: Path, identifier: str, limits: Limits) -> None:
        self.errors: list[dict[str, str]] = []
        self._handout = handout
        self._identifier = identifier
        self._limits = limits
        self._worker: _Worker | None = None
        self._statements = [statement for cell in cells for statement in _split(cell)]
        self._furthest = 0

    def get(self, name: str) -> Any:
        """A copy of one of the student's values, or a stand-in that calls their function."""
        reply = self._ask("get", name)
        if reply.get("function"):
            return functools.partial(self._call, name)
        return reply.get("value")

    def close(self) -> None:
        """End the process, and any that it started."""
        if self._worker:
            self._worker.end()
            self._worker = None

    def _call(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        return self._ask("call", name, args, kwargs).get("value")

    def _ask(self, *request: Any) -> dict[str, Any]:
        deadline = time.monotonic() + _MAX_STATEMENT_TIMES * self._limits.seconds
        while self._worker is None:
            self._run_notebook(deadline)
        try:
            return self._worker.ask(request, self._limits.seconds)
        except _Stopped:
            self.close()
            raise

    def _run_notebook(self, deadline: float) -> None:
        """Run every statement in a new process. If one stops it, drop that one and give up."""
        self._worker = _Worker(self._handout, self._identifier, self._limits)
        self._worker.wait_until_ready()
        for position, statement in enumerate(self._statements):
            # What was reached before is always run again, however late it is.
            if position > self._furthest and time.monotonic() > deadline:
                self._note(
                    statement, "The notebook had used all its time, so it was run no further."
                )
                del self._statements[position:]
                return
            self._furthest = max(self._furthest, position)
            try:
                self._worker.ask(("run", statement.code), self._limits.seconds)
            except _Stopped as error:
                self._note(statement, str(error))
                del self._statements[position]
                self._furthest -= 1  # Every later statement has moved up by one.
                self.close()
                return
            except StudentError as error:
                self._note(statement, str(error))

    def _note(self, statement: _Statement, message: str) -> None:
        first_line = statement.shown.strip().partition("\n")[0]
        error = {"line": first_line[:_MAX_QUOTED], "message": message}
        if error not in self.errors:
            self.errors.append(error)


def _split(cell: str) -> list[_Statement]:
    """A cell's statements, with IPython's own syntax turned into Python."""
    try:
        tree = ast.parse(TransformerManager().transform_cell(cell))
        codes = [ast.unparse(statement) for statement in tree.body]
    except (SyntaxError, ValueError, RuntimeError, MemoryError) as error:
        # The error is raised in the cell's turn, so that errors are listed in the notebook's order.
        message = f"{getattr(error, 'msg', error)}. Nothing in that cell was run."
        line = getattr(error, "text", None) or cell
        return [_Statement(f"raise SyntaxError({message!r})", shown=line)]
    return [_Statement(code, shown=code) for code in codes if not _OWN_CHECK.fullmatch(code)]


class _Worker:
    """One run of `worker.py`, which is watched for its use of time and memory."""

    def __init__(self, handout: Path, identifier: str, limits: Limits) -> None:
        self._limits = limits
        self._scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        command = [sys.executable, "-P", "-m", "osdg_kit.homework.worker", str(handout)]
        if limits.sandboxed:
            command = sandbox.confined(command, handout)
        self._process = psutil.Popen(
            command,
            cwd=self._scratch.name,
            env=sandbox.environment(self._scratch.name) | {"OSDG_STUDENT": identifier},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            # Otherwise the teacher's Ctrl-C would reach it, and look like the student's crash.
            start_new_session=True,
        )

    def wait_until_ready(self) -> None:
        """No code of the student's has run yet, so a failure here must not cost them marks."""
        try:
            self.ask(("run", "pass"), _MAX_SECONDS_TO_START)
        except _Stopped:
            self._kill()
            reason = self._process.stderr.read().decode(errors="replace").strip()
            raise ChildProcessError(f"Python could not be started for grading:\n{reason}") from None

    def ask(self, request: tuple[Any, ...], seconds: float) -> dict[str, Any]:
        """Send one request, and wait for its reply."""
        lines: queue.Queue[bytes] = queue.Queue()
        # A pipe can block for ever, so a thread uses the pipes while this one keeps watch.
        exchange = functools.partial(self._exchange, pickle.dumps(request), lines)
        threading.Thread(target=exchange, daemon=True).start()
        deadline = time.monotonic() + seconds
        while not self._limits.cancelled.is_set():
            with contextlib.suppress(queue.Empty):
                return _read_reply(lines.get(timeout=0.1))
            if time.monotonic() > deadline:
                raise _Stopped(f"It had not ended after {seconds:g} seconds, and was stopped.")
            self._check_size()
        raise KeyboardInterrupt

    def end(self) -> None:
        self._kill()
        self._scratch.cleanup()

    def _exchange(self, request: bytes, lines: queue.Queue[bytes]) -> None:
        try:
            self._process.stdin.write(request)
            self._process.stdin.flush()
            lines.put(self._process.stdout.readline(_MAX_REPLY))
        except OSError:
            lines.put(b"")

    def _check_size(self) -> None:
        """The sandbox limits each process. This limits all of a student's processes together."""
        processes = self._processes()
        if len(processes) > sandbox.MAX_PROCESSES:
            raise _Stopped("It started too many processes, and was stopped.")
        memory = 0
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                memory += process.memory_info().rss
        if memory > sandbox.MAX_MEMORY:
            raise _Stopped("It used too much memory, and was stopped.")

    def _processes(self) -> list[psutil.Process]:
        try:
            return [*self._process.children(recursive=True), self._process]
        except psutil.NoSuchProcess:
            return []

    def _kill(self) -> None:
        for process in self._processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self._process.wait()


def _read_reply(line: bytes) -> dict[str, Any]:
    if len(line) == _MAX_REPLY:
        raise _Stopped("Its result was too large to be an answer.")
    try:
        reply = dict(json.loads(line, object_hook=_container))
    except (ValueError, TypeError, RecursionError):
        raise _Stopped("Python crashed, or gave a result that could not be read.") from None
    if "error" in reply:
        raise StudentError(str(reply["error"])[:_MAX_QUOTED])
    return reply


def _container(labelled: dict[str, Any]) -> Any:
    """Undo `worker.plain`, as in {"tuple": [1, 2]}. The reply itself is left as it is."""
    for kind, build in _CONTAINERS.items():
        if kind in labelled:
            return build(labelled[kind])
    return labelled
