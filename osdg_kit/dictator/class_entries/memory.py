"""What a run folder remembers of how its entries were read."""

import contextlib
import hmac
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from osdg_kit._core.files import state_folder
from osdg_kit._core.runs import Run, damage_check
from osdg_kit._core.text import name_key
from osdg_kit.dictator.class_entries.pseudonyms import (
    are_under_pseudonyms,
    is_pseudonym,
    with_pseudonyms,
)
from osdg_kit.dictator.class_entries.senders import possible_names, traces_of, without_traces
from osdg_kit.dictator.game.paper import paper_strategies, rule_field
from osdg_kit.dictator.game.strategy import Strategy

# The strategies that can be added to a class's own.
ADDED = {"paper": paper_strategies, "rules": rule_field}
# It goes after the name of an entry that is named like one of those.
OF_THE_CLASS = " (class)"


@dataclass(frozen=True)
class Memory:
    """The field `reading` of run.json. The defaults are those of a new folder.

    Attributes
    ----------
    pseudonyms : bool or None
        None if they are off, and nobody chose that.
    add : str or None
        A key of `ADDED`.
    left_out : dict
        For each entry that was left out, a digest of its text and its rule.
    owners : dict
        For each pseudonym that the folder has ever given, the `fingerprint` of the real name.
    traces : list of str
        The fingerprints of the parts of everyone's names, which keep them out of a ruling.
    computer : str
        The fingerprint of no name, which shows whose secret made the latest fingerprints.
    names : tuple of str
        Those of the entries that the folder holds. They are not stored here.
    """

    pseudonyms: bool | None = None
    add: str | None = None
    left_out: dict[str, str] = field(default_factory=dict)
    owners: dict[str, str] = field(default_factory=dict)
    traces: list[str] = field(default_factory=list)
    computer: str = ""
    names: tuple[str, ...] = ()

    @classmethod
    def of(cls, run: Run) -> "Memory":
        """What `run` remembers. If it does not say, its entries show it."""
        if "strategies" not in run.header:
            return cls()
        with damage_check(run):
            entries = stored_entries(run)
            names = tuple(entry.name for entry in entries)
            if "reading" not in run.header:
                hidden = are_under_pseudonyms(own_entries(entries))
                return cls(hidden or None, added_to(entries), names=names)
            stored = run.header["reading"]
            if stored["add"] not in (None, *ADDED):
                raise ValueError(f"it adds the unknown strategies {stored['add']!r}")
            return cls(
                pseudonyms=stored["pseudonyms"],
                add=stored["add"],
                left_out=dict(stored["left_out"]),
                owners=dict(stored["owners"]),
                traces=list(stored.get("traces", [])),
                computer=stored["computer"],
                names=names,
            )

    def as_json(self) -> dict[str, Any]:
        """The value of `reading`."""
        return {name: value for name, value in vars(self).items() if name != "names"}

    def pseudonyms_of(self, real_names: list[str]) -> dict[str, str]:
        """The pseudonyms that the folder has given to any of these names."""
        by_owner = {owner: pseudonym for pseudonym, owner in self.owners.items()}
        found = {}
        for name, owner in fingerprints(real_names).items():
            if owner in by_owner:
                found[name] = by_owner[owner]
        return found

    def without_names(self, note: str, public: list[str]) -> str:
        """A teacher's note, with pseudonyms for entries' real names, and without other names.

        `public` has the names that the entries play under.
        """
        if not self.traces and not self.owners:
            return note
        secret = _secret()
        traces = set(self.traces)

        def is_trace(trace: str) -> bool:
            return _fingerprint(trace, secret) in traces

        if self.pseudonyms:
            public = [*public, *self.owners]
            # Only hashes of the real names are known, so every phrase of the note is tried.
            known = self.pseudonyms_of(possible_names(note, is_trace))
            note = with_pseudonyms(note, known, spared=public)
        else:
            # If Pat Doe plays under that name, there is no point in hiding "Pat".
            traces -= set(fingerprints(traces_of(public)).values())
        return without_traces(note, is_trace, spared=public)

    def reserved(self) -> set[str]:
        """The pseudonyms that no newcomer may draw."""
        if self.computer == _this_computer():
            return set(self.owners)
        # Without the secret nobody is recognised. Each entry then draws its own pseudonym again.
        return set(self.owners) - {*self.names, *self.left_out}

    def with_owners(self, pseudonyms: dict[str, str]) -> "Memory":
        """The memory once these real names have these pseudonyms."""
        owners = {name: "" for name in self.names if is_pseudonym(name)} | self.owners
        for name, owner in fingerprints(pseudonyms).items():
            owners[pseudonyms[name]] = owner
        return replace(self, owners=owners, computer=_this_computer()).with_people(pseudonyms)

    def with_people(self, names: Iterable[str]) -> "Memory":
        """The memory once it knows that no note may show these names."""
        new_traces = fingerprints(traces_of(names)).values()
        return replace(self, traces=sorted({*self.traces, *new_traces}))


def stored_entries(run: Run) -> list[Strategy]:
    """The entries that a folder holds."""
    stored = run.header.get("strategies", [])
    return [Strategy(entry["name"], entry["text"], entry["rule"]) for entry in stored]


def own_entries(entries: list[Strategy]) -> list[Strategy]:
    """The entries apart from those with the name of a strategy that can be added."""
    added = {strategy.name for strategies in ADDED.values() for strategy in strategies()}
    return [entry for entry in entries if entry.name not in added]


def added_to(entries: list[Strategy]) -> str | None:
    """Which set of added strategies is among the entries, if one is."""
    # The texts are not compared, since a folder may have an earlier wording of them.
    present = {(entry.name, entry.rule) for entry in entries}
    for name, strategies in ADDED.items():
        if all((strategy.name, strategy.rule) in present for strategy in strategies()):
            return name
    return None


def fingerprints(names: Iterable[str]) -> dict[str, str]:
    """For each name, a hash by which this computer knows it again.

    A run folder gets shared, and anyone with the class list could match a plain hash. So the hash
    is made with a secret that stays on this computer.
    """
    names = list(names)
    if not names:
        return {}  # A class with no names to hide needs no secret.
    secret = _secret()
    return {name: _fingerprint(name, secret) for name in names}


def _fingerprint(name: str, secret: bytes) -> str:
    spelling = name_key(name).removesuffix(OF_THE_CLASS).encode(errors="replace")
    return hmac.new(secret, spelling, "sha256").hexdigest()[:16]


def _this_computer() -> str:
    return fingerprints([""])[""]


# It serves as the secret until the process ends, if none can be kept on disk.
_NEW_SECRET = secrets.token_bytes(32)


def _secret() -> bytes:
    file = state_folder() / "pseudonym-secret"
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("xb") as new_file:  # This fails if there is a secret already.
            new_file.write(_NEW_SECRET)
    try:
        return file.read_bytes() or _NEW_SECRET
    except OSError:
        return _NEW_SECRET
