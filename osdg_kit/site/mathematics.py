"""A Sphinx extension that typesets mathematics, so that a page needs no script or font for it.

A formula is drawn as SVG, with MathML beside it for screen readers.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

import ziamath
from docutils import nodes
from latex2mathml.converter import convert

_SIZE = 17
_LINES = re.compile(r"\\(begin|end)\{(?:align|aligned|eqnarray|gather|multline|split)\*?\}")
_UNSHOWN = re.compile(r"\\(?:begin|end)\{equation\*?\}|\\label\{[^}]*\}|\\no(?:number|tag)\b")


@cache
def typeset(latex: str, in_line: bool) -> str:
    ziamath.config.svg2 = False  # It then draws plain paths, with no ids that could collide.
    ziamath.config.precision = 2
    formula = ziamath.Latex(latex, size=_SIZE, inline=in_line, color="currentColor")
    drop = ""
    if in_line:
        drop = f' style="vertical-align: {formula.getyofst():.1f}px"'
    picture = formula.svg().replace("<svg", f'<svg aria-hidden="true"{drop}', 1)
    return f'{picture}<span class="visually-hidden">{convert(latex)}</span>'


def inline(latex: str) -> str:
    return f'<span class="osdg-math">{typeset(latex, True)}</span>'


def displayed(latex: str) -> str:
    # A page shows no equation numbers, and every set of aligned lines is drawn in one way.
    latex = _LINES.sub(r"\\\1{align*}", _UNSHOWN.sub("", latex))
    # Formulas set side by side go one above another where there is no room.
    parts = latex.split(r"\qquad")
    if any(part.count(r"\begin") != part.count(r"\end") for part in parts):
        parts = [latex]
    drawn = "".join(typeset(part.strip(), False) for part in parts if part.strip())
    return f'<div class="osdg-math">{drawn}</div>'


def _visitor(html: Callable[[str], str]) -> tuple[Any, None]:
    def visit(writer: Any, node: Any) -> None:
        writer.body.append(html(node.astext()))
        raise nodes.SkipNode

    return visit, None


def setup(app: Any) -> dict[str, Any]:
    app.add_html_math_renderer("svg", _visitor(inline), _visitor(displayed))
    return {"parallel_read_safe": True}
