"""A notebook as a page of the site: its cells run once, and its panels are solved in advance."""

import base64
import json
import mimetypes
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any
from unittest.mock import Mock, patch
from urllib.parse import unquote

import altair as alt
import nbformat

from osdg_kit.llm.provider import Provider
from osdg_kit.site.publishing import check
from osdg_kit.site.rendering import Files
from osdg_kit.site.shell import Execute, aside, badge, needs_notebook, output
from osdg_kit.views.dictator.tournament import VerdictExplorer
from osdg_kit.views.toolkit.figure import Figure, from_chart
from osdg_kit.views.toolkit.panel import Panel, recording
from osdg_kit.views.toolkit.saved.coverage import Drag, cover
from osdg_kit.views.toolkit.saved.page import side_file
from osdg_kit.views.toolkit.saved.recording import Recording, Setting

_LIST = "**Things to try**"
_NO_MODELS = "The site never calls a model. Set the notebook's model back to None."
_ANSWER = '<details class="osdg-answer"><summary>Show the answer</summary>'
_PICTURE = re.compile(r"""(!\[[^]]*\]\(|<img\b[^>]*?src=["'])([^)"'\s]+)""")
_ON_A_CLASS = (
    "From here on, the panels show <b>this class's own tournament</b>. The names and the figures "
    "in the text are not about it."
)
# The steps of one thing to try. CONTRIBUTING.md has the format.
Item = Sequence[Mapping[str, Any]]
# The settings that a reader passes through in one step.
_Walk = list[Setting]


@dataclass
class Lecture:
    """A page's Markdown, the HTML and the pictures beside it, and its panels."""

    path: Path
    blocks: list[str] = field(default_factory=list)
    files: Files = field(default_factory=dict)
    # By its address in the site, the script that holds each panel.
    scripts: dict[str, str] = field(default_factory=dict)
    # For each script, the code of the cell that showed its panel. A slide names a panel by that.
    code: dict[str, str] = field(default_factory=dict)

    @property
    def title(self) -> str:
        """Its opening heading, or else the notebook's name."""
        heading = re.match(r"# (.+)", "".join(self.blocks[:1]))
        if heading:
            return heading[1]
        return self.path.stem

    def write(self, markdown: str, attachments: dict[str, dict[str, str]]) -> None:
        """Add a Markdown cell, with the pictures that are pasted into it or lie beside it."""

        def copied(link: re.Match[str]) -> str:
            source = unquote(link[2])
            kind = mimetypes.guess_type(source)[0] or ""
            pasted = attachments.get(source.removeprefix("attachment:"))
            if pasted:
                kind, text = next(iter(pasted.items()))
                if text.startswith("<"):  # An SVG is attached as it is.
                    content = text.encode()
                else:
                    content = base64.b64decode(text)
            elif kind.startswith("image/") and not re.match(r"https?:|data:|attachment:", source):
                # The cache sees this attempt, so a picture that is added later is not missed.
                try:
                    content = (self.path.parent / source).read_bytes()
                except OSError:
                    return link[0]
            else:
                return link[0]
            name = f"{self.path.stem}-{len(self.files)}{mimetypes.guess_extension(kind) or ''}"
            self.files[name] = content
            return link[1] + name

        self.blocks.append(_PICTURE.sub(copied, markdown))

    def include(self, html: str) -> None:
        # In a file of its own, no text of a student's can close the fence and become Markdown.
        name = f"{self.path.stem}-{len(self.files)}.html"
        self.files[name] = check(html, self.path.name)
        self.blocks.append(f"```{{raw}} html\n:file: {name}\n```")

    def play(self, data: dict[str, Any], code: str) -> None:
        """Add a panel, which the cell with this code showed."""
        check("".join(data.get("parts", ())) + json.dumps(data.get("rows")), self.path.name)
        name = f"panels/{self.path.stem}-{len(self.scripts)}.js"
        self.scripts[name] = side_file(data)
        self.code[name] = code
        self.include(f'<div class="osdg-saved" data-src="../{name}"></div>')


# Every session with a model asks for the key before it sends anything.
@patch.object(Provider, "require_key", Mock(side_effect=ValueError(_NO_MODELS)))
def lecture(path: Path, execute: Execute, seconds: float) -> Lecture:
    """Run the notebook, and spend about `seconds` on each panel."""
    made = Lecture(path)
    cells = nbformat.read(path, as_version=4).cells
    # For each thing to try that is still to come, whether the latest chart can do it on the page.
    item_works: Iterator[bool] = iter([])
    on_class = False
    in_answer = False
    for number, cell in enumerate(cells):
        # One control hides a whole run of answer cells.
        is_answer = "answer" in cell.metadata.get("tags", [])
        if is_answer and not in_answer:
            made.blocks.append(_ANSWER)
        if in_answer and not is_answer:
            made.blocks.append("</details>")
        in_answer = is_answer
        if cell.cell_type == "markdown":
            made.write(_marked(cell, item_works, on_class), cell.get("attachments", {}))
        elif cell.cell_type == "code" and cell.source.strip():
            made.blocks.append(check(_code(cell), path.name))
            if re.search(r"^\w*MODELS?\w* = ", cell.source, flags=re.M):
                made.include(needs_notebook("A model plays only when you name one there."))
            if os.environ.get("OSDG_RUN") and "OSDG_RUN" in cell.source and not on_class:
                on_class = True
                made.include(aside(_ON_A_CLASS))
            try:
                values = execute(cell.source)
            except Exception as error:
                raise ValueError(f"{path.name}, cell {number + 1}: {error}") from None
            for value in values:
                if isinstance(value, Panel | Figure | alt.TopLevelMixin):
                    # At once, since a later cell may change the names that the panel uses.
                    data, works = _solve(value, _things_to_try(cells[number + 1 :]), seconds)
                    made.play(data, cell.source)
                    item_works = iter(works)
                else:
                    made.include(output(value))
    if in_answer:
        made.blocks.append("</details>")
    return made


