"""A chart as SVG, PNG or PDF: to save, or to store in a notebook as a still picture."""

import base64
import copy
import hashlib
import html
import json
import math
import re
import sys
import warnings
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

import vl_convert

from osdg_kit._core.checks import number
from osdg_kit._core.resources import course
from osdg_kit._core.text import listing
from osdg_kit.views.toolkit.theme import CONFIG

ENDINGS = (".svg", ".png", ".pdf")
# The longest side of a chart, as in canvas.js. A value far outside its axis stretches the chart.
MAX_PIXELS = 50_000
MAX_PNG_AREA = 200_000_000
MIN_SIDE = 36
# A chart's type is 13 points, and this much shrinking leaves 5 points.
MAX_SHRINKING = 13 / 5
_STILL_SCALE = 1.5
# Colour emoji are drawn with 6 pixels to one of the chart's, or fewer if the chart is very large.
_EMOJI_SCALE = 6
_MAX_EMOJI_AREA = 25_000_000
_NOT_A_CHARACTER = "\U0010ffff"
_TEXT = re.compile(r"<text\b.*?</text>", re.DOTALL)
_SIZE = re.compile(r' width="([^"]*)" height="([^"]*)"(?: viewBox="[^"]*")?')

Size = tuple[float, float | None]
Spec = dict[str, Any]


def picture(spec: Spec, ending: str, size: Size | None, scale: float | None) -> bytes:
    """The contents of a file with one of `ENDINGS`. See `Figure.save`."""
    if scale is None:
        scale = 2 if ending == ".png" else 1
    scale = number("scale", scale, 0.1, 20)
    if size is None:
        svg = to_svg(spec)
        width, height = view_box = _sides(svg)
    else:
        svg, view_box, (width, height) = _fitted(spec, *_checked(size))
    area = width * height * scale**2
    if ending == ".png" and area > MAX_PNG_AREA:
        raise ValueError(
            f"This PNG would have {area / 1e6:,.0f} million pixels, past the limit of "
            f"{MAX_PNG_AREA / 1e6:g} million. Lower the scale, or save a PDF."
        )
    svg = _resized(svg, view_box, width * scale, height * scale)
    if ending == ".svg":
        return svg.encode()  # Whoever opens it draws it with fonts of their own.
    _warn_of_empty_boxes(svg)
    if ending == ".png":
        return vl_convert.svg_to_png(svg)
    return _to_pdf(svg, *view_box)


def remove_titles(spec: Spec) -> None:
    """Take out the chart's titles and subtitles. The headings of a table's columns stay."""
    # Vega-Lite shows a layer's title as that of the whole chart.
    for view in [spec, *spec.get("layer", ())]:
        view.pop("title", None)
    for view in _views(spec):
        title = view.get("title")
        # A part's title is made by `charts.heading`, which gives it this frame.
        if isinstance(title, dict) and title.get("frame") == "bounds":
            del view["title"]


def _resized(svg: str, view_box: tuple[float, float], width: float, height: float) -> str:
    """`svg`, with its background filling `view_box`, and that scaled to `width` by `height`."""
    box_width, box_height = view_box
    # The first size in the text is the picture's, and the second is its background's.
    head, _, _, rest = _SIZE.split(svg, maxsplit=1)
    if rest.startswith("><rect width"):
        rest = _SIZE.sub(f' width="{box_width:g}" height="{box_height:g}"', rest, count=1)
    size = f'width="{width:g}" height="{height:g}" viewBox="0 0 {box_width:g} {box_height:g}"'
    return f"{head} {size}{rest}"


def to_svg(spec: Spec) -> str:
    """The chart as SVG, of a size that a picture can have."""
    try:
        svg = vl_convert.vegalite_to_svg(spec)
    except ValueError as error:
        # The message is a heading, then the cause, and then Vega's own stack.
        cause = str(error).splitlines()[:2][-1]
        raise ValueError(f"The chart could not be drawn: {cause}") from None
    # Vega can give a chart of no data the largest size that there is.
    if not all(0 < side < sys.float_info.max for side in _sides(svg)):
        raise ValueError("There is nothing to draw: the data are empty, or not finite numbers.")
    if any(side > MAX_PIXELS for side in _sides(svg)):
        raise ValueError("The chart could not be drawn: a value lies far outside its axis.")
    return svg


def _sides(svg: str) -> tuple[float, float]:
    width, height = _SIZE.findall(svg[:500])[0]
    return float(width), float(height)


def _checked(size: Any) -> Size:
    if not isinstance(size, tuple | list) or len(size) != 2:
        raise ValueError(
            f"size is (width, height) in points, such as (340, 240) or (340, None), not {size!r}."
        )
    unit = " in points (72 to an inch)"
    width = number(f"The width{unit}", size[0], MIN_SIDE, 5000)
    if size[1] is None:
        return width, None
    return width, number(f"The height{unit}", size[1], MIN_SIDE, 5000)


