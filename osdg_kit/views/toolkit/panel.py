"""Controls tied to a pure function from settings to a chart."""

from __future__ import annotations

import linecache
import os
import sys
import threading
import traceback
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import CodeType
from typing import Any

import ipywidgets

from osdg_kit._core.checks import number, one_of
from osdg_kit._core.errors import Cancelled, cancelled_by
from osdg_kit._core.files import write_file
from osdg_kit.views.toolkit.canvas import Canvas
from osdg_kit.views.toolkit.controls import describe, is_fine, move_to_typed
from osdg_kit.views.toolkit.figure import Figure, bundle, from_chart
from osdg_kit.views.toolkit.pictures import ENDINGS, Size
from osdg_kit.views.toolkit.saved.coverage import SECONDS, cover
from osdg_kit.views.toolkit.saved.page import is_page, panel_page
from osdg_kit.views.toolkit.saved.recording import Click, Recording, rounded

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_recording = ContextVar("recording", default=False)
_remembered: dict[Hashable, dict[str, Any]] = {}


def is_watched() -> bool:
    """False while a panel is solved for a web page, which keeps only its finished figures."""
    return not _recording.get()


def stages(pending: str) -> list[str]:
    """What is pending after a quick figure and after the full one. A page skips the quick one."""
    if is_watched():
        return [pending, ""]
    return [""]


def choosing(**columns: str) -> Click:
    """A `click` that sets each control to a column of the clicked row, if the row has it."""

    def click(row: dict[str, Any], _: dict[str, Any]) -> dict[str, Any]:
        return {control: row[column] for control, column in columns.items() if column in row}

    return click


class _Drawing:
    """The work of drawing one setting of the controls, which the next move abandons."""

    def __init__(self, draw: Callable[..., Any], settings: Mapping[str, Any]) -> None:
        self.figures = _figures(draw, settings)
        self.abandoned = threading.Event()
        self.lock = threading.Lock()  # A generator can run in only one thread at a time.


def _figures(draw: Callable[..., Any], settings: Mapping[str, Any]) -> Iterator[Figure]:
    """What `draw` returns or yields, up to the first figure that has nothing pending."""
    drawn = draw(**settings)
    if not isinstance(drawn, Iterator):
        drawn = [drawn]
    for figure in drawn:
        if not isinstance(figure, Figure):
            figure = from_chart(figure)
        yield figure
        if not figure.pending:
            return
    raise ValueError("draw ended without yielding a figure that has nothing pending.")


