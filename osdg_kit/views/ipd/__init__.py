"""The charts and panels of the Axelrod tournament."""

from osdg_kit.views.ipd.leaderboard import ipd_intervals, ipd_leaderboard
from osdg_kit.views.ipd.match import match_viewer
from osdg_kit.views.ipd.matrices import cooperation_matrix, response_table
from osdg_kit.views.ipd.personas import persona_or_model, persona_slope, score_by_persona
from osdg_kit.views.ipd.sandbox import ipd_sandbox, noise_explorer, player_designer
from osdg_kit.views.ipd.space import strategy_space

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
