"""One thing that someone handed in, before it is accepted as an entry."""

from dataclasses import dataclass

from osdg_kit.dictator.intake.privacy import without_addresses
from osdg_kit.dictator.strategy import Strategy

# For a form, a zip, or the documents of a folder together.
MAX_BYTES = 20_000_000


@dataclass(frozen=True)
class Submission:
    """An entry and where it came from. Only the entry goes any further than the reading."""

    place: str
    entry: Strategy
    sender: str = ""
    sent: str = ""
    fault: str | None = None

    @property
    def shown(self) -> str:
        """The name, as a message may give it."""
        return without_addresses(self.entry.name[:400])[:60]

    def __str__(self) -> str:
        return f"{self.place} ({self.shown})" if self.shown else self.place
