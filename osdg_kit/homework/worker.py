"""The program that runs a student's code. It is given no test and no expected answer.

The grader sends it pickled requests. It answers each with one line of JSON, because the student's
code can take this process over, and reading JSON cannot run code in the grader.
"""

import json
import os
import pickle
import shutil
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config


class _Shell(InteractiveShell):
    """IPython, so that `display`, `%%time` and the like work as they do in a notebook."""

    def enable_gui(self, gui: str | None = None) -> None:
        """Do nothing. `%matplotlib inline` calls this, and there is no screen."""


def plain(value: Any) -> Any:
    """A value as JSON can hold it. Every container but a list is labelled with its kind.

    >>> plain((np.float64(0.5), {2}))
    {'tuple': [0.5, {'set': [2]}]}
    """
    # Three dots are the notebook's placeholder for an answer.
    if value is None or value is ...:
        return None
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, complex):
        # An eigenvector comes as complex numbers, even when it is real.
        return float(np.real_if_close(value, tol=1e-9).item())
    if hasattr(value, "__array__"):
        return {"array": plain(np.asarray(value).tolist())}
    if isinstance(value, Mapping):
        return {"dict": [plain(pair) for pair in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": [plain(item) for item in value]}
    if isinstance(value, set | frozenset):
        return {"set": [plain(item) for item in value]}
    if isinstance(value, Iterable):
        return [plain(item) for item in value]
    return float(value)  # such as a Fraction


def _answer(request: tuple[Any, ...], names: dict[str, Any]) -> dict[str, Any]:
    match request:
        case ("run", statement):
            exec(statement, names)
            return {}
        case ("get", name):
            if name not in names:
                raise NameError(f"your notebook does not define `{name}`")
            if callable(names[name]):
                return {"function": True}
            return {"value": plain(names[name])}
        case ("call", name, args, kwargs):
            return {"value": plain(names[name](*args, **kwargs))}
    raise ValueError(f"Unknown request: {request[0]}")


def main(handout: str) -> None:
    """Work in a copy of the folder that was handed out, and answer requests until they end."""
    # Keep the two pipes for the grader. Whatever the student's code prints is thrown away.
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "w", encoding="ascii")
    shutil.copytree(handout, ".", dirs_exist_ok=True)
    # By its full path, so that `import own` still works after a change of folder.
    sys.path.insert(0, os.getcwd())
    shell = _Shell.instance(config=Config(HistoryManager={"enabled": False}))
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)

    while requests.peek(1):
        request = pickle.load(requests)
        try:
            reply = _answer(request, shell.user_ns)
        except BaseException as error:  # `sys.exit()` is a slip like any other
            reply = {"error": f"{type(error).__name__}: {error}".removesuffix(": ")}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
