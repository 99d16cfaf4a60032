"""Turn Markdown into HTML, with its mathematics typeset so that a page needs no script or font.

This module is also the Sphinx extension that draws a formula, as SVG with MathML beside it for
screen readers.
"""

import io
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import ziamath
from docutils import nodes
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from sphinx.application import Sphinx
from sphinx.util.docutils import docutils_namespace, patch_docutils

from osdg_kit._core.files import write_file
from osdg_kit.views.toolkit.saved import page

# What is in each file, by its path in a folder.
Files = dict[str, str | bytes]

_SIZE = 17
_LINES = re.compile(r"\\(begin|end)\{(?:align|aligned|eqnarray|gather|multline|split)\*?\}")
_UNSHOWN = re.compile(r"\\(?:begin|end)\{equation\*?\}|\\label\{[^}]*\}|\\no(?:number|tag)\b")


def write_files(files: Files, folder: Path) -> None:
    for name, content in files.items():
        if isinstance(content, str):
            content = content.encode("utf-8", "replace")
        write_file(folder / name, content)


def run_sphinx(files: Files, out: Path, builder: str, options: dict[str, Any]) -> str:
    """Build these sources into `out`, with scratch folders beside it. Returns the warnings."""
    source = out.with_suffix(".source")
    write_files(files, source)
    options = options | {
        "extensions": ["myst_parser", __name__, *options["extensions"]],
        "html_math_renderer": "svg",
        "html_copy_source": False,
        # A dollar sign before a digit begins a price, and so cannot end a formula.
        "myst_dmath_allow_digits": False,
    }
    warnings = io.StringIO()
    with patch_docutils(), docutils_namespace():
        places = source, None, out, out.with_suffix(".doctrees")
        Sphinx(*places, builder, options, status=None, warning=warnings).build()
    return warnings.getvalue().replace(f"{source}", "")


def player(more: str = "") -> str:
    """The panels' script. It is not a module, which a browser would not load from a folder."""
    return f'(() => {{"use strict";\n{page.script(more)}\n}})();\n'


def untrusted_html(markdown: str) -> str:
    """Markdown that may hold a student's text, in which Sphinx would obey a directive."""
    parser = MarkdownIt("js-default").use(amsmath_plugin)
    parser.use(dollarmath_plugin, double_inline=True, allow_digits=False)
    parser.add_render_rule("math_inline", _rule(_inline))
    for name in ("math_inline_double", "math_block", "amsmath"):
        parser.add_render_rule(name, _rule(_displayed))
    return parser.render(markdown)


@cache
def _typeset(latex: str, in_line: bool) -> str:
    ziamath.config.svg2 = False  # It then draws plain paths, with no ids that could collide.
    ziamath.config.precision = 2
    formula = ziamath.Latex(latex, size=_SIZE, inline=in_line, color="currentColor")
    drop = ""
    if in_line:
        drop = f' style="vertical-align: {formula.getyofst():.1f}px"'
    picture = formula.svg().replace("<svg", f'<svg aria-hidden="true"{drop}', 1)
    return f'{picture}<span class="visually-hidden">{convert(latex)}</span>'


def _inline(latex: str) -> str:
    return f'<span class="osdg-math">{_typeset(latex, True)}</span>'


def _displayed(latex: str) -> str:
    # A page shows no equation numbers, and every set of aligned lines is drawn in one way.
    latex = _LINES.sub(r"\\\1{align*}", _UNSHOWN.sub("", latex))
    # Formulas set side by side go one above another where there is no room.
    parts = latex.split(r"\qquad")
    if any(part.count(r"\begin") != part.count(r"\end") for part in parts):
        parts = [latex]
    drawn = "".join(_typeset(part.strip(), False) for part in parts if part.strip())
    return f'<div class="osdg-math">{drawn}</div>'


def _rule(html: Callable[[str], str]) -> Any:
    """`html` in the form in which markdown-it calls it."""
    return lambda renderer, tokens, place, *_: html(tokens[place].content)


def _visitor(html: Callable[[str], str]) -> tuple[Any, None]:
    """`html` in the form in which Sphinx calls it."""

    def visit(writer: Any, node: Any) -> None:
        writer.body.append(html(node.astext()))
        raise nodes.SkipNode

    return visit, None


def setup(app: Any) -> None:
    app.add_html_math_renderer("svg", _visitor(_inline), _visitor(_displayed))
