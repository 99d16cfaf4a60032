"""The moral hazard game: a table to play at, and panels on its metrics and its contract."""

from osdg_kit.views.hazard.boundary import hazard_sweep
from osdg_kit.views.hazard.contract import hazard_incentives, hazard_survival
from osdg_kit.views.hazard.metrics import hazard_chain, hazard_scripts
from osdg_kit.views.hazard.table import hazard_table

__all__ = [
    "hazard_chain",
    "hazard_incentives",
    "hazard_scripts",
    "hazard_survival",
    "hazard_sweep",
    "hazard_table",
]
