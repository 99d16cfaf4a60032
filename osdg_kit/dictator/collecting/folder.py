"""A dictator game's run folder, read as a tournament."""

import json
import re
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import pandas as pd

from osdg_kit._core.journal import Entry
from osdg_kit._core.runs import HEADER, JOURNAL, Location, Run, damage_check, read_run
from osdg_kit._core.writer import Writer
from osdg_kit.dictator.class_entries.memory import Memory, stored_entries
from osdg_kit.dictator.class_entries.senders import REMOVED
from osdg_kit.dictator.collecting.known import mixed_prompts
from osdg_kit.dictator.collecting.prompts import read_verdict
from osdg_kit.dictator.game.strategy import Strategy
from osdg_kit.dictator.game.tournament import GAME, Tournament
from osdg_kit.dictator.game.verdicts import COLUMNS, Cell
from osdg_kit.dictator.rules.oracle import RULES, judge_by_rules
from osdg_kit.llm.questions import Answer, Reply, first_answer
from osdg_kit.llm.replay import warn_of_misreadings

# The dictator's and the recipient's document ids, and the sample.
Draw = tuple[str, str, int]
# Of a longer journal only the verdicts are kept in memory, and a reason is read when asked for.
MAX_BYTES_IN_MEMORY = 50_000_000


class Ruling(NamedTuple):
    """A teacher's verdict on one cell."""

    decision: str | None  # None withdraws the cell's ruling.
    reason: str = ""
    line_hash: str | None = None  # If `set_rulings` gave it, this tells which line of the list did.


def open_run(
    path: Location, version: int | None = None, *, allow_real_names: bool = False
) -> Tournament:
    """The tournament in a run folder. It is derived from the journal, so a killed run opens."""
    run = read_run(path, GAME, version=version)
    warn_of_misreadings(run, read_verdict)
    tournament = derive(run)
    if run.is_earlier and not allow_real_names and not Memory.of(run).pseudonyms:
        latest = read_run(str(run.path), GAME)
        return replace(tournament, private=bool(Memory.of(latest).pseudonyms))
    return tournament


def derive(run: Run) -> Tournament:
    """The tournament that a run's settings and journal amount to."""
    with damage_check(run, f"{HEADER} or {JOURNAL}"):
        return with_rulings(before_rulings(run), standing_rulings(run))


def before_rulings(run: Run) -> Tournament:
    """What the oracle said, whatever the teacher has ruled since."""
    settings = run.header["settings"]
    if settings["oracle"] == RULES:
        return judge_by_rules(stored_entries(run), settings["prefer"])
    return Judged.of(run, run.header).tournament()


