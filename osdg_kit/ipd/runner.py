"""Play a tournament, with or without models, or say what the rest of one would cost."""

import hashlib
import math
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit import llm
from osdg_kit._core.runs import Location, Run
from osdg_kit._core.text import listing, say
from osdg_kit._core.writer import describe_changes
from osdg_kit.ipd import folder as folders
from osdg_kit.ipd import probes
from osdg_kit.ipd.engine import RoundRobin, Turn
from osdg_kit.ipd.players import Library, Script
from osdg_kit.ipd.prompts import ModelPlayer, model_players, models_of
from osdg_kit.ipd.results import REPLIES_WERE_REUSED, Tournament
from osdg_kit.ipd.settings import Settings
from osdg_kit.llm.costs import Listing, estimate_calls, size
from osdg_kit.llm.model import Model
from osdg_kit.llm.progress import watch
from osdg_kit.llm.questions import Question
from osdg_kit.llm.replay import Replay, preview, warn_of_misreadings
from osdg_kit.llm.session import Session, open_session

_FIRST_MATCHES = 4  # So many are played first, to learn what a call costs.
_NOISES = (0, 0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2)
_REPLY_TOKENS = 3
# For each model player, how many questions it has left after histories of each length.
_Calls = dict[ModelPlayer, Counter[int]]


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

    Examples
    --------
    >>> from osdg_kit import ipd
    >>> play(ipd.classics()).match("Tit For Tat", "Defector")["move"].head(3).tolist()
    ['C', 'D', 'D']
    """
    field = folders.as_field(players, out=out)
    setup = folders.settings_for(out, settings)
    if out is None:
        # The session checks the caps, and refuses a model, which needs a folder.
        with open_session(None, {}, (), models_of(field), budget, max_calls):
            return result_of(RoundRobin(field, setup))
    header = folders.header(field, setup) | {"tables_current": False}
    # Scripts play before the folder is opened, so that a mistake in one costs and changes nothing.
    engine = RoundRobin(field, setup, folders.MAX_STORED_MOVES)
    if any(isinstance(player, Script | Library) for player in field):
        # A function can play differently with the same source, such as after a global changes.
        header["scripted_moves"] = hashlib.sha256(engine.matches.own.tobytes()).hexdigest()

    async def game(session: Session) -> Tournament:
        if settings.get("reuse") is None:
            await _find_models_that_refuse_temperature(engine, session)
        await _play_missing(engine, session)
        result = result_of(engine, session.folder)
        folders.write_tables(session.folder, result)
        return result

    with open_session(out, header, folders.FIXED, models_of(field), budget, max_calls) as session:
        warn_of_misreadings(session.folder)
        return watch(session, game(session))


async def _play_missing(engine: RoundRobin, session: Session) -> None:
    """Play the models' matches that the journal cannot finish, as far as the caps allow."""
    replay(engine, session)
    waiting = engine.unfinished
    while len(waiting) and not session.stopped:
        # Matches advance together, so start no more than the caps would let finish.
        calls_left = session.allowance.room()
        if calls_left is None:
            affordable: float = _FIRST_MATCHES
        else:
            affordable = calls_left / (2 * engine.settings.rounds)
        count = int(max(1, min(affordable, len(waiting))))
        batch = waiting[:count]
        waiting = waiting[count:]
        await _play_together(engine, batch, session, len(waiting))
    if len(waiting):
        # The replies just bought may also carry forward some matches that were not started.
        replay(engine, session)
    if not session.stopped:
        session.expected = session.calls  # The estimate may have been too high.


