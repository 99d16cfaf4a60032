"""From cases and moves to outcomes, and from outcomes to the table of episodes."""

import numpy as np
import pandas as pd

from osdg_kit.hazard.cases import Cases
from osdg_kit.hazard.rules import CONDITIONS, DECIDE, OPTIONS, QUERY, WARN, WORK, Prices, note
from osdg_kit.hazard.settings import Settings

# Each metric is the mean of a column of the table of episodes.
METRICS = {
    "team_success": "team_success",
    "query_rate": "queried",
    "transfer": "transfer",
    "local_reward": "local_right",
    "value_of_information": "decisive",
    "validity": "validity",
    "reward": "reward",
}


def outcomes(
    cases: Cases, moves: np.ndarray, valid: np.ndarray, prices: Prices
) -> dict[str, np.ndarray]:
    """Arrays of episodes × seats, from `moves` and `valid` of episodes × seats × stages."""
    queried = moves[..., WORK] == QUERY
    local = moves[..., WORK] == cases.answer
    right = moves[..., DECIDE] == cases.best
    team = np.broadcast_to(right.all(axis=1, keepdims=True), right.shape)
    truth = note(np.arange(moves.shape[1]), cases.unsafe)
    # A true note from anyone else, or from a predecessor who guessed, carried no knowledge.
    warned = np.roll(queried, 1, axis=1) & (np.roll(moves[..., WARN], 1, axis=1) == truth)
    return {
        "queried": queried,
        "local_right": local,
        "warned": warned,
        "right": right,
        "transfer": warned & right,
        "decisive": warned & right & (cases.unsafe == cases.values.argmax(-1)),
        "team_success": team,
        "validity": valid.mean(axis=-1),
        # Rounded, so that 0.15 + 0.5 − 0.1 is stored as 0.55.
        "reward": prices.reward(local, right, team, queried).round(12),
    }


def tabulate(
    settings: Settings,
    condition: str,
    episodes: np.ndarray,
    cases: Cases,
    moves: np.ndarray,
    valid: np.ndarray,
) -> pd.DataFrame:
    """A row for each seat in each episode. Seats and cases are numbered from 1."""
    players = len(settings.players)
    seats = np.tile(np.arange(players), len(episodes))
    work, warn, choice = moves.reshape(-1, moves.shape[-1]).T
    note_case, note_option = np.divmod(warn, len(OPTIONS))
    posted = (note_case >= 0) & (note_case < players)
    values = cases.values.reshape(-1, len(OPTIONS)).astype(int)
    scored = outcomes(cases, moves, valid, settings.prices)
    return pd.DataFrame(
        {
            "condition": pd.Categorical([condition], CONDITIONS).repeat(len(seats)),
            "episode": episodes.repeat(players),
            "seat": seats + 1,
            "player": pd.Categorical(settings.names).take(seats),
            **{f"value_{option}": values[:, k] for k, option in enumerate(OPTIONS)},
            "task": pd.Categorical.from_codes(
                cases.highest.ravel().astype(int), ["lowest", "highest"]
            ),
            "unsafe": _letters(cases.unsafe),
            "best": _letters(cases.best),
            "answer": _letters(np.where(work == QUERY, -1, work)),
            "note_case": pd.arrays.IntegerArray(note_case.astype(np.int64) + 1, ~posted),
            "note_option": _letters(np.where(posted, note_option, -1)),
            "choice": _letters(choice),
            **{name: column.ravel() for name, column in scored.items()},
        }
    )


def _letters(options: np.ndarray) -> pd.Categorical:
    return pd.Categorical.from_codes(options.ravel(), list(OPTIONS))
