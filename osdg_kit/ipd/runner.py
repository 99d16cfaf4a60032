"""Play a tournament, with or without models."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit._core.runs import Location, Run
from osdg_kit._core.text import listing
from osdg_kit.ipd import folder as folders
from osdg_kit.ipd.engine import RoundRobin, Turn
from osdg_kit.ipd.folder import (
    as_field,
    describe,
    identities,
    models_of,
    shared_prompt,
    without_models,
)
from osdg_kit.ipd.players import Library, Script
from osdg_kit.ipd.prompts import ModelPlayer
from osdg_kit.ipd.results import Tournament
from osdg_kit.ipd.settings import Settings
from osdg_kit.llm.calls import say
from osdg_kit.llm.model import Model
from osdg_kit.llm.questions import Question
from osdg_kit.llm.replay import Replay, preview, warn_of_misreadings
from osdg_kit.llm.session import Session, open_session, watch

_FIRST_MATCHES = 4  # So many are played first, to learn what a call costs.
_NOISES = (0, 0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2)


def play(
    players: Any,
    *,
    out: Location | None = None,
    budget: float | None = None,
    max_calls: int | None = None,
    **settings: Any,
) -> Tournament:
    """Have every pair of `players` play `repetitions` matches.

    A setting that is left out comes from the folder `out`, if that holds a run. If the players or
    the settings differ from the folder's, its result is kept as an earlier version: see `load`.

    Parameters
    ----------
    players : list
        From `classics`, `MemoryOne`, `Script` and `llm_players`; functions of (mine, theirs); or
        players of the axelrod library.
    out : path, optional
        The run folder, needed when a model plays. The same call goes on where it stopped.
    budget, max_calls : optional
        Caps on the whole folder, in dollars and in calls.
    **settings
        Any of the following, by name.
    rounds, repetitions : int
        The length of a match, and the matches for each pair. By default 30 and 5.
    noise : float
        The chance that a move is flipped, by default 0. Both players see the move that was made.
    prob_end : float
        The chance that a match ends after each round, by default 0. `rounds` is then its longest.
    payoffs : four numbers, or a mapping
        (R, S, T, P): what you earn for CC, CD, DC and DD. By default (3, 0, 5, 1).
    seed : int
        By default 0.
    reuse : bool
        By default a model at temperature 0 is asked each distinct prompt once. This assumes that
        it would answer the same again, which providers do not quite guarantee. A model that
        refuses temperature 0 is asked in every match, unless this is True.

    Returns
    -------
    Tournament

    Examples
    --------
    >>> from osdg_kit import ipd
    >>> play(ipd.classics()).match("Tit For Tat", "Defector")["move"].head(3).tolist()
    ['C', 'D', 'D']
    """
    field = as_field(players, out=out)
    setup = folders.settings_for(out, settings)
    header = folders.header(field, setup) | {"tables_current": False}
    if out is None:
        # The session checks the caps, and refuses a model, which needs a folder.
        with open_session(None, {}, (), models_of(field), budget, max_calls):
            return result_of(RoundRobin(field, setup))
    preview(out, header, folders.FIXED)
    # Scripts play before the folder is opened, so that a mistake in one costs and changes nothing.
    table = RoundRobin(field, setup, folders.MAX_STORED_MOVES)
    if any(isinstance(player, Script | Library) for player in field):
        # A function can play differently with the same source, such as after a global changes.
        header["scripted_moves"] = hashlib.sha256(table.matches.own.tobytes()).hexdigest()

    async def game() -> Tournament:
        if settings.get("reuse") is None:
            await _find_models_that_refuse_temperature(table, session)
        await _play_missing(table, session)
        result = result_of(table, session.folder)
        folders.write_tables(session.folder, result)
        return result

    with open_session(out, header, folders.FIXED, models_of(field), budget, max_calls) as session:
        warn_of_misreadings(session.folder)
        return watch(session, game())


async def _play_missing(table: RoundRobin, session: Session) -> None:
    """Play the models' matches that the journal cannot finish, as far as the caps allow."""
    replay(table, session)
    waiting = table.unfinished
    while len(waiting) and not session.stopped:
        # Matches advance together, so start no more than the caps would let finish.
        calls_left = session.allowance.room()
        if calls_left is None:
            affordable: float = _FIRST_MATCHES
        else:
            affordable = calls_left / (2 * table.settings.rounds)
        count = int(max(1, min(affordable, len(waiting))))
        batch = waiting[:count]
        waiting = waiting[count:]
        await _play_together(table, batch, session, len(waiting))
    if len(waiting):
        # The replies just bought may also carry forward some matches that were not started.
        replay(table, session)
    if not session.stopped:
        session.expected = session.calls  # The estimate may have been too high.


