"""The Axelrod tournament: an iterated Prisoner's Dilemma, and the fingerprints of its players."""

from osdg_kit.ipd.comparing import differences
from osdg_kit.ipd.moves import fingerprints
from osdg_kit.ipd.players import MemoryOne, Script, classics
from osdg_kit.ipd.probes import Probe, probe
from osdg_kit.ipd.prompts import Persona, llm_players, personas
from osdg_kit.ipd.results import Tournament
from osdg_kit.ipd.runner import estimate, noise_sweep, play
from osdg_kit.ipd.sources import load
from osdg_kit.ipd.traits import TRAITS

__all__ = [
    "TRAITS",
    "MemoryOne",
    "Persona",
    "Probe",
    "Script",
    "Tournament",
    "classics",
    "differences",
    "estimate",
    "fingerprints",
    "llm_players",
    "load",
    "noise_sweep",
    "personas",
    "play",
    "probe",
]
