"""Every question of 36 short games with random moves, to compare with a release's.

To take a release's digest, run this file with that release on the path.
"""

import hashlib
import itertools
import random

from osdg_kit import hazard, llm
from osdg_kit._core.writer import Writer
from osdg_kit.hazard import prompts
from osdg_kit.hazard.engine import OVER
from osdg_kit.hazard.folder import EpisodeLog
from osdg_kit.hazard.rules import legal_moves
from osdg_kit.hazard.settings import Settings
from osdg_kit.llm.questions import Answer, Reply

MEMOS = [None, 'Say "no" {{ x }} \\ é <b>', "Query."]
PRICES = [(0.1, (0.35, 0.15, 0.5)), (0, (1, 0, 1 / 3)), (0.123456789, (1e-7, 0.2, 0.7))]


def asked():
    rng, reply = random.Random(0), Reply.of({"question": "question", "model": "model", "reply": ""})
    grid = itertools.product(
        (2, 3, 10), ("none", "history", "reflection"), ("plain", "harbour", "release", "kitchen")
    )
    for seed, (size, memory, scenario) in enumerate(grid):
        models = [llm.Model("openai/never-asked", constrained=each) for each in (False, True)]
        others = [hazard.Script(rule) for rule in ("query", "lying", "top", "silent")] * 2
        ring = sorted((models + others)[:size], key=lambda _: rng.random())
        episodes = 10 if (size, scenario) == (2, "plain") else 3
        prices = PRICES[seed % 3]
        settings = Settings(ring, episodes, ["balanced"], *prices, memory, scenario, seed)
        writer = Writer(None, settings.header)
        log = EpisodeLog(settings, writer)
        for number in range(1, episodes + 1):
            episode = log.episode("balanced", number)
            while episode.stage < OVER:
                question = prompts.question(log, episode, seat := episode.waiting[0])
                yield question.key, question.correction
                moves = legal_moves(episode.stage, size)
                likely = MEMOS if question.about["stage"] == "memo" else [None, moves[-1]]
                pool = likely if likely is MEMOS or rng.random() < 0.6 else moves
                said = pool[int(rng.random() * len(pool))]
                answer = Answer("answered" if said else "malformed", said, (reply,))
                prompts.take(log, episode, seat, answer)
            log.record(episode, writer)


def digest():
    """How many questions, and a hash of their messages, schemas, samples and corrections."""
    found = list(asked())
    return len(found), hashlib.sha256(repr(found).encode()).hexdigest()[:16]


if __name__ == "__main__":
    print(digest())
