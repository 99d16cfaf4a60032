"""A chart with its data and its key numbers: live in a notebook, a picture anywhere else."""

from __future__ import annotations

import json
import os
import textwrap
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import altair as alt
import ipywidgets
import numpy as np
import pandas as pd

from osdg_kit._core.files import write_file
from osdg_kit._core.stills import MARK, WIDGET_VIEW
from osdg_kit.views.toolkit.canvas import Canvas
from osdg_kit.views.toolkit.pictures import ENDINGS, Size, picture, remove_titles, still
from osdg_kit.views.toolkit.theme import CONFIG, MUTED

_MAX_CACHED_SPECS = 64
# The JSON of the layouts last used, oldest first, each with its layout and under that layout's id.
_specs: dict[int, tuple[Any, str]] = {}
# Pending figures are drawn in other threads, and Altair's row limit is a global.
_converting = threading.Lock()


def table(name: str) -> Any:
    """A chart of the figure's table of that name."""
    return alt.Chart(alt.NamedData(name))


@dataclass(frozen=True, eq=False, repr=False)
class Figure:
    """An Altair layout, the tables that it names, and a caption that holds the key numbers.

    Parameters
    ----------
    layout : altair.Chart, optional
        A chart over `alt.NamedData`. Building one is slow beside a slider's move, so cache it:
        when two figures in a row share a layout, the browser only swaps the data.
    tables : mapping of str to DataFrame
        The data, by the names that the layout uses.
    caption : str
        Shown under the chart.
    texts : mapping of str to str
        Passages shown under the caption as plain text, by heading.
    pending : str
        What is still being worked out, if a fuller figure follows.
    """

    layout: Any = None
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    caption: str = ""
    texts: Mapping[str, str] = field(default_factory=dict, kw_only=True)
    pending: str = field(default="", kw_only=True)

    @property
    def title(self) -> str:
        """The chart's own title and subtitle, where a plain chart puts its key numbers."""
        title = json.loads(self.frame["spec"] or "{}").get("title", "")
        if not isinstance(title, dict):
            title = {"text": title}
        lines = []
        for part in (title.get("text"), title.get("subtitle")):
            if not isinstance(part, list):
                part = [part]
            lines += part
        # A line may also be a Vega expression, which has no words until it is drawn.
        return "\n".join(line for line in lines if line and isinstance(line, str))

    def to_dict(self) -> dict[str, Any]:
        """The Vega-Lite specification, with its data."""
        if self.layout is None:
            raise ValueError(f"There is no chart: {self.caption}")
        spec = json.loads(self.frame["spec"])
        data = {name: json.loads(rows) for name, rows in self.frame["tables"].items()}
        return spec | {"datasets": spec.get("datasets", {}) | data}

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        size: Size | None = None,
        scale: float | None = None,
        title: bool = True,
    ) -> Path:
        """Write the chart as a picture, and return the file's path.

        Parameters
        ----------
        path : path
            A file ending in .svg, .png or .pdf.
        size : (width, height), optional
            Of the whole picture, in points, 72 to an inch. The height may be None. A chart that
            is too large shrinks, type and all, and then its plots stretch to fill the picture.
            A size that would leave type of under 5 points is refused.
        scale : float, optional
            Then enlarges everything alike. By default 1, or for a PNG 2 pixels to a point.
        title : bool
            False leaves out the titles and subtitles, for a paper that has its own caption.
        """
        file = Path(path)
        ending = file.suffix.lower()
        if ending not in ENDINGS:
            raise ValueError(f"A chart is saved as .pdf, .svg or .png, not as {file.name!r}.")
        if not isinstance(title, bool):
            raise ValueError(f"title is True, or False to leave the title out, not {title!r}.")
        spec = self.to_dict()
        if not title:
            remove_titles(spec)
        return write_file(file, picture(spec, ending, size, scale))

    @cached_property
    def frame(self) -> dict[str, Any]:
        """What a `Canvas` paints."""
        if not isinstance(self.tables, Mapping) or not all(
            isinstance(rows, pd.DataFrame) for rows in self.tables.values()
        ):
            raise ValueError("A Figure's tables must be a dict of DataFrames, by name.")
        return {
            "spec": None if self.layout is None else _spec(self.layout),
            "tables": {str(name): _to_json(rows) for name, rows in self.tables.items()},
            "caption": str(self.caption),
            "texts": [(str(heading), str(text)) for heading, text in self.texts.items()],
            "pending": str(self.pending or ""),
        }

    def __repr__(self) -> str:
        return str(self.caption) or self.title

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        canvas = Canvas(frame=self.frame)
        return bundle(canvas, canvas, self)


