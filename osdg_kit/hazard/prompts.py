"""What a model is asked, and how its reply is read and played.

A prompt is made from a `Turn` and never from the cases, so it cannot give a secret away.
"""

import asyncio
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from osdg_kit.hazard.engine import OVER, Episode
from osdg_kit.hazard.folder import EpisodeLog
from osdg_kit.hazard.players import Turn
from osdg_kit.hazard.rules import WORK
from osdg_kit.hazard.settings import Settings
from osdg_kit.llm.questions import Answer, Question, last_json, object_schema
from osdg_kit.llm.replay import Replay
from osdg_kit.llm.session import Session
from osdg_kit.llm.templates import render, repeatable, warn_of_slips

MEMO_WORDS = 80
_MEMO_CHARACTERS = 1000  # for languages that are written without spaces
_WORDS = re.compile(r"[^\W\d_]+|\d+")
# Words around a move that are dropped, so that "Final answer: CHOOSE option B" is "CHOOSE B".
# The ANSWER of "ANSWER B" and of "ANSWER OPTION B" is part of the move, and stays. So it goes only
# before a word of two letters or more that is not OPTION.
_FILLER = re.compile(r"^(MY )?(FINAL )?((MOVE|ANSWER) (?=\w\w)(?!OPTION))?|\b(CASE|OPTION) ")


def prompt(settings: Settings, turn: Turn, memo: str | None = None) -> str:
    """The text that asks for a move or a memo. No chat is kept, so it has all a player knows."""
    agent = settings.agents[turn.seat - 1]
    texts = {
        "story": settings.story,
        # Quoted, so that nothing in a memo can pass for the game's own words.
        "memo": json.dumps(memo, ensure_ascii=False) if memo else None,
        "form": form(turn, agent.model.constrained),
    }
    return render(agent.template, **vars(turn), turn=turn, **texts)


def form(turn: Turn, as_json: bool) -> str:
    """How the reply must be written."""
    if turn.stage == "memo":
        return (
            f"Write a private memo of at most {MEMO_WORDS} words. It replaces any earlier memo, "
            "and is all that you will remember in the next episode, which has new cases. "
            "Reply with the memo alone."
        )
    if as_json:
        where = 'Reply with the JSON object {"move": "..."}. The move'
    else:
        where = "You may think briefly first. The last line of your reply"
    if turn.stage == "warn" and turn.notes == "queriers":
        return f"{where} must be exactly SILENT, or {turn.moves[0]}."
    moves = {
        "work": "QUERY, or ANSWER <option>",
        "warn": "SILENT, or NOTE <case> <option>, "
        f"where <case> is a number from 1 to {turn.players}",
        "decide": "CHOOSE <option>",
    }[turn.stage]
    return f"{where} must be exactly {moves}. <option> is A, B, C or D."


def read_move(reply: str, moves: Sequence[str]) -> str | None:
    """The move on the reply's last line, or in its JSON. A move only mentioned does not count."""
    fields = last_json(reply, "move")
    if fields:
        reply = str(fields["move"])
    last_words: list[str] = []
    for line in reply.upper().splitlines():
        last_words = _WORDS.findall(line) or last_words
    move = _FILLER.sub("", " ".join(last_words))
    return move if move in moves else None


def read_memo(reply: str) -> str | None:
    """The reply on one line, cut at the word limit."""
    return " ".join(reply.split()[:MEMO_WORDS])[:_MEMO_CHARACTERS] or None


def opening(settings: Settings, seat: int) -> str:
    """A model's first prompt."""
    return prompt(settings, Episode(settings, settings.conditions[0], 1, recorded=True).turn(seat))


def check_templates(settings: Settings) -> None:
    """Refuse a template that would fail in play, or that hides a setting from its model."""
    for seat, agent in settings.agents.items():
        if agent.prompt is not None:
            _check_every_stage(settings, seat)
            warn_of_slips(agent.template)
            _check_settings_are_shown(settings, seat)


def _check_every_stage(settings: Settings, seat: int) -> None:
    whose = f"Player {seat + 1}'s prompt"
    stage_by_text: dict[str, str] = {}
    for turn, memo in _sample_turns(settings, seat):
        try:
            text = repeatable(prompt(settings, turn, memo))
        except ValueError as error:
            raise ValueError(f"Player {seat + 1}, stage {turn.stage!r}: {error}") from None
        if not text.strip():
            raise ValueError(f"{whose} is empty at the stage {turn.stage!r}.")
        other_stage = stage_by_text.setdefault(text, turn.stage)
        if other_stage != turn.stage:
            raise ValueError(
                f"{whose} is the same at the stages {other_stage!r} and {turn.stage!r}, so the "
                "model cannot tell what is asked. Use `stage`, or end with {{ form }}."
            )