class Panel:
    """A chart that follows its controls, with a Reset button. An error shows in the panel.

    Parameters
    ----------
    draw : callable
        Takes the controls' values by name, and returns an Altair chart or a `Figure`. A slow one
        is a generator: it yields a quick `Figure` marked `pending`, and then fuller ones. Those
        are drawn in another thread once the controls rest, and abandoned when one moves.
    controls : mapping of str to ipywidgets.Widget
        The controls, by the names of `draw`'s arguments.
    click : callable, optional
        Takes the row behind a clicked mark and the settings, and returns settings to change.

    Examples
    --------
    >>> import altair as alt
    >>> import pandas as pd
    >>> def draw(n):
    ...     rows = pd.DataFrame({"x": range(n)})
    ...     return alt.Chart(rows, title=f"{n} ticks").mark_tick().encode(x="x")
    >>> Panel(draw, {"n": ipywidgets.IntSlider(3)}).set(n=5)
    5 ticks
    """

    def __init__(
        self, draw: Callable[..., Any], controls: Mapping[str, Any], *, click: Click | None = None
    ) -> None:
        self.controls = dict(controls)
        self.error: BaseException | None = None
        self._draw = draw
        self._click = click
        self._defaults = self.settings
        self._figure = Figure()
        self._drawing = _Drawing(draw, self._defaults)
        self._showing = threading.Lock()
        self._serial = 0  # Frames are numbered, so that the page can drop one that comes late.
        self._held = False  # While this is set, moving a control draws nothing.

        self._canvas = Canvas()
        self._canvas.on_msg(lambda _, message, __: self._receive(message))
        reset = ipywidgets.Button(description="Reset", layout={"width": "auto"})
        reset.on_click(lambda _: self.reset())
        bar = ipywidgets.Box([*self.controls.values(), reset]).add_class("osdg-controls")
        self.widget = ipywidgets.VBox([bar, self._canvas]).add_class("osdg-panel")
        for control in self.controls.values():
            control.observe(self._moved, "value")
            if is_fine(control):
                control.add_class("osdg-fine")
            if isinstance(control, ipywidgets.SelectionSlider | ipywidgets.SelectionRangeSlider):
                control.add_class("osdg-stops")
        self._redraw()

    @property
    def settings(self) -> dict[str, Any]:
        """The controls' values, by name."""
        return {name: rounded(control.value) for name, control in self.controls.items()}

    @property
    def figure(self) -> Figure:
        """The figure at the present settings, with nothing pending."""
        while self._figure.pending and not self.error:
            self._advance(self._drawing)
        if self.error:
            return Figure(caption=self._canvas.frame["error"])
        return self._figure

    def set(self, **settings: Any) -> Panel:
        """Give controls new values by name, as in `set(beta=5)`. Draws once, and returns self."""
        self._held = True
        try:
            for name, value in settings.items():
                self.controls[one_of("control", name, self.controls)].value = value
        finally:
            self._held = False
            self._redraw()
        return self

    def reset(self) -> Panel:
        """Put every control back where it began, and return this panel."""
        return self.set(**self._defaults)

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        keep: Iterable[Mapping[str, Any]] = (),
        seconds: float = SECONDS,
        size: Size | None = None,
        scale: float | None = None,
        title: bool = True,
    ) -> Path:
        """Write the present chart as a picture, or the whole panel as a web page. Returns its path.

        A page opens at the present settings, and needs no Python and no network. Its controls
        stop only at settings that were solved in advance. A slider keeps its ends, its default,
        and its values in `keep`.

        Parameters
        ----------
        path : path
            A file ending in .svg, .png, .pdf or .html.
        keep : iterable of mapping
            Settings that a page must reach, each as for `set`, such as `[{"beta": 14.6}]`.
        seconds : float
            Roughly how long to spend on a page. More time gives it more settings.
        size, scale, title : optional
            For a picture, as in `Figure.save`.
        """
        file = Path(path)
        if file.suffix.lower() in ENDINGS:
            return self.figure.save(path, size=size, scale=scale, title=title)
        if not is_page(file):
            raise ValueError(
                f"A panel is saved as .pdf, .html, .svg or .png, not as {file.name!r}."
            )
        if (size, scale, title) != (None, None, True):
            raise ValueError("size, scale and title are for .pdf, .svg and .png, not for a page.")
        heading = self.figure.title.partition("\n")[0] or file.stem
        return write_file(file, panel_page(self._page_data(keep, seconds), heading))

    def _page_data(self, keep: Iterable[Mapping[str, Any]], seconds: float) -> dict[str, Any]:
        """Solve the settings that a saved page will offer."""
        seconds = number("seconds", seconds, 0)
        wanted = [self._defaults, *keep]
        if not all(isinstance(settings, Mapping) for settings in wanted):
            raise ValueError("keep takes a list of settings, such as [{'beta': 14.6}].")
        with recording(self) as solved:
            walks = [[solved.start, solved.changed(solved.start, values)] for values in wanted]
            cover(solved, walks, [], seconds)
        return solved.data()

    def _moved(self, change: Any) -> None:
        if not isinstance(change.new, float) or rounded(change.new) != rounded(change.old):
            self._redraw()

    def _redraw(self) -> None:
        if not self._held:
            with self._showing:
                self._drawing.abandoned.set()
                self._drawing = _Drawing(self._draw, self.settings)
            self._advance(self._drawing, stage=0)

    def _advance(self, drawing: _Drawing, stage: int = 1) -> None:
        """Draw and show the next stage. `stage` is 0 for the first, and 1 for any later one."""
        with drawing.lock, cancelled_by(drawing.abandoned):
            if stage > 0 and (self.error or not self._figure.pending):
                return  # Another thread has finished it meanwhile.
            try:
                figure = next(drawing.figures)
                self._show(drawing, figure, figure.frame | {"stage": stage})
            except Cancelled:
                raise
            except BaseException as error:
                self._report(drawing, error, self._draw)
                if isinstance(error, KeyboardInterrupt):
                    raise

    def _report(self, drawing: _Drawing, error: BaseException, cause: Callable[..., Any]) -> None:
        """Show an error in the panel. Jupyter would drop it into a log that no reader opens."""
        changes = {"caption": "", "texts": [], "pending": "", "error": _explain(error, cause)}
        self._show(drawing, self._figure, self._figure.frame | changes, error)

    def _show(
        self,
        drawing: _Drawing,
        figure: Figure,
        frame: dict[str, Any],
        error: BaseException | None = None,
    ) -> None:
        with self._showing:
            if drawing is self._drawing:
                self._figure = figure
                self.error = error
                self._serial += 1
                self._canvas.frame = frame | {"serial": self._serial}

    def _receive(self, message: dict[str, Any]) -> None:
        if message.get("next") == self._serial:
            # In a thread, so that the kernel can hear the next move.
            threading.Thread(target=self._advance, args=[self._drawing], daemon=True).start()
        elif "next" in message:
            self._canvas.send_state("frame")  # The page missed the newest frame.
        elif "typed" in message:
            move_to_typed(list(self.controls.values())[message["control"]], message["typed"])
        elif "click" in message and self._click:
            try:
                self.set(**(self._click(message["click"], self.settings) or {}))
            except (Exception, SystemExit) as error:
                self._report(self._drawing, error, self._click)

    def __repr__(self) -> str:
        return repr(self.figure)

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        settings = " · ".join(filter(None, map(describe, self.controls.values())))
        return bundle(self.widget, self._canvas, self.figure, settings)


