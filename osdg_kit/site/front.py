"""The site's first page: a question with its panel, the routes in, and the lectures by part."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import altair as alt
import ipywidgets
import jinja2
import nbformat
import pandas as pd

from osdg_kit import dictator
from osdg_kit._core.resources import shipped
from osdg_kit._core.text import plural
from osdg_kit.site.lectures import Lecture
from osdg_kit.site.rendering import Files
from osdg_kit.site.settings import Settings
from osdg_kit.views.toolkit.figure import Figure, table
from osdg_kit.views.toolkit.panel import Panel, recording
from osdg_kit.views.toolkit.saved.coverage import SECONDS, cover
from osdg_kit.views.toolkit.saved.page import element
from osdg_kit.views.toolkit.theme import colours

_CAST = ["Selfish", "Generous", "Mirror"]
START = "00_start_here"
_PART = re.compile(r"\*\*((?:[IVX]+|\d+)\. .+?)\.?\*\*(.*)")
_ROW = re.compile(r"\| \[(.+?)\]\((\w+)\.ipynb\) \|([^|]*)\|(?:.*\(attachment:(.+?)\))?")


def front(
    lectures: Sequence[Lecture], settings: Settings, *, manual: bool, slides: bool
) -> tuple[str, Files]:
    """The page's Markdown, and its pictures by their addresses."""
    with recording(opening_panel()) as solved:
        cover(solved, [[solved.start]], [], SECONDS)
    contents = parts(lectures)
    template = Path(__file__).with_name("front.md").read_text(encoding="utf-8")
    markdown = jinja2.Template(template, trim_blocks=True).render(
        panel=element(solved.data()),
        parts=contents,
        start=any(each.path.stem == START for each in lectures),
        on_run=bool(settings.run),
        manual=manual,
        repository=settings.repository_name,
        slides=slides,
    )
    entries = [entry for part in contents for entry in part.entries if entry.picture]
    return markdown, {f"pictures/{entry.stem}.png": entry.picture for entry in entries}


def opening_panel() -> Panel:
    """What a newcomer earns in a room of a hundred, who are each Mirror or Generous."""
    payoffs = dictator.load().game().payoffs.loc[_CAST]
    layout = _layout()

    def draw(mirrors: int) -> Figure:
        room = pd.DataFrame({"strategy": ["Mirror"] * mirrors + ["Generous"] * (100 - mirrors)})
        earned = payoffs[room["strategy"]].mean(axis=1).rename_axis("strategy")
        verdict = "Sharing"
        if earned["Selfish"] > earned["Mirror"]:
            verdict = "Taking"
        tables = {
            "room": room.assign(x=room.index // 4, y=room.index % 4),
            "earned": earned.reset_index(name="points"),
        }
        caption = f"{verdict} pays, among {plural(mirrors, 'Mirror')} and {100 - mirrors} Generous."
        return Figure(layout, tables, caption)

    return Panel(draw, {"mirrors": ipywidgets.IntSlider(5, max=100, description="Mirrors")})


def _layout() -> alt.VConcatChart:
    scale = alt.Scale(domain=_CAST, range=list(colours(_CAST).values()))
    colour = alt.Color("strategy:N", scale=scale, legend=None)
    room = table("room").mark_circle(size=80, opacity=1)
    room = room.encode(colour, alt.X("x:Q", axis=None).scale(nice=False), alt.Y("y:O", axis=None))
    rows = table("earned").encode(
        alt.X("points:Q", title="points from each person met").scale(domain=[0, 9]),
        alt.Y("strategy:N", sort=_CAST, title=None),
    )
    numbers = rows.mark_text(align="left", dx=4).encode(text=alt.Text("points:Q", format=".2f"))
    bars = rows.mark_bar().encode(colour) + numbers
    return alt.vconcat(
        room.properties(width=540, height=52),
        bars.properties(width=540, height=84),
        title="The room, and what you would earn in it",
        spacing=16,
    )


@dataclass
class Entry:
    stem: str
    name: str
    question: str = ""
    picture: bytes = b""


@dataclass
class Part:
    title: str
    line: str = ""
    entries: list[Entry] = field(default_factory=list)


def parts(lectures: Sequence[Lecture]) -> list[Part]:
    """The parts that hold any of these lectures. Those in no table of 00 make a last part."""
    unlisted = {each.path.stem: each for each in lectures if each.path.stem != START}
    found = _parts_in_notebook_00()
    for part in found:
        part.entries = [entry for entry in part.entries if entry.stem in unlisted]
        for entry in part.entries:
            unlisted.pop(entry.stem, None)
    # These get no picture, since the outputs stored in a reader's notebook may be private.
    rest = [Entry(stem, lecture.title) for stem, lecture in unlisted.items()]
    found.append(Part("More lectures", entries=rest))
    return [part for part in found if part.entries]


def _parts_in_notebook_00() -> list[Part]:
    notebook = shipped("notebooks") / f"{START}.ipynb"
    if not notebook.exists():
        return []
    found: list[Part] = []
    in_a_part = False
    for cell in nbformat.read(notebook, as_version=4).cells:
        for line in cell.source.splitlines():
            heading = _PART.match(line)
            row = _ROW.match(line)
            if heading:
                title, description = heading.groups()
                found.append(Part(title, description.strip()))
                in_a_part = True
            elif line.startswith("#"):
                in_a_part = False  # A later section may have a table that names lectures too.
            elif row and in_a_part:
                name, stem, question, attachment = row.groups()
                png = cell.get("attachments", {}).get(attachment, {}).get("image/png", "")
                found[-1].entries.append(Entry(stem, name, question.strip(), base64.b64decode(png)))
    return found
