"""A fingerprint that does not depend on the pool: the answers to a fixed set of histories."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit._core.display import Displayed
from osdg_kit._core.runs import Location
from osdg_kit.ipd import folder as folders
from osdg_kit.ipd.engine import Turn
from osdg_kit.ipd.players import CHANCE_OF_C, STATES, Library, MemoryOne, state_after
from osdg_kit.ipd.prompts import ModelPlayer, model_players, models_of, shared_prompt
from osdg_kit.ipd.settings import Payoffs, Settings
from osdg_kit.llm.progress import watch
from osdg_kit.llm.replay import Replay, warn_of_misreadings
from osdg_kit.llm.session import open_session

ANSWERS = "answers.csv"
_REPLIES = ["player", "mine", "theirs", "system", "user", "attempt", "reply", "finish"]
_OUTCOMES = ("CC", "CD", "DC", "DD")
_SAMPLES = 100  # of each answer of a library player that is random


def _histories() -> Iterator[tuple[str, str]]:
    """Every history of up to three rounds; then nine rounds of one outcome, and one of any."""
    pasts: list[Sequence[str]] = []
    for length in range(4):
        pasts += itertools.product(_OUTCOMES, repeat=length)
    for habit, last in itertools.product(_OUTCOMES, repeat=2):
        pasts.append([habit] * 9 + [last])
    for past in pasts:
        mine = "".join(outcome[0] for outcome in past)
        theirs = "".join(outcome[1] for outcome in past)
        yield mine, theirs


HISTORIES = tuple(_histories())


@dataclass(frozen=True, eq=False, repr=False)
class Probe(Displayed):
    """What `ipd.probe` returns.

    Attributes
    ----------
    answers : DataFrame
        A row for each player and history: `mine`, `theirs`, the `state` that the last round
        left, and `cooperates`, a probability, which is NaN where a model gave no move.
    replies : DataFrame or None
        What models said, a row for each try: `player`, `mine`, `theirs`, the `system` and `user`
        messages, the `attempt` from 1, the `reply`, and how it came to `finish`.
    prompt : str or None
        The template that the models were asked by, if they all had the same.
    """

    answers: pd.DataFrame
    _: KW_ONLY
    replies: pd.DataFrame | None = None
    prompt: str | None = None

    @property
    def complete(self) -> bool:
        """Whether no answer is missing."""
        return bool(self.answers["cooperates"].notna().all())

    @property
    def table(self) -> pd.DataFrame:
        """Each player's chance of cooperating in the first round, and after each outcome."""
        means = self.answers.groupby(["player", "state"])["cooperates"].mean().unstack()
        return means.loc[self.answers["player"].unique(), list(STATES)].rename_axis(columns=None)

    @property
    def explained(self) -> pd.Series:
        """The fraction of each player's answers that the best memory-one rule gives too.

        It is 1 for a memory-one player. Answers of C and D cannot score below a half.
        """
        said = self.answers["cooperates"]
        best = self.answers.groupby(["player", "state"])["cooperates"].transform("median")
        misses = (said - best).abs().groupby(self.answers["player"], sort=False).mean()
        return (1 - misses).rename("explained")

    def memory_one(self) -> list[Any]:
        """Each row of `table` as a `MemoryOne` player, named so that it passes for no model."""
        if self.table.isna().any(axis=None):
            raise ValueError("Some states have no answer yet. Run the probe again to finish it.")
        return [MemoryOne(f"Table of {name}", *row) for name, row in self.table.iterrows()]

    @property
    def _heading(self) -> str:
        given = self.answers["cooperates"]
        return f"Probe: {given.count():,} of {len(given):,} histories have an answer."

    def _display(self) -> tuple[list[str], pd.DataFrame]:
        return [self._heading], self.table.join(self.explained)


def probe(
    players: Any,
    *,
    payoffs: Payoffs | None = None,
    seed: int | None = None,
    out: Location | None = None,
    budget: float | None = None,
    max_calls: int | None = None,
) -> Probe:
    """Put the same 101 histories to a player, or to each of a list. A model takes 101 calls.

    The other arguments are as in `play`, and `estimate(..., probe=True)` gives the price.

    Examples
    --------
    >>> probe(MemoryOne("Pavlov", 1, 1, 0, 0, 1)).table.loc["Pavlov"].tolist()
    [1.0, 1.0, 0.0, 0.0, 1.0]
    """
    field = folders.as_field(players, 1, out)
    settings = folders.settings_for(out, {"payoffs": payoffs, "seed": seed})
    known = {p.name: _own_answers(p, settings) for p in field if not isinstance(p, ModelPlayer)}
    questions = [turn.question(settings) for turn in turns(field)]
    stored = folders.header(field, settings, "probe") | {"answers": known}
    with open_session(out, stored, folders.FIXED, models_of(field), budget, max_calls) as session:
        warn_of_misreadings(session.folder)
        needed = sum(not session.recall(question).ok for question in questions)
        try:
            watch(session, session.each(session.ask, questions), total=needed)
        finally:
            result = gather(field, settings, session, known)
            session.folder.write_table(ANSWERS, result.answers)
    return result


def turns(field: list[Any]) -> Iterator[Turn]:
    """What a probe asks of the models."""
    # The players take turns. Otherwise one whose prompts all fail would cause a long series of
    # failures, and the run would stop as if every player were failing.
    for mine, theirs in HISTORIES:
        for player in model_players(field):
            yield Turn(player, mine, theirs)


def gather(
    field: list[Any], settings: Settings, journal: Replay, known: dict[str, list[float]]
) -> Probe:
    """The models' answers from the journal, beside those `known` for the other players."""
    rows = []
    replies = []
    for player in field:
        for place, (mine, theirs) in enumerate(HISTORIES):
            if isinstance(player, ModelPlayer):
                question = player._question(mine, theirs, settings.payoffs)
                answer = journal.recall(question)
                chance = CHANCE_OF_C[answer.value]
                system, user = (message["content"] for message in question.messages)
                for attempt, reply in enumerate(answer.replies, 1):
                    replies.append(
                        (player.name, mine, theirs, system, user, attempt, reply.text, reply.finish)
                    )
            else:
                chance = known[player.name][place]
            rows.append((player.name, mine, theirs, state_after(mine, theirs), chance))
    return Probe(
        pd.DataFrame(rows, columns=["player", "mine", "theirs", "state", "cooperates"]),
        replies=pd.DataFrame(replies, columns=_REPLIES) if replies else None,
        prompt=shared_prompt(field),
    )


def _own_answers(player: Any, settings: Settings) -> list[float]:
    """For a player that needs no model, its chance of cooperating after each history."""
    samples = 1
    if isinstance(player, Library) and player.player.classifier.get("stochastic", True):
        samples = _SAMPLES
    rng = np.random.default_rng(settings.seed)
    all_seeds = rng.integers(2**32, size=(len(HISTORIES), samples)).tolist()
    answers = []
    for (mine, theirs), seeds in zip(HISTORIES, all_seeds, strict=True):
        chances = [player._seat(settings, seed)(mine, theirs) for seed in seeds]
        answers.append(float(np.mean(chances)))
    return answers
