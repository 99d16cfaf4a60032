"""A class's entries, with what only the teacher should see."""

from collections.abc import Iterable
from copy import copy

from osdg_kit._core.checks import one_of
from osdg_kit.dictator.class_entries.memory import Memory
from osdg_kit.dictator.class_entries.submissions import Reading
from osdg_kit.dictator.game.strategy import Strategy


class Pool(list[Strategy]):
    """A list of strategies, as `read_strategies` returns it.

    Attributes
    ----------
    notes : list of str
        What was left out or changed.
    columns : dict
        The heading of a form from which each of "name", "text" and "rule" was read.
    originals : dict
        For each pseudonym, the entry as it was handed in.
    made_up : bool
        Whether these are the example entries of `views.entry_form`.
    """

    def __init__(self, entries: Iterable[Strategy] = ()) -> None:
        super().__init__(entries)
        self.notes: list[str] = []
        self.columns: dict[str, str] = {}
        self.originals: dict[str, Strategy] = {}
        self.made_up = False
        # The rest lets a run folder apply the settings that it remembers.
        self.reading: Reading | None = None
        self.as_read = list(self)
        # By name, each way that an entry can be stored: first as it was handed in, and then
        # with or without pseudonyms and its sender's name.
        self.wordings = {entry.name: [entry] for entry in self}
        # The entries that `without` dropped, as they were handed in. None if it was not called.
        self.left_out: list[Strategy] | None = None
        self.memory = Memory()

    @property
    def real_names(self) -> dict[str, str]:
        """Each pseudonym's real name."""
        return {pseudonym: entry.name for pseudonym, entry in sorted(self.originals.items())}

    @property
    def provenance(self) -> str:
        """Which columns were read, in a sentence; empty if the entries were documents."""
        if not self.columns:
            return ""
        used = ", ".join(f"{part}s from {heading!r}" for part, heading in self.columns.items())
        return f"Read {used}."

    def shown_names(self) -> dict[str, str]:
        """The name that each entry plays under, by that name and by its real one."""
        real = {entry.name: pseudonym for pseudonym, entry in self.originals.items()}
        return real | {entry.name: entry.name for entry in self}

    def wordings_of(self, entry: Strategy) -> list[Strategy]:
        """Each way that one of the entries can be stored, beginning with how it was handed in."""
        wordings = self.wordings.get(entry.name, [])
        if entry in wordings:
            return wordings
        return [entry]

    def handed_in(self, entry: Strategy) -> Strategy:
        return self.wordings_of(entry)[0]

    def without(self, names: Iterable[str]) -> "Pool":
        """Leave some entries out, by their real names or their pseudonyms.

        A run folder remembers that, and `without([])` undoes it.
        """
        if isinstance(names, str):
            names = [names]
        shown = self.shown_names()
        unwanted = {shown[one_of("entry", name, shown)] for name in names}
        pool = copy(self)
        pool[:] = [entry for entry in self if entry.name not in unwanted]
        pool.as_read = [entry for entry in self.as_read if entry.name not in unwanted]
        dropped = [self.handed_in(entry) for entry in self if entry.name in unwanted]
        pool.left_out = [*(self.left_out or []), *dropped]
        return pool

    def __repr__(self) -> str:
        return f"{self.provenance}\n{super().__repr__()}".lstrip()