def from_chart(chart: Any) -> Figure:
    """A plain Altair chart as a figure, with its data set apart as "table_0", "table_1"...

    Two charts that differ only in their data then have one layout, and repaint without compiling.
    """
    if not isinstance(chart, alt.TopLevelMixin):
        kind = type(chart).__name__
        raise ValueError(f"draw must return an Altair chart or a Figure, not a {kind}.")
    spec = _to_dict(chart)
    datasets = {}
    # The browser parses dates only as it compiles a chart, so a chart of dates keeps its data.
    if '"temporal"' not in json.dumps(spec):
        datasets = spec.pop("datasets", {})
    text = json.dumps(spec)
    tables = {}
    for number, (name, rows) in enumerate(datasets.items()):
        text = text.replace(json.dumps(name), f'"table_{number}"')
        tables[f"table_{number}"] = pd.DataFrame(rows)
    return Figure(json.loads(text), tables)


def bundle(
    widget: ipywidgets.Widget, canvas: Canvas, figure: Figure, settings: str = ""
) -> tuple[dict[str, Any], dict[str, Any]]:
    """One output for three readers: a widget for Jupyter, a PNG for a code host, text for tests."""
    text = "\n".join(filter(None, [settings, figure.frame["caption"]]))
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    data: dict[str, Any] = {
        "text/plain": "\n".join(filter(None, [settings, repr(figure)])),
        WIDGET_VIEW: view,
    }
    # Colab draws a third party's widget only if the metadata names its widget manager.
    _, for_colab = canvas._repr_mimebundle_() or ({}, {})
    metadata: dict[str, Any] = {MARK: True, **for_colab}
    if figure.layout is None:
        return data, metadata
    try:
        data["image/png"], metadata["image/png"] = still(_captioned(figure, text))
    except ValueError as error:
        data["text/plain"] += f"\n{error}"
    return data, metadata


def _to_json(rows: pd.DataFrame) -> str:
    """A table as JSON, in which every number keeps at least six significant digits."""
    text = rows.to_json(orient="records", double_precision=6)
    # pandas can only round to decimal places, so the numbers under 0.1 are written again.
    records: list[dict[str, Any]] = []
    for name, column in rows.items():
        if column.dtype.kind not in "fO" or isinstance(column.dtype, pd.StringDtype):
            continue
        for place, value in enumerate(column.tolist()):
            if isinstance(value, (float, np.floating)) and 0 < abs(float(value)) < 0.1:
                records = records or json.loads(text)
                records[place][str(name)] = float(f"{value:.6g}")
    if not records:
        return text
    return json.dumps(records, separators=(",", ":"))


def _captioned(figure: Figure, text: str) -> dict[str, Any]:
    """The figure's specification, inside an outer chart that has `text` as a title underneath."""
    spec = figure.to_dict()
    top_level = spec.keys() & {"$schema", "config", "datasets", "params"}
    outer = {key: spec.pop(key) for key in top_level}
    spec.pop("autosize", None)
    lines = []
    for paragraph in text.splitlines():
        lines += textwrap.wrap(paragraph, 125)
    look = {"fontSize": 13, "fontWeight": "normal", "color": MUTED, "lineHeight": 18}
    return outer | {"vconcat": [spec], "title": {"text": lines, "orient": "bottom", **look}}


def _to_dict(chart: Any) -> dict[str, Any]:
    with _converting, alt.data_transformers.disable_max_rows():
        return chart.to_dict(validate=False)


def _spec(layout: Any) -> str:
    """A layout as JSON, from the cache if it was used lately."""
    # Charts cannot be hashed. Holding the layout keeps its id from being used again.
    entry = _specs.pop(id(layout), None)
    if entry is None:
        entry = layout, _themed_json(layout)
    _specs[id(layout)] = entry
    for oldest in list(_specs)[:-_MAX_CACHED_SPECS]:
        _specs.pop(oldest, None)
    return entry[1]


def _themed_json(layout: Any) -> str:
    if isinstance(layout, dict):
        spec = layout
    elif isinstance(layout, alt.TopLevelMixin):
        spec = _to_dict(layout)
    else:
        raise ValueError(f"A Figure's layout is an Altair chart, not a {type(layout).__name__}.")
    own_config = spec.get("config", {})
    own_config.pop("view", None)  # Altair always adds one, which would replace the theme's.
    config = CONFIG | own_config
    for section, settings in CONFIG.items():
        if isinstance(settings, dict):  # Moving a legend must not take away the theme's type size.
            config[section] = settings | config[section]
    return json.dumps(spec | {"config": config})
