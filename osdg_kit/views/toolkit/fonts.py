"""Letters that a saved picture cannot take from a font: unknown scripts, and colour emoji."""

import base64
import html
import re
import warnings
from functools import cache

import vl_convert

from osdg_kit._core.text import listing
from osdg_kit.views.toolkit.theme import CONFIG

_TEXT = re.compile(r"<text\b.*?</text>", re.DOTALL)
_NOT_A_CHARACTER = "\U0010ffff"
# Colour emoji are drawn with 6 pixels to one of the chart's, or fewer if the chart is very large.
_EMOJI_SCALE = 6
_MAX_EMOJI_AREA = 25_000_000


def warn_of_empty_boxes(svg: str) -> None:
    """Name each label that has a letter which no font on this computer can draw."""
    labels = []
    for element in dict.fromkeys(_TEXT.findall(svg)):
        label = html.unescape(re.sub("<[^>]*>", "", element.replace("</tspan>", " "))).strip()
        if label not in labels and not all(map(_has_font, label)):
            labels.append(label)
    if labels:
        warnings.warn(
            f"No font on this computer has all the letters of {listing(map(repr, labels))}, so the "
            "picture shows empty boxes. Install a font that has them, such as one of the Noto "
            "fonts, restart Python, and save the picture again.",
            stacklevel=4,
        )


@cache
def _has_font(letter: str) -> bool:
    # The renderer reports nothing, but it draws the same box for every letter that it lacks.
    return letter.isascii() or _drawn(letter) != _drawn(_NOT_A_CHARACTER)


@cache
def _drawn(letter: str) -> bytes:
    text = f'<text x="10" y="20" font-family="{CONFIG["font"]}">{letter}</text>'
    return vl_convert.svg_to_png(_alone(text))


def _alone(element: str) -> str:
    return f'<svg xmlns="http://www.w3.org/2000/svg" width="30" height="30">{element}</svg>'


def to_pdf(svg: str, width: float, height: float) -> bytes:
    """The PDF of an SVG whose view box is `width` by `height`.

    A font of colour emoji cannot be embedded. So the labels that need one are drawn on a
    transparent image, which is laid over the rest of the chart.
    """
    labels = [element for element in _TEXT.findall(svg) if not _can_be_embedded(element)]
    if not labels:
        return vl_convert.svg_to_pdf(svg)

    only_labels = svg.replace("<svg ", '<svg visibility="hidden" ', 1)
    only_labels = re.sub(' width=".*?" height=".*?"', "", only_labels, count=1)  # Undo any scaling.
    the_rest = svg
    for label in labels:
        only_labels = only_labels.replace(label, f'<g visibility="visible">{label}</g>')
        the_rest = the_rest.replace(label, "")
    scale = min(_EMOJI_SCALE, (_MAX_EMOJI_AREA / (width * height)) ** 0.5)
    png = base64.b64encode(vl_convert.svg_to_png(only_labels, scale=scale)).decode()
    image = f'<image width="{width:g}" height="{height:g}" href="data:image/png;base64,{png}"/>'
    return vl_convert.svg_to_pdf(the_rest.removesuffix("</svg>") + image + "</svg>")


def _can_be_embedded(element: str) -> bool:
    if element.isascii():
        return True
    try:
        vl_convert.svg_to_pdf(_alone(element))
    except RuntimeError:
        return False
    return True
