"""A Sphinx extension that typesets mathematics, so that a page needs no script or font for it.

A formula is drawn as SVG, with MathML beside it for screen readers.
"""

from functools import cache
from typing import Any

import ziamath
from docutils import nodes
from latex2mathml.converter import convert

_SIZE = 17


@cache
def typeset(latex: str, inline: bool) -> str:
    ziamath.config.svg2, ziamath.config.precision = False, 2  # paths, with no ids to collide
    formula = ziamath.Latex(latex, size=_SIZE, inline=inline, color="currentColor")
    drop = f' style="vertical-align: {formula.getyofst():.1f}px"' if inline else ""
    picture = formula.svg().replace("<svg", f'<svg aria-hidden="true"{drop}', 1)
    return f'{picture}<span class="visually-hidden">{convert(latex)}</span>'


def _inline(writer: Any, node: Any) -> None:
    writer.body.append(f'<span class="osdg-math">{typeset(node.astext(), True)}</span>')
    raise nodes.SkipNode


def _block(writer: Any, node: Any) -> None:
    # Formulas set side by side go one above another where there is no room.
    parts = (part.strip() for part in node.astext().split(r"\qquad"))
    drawn = "".join(typeset(part, False) for part in parts if part)
    writer.body.append(f'<div class="osdg-math">{drawn}</div>')
    raise nodes.SkipNode


def setup(app: Any) -> dict[str, Any]:
    app.add_html_math_renderer("svg", (_inline, None), (_block, None))
    return {"parallel_read_safe": True}