def _code(cell: Any) -> str:
    """A code cell as Markdown. Set-up is folded, and so is a cell that JupyterLab folds."""
    fenced = f"``````python\n{cell.source}\n``````"
    comment = re.match(r"# (.+)", cell.source)
    if "setup" in cell.metadata.get("tags", []):
        summary = "Imports and set-up"
    elif not cell.metadata.get("jupyter", {}).get("source_hidden"):
        return fenced
    elif comment:
        summary = escape(comment[1])
    else:
        summary = "Code"
    return f'<details class="osdg-folded"><summary>{summary}</summary>\n\n{fenced}\n\n</details>'


def _things_to_try(later_cells: Sequence[Any]) -> list[Item]:
    """The things to try with a chart: all those before the next stored picture."""
    items = []
    for cell in later_cells:
        if any("image/png" in shown.get("data", ()) for shown in cell.get("outputs", ())):
            break
        items += cell.metadata.get("things_to_try", [])
    return items


def _solve(chart: Any, items: list[Item], seconds: float) -> tuple[dict[str, Any], list[bool]]:
    """A chart's data for the player, and for each item whether a reader can do it there."""
    if isinstance(chart, VerdictExplorer):
        return chart.every_cell(), [not _needs_python(item) for item in items]
    if isinstance(chart, Panel):
        return _solve_panel(chart, items, seconds)
    if not isinstance(chart, Figure):
        chart = from_chart(chart)
    return _solve_panel(Panel(lambda: chart, {}), items, seconds)


def _marked(cell: Any, item_works: Iterator[bool], on_class: bool) -> str:
    """A Markdown cell, with what keeps a reader from doing an item at the head of that item."""
    before, heading, after = cell.source.partition(_LIST)
    # A heading goes on ", in the paper's pool" if the items are about that pool.
    pool = re.match(r", in (.+)", after)
    marks = []
    for item in cell.metadata.get("things_to_try", []):
        works = next(item_works, False)
        mark = ""
        if on_class and pool:
            mark += badge(f"about {pool[1]}") + " "
            works = not _needs_python(item)
        if not works:
            mark += badge("needs the notebook") + " "
        marks.append(mark)
    left = iter(marks)
    after = re.sub(r"^\d+\. ", lambda number: number[0] + next(left, ""), after, flags=re.M)
    return before + heading + after


def _solve_panel(
    panel: Panel, items: list[Item], seconds: float
) -> tuple[dict[str, Any], list[bool]]:
    """`_solve` for a panel, which is solved at the settings that the items pass through."""
    routes = []  # the walks of each item, or none if it cannot be followed
    drags = []
    with recording(panel) as solved:
        at = solved.start  # Each item begins where the last one ended.
        for item in items:
            try:
                walks, its_drags = _route(solved, at, item)
                at = walks[-1][-1]
                drags += its_drags
            except (ValueError, LookupError):
                walks = []
                if any("edit" in step for step in item):
                    at = solved.start  # An edit builds the panel anew.
            routes.append(walks)
        cover(solved, [walk for route in routes for walk in route], drags, seconds)
    works = [bool(route) and all(walk[-1] in solved.frames for walk in route) for route in routes]
    return solved.data(), works


def _needs_python(item: Item) -> bool:
    return any(step.keys() & {"edit", "do"} for step in item)


def _route(solved: Recording, at: Setting, item: Item) -> tuple[list[_Walk], list[Drag]]:
    offered = {each.name for each in solved.dimensions if each.kind != "fixed"}
    if _needs_python(item) or any(step.get("set", {}).keys() - offered for step in item):
        raise ValueError("The item needs Python.")
    walks = []
    drags = []
    moved = set()
    for step in item:
        first = at
        if step.get("reset"):
            first = solved.start
        values = step.get("set", {})
        at = solved.changed(first, values)
        walks.append([first, at])
        for place, each in enumerate(solved.dimensions):
            if each.kind == "slider" and each.name in values:
                # An item that names two values is about what happens between them.
                notches = []
                if place in moved:
                    notches = each.notches(first[place], at[place])
                drags.append(Drag(at, place, notches))
                moved.add(place)
        if "click" in step:
            # A click that names no one mark, such as one on a region, could land anywhere.
            ends = [end for row, end in solved.marks(at) if step["click"].items() <= row.items()]
            if not ends:
                raise LookupError("No mark matches the click.")
            at = ends[-1]
            walks.append([at])
    return walks, drags
