"""What a model's seat is asked next, and what its answer does to the episode."""

import asyncio
from dataclasses import replace
from functools import partial

from osdg_kit.hazard import prompts
from osdg_kit.hazard.engine import Episode
from osdg_kit.hazard.folder import EpisodeLog
from osdg_kit.llm.questions import Answer, Question, object_schema
from osdg_kit.llm.replay import Replay
from osdg_kit.llm.session import Session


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
        text = prompts.prompt(settings, replace(last, stage="memo"), log.last_memo(episode, seat))
        return ask(
            [system, {"role": "user", "content": text}],
            prompts.read_memo,
            correction="Reply with the memo alone.",
            about={"stage": "memo"},
        )
    turn = episode.turn(seat)
    return ask(
        [system, {"role": "user", "content": prompts.prompt(settings, turn, episode.memos[seat])}],
        partial(prompts.read_move, moves=turn.moves),
        correction=f"That was not a valid move. {prompts.form(turn, agent.model.constrained)}",
        schema=object_schema(move=turn.moves),
        about={"stage": turn.stage},
    )


def take(log: EpisodeLog, episode: Episode, seat: int, answer: Answer) -> bool:
    """Play an answer. Invalid output is played too; a provider's failure is not."""
    if not (answer.ok or answer.invalid):
        return False
    episode.questions[seat].append(answer.replies[0].question)
    episode.served_by[seat] = answer.served_by or episode.served_by[seat]
    if _memo_due(episode, seat):
        episode.memos[seat] = answer.value or log.last_memo(episode, seat) or ""
    else:
        episode.move(seat, answer.value, answer.ok and len(answer.replies) == 1)
    return True


async def ask_models(log: EpisodeLog, session: Session, episode: Episode) -> bool:
    """Ask every model that has yet to move in this stage; false if one could not be reached."""
    stage = episode.stage

    async def ask(seat: int) -> bool:
        while episode.stage == stage and seat in episode.waiting:
            if not take(log, episode, seat, await session.ask(question(log, episode, seat))):
                return False
        return True

    return all(await asyncio.gather(*map(ask, _waiting_models(episode))))


def replay(log: EpisodeLog, journal: Replay, episode: Episode) -> None:
    """Play on as far as the replies in the journal go."""
    moved = True
    while moved:
        asked = [(seat, question(log, episode, seat)) for seat in _waiting_models(episode)]
        moved = sum(take(log, episode, seat, journal.recall(q)) for seat, q in asked) > 0


def _waiting_models(episode: Episode) -> list[int]:
    return [seat for seat in episode.waiting if seat != episode.settings.person]


def _memo_due(episode: Episode, seat: int) -> bool:
    # Asked as the next episode begins, so that none is bought after the last episode.
    reflecting = episode.settings.memory == "reflection" and episode.number > 1
    return reflecting and episode.memos[seat] is None
