"""`osdg lab` opens the course in JupyterLab, and `osdg present` shows it without its code.

The imports that are slow stand inside the functions, so that a start waits only for what it uses.
"""

import argparse
import importlib.util
import os
import shlex
from pathlib import Path
from typing import Any

from osdg_kit._core.text import listing
from osdg_kit.cli.course import DEFAULT_FOLDER, place_course

RUN_HELP = "the tournament for notebooks 01 to 07 and 13: a run folder, a table or an oracle"


def define_lab(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(handler=_lab)
    add = parser.add_argument
    add(
        "folder",
        nargs="?",
        metavar="FOLDER",
        help="where your copy of the course lives; notebooks that you have edited are kept, "
        "and the others are brought up to date "
        f"(default: a checkout's own notebooks, or else ./{DEFAULT_FOLDER})",
    )
    add("--run", help=RUN_HELP)
    add("--copy-only", action="store_true", help="do not start JupyterLab")
    add("--jupyter", default="", metavar="FLAGS", help="such as --jupyter='--port=9000'")


def define_present(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(handler=_present)
    add = parser.add_argument
    add(
        "notebook",
        nargs="?",
        default="00",
        metavar="NOTEBOOK",
        help="a notebook's number, such as 3, or its file (default: 00, which lists them all)",
    )
    add("--run", help=RUN_HELP)
    add("--form", help="the form's export for notebook 22 (default: a made-up one)")
    add("--folder", help="your copy of the course (default: as for osdg lab)")
    add("--voila", default="", metavar="FLAGS", help="such as --voila='--no-browser --port=9000'")


def _lab(args: argparse.Namespace) -> None:
    variables = _run_variable(args.run)
    first = place_course(args.folder)[0]
    print(f"The course is in {first.parent}")
    if args.copy_only:
        return
    from jupyterlab.labapp import LabApp

    flags = [f"--LabApp.default_url=/lab/tree/{first.name}", *_split(args.jupyter)]
    # Jupyter refuses root unless told, and in a container there is often no one else.
    _serve(LabApp, [*flags, "--allow-root"], first.parent, variables)


def _present(args: argparse.Namespace) -> None:
    if importlib.util.find_spec("voila") is None:
        raise ValueError("Presenting needs Voilà: python -m pip install voila")
    from osdg_kit._core.tables import read_table
    from osdg_kit.classroom.forms import FORM_TO_SHOW
    from osdg_kit.cli.presenter import FLAGS, Presenter
    from osdg_kit.llm.provider import PRESENTING

    variables = _run_variable(args.run) | {PRESENTING: "1", FORM_TO_SHOW: ""}
    if args.form:
        read_table(args.form)  # A file that cannot be read is refused now, and not in the page.
        variables[FORM_TO_SHOW] = str(Path(args.form).expanduser().resolve())
    notebook = _notebook(args.notebook, args.folder)
    _serve(Presenter, [str(notebook), *FLAGS, *_split(args.voila)], notebook.parent, variables)


def _run_variable(run: str | None) -> dict[str, str]:
    """The environment variable that makes the notebooks open `run`, which is tried first."""
    if not run:
        return {}
    from osdg_kit import dictator

    dictator.load(run)
    # A kernel starts in its notebook's folder, where a relative path means something else.
    path = Path(run).expanduser()
    if path.exists():
        run = str(path.resolve())
    return {"OSDG_RUN": run}


def _notebook(wanted: str, folder: str | None) -> Path:
    """The notebook to present, as the absolute path that Voilà needs."""
    path = Path(wanted).expanduser()
    if path.suffix == ".ipynb" and path.is_file():
        return path.resolve()
    course = place_course(folder)
    for notebook in course:
        if wanted.zfill(2) in (notebook.name[:2], notebook.stem, notebook.name):
            return notebook
    names = listing((notebook.stem for notebook in course), len(course))
    raise ValueError(f"There is no notebook {wanted!r}. Give a file, or a number from {names}.")


def _split(flags: str) -> list[str]:
    """Flags for another program, split as a shell would."""
    words = shlex.shlex(flags, posix=True)
    words.whitespace_split = True
    words.commenters = ""
    if os.name == "nt":
        words.escape = ""  # There a backslash is part of a path.
    return list(words)


def _serve(application: Any, flags: list[str], folder: Path, variables: dict[str, str]) -> None:
    """Run one of Jupyter's servers in `folder`, until it is stopped."""
    os.environ.update(variables)
    os.chdir(folder)
    application.launch_instance(flags)
