"""Open a tournament from wherever its verdicts are kept."""

import os
from pathlib import Path

import pandas as pd

from osdg_kit._core import tables
from osdg_kit._core.archives import unzipped
from osdg_kit._core.text import listing
from osdg_kit.dictator.collecting.folder import open_run
from osdg_kit.dictator.paper import ORACLES, published
from osdg_kit.dictator.rounds import read_rounds
from osdg_kit.dictator.tournament import Tournament

_REQUIRED = ["dictator", "recipient", "decision"]


def load(
    source: str | os.PathLike[str] | None = None,
    *,
    version: int | None = None,
    pseudonyms: bool | None = None,
) -> Tournament:
    """Open a published tournament, or one of your own.

    Parameters
    ----------
    source : str or path, optional
        A published oracle's name (by default the paper's), a run folder, a table of verdicts
        (long or square), or an os-fdt run or its `rounds.jsonl`. That one opens with its
        original documents, replies and prompt. A run may be zipped.
    version : int, optional
        An earlier result of a run folder, counted from 1. By default, the latest.
    pseudonyms : False, optional
        Allow a page or tables of an earlier version that has real names, although the folder is
        now under pseudonyms.

    Returns
    -------
    Tournament

    Examples
    --------
    >>> load().game().leaderboard().index[0]
    'Mirror'
    """
    if pseudonyms:
        raise ValueError("Pseudonyms are given when entries are read, by `read_strategies`.")
    if source is None or source == "":
        source = ORACLES[0]
    if source in ORACLES:
        _refuse_version(source, version)
        return published(str(source))
    path = unzipped(Path(source).expanduser())
    if not path.exists():
        raise ValueError(
            f"There is no file or folder {str(source)!r}, and the published tournaments are "
            f"{listing(ORACLES)}."
        )
    if path.name in ("run.json", "calls.jsonl"):
        path = path.parent
    if path.is_dir():
        if (path / "run.json").exists() or not (path / "rounds.jsonl").exists():
            return open_run(path, version, allow_real_names=pseudonyms is False)
        path /= "rounds.jsonl"
    _refuse_version(source, version)
    is_rounds = path.suffix.lower() == ".jsonl"
    content = tables.read_text(path) if is_rounds else tables.read_table(path, expect=_REQUIRED)
    try:
        return (
            read_rounds(content, path.resolve().parent.name) if is_rounds else _from_table(content)
        )
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None


def _refuse_version(source: object, version: int | None) -> None:
    if version is not None:
        raise ValueError(f"Only a run folder has versions, and {source} is not one.")


def _from_table(table: pd.DataFrame) -> Tournament:
    if sum(tables.has_columns(table, [name]) for name in _REQUIRED) < 2:
        square = table.iloc[:, 1:].set_axis(table.iloc[:, 0].to_list())
        return Tournament.from_decisions(square)
    extra = ["sample", "source", "served_by", "oracle"]
    long = tables.pick_columns(table, _REQUIRED, optional=extra, where="the table")
    oracles = [name for name in dict.fromkeys(long.get("oracle", [])) if name]
    if len(oracles) > 1:
        raise ValueError(
            f"It holds the verdicts of several oracles ({listing(oracles)}), which must not be "
            "averaged unawares. Keep one oracle's rows, or delete the oracle column."
        )
    return Tournament.from_verdicts(long, oracle=oracles[0] if oracles else "unknown")
