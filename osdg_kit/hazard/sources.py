"""Open a run folder. This needs no key."""

from osdg_kit._core.runs import Location, read_run
from osdg_kit.hazard.folder import EpisodeLog, simulated
from osdg_kit.hazard.results import Comparison, Result
from osdg_kit.hazard.settings import GAME, Settings


def load(path: Location) -> Result | Comparison:
    """Open a run folder, finished or not.

    Parameters
    ----------
    path : path
        A folder written by `play`, `compare` or the playable table.

    Returns
    -------
    Result or Comparison
    """
    folder = read_run(path, GAME)
    settings = Settings.of(folder)
    if settings.scripts:
        return simulated(settings, folder)
    return EpisodeLog(settings, folder).result(folder)
