"""The flags of `osdg site`, and the lectures that it can build."""

import re
from dataclasses import dataclass
from pathlib import Path

from osdg_kit._core.checks import number, one_of
from osdg_kit._core.resources import course
from osdg_kit.views.toolkit.saved.coverage import SECONDS

_REPOSITORY = re.compile(r"https://github\.com/([\w-]+/[\w.-]+?)(\.git)?/?")


@dataclass(frozen=True)
class Settings:
    """What to show, where it will be published, and how long to spend on each panel."""

    run: str | None = None
    repository: str | None = None
    address: str | None = None
    slides: Path | None = None
    seconds: float = SECONDS

    def __post_init__(self) -> None:
        number("--seconds", self.seconds, 0)
        # Neither address is quoted back, since one can hold a token or a password.
        if self.repository and not self.repository_name:
            raise ValueError("Give the repository as https://github.com/OWNER/NAME.")
        if self.address and not re.fullmatch(r"https?://[\w.:-]+(/[^\s?#]*)?", self.address):
            raise ValueError("Give the address of the site's first page, as https://HOST/FOLDER/.")

    @property
    def repository_name(self) -> str | None:
        """The repository's OWNER/NAME."""
        found = _REPOSITORY.fullmatch(self.repository or "")
        if not found:
            return None
        return found[1]

    @property
    def home(self) -> str | None:
        """Where students find the site, ending in a slash. By default, the repository's Pages."""
        if self.address:
            return self.address.removesuffix("index.html").rstrip("/") + "/"
        if not self.repository_name:
            return None
        owner, name = self.repository_name.split("/")
        host = f"{owner.lower()}.github.io"
        if name.lower() == host:
            return f"https://{host}/"
        return f"https://{host}/{name}/"


def notebook_numbered(given: str | int) -> Path:
    """The notebook of the course that has this number, such as 3 or "03"."""
    notebooks = {path.name[:2]: path for path in course()}
    return notebooks[one_of("lecture", str(given).zfill(2), notebooks)]