@contextmanager
def recording(panel: Panel) -> Iterator[Recording]:
    """A recording that may move the panel's controls unseen. They are put back afterwards."""

    def finished(settings: dict[str, Any]) -> dict[str, Any]:
        try:
            *_, figure = _figures(panel._draw, settings)
            return figure.frame
        except (Exception, SystemExit) as error:
            return Figure().frame | {"error": _explain(error, panel._draw)}

    before = panel.settings
    _ = panel.figure  # This finishes pending work, which would otherwise draw alongside.
    with ExitStack() as stack:
        for control in panel.controls.values():
            stack.enter_context(control.hold_sync())
        panel._held = True
        token = _recording.set(True)
        try:
            yield Recording(panel.controls, finished, panel._click)
        finally:
            _recording.reset(token)
            # Twice, since one control may set another.
            panel.set(**before)
            if panel.settings != before:
                panel.set(**before)


def _explain(error: BaseException, draw: Callable[..., Any]) -> str:
    """What went wrong and, if the user's own code had a part in it, on which line."""
    if isinstance(error, KeyboardInterrupt):
        return "Interrupted. Move a control, or press Reset, to draw it again."
    message = "".join(traceback.format_exception_only(error)).strip()
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if _is_user_code(frame.f_globals):
            return f"{message}\nIn {_location(frame.f_code, line, frame.f_globals)}"
    # The package's own errors are written to be read without the name of their type.
    if isinstance(error, ValueError) and str(error):
        message = str(error)
    if hasattr(draw, "__code__") and _is_user_code(draw.__globals__):
        code = draw.__code__
        return f"{message}\nSee {_location(code, code.co_firstlineno, draw.__globals__)}"
    return message


def _is_user_code(module_globals: Mapping[str, Any]) -> bool:
    package = str(module_globals.get("__name__")).partition(".")[0]
    if package == "osdg_kit" or package in sys.stdlib_module_names:
        return False
    file = Path(module_globals.get("__file__") or "")
    return _LIBRARY_FOLDERS.isdisjoint(file.parts)


def _location(code: CodeType, line: int, module_globals: Mapping[str, Any]) -> str:
    file = "its cell"
    if module_globals.get("__file__"):
        file = Path(code.co_filename).name  # Never a whole path, since a panel can be published.
    source = linecache.getline(code.co_filename, line).strip()
    return f"{code.co_name}, line {line} of {file}: {source}".removesuffix(": ")


def remember(panel: Panel, key: Hashable) -> None:
    """Give the panel the settings of the last one with this key, and keep its own for the next.

    Run All builds every panel anew, and would otherwise lose what the reader has put in.
    """
    earlier = _remembered.get(key)
    if earlier:
        panel.set(**earlier)

    def store(_: Any) -> None:
        _remembered[key] = panel.settings

    for control in panel.controls.values():
        control.observe(store, "value")
