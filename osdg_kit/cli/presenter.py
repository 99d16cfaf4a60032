"""Voilà, started on one notebook of the course, with the others there for its links."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tornado.web import RedirectHandler
from voila.app import Voila


class Presenter(Voila):
    """Given one file, Voilà forbids its neighbours. This serves the folder, and opens the file."""

    notebook_path: str | None

    def init_handlers(self) -> list[Any]:
        name = Path(self.notebook_path or "").name
        if not re.match(r"\d\d_", name):
            return super().init_handlers()
        self.notebook_path = None
        first = {"url": f"{self.base_url}voila/render/{quote(name)}", "permanent": False}
        return [(self.server_url, RedirectHandler, first), *super().init_handlers()]


if __name__ == "__main__":
    Presenter.launch_instance()
