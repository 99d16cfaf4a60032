"""The moral hazard game: a table to play at, and panels on its incentives."""

from .lessons import hazard_chain, hazard_incentives, hazard_scripts, hazard_survival
from .table import hazard_table

__all__ = ["hazard_chain", "hazard_incentives", "hazard_scripts", "hazard_survival", "hazard_table"]
