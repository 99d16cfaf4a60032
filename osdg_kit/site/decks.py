"""The lessons' decks, from Markdown to reveal.js pages. See docs/how-to/slides.md."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
import segno

from osdg_kit import dictator
from osdg_kit._core.checks import one_of
from osdg_kit._core.resources import shipped
from osdg_kit._core.tables import read_text
from osdg_kit.site.publishing import check
from osdg_kit.site.rendering import Files, player, run_sphinx
from osdg_kit.site.settings import Settings, notebook_numbered
from osdg_kit.views.toolkit.saved import page

_GAMES = {"repeated-game": "the repeated game", "moral-hazard": "the moral hazard game"}
# A slide's notes run from a line such as "Notes, 3 min:" to the next slide.
_NOTES = re.compile(r"^Notes\b([^:\n]{0,20}):(.*?)(?=^## |\Z)", flags=re.M | re.S)
_MAX_ROWS = 9
_ASSETS = Path(__file__).with_name("slides")
_SPHINX: dict[str, Any] = {
    "extensions": ["sphinx_revealjs"],
    "myst_enable_extensions": ["dollarmath"],
    "myst_all_links_external": True,
    "suppress_warnings": ["toc.not_included"],
    "revealjs_static_path": ["static"],
    "revealjs_html_theme": "revealjs-simple",
    # The themes that come with reveal.js all load fonts.
    "revealjs_style_theme": "deck.css",
    "revealjs_script_plugins": [{"name": "RevealNotes", "src": "revealjs/plugin/notes/notes.js"}],
    "revealjs_script_files": ["deck.js"],
    "revealjs_script_conf": "window.deckSettings",
}
# Sphinx copies several megabytes of themes and plugins. The pages load only these.
_LOADED = {"deck.css", "deck.js", "reveal.css", "reveal.js", "notes.js", "LICENSE"}

# By a lecture's number: for each of its panels' scripts, the code of the cell that showed it.
Panels = Mapping[str, Mapping[str, str]]


@dataclass(frozen=True)
class Deck:
    """A deck's file, and the Markdown that was made from it."""

    path: Path
    title: str
    markdown: str
    minutes: int
    warnings: list[str]


class _LectureLeftOutError(Exception):
    """The deck shows a panel of a lecture that this site does not have."""


def read_decks(panels: Panels, settings: Settings) -> list[Deck]:
    """Every deck whose lectures are all among `panels`."""
    paper = dictator.load()
    if settings.run:
        pool = "our class's pool"
        ours = dictator.load(settings.run)
    else:
        pool = "the paper's pool"
        ours = _made_up_class()
    names = {
        "game": partial(_game, settings.home),
        "qr": _qr,
        "leaderboard": _leaderboard,
        "run": bool(settings.run),
        "pool": pool,
        "paper": paper,
        "ours": ours,
    }
    decks = []
    for path in _files(settings.slides):
        missing: list[str] = []
        try:
            template = jinja2.Template(read_text(path), undefined=jinja2.StrictUndefined)
            markdown = template.render(names, panel=partial(_panel, panels, missing))
            # An edited lecture may have lost a panel that one of the course's decks shows. That
            # must not cost its owner the site. In a teacher's own deck it is a mistake to mend.
            if missing and path.parent != shipped("slides"):
                raise ValueError(missing[0])
            warnings = [f"The deck {path.name}: {sentence}" for sentence in missing]
            decks.append(_timed(path, markdown, warnings))
        except _LectureLeftOutError:
            continue
        except jinja2.TemplateSyntaxError as error:
            raise ValueError(f"The deck {path.name}, line {error.lineno}: {error}") from None
        except (jinja2.TemplateError, TypeError, ValueError) as error:
            raise ValueError(f"The deck {path.name}: {error}") from None
    return decks


def deck_pages(decks: Sequence[Deck], out: Path) -> tuple[Files, str]:
    """The files of the site's folder of slides, which are built in `out`, and any warnings."""
    sources: Files = {
        "static/deck.css": page.style() + (_ASSETS / "deck.css").read_text(encoding="utf-8"),
        "static/deck.js": player((_ASSETS / "deck.js").read_text(encoding="utf-8")),
    }
    for deck in decks:
        sources[deck.path.name] = deck.markdown
        for name in re.findall(r"!\[[^]]*\]\(([\w.-]+)\)", deck.markdown):
            picture = deck.path.with_name(name)
            if picture.is_file():
                sources[name] = picture.read_bytes()
    warnings = "".join(f"{warning}\n" for deck in decks for warning in deck.warnings)
    warnings += run_sphinx(sources, out, "revealjs", _SPHINX | {"root_doc": decks[0].path.stem})

    files: Files = {}
    for file in filter(Path.is_file, out.rglob("*")):
        if file.name in _LOADED or file.parent.name == "_images":
            files[file.relative_to(out).as_posix()] = file.read_bytes()
    for deck in decks:
        files[f"{deck.path.stem}.html"] = (out / f"{deck.path.stem}.html").read_bytes()
        # For a teacher with no clone, who edits this copy.
        files[deck.path.name] = check(read_text(deck.path), deck.path.name)
    return files, warnings


