"""The moral hazard game as a phone plays it: the table of lecture 11, for ten episodes."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from osdg_kit.classroom.codes import Code, number
from osdg_kit.hazard import rules
from osdg_kit.hazard.players import Person, Script, scripted_move
from osdg_kit.hazard.results import tabulate
from osdg_kit.hazard.rules import DECIDE, OPTIONS, STAGES, WARN, WORK
from osdg_kit.hazard.settings import Settings

# Every code that begins MH1 depends on these.
EPISODES = 10
_CONDITION = "preserving"
_PARTNER = Script("query")
SETTINGS = Settings(
    [Person(), _PARTNER],
    conditions=[_CONDITION],
    query_cost=0.2,
    weights=(0.35, 0.15, 0.50),
    notes="queriers",
)
# A path is all that a student did in one episode, as the number 4 × opening + choice. The openings
# 0 to 3 answer the student's own task with A to D, and these two make a query.
QUERY_AND_WARN = 4
QUERY_IN_SILENCE = 5
PATHS = 6 * len(OPTIONS)

_COLUMNS = [
    *("student", "row", "episode", "queried", "warned", "used", "heeded"),
    *("team_success", "reward", "partner_reward"),
]


def deal(seed: int, episodes: np.ndarray) -> rules.Cases:
    """The student's and the partner's cases in these episodes."""
    return rules.deal(seed, _CONDITION, 2, episodes)


def play(seed: int, episodes: np.ndarray, paths: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Take each path through its episode. Returns the student's rows, and the partner's."""
    student, partner = 0, 1
    cases = deal(seed, episodes)
    opening, choice = np.divmod(paths, len(OPTIONS))
    true_note = rules.note(partner, cases.unsafe[:, partner])

    moves = np.full((len(episodes), 2, len(STAGES)), rules.NO_MOVE, dtype=np.int8)
    moves[:, student, WORK] = np.where(opening < len(OPTIONS), opening, rules.QUERY)
    moves[:, student, WARN] = np.where(opening == QUERY_AND_WARN, true_note, rules.silence(2))
    moves[:, student, DECIDE] = choice
    for stage in (WORK, WARN, DECIDE):
        moves[:, partner, stage] = scripted_move(_PARTNER, stage, partner, cases, moves)

    valid = np.ones(moves.shape, dtype=bool)
    table = tabulate(SETTINGS, _CONDITION, episodes, cases, moves, valid)
    mine = table[student::2].reset_index(drop=True)
    theirs = table[partner::2].reset_index(drop=True)
    return mine, theirs


def summary(mine: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    """Each episode from the student's side. The chain runs from the student to the partner."""
    return pd.DataFrame(
        {
            "queried": mine["queried"],
            "warned": theirs["warned"],
            "used": theirs["transfer"],
            "heeded": mine["transfer"],
            "team_success": mine["team_success"],
            "reward": mine["reward"],
            "partner_reward": theirs["reward"],
        }
    )


def replay(codes: Sequence[tuple[int, Code]]) -> pd.DataFrame:
    """A row for each episode of these codes, each of which comes with its spreadsheet row."""
    by_seed = defaultdict(list)
    for student, (row, code) in enumerate(codes, start=1):
        for episode, character in enumerate(code.moves, start=1):
            by_seed[code.seed].append((student, row, episode, number(character)))

    tables = []
    for seed, played in by_seed.items():
        students, rows, episodes, paths = np.array(played).T
        mine, theirs = play(seed, episodes, paths)
        tables.append(summary(mine, theirs).assign(student=students, row=rows, episode=episodes))
    if not tables:
        return pd.DataFrame(columns=_COLUMNS)
    return pd.concat(tables)[_COLUMNS].sort_values(["student", "episode"], ignore_index=True)
