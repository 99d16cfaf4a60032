"""The small widgets that the playable table is made of."""

import threading
from collections.abc import Callable, Mapping
from typing import Any

import anywidget
import ipywidgets
import traitlets

from osdg_kit.views.toolkit.canvas import asset, widget_script

# Seconds that a page has to say that it is still open.
PATIENCE = 10


class Surface(anywidget.AnyWidget):
    """Shows escaped HTML. A click on an element with `data-move` calls `clicked` with that move."""

    _esm = widget_script("hazard/surface.js")
    _css = asset("hazard/surface.css")
    html = traitlets.Unicode().tag(sync=True)
    turn = traitlets.Int().tag(sync=True)

    def __init__(self, clicked: Callable[[str], None] = lambda move: None) -> None:
        super().__init__()
        self._clicked = clicked
        self._ever_shown = False
        self._answered = threading.Event()
        self.on_msg(self._receive)

    def _receive(self, _: Any, message: dict[str, Any], __: Any) -> None:
        if "here" in message:
            self._ever_shown = True
            self._answered.set()
        elif message["turn"] == self.turn:
            self._clicked(message["move"])

    def abandoned(self) -> bool:
        """Whether the page that showed this is gone. It waits, so call it off the main thread.

        A page that is closed cannot be relied on to say so. An open one can be asked.
        """
        self._answered.clear()
        self.send("anyone there?")
        return self._ever_shown and not self._answered.wait(PATIENCE)

    def show(self, html: str) -> None:
        """Replace the page, if this one differs."""
        if html != self.html:
            with self.hold_sync():
                self.html, self.turn = html, self.turn + 1


class Folds(ipywidgets.Accordion):
    """Widgets folded away under their titles."""

    # Colab pairs ipywidgets 7, which lacks this, with a page that cannot draw without it.
    titles = traitlets.Tuple().tag(sync=True)

    def __init__(self, folds: Mapping[str, Any]) -> None:
        super().__init__(children=list(folds.values()), titles=tuple(folds))
        for place, title in enumerate(folds):
            self.set_title(place, title)
        self.selected_index: int | None = None


class KeyField(anywidget.AnyWidget):
    """A password field whose text is no part of the widget's state.

    JupyterLab can save that state in the notebook, the value of an `ipywidgets.Password` included.
    Here the key travels as a message, and stays in the kernel's memory.
    """

    _esm = widget_script("hazard/key.js")

    def __init__(self) -> None:
        super().__init__()
        self.secret = ""
        self.on_msg(self._typed)

    def _typed(self, _: Any, message: dict[str, str], __: Any) -> None:
        self.secret = message["key"].strip()

    def clear(self) -> None:
        """Forget the key, here and on the page."""
        self.secret = ""
        self.send("clear")