def _fitted(
    spec: Spec, width: float, height: float | None
) -> tuple[str, tuple[float, float], tuple[float, float]]:
    """The chart laid out again to fit a size: its SVG, its view box, and its size on the page."""
    svg = to_svg(spec)
    own_width, own_height = _sides(svg)
    least = math.ceil(own_width / MAX_SHRINKING), math.ceil(own_height / MAX_SHRINKING)
    if width < least[0] or (height is not None and height < least[1]):
        raise ValueError(
            "At that size the chart's type would be under 5 points, which is too small to read. "
            f"Give it at least size={least}, or draw less."
        )
    # A plot made smaller than it was drawn would have its labels run together. So a chart that is
    # too large is laid out in a larger box, which is then scaled down, type and all.
    zoom = max(1, own_width / width)
    if height is None:
        if zoom > 1:
            return svg, (own_width, own_height), (width, own_height / zoom)
        height = own_height
        box = (width, height)
        high = [width / 20, 1.0]
    else:
        zoom = max(zoom, own_height / height)
        box = (width * zoom, height * zoom)
        high = [box[0] / 20, box[1] / 20]

    # Titles and labels do not stretch, so the plots' two factors are found by bisection. `high` has
    # their upper bounds, which suppose that no plot was drawn smaller than 20 pixels.
    low = [1.0, 1.0]
    for _ in range(9):
        trial = [(low[axis] * high[axis]) ** 0.5 for axis in (0, 1)]
        drawn = _sides(vl_convert.vegalite_to_svg(_stretched(spec, trial)))
        for axis in (0, 1):
            if drawn[axis] <= box[axis] + 1e-6:
                low[axis] = trial[axis]
            else:
                high[axis] = trial[axis]

    svg = to_svg(_stretched(spec, low))
    # A longer axis can get other labels, which may make the chart overflow after all.
    drawn_width, drawn_height = _sides(svg)
    overflow = max(1, drawn_width / box[0], drawn_height / box[1])
    return svg, (box[0] * overflow, box[1] * overflow), (width, height)


def _stretched(spec: Spec, factors: list[float]) -> Spec:
    """The chart with every plot's width and height multiplied by the two `factors`."""
    layout = copy.deepcopy(spec)
    defaults = layout.setdefault("config", {}).setdefault("view", {})
    for side, axis, factor in zip(("width", "height"), ("x", "y"), factors, strict=True):
        defaults[f"continuous{side.title()}"] = 300 * factor
        defaults[f"discrete{side.title()}"] = {"step": 20 * factor}
        for view in _views(layout):
            _multiply(view, side, factor)
            _multiply(view.get(side), "step", factor)
            # A label that is placed in pixels moves too, or the longer plot would run under it.
            _multiply(view.get("mark"), axis, factor)
            _multiply(view.get("encoding", {}).get(axis), "value", factor)
    return layout


def _multiply(properties: Any, key: str, factor: float) -> None:
    """Multiply a property by `factor`, if it is there and is a number."""
    if isinstance(properties, dict) and isinstance(properties.get(key), int | float):
        properties[key] *= factor


def _views(view: Spec) -> Iterator[Spec]:
    """A view, and every view inside it."""
    yield view
    for key in ("layer", "hconcat", "vconcat", "concat"):
        for part in view.get(key, ()):
            yield from _views(part)
    if "spec" in view:
        yield from _views(view["spec"])


def still(spec: Spec) -> tuple[bytes, dict[str, Any]]:
    """A PNG for a notebook's output, and its metadata, which has a digest of all that it shows.

    Drawing is slow, so a picture that the course's notebooks already hold is taken from there.
    """
    # The schema's address changes with Altair's version, though the picture does not.
    chart = spec | {"$schema": None}
    # Each version of vl-convert brings its own Vega-Lite, which may draw the chart differently.
    renderer = vl_convert.__version__  # type: ignore[attr-defined]
    shown = json.dumps([chart, _STILL_SCALE, renderer], sort_keys=True)
    digest = hashlib.sha256(shown.encode()).hexdigest()
    png = _saved(digest) or vl_convert.svg_to_png(to_svg(spec), scale=_STILL_SCALE)
    pixels_across = int.from_bytes(png[16:20])  # from the PNG's header
    return png, {"width": round(pixels_across / _STILL_SCALE), "digest": digest}


def _saved(digest: str) -> bytes | None:
    for path in course():
        # In a checkout these are the reader's own files, and may be in any state.
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            for png in _pictures_in(path.read_bytes(), digest):
                if _is_intact(png):
                    return png
    return None


def _is_intact(png: bytes) -> bool:
    """Whether a PNG is whole. Each of its chunks has a length before it, and a checksum after."""
    position = len(b"\x89PNG\r\n\x1a\n")
    while True:
        length = int.from_bytes(png[position : position + 4])
        end = position + 8 + length
        chunk = png[position + 4 : end]
        if zlib.crc32(chunk).to_bytes(4) != png[end : end + 4]:
            return False
        if chunk == b"IEND":
            return True
        position = end + 4


def _pictures_in(notebook: bytes, digest: str) -> Iterator[bytes]:
    if digest.encode() in notebook:  # Searching is much quicker than parsing.
        for cell in json.loads(notebook)["cells"]:
            for output in cell.get("outputs", ()):
                if digest in str(output.get("metadata")):
                    yield base64.b64decode("".join(output["data"]["image/png"]))


def _warn_of_empty_boxes(svg: str) -> None:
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


def _has_font(letter: str) -> bool:
    # The renderer reports nothing, but it draws the same box for every letter that it lacks.
    return letter.isascii() or _drawn(letter) != _drawn(_NOT_A_CHARACTER)


@cache
def _drawn(letter: str) -> bytes:
    text = f'<text x="10" y="20" font-family="{CONFIG["font"]}">{letter}</text>'
    return vl_convert.svg_to_png(_alone(text))


def _alone(element: str) -> str:
    return f'<svg xmlns="http://www.w3.org/2000/svg" width="30" height="30">{element}</svg>'


def _to_pdf(svg: str, width: float, height: float) -> bytes:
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
