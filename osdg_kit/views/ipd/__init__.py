"""The charts and panels of the Axelrod tournament."""

from .leaderboard import ipd_intervals, ipd_leaderboard
from .matrices import cooperation_matrix, response_table
from .personas import persona_or_model, persona_slope, score_by_persona
from .playground import ipd_sandbox, match_viewer, noise_explorer, player_designer
from .space import strategy_space

__all__ = [
    "cooperation_matrix",
    "ipd_intervals",
    "ipd_leaderboard",
    "ipd_sandbox",
    "match_viewer",
    "noise_explorer",
    "persona_or_model",
    "persona_slope",
    "player_designer",
    "response_table",
    "score_by_persona",
    "strategy_space",
]