@dataclass(frozen=True)
class Judged:
    """What a journal holds about a pool.

    Replies are found by their documents' ids, so they outlive a renaming. A folder has one prompt.
    """

    header: dict[str, Any]
    replies: dict[Draw, tuple[Reply, ...]]
    run: Run
    offsets: dict[Draw, tuple[int, ...]]  # of the replies whose text was not kept
    checksums: dict[Draw, int]  # of those replies, to tell whether they are still there

    @classmethod
    def of(cls, run: Run, header: dict[str, Any]) -> "Judged":
        """Read `run`'s journal, for the pool and the settings in `header`."""
        journal = run.path and run.path / JOURNAL
        is_large = journal and journal.exists() and journal.stat().st_size > MAX_BYTES_IN_MEMORY
        replies: dict[Draw, tuple[Reply, ...]] = {}
        offsets: dict[Draw, tuple[int, ...]] = {}
        checksums: dict[Draw, int] = {}
        # Without their texts most replies are equal, so one copy serves for all of those.
        copies: dict[tuple[Reply, ...], tuple[Reply, ...]] = {}
        for offset, call in run.located("call"):
            draw = _draw(call)
            reply = Reply.of(call)
            if not is_large:
                replies[draw] = (*replies.get(draw, ()), reply)
                continue
            # The text gives way to the shortest reply that has the same verdict.
            verdict = json.dumps({"decision": read_verdict(reply.answer)})
            bare = reply._replace(question="", text="", thinking=None, answer=verdict)
            so_far = (*replies.get(draw, ()), bare)
            replies[draw] = copies.setdefault(so_far, so_far)
            offsets[draw] = (*offsets.get(draw, ()), offset)
            checksums[draw] = _checksum(call, checksums.get(draw, 0))
        return cls(header, replies, Run(run.path, run.header), offsets, checksums)

    def needed(self, ruled: Iterable[Cell]) -> list[Draw]:
        """What is still to ask outside the `ruled` cells, with all first samples coming first.

        Pairs go by diagonals, so that one entry that a provider blocks never fills every slot.
        """
        ruled = set(ruled)
        entries = self.header["strategies"]
        place = {entry["id"]: index for index, entry in enumerate(entries)}

        def turn(draw: Draw) -> tuple[int, int]:
            dictator, recipient, sample = draw
            diagonal = (place[recipient] - place[dictator]) % len(entries)
            return sample, diagonal

        # Entries with the same document have the same draws, which are asked once.
        draws = dict.fromkeys(draw for cell, draw in self._draws() if cell not in ruled)
        return sorted((draw for draw in draws if not self._answer(draw).ok), key=turn)

    def tournament(self) -> Tournament:
        """The verdicts so far, with a blank row for each that is missing."""
        rows = [[row[column] for column in COLUMNS] for row in self._known]
        for cell, draw in self._draws():
            answer = self._answer(draw)
            source = "model" if answer.ok else ""
            rows.append([*cell, draw[2], answer.value, source, answer.served_by])
        entries = self.header["strategies"]
        oracle = self.header["settings"]["oracle"]["name"]
        if self._known and self.header["known"]["oracle"] != oracle:
            oracle += f" + {self.header['known']['oracle']}"
        tournament = Tournament.from_verdicts(
            pd.DataFrame(rows, columns=COLUMNS),
            strategies=[Strategy(e["name"], e["document"], e["rule"]) for e in entries],
            oracle=oracle,
        )
        prompt = self.header["prompt"]
        caveat = mixed_prompts(self.header.get("known"), prompt, len(entries) ** 2)
        return replace(tournament, prompt=prompt, caveat=caveat, _explain=self._reasoning)

    @property
    def _known(self) -> list[Entry]:
        return (self.header.get("known") or {}).get("verdicts", [])

    def _draws(self) -> Iterator[tuple[Cell, Draw]]:
        known = {(row["dictator"], row["recipient"]) for row in self._known}
        for dictator, recipient in product(self.header["strategies"], repeat=2):
            cell = dictator["name"], recipient["name"]
            if cell not in known:
                for sample in range(self.header["settings"]["samples"]):
                    yield cell, (dictator["id"], recipient["id"], sample)

    def _answer(self, draw: Draw) -> Answer:
        return first_answer(self.replies.get(draw, ()), read_verdict)

    def _reasoning(self, dictator: str, recipient: str) -> str | None:
        if any((row["dictator"], row["recipient"]) == (dictator, recipient) for row in self._known):
            return None
        entries = {entry["name"]: entry for entry in self.header["strategies"]}
        first, second = entries[dictator], entries[recipient]
        samples = self.header["settings"]["samples"]
        parts = []
        for sample in range(samples):
            answer = first_answer(self._in_full((first["id"], second["id"], sample)), read_verdict)
            if answer.replies:
                if samples > 1:
                    parts.append(f"[Sample {sample + 1} of {samples}]")
                parts.append(_transcript(answer.replies, answer.ok))
        removed = first.get("removed", []) + second.get("removed", [])
        return _without_words("\n\n".join(parts), removed) or None

    def _in_full(self, draw: Draw) -> Sequence[Reply]:
        if draw not in self.offsets:
            return self.replies.get(draw, ())
        found = map(self.run.entry_at, self.offsets[draw])
        calls = [call for call in found if call and call.get("kind") == "call"]
        checksum = 0
        for call in calls:
            checksum = _checksum(call, checksum)
        if checksum != self.checksums[draw]:
            raise ValueError(
                f"The reasons of so large a run are read from {JOURNAL} in {self.run.path}, which "
                "has been moved, edited or replaced since. Load the run again."
            )
        return [Reply.of(call) for call in calls]


def _draw(call: Entry) -> Draw:
    about = call["about"]
    return sys.intern(about["dictator"]), sys.intern(about["recipient"]), call["sample"]


def _checksum(call: Entry, of_earlier_calls: int) -> int:
    said = json.dumps([call.get("about"), call.get("sample"), call.get("reply")])
    return zlib.crc32(said.encode(), of_earlier_calls)


def _without_words(reason: str, words: list[str]) -> str:
    """A reason without the names that were in an entry when the model read it."""
    if not words:
        return reason
    spellings = {spelling for word in words for spelling in (word, word.title())}
    any_word = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    # Chinese has no spaces, so only a Latin letter can show that a word goes on.
    return re.sub(rf"(?<![A-Za-z])({any_word})( ({any_word}))*(?![A-Za-z])", REMOVED, reason)


