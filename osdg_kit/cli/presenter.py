"""Voilà, started on one notebook of the course, with the others and the glossary for its links."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

import nbformat
from tornado.web import HTTPError, RedirectHandler
from voila.app import Voila

from osdg_kit._core.resources import GLOSSARY

FLAGS = [
    # Without this, a cell's refusal would not say what is wrong.
    "--show_tracebacks=True",
    # A cell with this tag is for the teacher, and is neither run nor shown in front of a class.
    "--TagRemovePreprocessor.enabled=True",
    "--TagRemovePreprocessor.remove_cell_tags=preparation",
    # A page stops its kernel as it closes, but not if it is closed before it has loaded. Such a
    # kernel is stopped after a minute. One whose page is open is never stopped.
    "--MappingKernelManager.cull_idle_timeout=60",
    "--MappingKernelManager.cull_interval=10",
]
_SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
_LIST = "**Things to try**"
# A numbered item, with any indented lines that continue it.
_ITEM = re.compile(r"^\d+\. (.*\n?(?: +.*\n?)*)", flags=re.M)
# An optional section has its exercise in its own text, with the solution below.
_EXERCISE = re.compile(r"^\*\*(An e|E)xercise\.\*\*.*?</details>", flags=re.M | re.S)
_PARAGRAPH_ON_RUN = re.compile(r"^.*`RUN\b.*$", flags=re.M)


class Presenter(Voila):
    """Given one file, Voilà forbids its neighbours. This serves the folder, and opens the file."""

    notebook_path: str | None

    def init_handlers(self) -> list[Any]:
        self.voila_configuration.prelaunch_hook = _prepare
        # Voilà then reads a Markdown file as one code cell, which `_prepare` turns back into text.
        self.voila_configuration.extension_language_mapping = {".md": "python"}
        name = Path(self.notebook_path or "").name
        if not re.match(r"\d\d_", name):
            return super().init_handlers()
        self.notebook_path = None
        first = {"url": f"{self.base_url}voila/render/{quote(name)}", "permanent": False}
        return [(self.server_url, RedirectHandler, first), *super().init_handlers()]


def _prepare(handler: Any, notebook: Any, **_: Any) -> None:
    """Change a notebook, in memory, into what a class is to see."""
    # Reading this sets a cookie. Without it, a page that closes is not allowed to stop its kernel.
    handler.xsrf_token  # noqa: B018
    name = Path(handler.notebook_path or handler.path_args[0]).name
    if name == GLOSSARY:
        notebook.cells = [nbformat.v4.new_markdown_cell(notebook.cells[0].source)]
    elif not name.lower().endswith(".ipynb"):
        raise HTTPError(403)
    leave_out_coding(notebook.cells)
    notebook.cells.append(nbformat.v4.new_markdown_cell(f"<script>{_SCRIPT}</script>"))


def leave_out_coding(cells: list[Any]) -> None:
    """Remove what asks for work on the hidden code: exercises, some things to try, and RUN."""
    in_exercises = False
    for cell in cells:
        if cell.cell_type != "markdown":
            continue
        text = _EXERCISE.sub("", _without_edits(cell))
        text = _PARAGRAPH_ON_RUN.sub("", text)
        kept = []
        for line in text.splitlines(keepends=True):
            if line.startswith("## "):
                in_exercises = line.strip() == "## Exercises"
            if not in_exercises:
                kept.append(line)
        cell.source = "".join(kept)


def _without_edits(cell: Any) -> str:
    """A Markdown cell's text, without the things to try that need Python."""
    items = cell.metadata.get("things_to_try")
    if not items:
        return cell.source
    before, heading, after = cell.source.partition(_LIST)
    for steps, words in zip(items, list(_ITEM.finditer(after)), strict=False):
        if any("edit" in step or "do" in step for step in steps):
            after = after.replace(words[0], "", 1)
    if not _ITEM.search(after):
        _, _, below_heading = after.partition("\n")
        return before + below_heading
    # Markdown counts on from a list's first number.
    return before + heading + _ITEM.sub(r"1. \1", after, count=1)
