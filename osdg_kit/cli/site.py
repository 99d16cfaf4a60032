"""`osdg site`: the whole course as static files."""

import argparse
import importlib.util
from pathlib import Path

from osdg_kit._core.resources import course
from osdg_kit.cli.lab import RUN_HELP
from osdg_kit.site.settings import Settings, notebook_numbered

_EXTRA = ("furo", "myst_parser", "segno", "sphinx", "sphinx_revealjs", "ziamath")


def define(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(handler=_site)
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="a new folder, or an earlier site")
    add("--run", help=RUN_HELP)
    add("--repository", metavar="URL", help="the course on GitHub, for links to Binder and Colab")
    add(
        "--address",
        metavar="URL",
        help="where students will find the site, for the QR codes on the slides "
        "(default: the GitHub Pages of --repository)",
    )
    add("--slides", type=Path, metavar="FOLDER", help="decks that you have edited or written")
    add(
        "--seconds",
        type=float,
        default=Settings.seconds,
        help="roughly how long to solve each panel; 0 is the coarsest (default: %(default)s)",
    )
    add("--lectures", nargs="+", metavar="NUMBER", help="only these, such as 0 3, and no manual")


def _site(args: argparse.Namespace) -> None:
    if not all(map(importlib.util.find_spec, _EXTRA)):
        raise ValueError(f"The site needs Sphinx: python -m pip install {' '.join(_EXTRA)}")
    from osdg_kit.site.builder import build

    settings = Settings(args.run, args.repository, args.address, args.slides, args.seconds)
    notebooks = course()
    if args.lectures:
        notebooks = sorted(set(map(notebook_numbered, args.lectures)))
    build(args.folder.expanduser(), notebooks, settings)
    print(f"The site is in {args.folder}. Open index.html, or put the folder on any web server.")