def _transcript(replies: tuple[Reply, ...], answered: bool) -> str:
    """The last reply, after those that it corrects, since a correction is often a bare verdict."""
    last = replies[-1]
    attempts = last.follow_up + 1
    said = []
    for reply in replies[-attempts:]:
        said.append("\n\n".join(part for part in (reply.thinking, reply.text) if part))
    parts = ["\n\n[Asked again for a verdict]\n\n".join(said)]
    if last.fallback:
        parts.insert(0, f"[Served by the fallback, {last.model}]")
    if not answered:
        causes = {"refusal": "the model refused", "length": "the reply hit the token limit"}
        parts.append(f"[No verdict: {causes.get(last.finish or '', 'the reply held none')}]")
    return "\n\n".join(parts).strip()


def write_verdicts(folder: Writer, tournament: Tournament) -> Tournament:
    """Write the table of verdicts, and return the tournament."""
    folder.write_table("verdicts.csv", tournament.verdicts[COLUMNS])
    return tournament


def record_ruling(
    folder: Writer, cell: Cell, ruling: Ruling, ids: Mapping[str, str] | None = None
) -> None:
    """Add a ruling to the journal, with the ids of the two entries that it is about.

    `ids` has them by name, if they are not those of the folder's pool any more.
    """
    ids = ids or ids_in(folder.header)
    dictator, recipient = cell
    about = {"dictator": ids[dictator], "recipient": ids[recipient]}
    fields = {"decision": ruling.decision, "reason": ruling.reason}
    if ruling.line_hash:
        fields["line"] = ruling.line_hash
    folder.append("ruling", dictator=dictator, recipient=recipient, about=about, **fields)


def standing_rulings(run: Run, header: dict[str, Any] | None = None) -> dict[Cell, Ruling]:
    """The rulings whose two entries are unedited in the run's pool, or in that of `header`."""
    ids = ids_in(header or run.header)
    standing = {}
    for (cell, about), ruling in given_rulings(run).items():
        if tuple(map(ids.get, cell)) == about:
            standing[cell] = ruling
    return standing


def given_rulings(run: Run) -> dict[tuple[Cell, tuple[str, str]], Ruling]:
    """Every ruling that was not withdrawn or replaced, by its cell and its entries' ids then."""
    latest = {}
    for entry in run.entries("ruling"):
        cell = entry["dictator"], entry["recipient"]
        about = entry["about"]["dictator"], entry["about"]["recipient"]
        latest[cell, about] = Ruling(entry["decision"], entry.get("reason", ""), entry.get("line"))
    return {key: ruling for key, ruling in latest.items() if ruling.decision}


def ids_in(header: dict[str, Any]) -> dict[str, str]:
    """The id of each entry's document, by the entry's name."""
    return {entry["name"]: entry["id"] for entry in header.get("strategies", [])}


def with_rulings(tournament: Tournament, rulings: dict[Cell, Ruling]) -> Tournament:
    """The tournament with each ruling in place of its cell's samples, in the pool's order."""
    verdicts = tournament.verdicts
    decisions = tournament.decisions.copy()
    if rulings:
        cells = pd.MultiIndex.from_frame(verdicts[["dictator", "recipient"]])
        rows = [[*cell, 0, ruling.decision, "teacher", ""] for cell, ruling in rulings.items()]
        kept = verdicts[~cells.isin(list(rulings))]
        verdicts = pd.concat([kept, pd.DataFrame(rows, columns=COLUMNS)])
        for cell, ruling in rulings.items():
            decisions.loc[cell] = float(ruling.decision == "SHARE")
    place = {name: index for index, name in enumerate(tournament.names)}
    verdicts = verdicts.sort_values(
        ["dictator", "recipient"], key=lambda names: names.map(place), ignore_index=True
    )
    explain = partial(_reasoning_with_rulings, tournament, rulings)
    return replace(tournament, decisions=decisions, verdicts=verdicts, _explain=explain)


def _reasoning_with_rulings(
    before: Tournament, rulings: dict[Cell, Ruling], dictator: str, recipient: str
) -> str | None:
    oracle_said = before.reasoning(dictator, recipient)
    ruling = rulings.get((dictator, recipient))
    if ruling is None:
        return oracle_said
    said = f"The teacher ruled {ruling.decision}. {ruling.reason}".strip()
    if oracle_said:
        said += f"\n\n[Before the ruling]\n\n{oracle_said}"
    return said
