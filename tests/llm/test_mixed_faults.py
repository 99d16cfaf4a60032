"""Every kind of fault at once, at random, in all three games."""

import contextlib
import random
from collections import Counter
from itertools import cycle

import pandas as pd
import pytest

from osdg_kit import llm
from tests import shapes
from tests.endpoint import Reply, limit
from tests.llm.games import GAMES, script

LIMIT = 100  # tokens in a reply
DOLLARS = 0.01  # a token
WRONG = {"dictator": '{"decision": "TAKE"}', "ipd": "D", "hazard": "CHOOSE A"}


class Unreliable:
    """The script behind a provider that fails, and keeps the bill as one would."""

    def __init__(self, seed, wrong):
        self.seed, self.wrong = seed, wrong
        self.asked, self.answered, self.faults = Counter(), Counter(), Counter()
        self.charges = []

    def __call__(self, request):
        prompt = request.prompt
        self.asked[prompt] += 1
        rng = random.Random(f"{self.seed} {self.asked[prompt]} {prompt}")
        used = rng.randint(10, LIMIT)
        free = {
            "rate limit": limit(rng.choice([None, 0.01])),
            "overload": Reply(error="overload"),
            "a proxy's page": Reply(raw=b"<html>"),
            "account": Reply(error=rng.choice(["bad key", "suspended"])),
        }
        wasted = {
            "broken off": Reply(self.wrong, finish="broken", tokens=(1, used)),
            "dropped": Reply(drop=True),
            "torn": Reply(raw=b'{"id": "'),
        }
        whole = {
            "no usage": Reply(script(request), tokens=()),
            "hidden reasoning": Reply(script(request), tokens=(1, 5, used - 5)),
        }
        fault = rng.choice([*free, *wasted, *whole, *whole, *whole])
        self.faults[fault] += 1
        if fault not in free:
            self.charges.append(used * DOLLARS)
        if fault in whole:
            self.answered[prompt] += 1
        return (free | wasted | whole)[fault]


@pytest.mark.parametrize(("game", "maker"), list(zip([*GAMES] * 2, cycle(shapes.PROVIDERS))))
def test_the_tables_are_those_of_an_undisturbed_run(endpoint, tmp_path, game, maker):
    # litellm sends Gemini a system prompt as one only if it knows the model.
    name = f"{maker}/{'gemini-3.5-flash-lite' if maker == 'gemini' else 'test-endpoint'}"
    model = endpoint.model(name, price=(0, DOLLARS * 1e6), max_tokens=LIMIT, concurrency=4)
    endpoint.reply = script
    expected = GAMES[game](model, out=tmp_path / "undisturbed")
    needed = Counter(request.prompt for request in endpoint.requests)

    endpoint.reply = provider = Unreliable(name, WRONG[game])
    budget, table, capped = 4, None, 0
    while table is None or not table.equals(expected):
        assert budget < 200, "the run never finished"
        table = None
        with contextlib.suppress(llm.ProviderError):
            table = GAMES[game](model, out=tmp_path / "run", budget=budget)
        assert sum(provider.charges) <= budget
        if table is not None:
            budget, capped = budget + 4, capped + 1
    pd.testing.assert_frame_equal(table, expected)
    assert provider.answered == needed
    assert len(provider.faults) >= 7
    assert capped >= 2
