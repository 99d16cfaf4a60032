"""Sphinx's sources: the lectures with their notebooks, the manual and the API reference."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import nbformat
from myst_parser.mdit_to_docutils.base import default_slugify

from osdg_kit import __version__
from osdg_kit._core.resources import GLOSSARY, course, shipped
from osdg_kit.site import games
from osdg_kit.site.decks import contents, deck_pages, read_decks
from osdg_kit.site.front import front
from osdg_kit.site.lectures import Lecture
from osdg_kit.site.rendering import Files, player, run_sphinx, write_files
from osdg_kit.site.settings import Settings
from osdg_kit.views.toolkit.saved import page

_HERE = Path(__file__).parent
_PACKAGES = ("dictator", "ipd", "hazard", "classroom", "population", "llm", "views")
_MANUAL = {"How to": "how-to", "The games": "games", "Reference": "reference"}
# A link to a notebook or to the glossary: its words, folder, file and heading.
_COURSE_LINK = re.compile(r"\[([^][]*)\]\(([\w./]*?)(\d\d_\w+\.ipynb|glossary\.md)(#[^)\s]*|)\)")
# A link from the manual to a deck's Markdown: its words, and its address without the suffix.
_DECK_LINK = re.compile(r"\[([^][]*)\]\(((?:\.\./)+slides/[\w-]+)\.md\)")
_CODE_SWITCH = (
    '<p class="osdg-code-switch"><label><input type="checkbox" role="switch" autocomplete="off"> '
    "Hide all code</label></p>"
)
_SCRIPTS = (
    '<script src="../_static/lecture.js"></script>'
    '<script defer src="../_static/panels.js"></script>'
)
_SPHINX: dict[str, Any] = {
    "project": "osdg-kit",
    "release": __version__,
    "extensions": ["sphinx.ext.autodoc", "sphinx.ext.napoleon"],
    "myst_enable_extensions": ["amsmath", "dollarmath", "html_image", "strikethrough", "tasklist"],
    "myst_dmath_double_inline": True,
    "myst_heading_anchors": 4,
    # Two games have a Tournament, and Sphinx would ask which is meant. Only HTML is built.
    "suppress_warnings": ["ref.python", "myst.strikethrough"],
    "default_role": "literal",
    # What a function returns is taken from its annotation, so that its docstring need not say.
    "autodoc_typehints": "description",
    "autodoc_typehints_description_target": "documented_params",
    "napoleon_use_ivar": True,
    "add_module_names": False,
    "toc_object_entries_show_parents": "hide",
    "html_theme": "furo",
    "html_title": "How language models cooperate",
    "html_static_path": ["static"],
    "html_extra_path": ["extra"],
    "html_css_files": ["site.css"],
    "html_js_files": ["signs.js"],
    "html_show_copyright": False,
    "html_domain_indices": False,
    "html_use_index": False,
}
# Colab opens only what is on GitHub, so the Pages workflow pushes the site's copies to a branch.
_COLAB = "https://colab.research.google.com/github/{}/blob/colab/"


def build(lectures: Sequence[Lecture], site: Path, settings: Settings) -> str:
    """Make the site in a new folder, with scratch folders beside it. Returns any warnings."""
    panels = {each.path.name[:2]: each.code for each in lectures if each.code}
    decks = read_decks(panels, settings)
    whole = len(lectures) == len(course())
    index, pictures = front(lectures, settings, manual=whole, slides=bool(decks))
    files: Files = {
        "index.md": index,
        f"notebooks/{GLOSSARY}": shipped("notebooks", GLOSSARY).read_text(encoding="utf-8"),
        "static/site.css": page.style() + (_HERE / "site.css").read_text(encoding="utf-8"),
        "static/panels.js": player(),
        "static/lecture.js": (_HERE / "lecture.js").read_bytes(),
        "static/signs.js": page.read("signs.js"),
        **games.PLACEHOLDERS,
        **_inside("extra", pictures),
    }
    if whole:
        files |= _manual()
        files["index.md"] = index + _manual_contents()
    for lecture in lectures:
        files |= _lecture(lecture, settings.repository_name)
    for name, text in files.items():
        if name.endswith(".md") and isinstance(text, str):
            files[name] = _with_site_links(text, lectures)
    warnings = ""
    if decks:
        slides, warnings = deck_pages(decks, site.with_name("decks"))
        files |= _inside("extra/slides", slides)
        files["slides.md"] = contents(decks)
    warnings += run_sphinx(files, site, "html", _SPHINX)
    write_files(games.pages(), site)
    return warnings


def _inside(folder: str, files: Mapping[str, str | bytes]) -> Files:
    return {f"{folder}/{name}": content for name, content in files.items()}


def _with_site_links(markdown: str, lectures: Sequence[Lecture]) -> str:
    """Links to notebooks and decks lead to their pages. One to a lecture left out becomes text."""
    built = {lecture.path.stem for lecture in lectures} | {Path(GLOSSARY).stem}

    def to_lecture(link: re.Match[str]) -> str:
        words, folder, file, heading = link.groups()
        stem = Path(file).stem
        if stem not in built:
            return words
        return f"[{words}]({folder}{stem}.md{heading})"

    def to_heading(link: re.Match[str]) -> str:
        """Jupyter keeps a heading's capitals and punctuation in its anchor. Sphinx drops them."""
        address, heading = link.groups()
        return f"]({address}#{default_slugify(unquote(heading))})"

    markdown = _DECK_LINK.sub(r'<a href="\2.html">\1</a>', markdown)
    markdown = _COURSE_LINK.sub(to_lecture, markdown)
    return re.sub(r"\]\(([\w./-]*)#([^)\s]+)\)", to_heading, markdown)