def contents(decks: Sequence[Deck]) -> str:
    """The Markdown of the site's page that lists the decks."""
    lines = [
        "# Slides",
        "",
        "These decks are for the teacher, and give away the answers to the lessons' votes.",
        "",
        "The arrow keys turn the slides, F fills the screen, and S opens the speaker's notes.",
        "",
        "| Deck | Minutes | To edit it |",
        "| --- | --- | --- |",
    ]
    for deck in decks:
        address = f"slides/{quote(deck.path.stem)}"
        title = deck.title.replace("|", "\\|")
        markdown = f'<a href="{address}.md" download>Markdown</a>'
        lines.append(f'| <a href="{address}.html">{title}</a> | {deck.minutes} | {markdown} |')
    return "\n".join(lines) + "\n"


@cache
def _made_up_class() -> dictator.Tournament:
    """The tournament that lecture 12 shows when it is given no other."""
    return dictator.resolve(dictator.read_strategies(shipped("data", "made_up_class.csv")))


def _files(folder: Path | None) -> list[Path]:
    """The course's decks and the teacher's, which replace those of the same name."""
    files = {file.name: file for file in shipped("slides").glob("*.md")}
    if folder:
        own = {file.name: file for file in folder.expanduser().glob("*.md")}
        if not own:
            raise ValueError(f"{folder} holds no deck. Name a folder of .md files for --slides.")
        files |= own
    return [files[name] for name in sorted(files)]


def _timed(path: Path, markdown: str, warnings: list[str]) -> Deck:
    """The deck, with each slide's notes under the minutes of the lesson that it should take."""
    title = re.match(r"\s*# (.+)", markdown)
    if not title:
        raise ValueError("Begin it with its title, on a line such as '# Lesson 7'.")
    clock = 0

    def aside(notes: re.Match[str]) -> str:
        nonlocal clock
        timing = ""
        if notes[1]:
            minutes = re.fullmatch(r",? *(\d+) *min\w*", notes[1])
            if not minutes:
                raise ValueError(f"Write 'Notes{notes[1]}:' with whole minutes: 'Notes, 3 min:'.")
            start = clock
            clock += int(minutes[1])
            timing = f"**{minutes[1]} min, from minute {start} to minute {clock}.** "
        return f'\n<aside class="notes">\n\n{timing}{notes[2].strip()}\n\n</aside>\n\n'

    markdown = _NOTES.sub(aside, markdown)
    return Deck(path, title[1], markdown, clock, warnings)


def _panel(panels: Panels, missing: list[str], lecture: str, code: str) -> str:
    """The first panel of this lecture whose cell holds this code, or else a note in `missing`."""
    number = notebook_numbered(lecture).name[:2]
    if number not in panels:
        raise _LectureLeftOutError
    for script, source in panels[number].items():
        if code in source:
            return f'<div class="osdg-saved" data-src="../{script}" data-prevent-swipe></div>'
    missing.append(f"Lecture {number} has no panel whose cell holds {code!r}.")
    return f"This slide's panel is not in this site's lecture {number}."


def _game(address: str | None, name: str) -> str:
    """How a student reaches one of the phone games."""
    path = f"play/{one_of('game', name, _GAMES)}.html"
    if address:
        return _qr(address + path)
    return (
        '<div class="osdg-join"><p>On your phone, open the course\'s site, and choose '
        f'<a href="../{path}">{_GAMES[name]}</a>.</p><p><small>For a QR code here, '
        "build the site with <code>--address</code>.</small></p></div>"
    )


def _qr(address: str) -> str:
    """A QR code, and the address in words for whoever cannot scan it."""
    picture = segno.make_qr(address).svg_inline(omitsize=True, light="white")
    parts = re.split(r"(?<=/)", address.removeprefix("https://"))
    words = "".join(f"<span>{escape(part)}</span>" for part in parts)
    return f'<div class="osdg-join">{picture}<a href="{escape(address)}">{words}</a></div>'


def _leaderboard(tournament: dictator.Tournament) -> str:
    """The top of the leaderboard, as HTML in which a student's name stays text."""
    board = tournament.game().leaderboard().head(_MAX_ROWS).reset_index()
    table = board[["rank", "strategy", "score"]]
    return table.to_html(index=False, border=0, float_format="{:.2f}".format, classes="osdg-board")