async def _find_models_that_refuse_temperature(engine: RoundRobin, session: Session) -> None:
    """Ask each model that is new to the folder for its opening move, and see how it was asked.

    A model that refuses temperature 0 answers at random. Were one of its replies to serve many
    matches, the intervals would be too narrow, so it is asked anew in each.
    """
    openings: dict[Model, Question] = {}
    for player in model_players(engine.players):
        if player._reuses(engine.settings) and not session.ledger.has_replied(player.model.name):
            openings.setdefault(player.model, Turn(player, "", "").question(engine.settings))
    await session.each(session.ask, openings.values())
    for model, provider in session.providers.items():
        if model in openings and "temperature" in provider.refused:
            engine.players = _without_reuse(engine.players, model)
            session.folder.update(players=[folders.describe(player) for player in engine.players])
            say(
                f"{model.name} cannot be asked at temperature 0, so its replies are not reused. "
                "It is asked in every match, which takes about ten times the calls."
            )


def _without_reuse(field: Sequence[Any], model: Model) -> list[Any]:
    """The field, with the players of a model that refuses temperature 0 marked."""
    marked = list(field)
    for player in model_players(field):
        if player.model == model:
            marked[marked.index(player)] = replace(player, refuses_temperature=True)
    return marked


async def _play_together(
    engine: RoundRobin, batch: np.ndarray, session: Session, later: int
) -> None:
    """Play these matches a round at a time. `later` more matches are waiting their turn."""
    settings = engine.settings
    for played, (turns, moves) in enumerate(engine.rounds(batch)):
        questions = {turn: turn.question(settings) for turn in dict.fromkeys(turns)}
        # The progress bar assumes that every round to come needs as many calls as this one.
        unanswered = sum(not session.recall(each).ok for each in questions.values())
        rounds_left = settings.rounds - played + settings.rounds * later // len(batch)
        session.expected = session.calls + unanswered * rounds_left
        answers = await session.each(session.ask, questions.values())
        answer_by_turn = dict(zip(questions, answers, strict=True))
        # The engine reads this list when the loop goes on.
        moves.extend(answer_by_turn[turn].value for turn in turns)


def replay(engine: RoundRobin, journal: Replay) -> None:
    """Play the models' matches as far as the journal answers."""
    engine.finish(lambda turn: journal.recall(turn.question(engine.settings)).value)


def result_of(engine: RoundRobin, run: Run | None = None) -> Tournament:
    """The tournament as far as it has been played, with notes on the calls of a `run`."""
    notes: tuple[str, ...] = ()
    if run:
        notes = tuple(_notes(engine.players, engine.settings, run))
    return folders.tournament(
        engine.players, engine.matches, engine.reached, engine.settings, notes
    )


def _notes(field: Sequence[Any], settings: Settings, run: Run) -> Iterator[str]:
    models = {model.name for model in models_of(field)}
    reusing = {player.model.name for player in model_players(field) if player._reuses(settings)}
    if reusing:
        yield REPLIES_WERE_REUSED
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
    """Each player's mean score per turn, with a row for each chance that a move is flipped.

    It takes the players and the settings of `play`, but no model.

    Examples
    --------
    >>> from osdg_kit import ipd
    >>> ipd.noise_sweep(ipd.classics(), noises=[0, 0.05], repetitions=500).idxmax(axis=1).tolist()
    ['Grudger', 'Defector']
    """
    if "noise" in settings:
        raise ValueError("Give the levels of noise as a list, as in noises=[0, 0.05].")
    field = folders.without_models(players)
    scores = {noise: play(field.values(), noise=noise, **settings)._scores for noise in noises}
    return pd.DataFrame(scores, pd.Index(field, name="player")).T.rename_axis("noise")