def _manual() -> Files:
    """The manual, the other files that it links to, and the API reference."""
    root = shipped("docs").parent
    pages = [*root.glob("docs/**/*.md"), root / "data" / "README.md"]
    files: Files = {}
    for file in [*pages, root / "README.md", root / "CHANGELOG.md", root / "CONTRIBUTING.md"]:
        text = file.read_text(encoding="utf-8")
        files[file.relative_to(root).as_posix()] = text
        for link in re.findall(r"\]\(([\w./-]+)\)", text):
            linked = (file.parent / link).resolve()
            if linked.is_file() and linked.suffix not in (".md", ".ipynb"):
                files[linked.relative_to(root).as_posix()] = linked.read_bytes()
    for name in _PACKAGES:
        members = f".. automodule:: osdg_kit.{name}\n   :members:\n   :imported-members:\n"
        files[f"api/{name}.rst"] = f"{name}\n{'=' * len(name)}\n\n{members}"
    return files


def _manual_contents() -> str:
    """The sidebar below the lectures."""
    sections = {"Tutorial": ["docs/tutorial"]}
    for caption, folder in _MANUAL.items():
        pages = sorted(shipped("docs", folder).glob("*.md"))
        sections[caption] = [f"docs/{folder}/{file.stem}" for file in pages]
    sections["API"] = [f"api/{name}" for name in _PACKAGES]
    sections["About"] = ["Install <README>", "CHANGELOG", "data/README", "CONTRIBUTING"]
    lines = []
    for caption, entries in sections.items():
        lines += ["", "```{toctree}", f":caption: {caption}", ":hidden:", "", *entries, "```"]
    return "\n".join(lines) + "\n"


def _lecture(lecture: Lecture, repository: str | None) -> Files:
    path = lecture.path
    title = f"# {lecture.title}"
    rest = "\n\n".join(lecture.blocks).removeprefix(title)
    for to_glossary, to_game in games.LINKS.items():
        rest = rest.replace(to_glossary, to_game)
    top = links(path.name, repository) + _CODE_SWITCH + _SCRIPTS
    files = _inside("notebooks", lecture.files) | _inside("extra", lecture.scripts)
    files[f"notebooks/{path.stem}.md"] = f"{title}\n\n{top}\n\n{rest}\n"
    files[f"extra/notebooks/{path.name}"] = download(path)
    if repository:
        files[f"extra/colab/{path.name}"] = download(path, repository)
    return files


def download(path: Path, install_from: str | None = None) -> str:
    """The notebook without its outputs; given a repository, under a cell that installs from it."""
    notebook = nbformat.read(path, as_version=4)
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = []
            cell.execution_count = None
        elif install_from:
            cell.source = _with_whole_addresses(cell.source, install_from)
    if install_from:
        source = (
            "# If Colab then asks to restart the session, do so, and run all again.\n"
            f"%pip install --quiet git+https://github.com/{install_from}"
        )
        notebook.cells.insert(0, nbformat.v4.new_code_cell(source, id="install"))
    return nbformat.writes(notebook)


def _with_whole_addresses(markdown: str, repository: str) -> str:
    """On Colab a notebook has no neighbours, so its links must say where those are."""

    def to_github(link: re.Match[str]) -> str:
        # GitHub's anchors are in lower case.
        return f"](https://github.com/{repository}/blob/HEAD/notebooks/{link[1].lower()})"

    markdown = re.sub(r"\]\((glossary\.md[^)]*)\)", to_github, markdown)
    return re.sub(r"\]\((?=\d\d_\w+\.ipynb)", f"]({_COLAB.format(repository)}", markdown)


def links(name: str, repository: str | None) -> str:
    """The line under a lecture's title, as HTML."""
    ways = [f'<a href="{name}" download>Download the notebook</a>']
    if repository:
        binder = f"https://mybinder.org/v2/gh/{repository}/HEAD?urlpath=lab/tree/notebooks/{name}"
        colab = _COLAB.format(repository) + name
        ways += [f'<a href="{binder}">Run on Binder</a>', f'<a href="{colab}">Run on Colab</a>']
    return (
        f'<p class="osdg-aside">{" · ".join(ways)}<br>The panels work here. To edit or run the '
        "code, open the notebook.<noscript> The charts need JavaScript.</noscript></p>"
    )
