"""`osdg site`: the whole course as static files."""

import argparse
import importlib.util
from pathlib import Path

from osdg_kit._core.checks import one_of
from osdg_kit._core.resources import shipped
from osdg_kit.cli.lab import RUN_HELP
from osdg_kit.views.toolkit.saved.coverage import SECONDS

_EXTRA = ("furo", "myst_parser", "segno", "sphinx", "sphinx_revealjs", "ziamath")


def define(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER", help="a new folder, or an earlier site")
    parser.add_argument("--run", help=RUN_HELP)
    parser.add_argument(
        "--repository",
        metavar="URL",
        help="the course's address on GitHub, for links to Binder and Colab",
    )
    parser.add_argument(
        "--address",
        metavar="URL",
        help="where students will find the site, for the QR codes on the slides "
        "(default: the GitHub Pages of --repository)",
    )
    parser.add_argument(
        "--slides", metavar="FOLDER", help="a folder of decks that you have edited or written"
    )
    parser.add_argument(
        "--seconds",
        type=float,
        default=SECONDS,
        help=f"the time to spend on each panel; 0 gives the coarsest site (default: {SECONDS})",
    )
    parser.add_argument(
        "--lectures", nargs="+", metavar="NUMBER", help="only these, such as 0 3, and no manual"
    )
    parser.set_defaults(handler=_site)


def _site(args: argparse.Namespace) -> None:
    if not all(map(importlib.util.find_spec, _EXTRA)):
        raise ValueError(
            "The site needs Sphinx. Install it beside osdg-kit: "
            "python -m pip install sphinx furo myst-parser ziamath sphinx-revealjs segno"
        )
    from osdg_kit.site.builder import build

    course = {path.name[:2]: path for path in shipped("notebooks").glob("[0-9][0-9]_*.ipynb")}
    numbers = {one_of("lecture", n.zfill(2), sorted(course)) for n in args.lectures or course}
    folder = Path(args.folder).expanduser()
    notebooks = [course[n] for n in sorted(numbers)]
    slides = None
    if args.slides:
        slides = Path(args.slides).expanduser()
    build(
        folder,
        notebooks,
        args.run,
        args.repository,
        args.seconds,
        address=args.address,
        slides=slides,
    )
    print(f"The site is in {folder}. Open index.html, or put the folder on any web server.")
