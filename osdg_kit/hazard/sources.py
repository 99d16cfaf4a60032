"""Open a run folder. This needs no key."""

from osdg_kit._core.runs import Location, read_run
from osdg_kit.hazard.boundary import Sweep
from osdg_kit.hazard.folder import EpisodeLog, simulated
from osdg_kit.hazard.players import GAME
from osdg_kit.hazard.results import Comparison, Result
from osdg_kit.hazard.settings import Settings
from osdg_kit.hazard.sweeps import Grid


def load(path: Location) -> Result | Comparison | Sweep:
    """Open a run folder, finished or not.

    Parameters
    ----------
    path : path
        A folder written by `play`, `compare`, `sweep` or the playable table.

    Returns
    -------
    Result, Comparison or Sweep
    """
    folder = read_run(path, GAME)
    if "sweep" in folder.header["settings"]:
        return Sweep([log.result(folder) for log in Grid.of(folder).logs(folder)])
    settings = Settings.of(folder)
    if settings.scripts:
        return simulated(settings, folder)
    return EpisodeLog(settings, folder).result(folder)
