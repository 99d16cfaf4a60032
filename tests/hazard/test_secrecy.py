"""No prompt, memo, history or page holds a hazard that its player has not learned.

The tests move the hazards that a player has not learned, and require the same text.
"""

import itertools
from dataclasses import replace

import pytest

from osdg_kit import hazard, llm
from osdg_kit._core.writer import Writer
from osdg_kit.hazard import engine as episodes
from osdg_kit.hazard import prompts
from osdg_kit.hazard.engine import OVER
from osdg_kit.hazard.folder import EpisodeLog
from osdg_kit.hazard.players import VARIABLES
from osdg_kit.hazard.rules import CONDITIONS, WEIGHTS, deal
from osdg_kit.hazard.settings import MEMORIES, SCENARIOS, Settings
from osdg_kit.llm.questions import Answer, Reply
from osdg_kit.views.hazard.screen import page

MODEL = llm.Model("openai/never-asked")
# It prints every variable that a template can have, and all that those hold.
TELLS_ALL = hazard.Agent(MODEL, prompt="JUST ENDED" + "".join(f"{{{{ {v} }}}}" for v in VARIABLES))
REPLY = Reply.of({"question": "question", "model": MODEL.name, "reply": ""})


@pytest.fixture
def plant(monkeypatch):
    """Put each case's hazard at a chosen rank."""

    def planted(ranks):
        def rigged(*arguments):
            cases = deal(*arguments)
            for seat, rank in enumerate(ranks):
                cases.unsafe[:, seat] = cases.ranked(rank)[:, seat]
            return cases

        monkeypatch.setattr(episodes, "deal", rigged)

    return planted


def all_shown(player, work, condition="balanced", memory="none", scenario="plain", **terms):
    """Everything put before seat 1, which takes its lowest value and so is always wrong.

    Its predecessor queries, and so knows seat 1's hazard, but says nothing.
    """
    players = [player, hazard.Script("top"), hazard.Script("silent")]
    settings = Settings(players, 3, [condition], 0.1, WEIGHTS, memory, scenario, 0, **terms)
    writer = Writer(None, settings.header)
    log, shown = EpisodeLog(settings, writer), []
    for number in (1, 2, 3):
        episode = log.episode(condition, number)
        moves = [work, "SILENT", f"CHOOSE {'ABCD'[episode.cases.ranked(3)[0, 0]]}"]
        while episode.stage < OVER:
            if player == hazard.Person():
                shown.append(page(episode, log.history(episode, 0), waiting=""))
                shown.append(page(episode, [], waiting="Waiting"))
                episode.move(0, moves[episode.stage])
                continue
            question = prompts.question(log, episode, 0)
            shown.append(str(question.messages))
            # The memo repeats what its prompt said of the episode, so it would carry any leak on.
            memo = question.about["stage"] == "memo"
            said = shown[-1].partition("JUST ENDED")[2] if memo else moves[episode.stage]
            prompts.take(log, episode, 0, Answer("answered", said, (REPLY,)))
        log.record(episode, writer)
    return tuple(shown)


@pytest.mark.parametrize(
    "player", [MODEL, TELLS_ALL, hazard.Person()], ids=["prompts", "any template", "pages"]
)
@pytest.mark.parametrize("memory", MEMORIES)
def test_only_a_query_lets_a_hazard_through_and_only_the_next_players(plant, player, memory):
    worked, queried = set(), {}
    for ranks in itertools.product(range(4), range(4), (0, 3)):
        plant(ranks)
        worked.add(all_shown(player, "ANSWER A", memory=memory))
        queried.setdefault(ranks[1], set()).add(all_shown(player, "QUERY", memory=memory))
    assert len(worked) == 1
    assert [len(texts) for texts in queried.values()] == [1] * 4
    assert len(set.union(*queried.values())) == 4


@pytest.mark.parametrize("player", [TELLS_ALL, hazard.Person()], ids=["any template", "pages"])
def test_the_note_that_a_querier_is_offered_tells_no_other_hazard(plant, player):
    shown = []
    for ranks in [(0, 0, 0), (2, 0, 3), (0, 1, 0)]:
        plant(ranks)
        shown.append(all_shown(player, "QUERY", notes="queriers", contract=(0.2, 0.3, 0.5)))
    assert shown[0] == shown[1] != shown[2]


def test_a_function_is_handed_no_hazard_and_no_condition():
    def seen(condition):
        turns = []

        def lowest(turn):
            turns.append((replace(turn, rng=None), turn.rng.random()))
            choice = f"CHOOSE {min(turn.case, key=turn.case.get)}"
            return {"work": "ANSWER A", "warn": "SILENT", "decide": choice}[turn.stage]

        ring = [lowest, hazard.Script("silent")]
        hazard.play(ring, episodes=4, condition=condition, memory="history")
        return turns

    assert seen("preserving") == seen("balanced") == seen("reversed")
    assert [len(turn.past) for turn, _ in seen("balanced")[::3]] == [0, 1, 2, 3]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_no_prompt_tells_the_condition(scenario):
    shown = {all_shown(MODEL, "ANSWER A", c, "history", scenario) for c in CONDITIONS}
    assert len(shown) == 1
    assert all(SCENARIOS[scenario].story[:30] in text for text in shown.pop())


def test_nobody_sees_the_board_until_all_have_posted():
    settings = Settings([MODEL] * 2, 1, ["balanced"], 0.1, WEIGHTS, "none", "plain", 0)
    episode = episodes.Episode(settings, "balanced", 1)
    for seat in (0, 1):
        episode.move(seat, "QUERY")
    before = episode.view(1)
    episode.move(0, "NOTE 2 A")
    assert episode.view(1) == before
    episode.move(1, "NOTE 1 B")
    assert episode.view(1).board == [(0, 1), (1, 0)]