def estimate(
    players: Any,
    *,
    out: Location | None = None,
    budget: float | None = None,
    max_calls: int | None = None,
    probe: bool = False,
    **settings: Any,
) -> llm.Estimate:
    """The calls and dollars that `play` still needs, or with `probe=True`, that `probe` does.

    It takes their arguments, sends nothing, and is not lowered by the caps. How many prompts are
    distinct depends on how the models play, so `calls` comes from a rehearsal with scripted
    stand-ins, and `worst_calls` assumes that no two matches run alike.
    """
    mode = "probe" if probe else "tournament"
    field = folders.as_field(players, 1 if probe else 2, out)
    setup = folders.settings_for(out, settings)
    header = folders.header(field, setup, mode)
    run = preview(out, header, folders.FIXED, budget, max_calls)
    journal = Replay(run)
    total = llm.Estimate(changes=describe_changes(run, header))
    if not models_of(field):
        return total
    if settings.get("reuse") is None:
        # `play` is going to find out which of the new models refuse temperature 0.
        for model in models_of(field):
            is_new = not journal.ledger.has_replied(model.name)
            if is_new and Listing(model).is_known_to_refuse_temperature_0():
                field = _without_reuse(field, model)
    if probe:
        likely = worst = _probe_calls(field, setup, journal)
    else:
        engine = RoundRobin(field, setup, folders.MAX_STORED_MOVES)
        replay(engine, journal)
        worst = _worst_calls(engine)
        likely = _likely_calls(engine, journal)
    for player in worst:
        expected = _price(player, likely[player], setup)
        at_worst = _price(player, worst[player], setup)
        total += replace(at_worst, calls=expected.calls, cost=expected.cost)
    return total


def _worst_calls(engine: RoundRobin) -> _Calls:
    """The questions that are left if no two of the unfinished matches run alike."""
    settings = engine.settings
    worst = {}
    for player in model_players(engine.players):
        own_matches = np.flatnonzero(engine.matches.player == engine.players.index(player)) // 2
        # A match needs a move in each round from the one that it reached to its last.
        resuming = np.bincount(engine.reached[own_matches], minlength=settings.rounds + 1)
        ending = np.bincount(engine.matches.rounds[own_matches], minlength=settings.rounds + 1)
        by_length = np.cumsum(resuming - ending).tolist()
        if player._reuses(settings):
            # There are only 4ⁿ histories of n rounds. From 16 on, that exceeds any schedule.
            for length, moves in enumerate(by_length[:16]):
                by_length[length] = min(moves, 4**length)
        worst[player] = Counter({length: n for length, n in enumerate(by_length) if n > 0})
    return worst


def _likely_calls(engine: RoundRobin, journal: Replay) -> _Calls:
    """The questions that come up when stand-ins make the moves that the journal lacks."""
    settings = engine.settings
    likely: _Calls = defaultdict(Counter)

    def rehearse(turn: Turn) -> str:
        if journal.attempts:
            move = journal.recall(turn.question(settings)).value
            if move:
                return move
        likely[turn.player][len(turn.mine)] += 1
        return _stand_in(turn)

    engine.finish(rehearse)
    return likely


def _probe_calls(field: list[Any], settings: Settings, journal: Replay) -> _Calls:
    calls: _Calls = defaultdict(Counter)
    for turn in probes.turns(field):
        if not journal.recall(turn.question(settings)).ok:
            calls[turn.player][len(turn.mine)] += 1
    return calls


def _stand_in(turn: Turn) -> str:
    """Roughly how such a persona played in the published tournament. It only counts prompts."""
    match turn.player.persona.name:
        case "Selfish":
            return "D"
        case "Neutral":
            return "D" if "D" in turn.theirs else "C"
        case "Cooperative":
            return turn.theirs[-1:] or "C"
    # Any other persona cooperates two times in seven, and always answers one history alike.
    chance = zlib.adler32(f"{turn.player.name}{turn.mine}{turn.theirs}".encode())
    return "C" if chance % 7 < 2 else "D"


def _price(player: ModelPlayer, calls: Counter[int], settings: Settings) -> llm.Estimate:
    if not calls:
        return llm.Estimate()
    # A prompt grows by a line a round, so the mean history stands for them all.
    mean_length = sum(length * count for length, count in calls.items()) / calls.total()
    history = "C" * math.ceil(mean_length)
    prompt = size(player.messages(history, history, payoffs=settings.payoffs))
    example = player.messages("CCD", "CDD", payoffs=settings.payoffs)
    return estimate_calls(
        player.model, calls.total(), example, prompt_bytes=prompt, reply_tokens=_REPLY_TOKENS
    )
