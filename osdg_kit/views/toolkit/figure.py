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
from osdg_kit.views.toolkit.pictures import ENDINGS, Size, picture
from osdg_kit.views.toolkit.stills import still
from osdg_kit.views.toolkit.theme import CONFIG, MUTED

_KEPT = 64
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
        parts = [title.get("text"), title.get("subtitle")] if isinstance(title, dict) else [title]
        lines = [line for part in parts for line in (part if isinstance(part, list) else [part])]
        return "\n".join(line for line in lines if line and isinstance(line, str))

    def to_dict(self) -> dict[str, Any]:
        """The Vega-Lite specification, with its data."""
        if self.layout is None:
            raise ValueError(f"There is no chart: {self.caption}")
        spec = json.loads(self.frame["spec"])
        data = {name: json.loads(rows) for name, rows in self.frame["tables"].items()}
        return spec | {"datasets": spec.get("datasets", {}) | data}

    def save(
        self, path: str | os.PathLike[str], *, size: Size | None = None, scale: float | None = None
    ) -> Path:
        """Write the chart as a picture.

        Parameters
        ----------
        path : path
            A file ending in .svg, .png or .pdf.
        size : (width, height), optional
            Of the whole picture, in points, 72 to an inch. The height may be None. A chart that
            is too large shrinks, type and all, and then its plots stretch to fill the picture.
        scale : float, optional
            Then enlarges everything alike. By default 1, or for a PNG 2 pixels to a point.

        Returns
        -------
        pathlib.Path
            The file written.
        """
        file = Path(path)
        if (ending := file.suffix.lower()) not in ENDINGS:
            raise ValueError(f"A chart is saved as .pdf, .svg or .png, not as {file.name!r}.")
        return write_file(file, picture(self.to_dict(), ending, size, scale))

    @cached_property
    def frame(self) -> dict[str, Any]:
        """What a `Canvas` paints."""
        tables = self.tables.values() if isinstance(self.tables, Mapping) else [None]
        if not all(isinstance(rows, pd.DataFrame) for rows in tables):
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
        found = "None" if chart is None else f"a {type(chart).__name__}"
        raise ValueError(f"draw must return an Altair chart or a Figure, not {found}.")
    spec = _to_dict(chart)
    # The browser parses dates only as it compiles a chart.
    datasets = {} if '"temporal"' in json.dumps(spec) else spec.pop("datasets", {})
    text, tables = json.dumps(spec), {}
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
    # pandas can only round to decimal places, so the numbers under 0.1 are written again.
    records = json.loads(rows.to_json(orient="records", double_precision=6))
    for name, column in rows.items():
        if column.dtype.kind not in "fO":
            continue
        for record, value in zip(records, column.tolist(), strict=True):
            if isinstance(value, float | np.floating) and 0 < abs(float(value)) < 0.1:
                record[str(name)] = float(f"{value:.6g}")
    return json.dumps(records, separators=(",", ":"))


def _captioned(figure: Figure, text: str) -> dict[str, Any]:
    spec = figure.to_dict()
    top_level = spec.keys() & {"$schema", "config", "datasets", "params"}
    outer = {key: spec.pop(key) for key in top_level}
    spec.pop("autosize", None)
    lines = [part for line in text.splitlines() for part in textwrap.wrap(line, 125)]
    note = {"text": lines, "orient": "bottom", "fontSize": 13, "fontWeight": "normal"}
    return outer | {"vconcat": [spec], "title": note | {"color": MUTED, "lineHeight": 18}}


def _to_dict(chart: Any) -> dict[str, Any]:
    with _converting, alt.data_transformers.disable_max_rows():
        return chart.to_dict(validate=False)


def _spec(layout: Any) -> str:
    # Charts cannot be hashed. Holding the layout keeps its id from being used again.
    held = _specs.pop(id(layout), None)
    if held is None:
        if not isinstance(layout, alt.TopLevelMixin | dict):
            raise ValueError(
                f"A Figure's layout is an Altair chart, not a {type(layout).__name__}."
            )
        spec = layout if isinstance(layout, dict) else _to_dict(layout)
        own = spec.get("config", {})
        own.pop("view", None)
        held = layout, json.dumps(spec | {"config": CONFIG | own})
    _specs[id(layout)] = held
    for oldest in list(_specs)[:-_KEPT]:
        _specs.pop(oldest, None)
    return held[1]
