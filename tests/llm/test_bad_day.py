"""A class of twenty, from a provider on a bad day, under a study's cap."""

import random
import threading
from collections import Counter

import pandas as pd

from osdg_kit import dictator, llm
from tests.endpoint import limit
from tests.llm.games import THINKING
from tests.scripted_oracle import judge, numbered_pool


class BadDay:
    """Refuses its first requests, and then one in twenty. Each reply drafts the wrong verdict."""

    def __init__(self):
        self.rng, self.lock = random.Random(0), threading.Lock()
        self.opened, self.refused, self.sold = None, 0, Counter()

    def __call__(self, request):
        with self.lock:
            self.opened = self.opened or request.time
            if request.time < self.opened + 1 or self.rng.random() < 0.05:
                self.refused += 1
                return limit()
            self.sold[request.prompt] += 1
            form = self.rng.choice(THINKING)
        answer = judge(request)
        draft = "TAKE" if "SHARE" in answer else "SHARE"
        return form.format(thought=f'Perhaps {{"decision": "{draft}"}}. No.', answer=answer)


def test_it_stops_at_the_cap_resumes_and_gives_the_undisturbed_table(endpoint, tmp_path):
    pool, model, study = numbered_pool(20), endpoint.model(), tmp_path / "study"
    endpoint.reply = judge
    expected = dictator.collect(pool, model, out=study / "undisturbed")

    endpoint.reply = provider = BadDay()
    for cap, complete in ((550, False), (550, False), (800, True)):
        with llm.shared_budget(study, max_calls=cap):
            t = dictator.collect(pool, model, out=study / "class")
        assert (t.complete, llm.spent(study).calls) == (complete, cap)
    pd.testing.assert_frame_equal(t.verdicts, expected.verdicts)
    assert list(provider.sold.values()) == [1] * 400
    assert provider.refused > 20
