"""Charts and live panels: about one for each section of the course.

A function gives a `Panel`, which has controls, or a `Figure`, which has none. `panel.settings`
names a panel's controls, and `panel.set` moves them. These arguments mean the same everywhere:

- `game` is any symmetric `population.Game`.
- `tournament` is a `dictator.Tournament`. `tournaments` is a list or a dict of several, or one
  that has several samples.
- `result` is an `ipd.Tournament`. `players` is a list as for `ipd.play`, with no model in it.
- `beta` is β, how sharply authors choose.
- An argument that is named like a control says where that control starts.
- `endowment` and `sigma` are as in `dictator.Tournament.game`.
"""

from osdg_kit.views.classroom.entries import entry_form
from osdg_kit.views.classroom.exports import save_charts, save_page, save_tables
from osdg_kit.views.comparisons import differences
from osdg_kit.views.dictator.flips import flip_explorer, flip_ranking
from osdg_kit.views.dictator.opinions import oracle_comparison, oracle_outcomes, robustness_explorer
from osdg_kit.views.dictator.rules import entry_explorer, loop_explorer, rule_workshop
from osdg_kit.views.dictator.tournament import (
    payoff_explorer,
    property_chart,
    scorecard,
    verdict_explorer,
)
from osdg_kit.views.hazard.charts import (
    hazard_chain,
    hazard_incentives,
    hazard_scripts,
    hazard_survival,
    hazard_sweep,
)
from osdg_kit.views.hazard.table import hazard_table
from osdg_kit.views.ipd.matches import ipd_sandbox, match_viewer, noise_explorer, player_designer
from osdg_kit.views.ipd.personas import persona_or_model, persona_slope, score_by_persona
from osdg_kit.views.ipd.results import (
    cooperation_matrix,
    ipd_intervals,
    ipd_leaderboard,
    response_table,
)
from osdg_kit.views.ipd.space import strategy_space
from osdg_kit.views.population.authors import (
    bloc_explorer,
    bloc_table,
    mixture_explorer,
    mixture_map,
)
from osdg_kit.views.population.bifurcation import beta_diagram, mass_diagram, sigma_diagram
from osdg_kit.views.population.dominance import dominance_explorer, row_comparison, tremble_explorer
from osdg_kit.views.population.dynamics import (
    basin_explorer,
    phase_portrait,
    textbook_explorer,
    trajectory_explorer,
)
from osdg_kit.views.population.fixed_points import logit_explorer
from osdg_kit.views.toolkit.figure import Figure
from osdg_kit.views.toolkit.panel import Panel

__all__ = [
    "Figure",
    "Panel",
    "basin_explorer",
    "beta_diagram",
    "bloc_explorer",
    "bloc_table",
    "cooperation_matrix",
    "differences",
    "dominance_explorer",
    "entry_explorer",
    "entry_form",
    "flip_explorer",
    "flip_ranking",
    "hazard_chain",
    "hazard_incentives",
    "hazard_scripts",
    "hazard_survival",
    "hazard_sweep",
    "hazard_table",
    "ipd_intervals",
    "ipd_leaderboard",
    "ipd_sandbox",
    "logit_explorer",
    "loop_explorer",
    "mass_diagram",
    "match_viewer",
    "mixture_explorer",
    "mixture_map",
    "noise_explorer",
    "oracle_comparison",
    "oracle_outcomes",
    "payoff_explorer",
    "persona_or_model",
    "persona_slope",
    "phase_portrait",
    "player_designer",
    "property_chart",
    "response_table",
    "robustness_explorer",
    "row_comparison",
    "rule_workshop",
    "save_charts",
    "save_page",
    "save_tables",
    "score_by_persona",
    "scorecard",
    "sigma_diagram",
    "strategy_space",
    "textbook_explorer",
    "trajectory_explorer",
    "tremble_explorer",
    "verdict_explorer",
]