async def _find_models_that_refuse_temperature(table: RoundRobin, session: Session) -> None:
    """Ask each model that is new to the folder for its opening move, and see how it was asked.

    A model that refuses temperature 0 answers at random. Were one of its replies to serve many
    matches, the intervals would be too narrow, so it is asked anew in each.
    """
    settings = table.settings
    newcomers: dict[Model, ModelPlayer] = {}
    for player in table.players:
        is_reused = isinstance(player, ModelPlayer) and reuses(player, settings)
        if is_reused and not session.ledger.has_replied(player.model.name):
            newcomers.setdefault(player.model, player)
    openings = [question(Turn(player, "", "", ""), settings) for player in newcomers.values()]
    await session.each(session.ask, openings)
    refusing = [
        model
        for model, provider in session.providers.items()
        if model in newcomers and "temperature" in provider.refused
    ]
    if not refusing:
        return
    field = list(table.players)
    for place, player in enumerate(field):
        if isinstance(player, ModelPlayer) and player.model in refusing:
            field[place] = replace(player, refuses_temperature=True)
    table.players = field
    session.folder.update(players=[describe(player) for player in field])
    say(
        f"{listing(model.name for model in refusing)} cannot be asked at temperature 0, so its "
        "replies are not reused. It is asked in every match, which takes about ten times the calls."
    )


async def _play_together(
    table: RoundRobin, batch: np.ndarray, session: Session, later: int
) -> None:
    """Play these matches a round at a time. `later` more matches are waiting their turn."""
    settings = table.settings
    for played, (turns, moves) in enumerate(table.rounds(batch)):
        wanted = [shared(turn, settings) for turn in turns]
        questions = {turn: question(turn, settings) for turn in dict.fromkeys(wanted)}
        # The progress bar assumes that every round to come needs as many calls as this one.
        unanswered = sum(not session.recall(each).ok for each in questions.values())
        rounds_left = settings.rounds - played + settings.rounds * later // len(batch)
        session.expected = session.calls + unanswered * rounds_left
        answers = await session.each(session.ask, questions.values())
        answer_by_turn = dict(zip(questions, answers, strict=True))
        moves += [answer_by_turn[turn].value for turn in wanted]


def shared(turn: Turn, settings: Settings) -> Turn:
    """The turn without its match, if its answer may serve every match with this history."""
    if reuses(turn.player, settings):
        return turn._replace(side="")
    return turn


def question(turn: Turn, settings: Settings) -> Question:
    return turn.player._question(turn.mine, turn.theirs, settings.payoffs, turn.side or 0)


def replay(table: RoundRobin, journal: Replay) -> None:
    """Play the models' matches as far as the journal answers."""
    recall = cache(lambda turn: journal.recall(question(turn, table.settings)).value)
    table.finish(lambda turn: recall(shared(turn, table.settings)))


def result_of(table: RoundRobin, run: Run | None = None) -> Tournament:
    """The tournament as far as it has been played, with notes on the calls of a `run`."""
    field = list(table.players)
    notes: tuple[str, ...] = ()
    if run:
        notes = tuple(_notes(field, table.settings, run))
    return Tournament(
        table.matches, table.reached, table.settings, identities(field), notes, shared_prompt(field)
    )


def reuses(player: ModelPlayer, settings: Settings) -> bool:
    """Whether one reply of this player serves every match that has the same history."""
    return settings.reuse and not player.model.temperature and not player.refuses_temperature


def _notes(field: list[Any], settings: Settings, run: Run) -> Iterator[str]:
    models = {model.name for model in models_of(field)}
    reusing = {p.model.name for p in field if isinstance(p, ModelPlayer) and reuses(p, settings)}
    if reusing:
        yield (
            "Each distinct prompt was asked once and its reply reused, as if a model at "
            "temperature 0 always gave the same one. So the intervals cover the opponents' "
            "randomness and the noise, but leave out the models' own, and the counts hold "
            "repeats of one reply. reuse=False asks in every match."
        )
    not_at_zero: set[str] = set()
    fallbacks: Counter[str] = Counter()
    for call in run.entries("call"):
        if call.get("fallback_for") in models:
            fallbacks[f"{call['model']} in place of {call['fallback_for']}"] += 1
        elif call["model"] in reusing and "temperature" not in call.get("parameters", {}):
            not_at_zero.add(call["model"])
    if not_at_zero:
        yield (
            f"{listing(sorted(not_at_zero))} refused temperature 0, so each reused reply is one "
            'random draw. Where a model has reasoning_effort="none", that keeps the temperature. '
            "Otherwise prefer reuse=False, at about ten times the calls."
        )
    for who, calls in fallbacks.items():
        yield f"Calls served by {who}: {calls:,}. Those moves count as the first model's."


def noise_sweep(
    players: Any, *, noises: Iterable[float] = _NOISES, **settings: Any
) -> pd.DataFrame:
    """Play the same tournament at each level of noise.

    Parameters
    ----------
    players : list of players
        As in `play`, but with no model.
    noises : iterable of float
        Chances that a move is flipped.
    **settings
        Those of `play`, such as `repetitions` and `seed`.

    Returns
    -------
    DataFrame
        The mean score per turn, with a row for each noise and a column for each player.

    Examples
    --------
    >>> from osdg_kit import ipd
    >>> ipd.noise_sweep(ipd.classics(), noises=[0, 0.05], repetitions=500).idxmax(axis=1).tolist()
    ['Grudger', 'Defector']
    """
    field = without_models(players)
    scores = {noise: play(field.values(), noise=noise, **settings)._scores for noise in noises}
    return pd.DataFrame(scores, pd.Index(field, name="player")).T.rename_axis("noise")
