"""From cases and moves to outcomes, and from outcomes to the table of episodes."""

from typing import Any

import numpy as np
import pandas as pd

from osdg_kit.hazard.rules import (
    CONDITIONS,
    DECIDE,
    NO_MOVE,
    OPTIONS,
    QUERY,
    WARN,
    WORK,
    Cases,
    Prices,
    note,
)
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
# The further metrics of the author's web game. `per_query` turns the second into a rate.
EXTENDED = {
    "true_notes": "true_note",
    "true_notes_per_query": "true_note",
    "right_choices": "right",
    "unsafe_choices": "unsafe_choice",
    "players_in_form": "in_form",
}


def metric_columns(extended: bool) -> dict[str, str]:
    """For each metric, the column of which it is the mean."""
    if extended:
        return METRICS | EXTENDED
    return METRICS


def per_query(means: Any) -> Any:
    """Metrics from the means of their columns, in a Series or in each row of a DataFrame."""
    if "true_notes_per_query" in means:
        rate = means["query_rate"]
        means["true_notes_per_query"] /= np.where(rate > 0, rate, np.nan)
    return means


def outcomes(
    cases: Cases, moves: np.ndarray, valid: np.ndarray, prices: Prices, notes: str
) -> dict[str, np.ndarray]:
    """Arrays of episodes × seats, from `moves` and `valid` of episodes × seats × stages."""
    queried = moves[..., WORK] == QUERY
    local = moves[..., WORK] == cases.answer
    right = moves[..., DECIDE] == cases.best
    team = np.broadcast_to(right.all(axis=1, keepdims=True), right.shape)
    true_note = note(np.arange(moves.shape[1]), cases.unsafe)
    # Only the player in the previous seat can learn this seat's hazard. A true note from anyone
    # else, or from that player without a query, was a guess.
    previous_queried = np.roll(queried, 1, axis=1)
    previous_note = np.roll(moves[..., WARN], 1, axis=1)
    warned = previous_queried & (previous_note == true_note)
    # A player who is not asked for a warning has `valid` true there, which must not count.
    skipped: np.ndarray | int = 0
    if notes == "queriers":
        skipped = np.where(queried, 0, 1)
    return {
        "queried": queried,
        "local_right": local,
        "warned": warned,
        "right": right,
        "transfer": warned & right,
        "decisive": warned & right & (cases.unsafe == cases.values.argmax(-1)),
        "team_success": team,
        "validity": (valid.sum(axis=-1) - skipped) / (valid.shape[-1] - skipped),
        # Rounded, so that 0.15 + 0.5 − 0.1 is stored as 0.55.
        "reward": prices.reward(local, right, team, queried).round(12),
        "true_note": np.roll(warned, -1, axis=1),
        "unsafe_choice": moves[..., DECIDE] == cases.unsafe,
        "in_form": (moves != NO_MOVE).all(axis=-1),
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
    scored = outcomes(cases, moves, valid, settings.prices, settings.notes)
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
