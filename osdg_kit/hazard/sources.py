"""Open a run folder. This needs no key."""

from osdg_kit._core.runs import Location, read_run
from osdg_kit.hazard.boundary import Sweep
from osdg_kit.hazard.folder import EpisodeLog, simulated
from osdg_kit.hazard.players import GAME
from osdg_kit.hazard.results import Comparison, Result
from osdg_kit.hazard.settings import Settings
from osdg_kit.hazard.sweeps import Grid, all_played
from osdg_kit.llm.replay import warn_of_misreadings


def load(path: Location, *, version: int | None = None) -> Result | Comparison | Sweep:
    """Open a run folder, finished or not.

    Parameters
    ----------
    path : path
        A folder written by `play`, `compare`, `sweep` or the playable table.
    version : int, optional
        Which of the folder's results to open, counting from 1. By default, the latest.

    Returns
    -------
    Result, Comparison or Sweep
    """
    folder = read_run(path, GAME, version=version)
    warn_of_misreadings(folder)
    if "sweep" in folder.header["settings"]:
        return all_played(folder, Grid.of(folder))
    settings = Settings.of(folder)
    if settings.scripts:
        return simulated(settings, folder)
    return EpisodeLog(settings, folder).result(folder)