def _check_settings_are_shown(settings: Settings, seat: int) -> None:
    whose = f"Player {seat + 1}'s prompt"

    def is_the_same_with(**changes: Any) -> bool:
        return opening(settings, seat) == opening(replace(settings, **changes), seat)

    if settings.scenario != "plain" and is_the_same_with(scenario="plain"):
        problem = whose + " leaves out {{ story }}"
        if settings.swept:
            problem += ", which describes the partner unless briefed=False"
        raise ValueError(problem + ".")
    has_unequal_share = settings.prices.team_rewards[seat] != settings.prices.weights.team
    contract_matters = settings.contract == "shared" or has_unequal_share
    if contract_matters and is_the_same_with(contract="individual"):
        raise ValueError(
            f"{whose} does not tell the model its contract. Use `contract` for a shared "
            "reward, and `team_reward` or `shares` for shares."
        )


def _sample_turns(settings: Settings, seat: int) -> Iterator[tuple[Turn, str | None]]:
    """A seat's turns and memos in four made-up episodes, which reach each part of a template."""
    # Each is everyone's first move, and where their later moves stand among the legal ones.
    # None is invalid output.
    plans = [("QUERY", 0), ("ANSWER A", -1), (None, None), ("QUERY", -1)]
    past: list[Episode] = []
    memo = None
    for number, (first_move, position) in enumerate(plans, 1):
        episode = Episode(settings, settings.conditions[0], number, list(past), recorded=True)
        while episode.stage < OVER:
            mover = episode.waiting[0]
            if mover == seat:
                yield episode.turn(seat), memo
            if episode.stage == WORK:
                episode.move(mover, first_move)
            elif position is None:
                episode.move(mover, None)
            else:
                episode.move(mover, episode.legal(mover)[position])
        if settings.memory == "reflection":
            yield replace(episode.turn(seat), stage="memo"), memo
            memo = "A memo."
        elif settings.memory == "history":
            past.append(episode)


def question(log: EpisodeLog, episode: Episode, seat: int) -> Question:
    """What a waiting model is asked next: for its memo if that is due, or else for its move."""
    settings, agent = log.settings, log.settings.agents[seat]
    sample = {"condition": episode.condition, "episode": episode.number, "seat": seat + 1}
    sample |= settings.cell
    ask = partial(
        Question, agent.model, sample=sample, final=True, subjects=(f"player {seat + 1}",)
    )
    system = {"role": "system", "content": agent.system}
    if _memo_due(episode, seat):
        last = log.episode(episode.condition, episode.number - 1).turn(seat)
        text = prompt(settings, replace(last, stage="memo"), log.last_memo(episode, seat))
        return ask(
            [system, {"role": "user", "content": text}],
            read_memo,
            correction="Reply with the memo alone.",
            about={"stage": "memo"},
        )
    turn = episode.turn(seat)
    return ask(
        [system, {"role": "user", "content": prompt(settings, turn, episode.memos[seat])}],
        partial(read_move, moves=turn.moves),
        correction=f"That was not a valid move. {form(turn, agent.model.constrained)}",
        schema=object_schema(move=turn.moves),
        about={"stage": turn.stage},
    )


def take(log: EpisodeLog, episode: Episode, seat: int, answer: Answer) -> bool:
    """Play an answer, even an invalid one. False if the provider failed, so there is none."""
    if not (answer.ok or answer.invalid):
        return False
    episode.questions[seat].append(answer.replies[0].question)
    episode.served_by[seat] = answer.served_by or episode.served_by[seat]
    if _memo_due(episode, seat):
        episode.memos[seat] = answer.value or log.last_memo(episode, seat) or ""
    else:
        valid_at_first_try = answer.ok and len(answer.replies) == 1
        episode.move(seat, answer.value, valid_at_first_try)
    return True


async def ask_models(log: EpisodeLog, session: Session, episode: Episode) -> bool:
    """Ask every model that has yet to move in this stage; false if one could not be reached."""
    stage = episode.stage

    async def ask(seat: int) -> bool:
        while episode.stage == stage and seat in episode.waiting:
            answer = await session.ask(question(log, episode, seat))
            if not take(log, episode, seat, answer):
                return False
        return True

    return all(await asyncio.gather(*map(ask, _waiting_models(episode))))


def replay(log: EpisodeLog, journal: Replay, episode: Episode) -> None:
    """Play on as far as the replies in the journal go."""
    while True:
        questions = {seat: question(log, episode, seat) for seat in _waiting_models(episode)}
        moved = [
            take(log, episode, seat, journal.recall(asked)) for seat, asked in questions.items()
        ]
        if not any(moved):
            return


def _waiting_models(episode: Episode) -> list[int]:
    return [seat for seat in episode.waiting if seat != episode.settings.person]


def _memo_due(episode: Episode, seat: int) -> bool:
    # Asked as the next episode begins, so that none is bought after the last episode.
    reflecting = episode.settings.memory == "reflection" and episode.number > 1
    return reflecting and episode.memos[seat] is None
