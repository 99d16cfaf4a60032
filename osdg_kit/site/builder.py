"""Build the site: each notebook in its own process and scratch folder, and then the pages."""

import glob
import hashlib
import importlib.metadata
import multiprocessing
import os
import pickle
import shutil
import sys
import tempfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import nbformat
import platformdirs

from osdg_kit import dictator
from osdg_kit._core.files import write_file
from osdg_kit._core.resources import shipped
from osdg_kit.classroom.forms import FORM_TO_SHOW
from osdg_kit.llm.keys import load_env_file
from osdg_kit.site import book
from osdg_kit.site.decks import Panels, read_decks
from osdg_kit.site.lectures import Lecture, lecture
from osdg_kit.site.publishing import MANIFEST, SCRATCH, check, check_ours, publish
from osdg_kit.site.settings import Settings
from osdg_kit.site.shell import shell

_MAX_WORKERS = 8
_PACKAGE = Path(__file__).parents[1]
_SYSTEM = ("/dev", "/etc", "/proc", "/sys", "/usr")


def build(folder: Path, notebooks: Sequence[Path], settings: Settings) -> None:
    """Write the site of these notebooks into `folder`. It is untouched if the build fails."""
    check_ours(folder)
    if settings.run:
        dictator.load(settings.run).game()  # A faulty run is refused before the long wait.
    read_decks(_possible_panels(notebooks), settings)  # So is a faulty deck.
    load_env_file()  # so that its keys are known, and looked for
    cache = _Cache(notebooks, settings.seconds)
    lectures = {}
    if not settings.run and (folder / MANIFEST).exists():
        lectures = cache.unchanged()
    changed = [path for path in notebooks if path not in lectures]
    workers = min(os.cpu_count() or 1, _MAX_WORKERS)
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    # The workers already fill the cores, and none may open a window.
    with patch.dict(os.environ, OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MPLBACKEND="agg"):
        try:
            for job in as_completed([pool.submit(_lecture, path, settings) for path in changed]):
                made, outside_inputs = job.result()
                lectures[made.path] = made
                # A class's lectures are not kept, since they hold its names and texts.
                if not settings.run and not outside_inputs:
                    cache.put(made)
                print(f"{len(lectures)} of {len(notebooks)} lectures are done.", file=sys.stderr)
        finally:
            pool.shutdown(cancel_futures=True)
    print("Making the pages.", file=sys.stderr)
    sys.stderr.write(assemble([lectures[path] for path in notebooks], folder, settings))


def assemble(lectures: Sequence[Lecture], folder: Path, settings: Settings) -> str:
    """Put the lectures, the manual and the decks in `folder`. Returns Sphinx's warnings."""
    with tempfile.TemporaryDirectory(prefix=SCRATCH) as scratch:
        site = Path(scratch, "site")
        warnings = book.build(lectures, site, settings)
        for file in [*site.rglob("*.html"), *site.rglob("*.ipynb")]:
            check(file.read_text(encoding="utf-8"), file.name)
        (site / ".nojekyll").touch()  # Pages would otherwise leave out _static.
        publish(site, folder)
    return warnings


def _possible_panels(notebooks: Sequence[Path]) -> Panels:
    """Before the lectures have run, any cell of code may turn out to show a panel."""
    panels = {}
    for path in notebooks:
        cells = nbformat.read(path, as_version=4).cells
        code = [cell.source for cell in cells if cell.cell_type == "code"]
        # One stand-in panel, with no script, holds all of the lecture's code.
        panels[path.name[:2]] = {"": "\n".join(code)}
    return panels


def _lecture(path: Path, settings: Settings) -> tuple[Lecture, list[str]]:
    """The lecture, and what it read of the user's. Each call has a process of its own."""
    with tempfile.TemporaryDirectory(prefix=SCRATCH, ignore_cleanup_errors=True) as scratch:
        os.environ.pop("OSDG_RUN", None)
        os.environ[FORM_TO_SHOW] = ""  # A site shows only the made-up class.
        if settings.run:
            os.environ["OSDG_RUN"] = _copy_of_run(settings.run, Path(scratch))
        with chdir(scratch), shell() as execute:
            inputs = _watch_inputs(scratch, path)
            return lecture(path, execute, settings.seconds), list(inputs)


def _copy_of_run(run: str, scratch: Path) -> str:
    """The notebooks show the run's path and write beside it, so they get a copy."""
    original = Path(run).expanduser()
    if not original.exists():
        return run  # It is the name of a published oracle.
    if original.is_dir():
        shutil.copytree(original, scratch / "class")
        return "class"
    name = f"class{original.suffix}"
    shutil.copyfile(original, scratch / name)
    return name


class _Cache:
    """Each lecture as it was last built, for as long as nothing that it was made from changes."""

    def __init__(self, notebooks: Iterable[Path], seconds: float) -> None:
        folder = platformdirs.user_cache_path("osdg-kit", appauthor=False) / "lectures"
        installed = [*_PACKAGE.rglob("*"), *shipped("data").rglob("*")]
        sources = [file for file in installed if file.suffix != ".pyc"]
        libraries = [f"{each.name} {each.version}" for each in importlib.metadata.distributions()]
        common = _digest(f"{seconds} {sorted(libraries)}", sources)
        self._files = {}
        for path in notebooks:
            self._files[path] = folder / f"{path.stem}.{_digest(common, [path])}"

    def unchanged(self) -> dict[Path, Lecture]:
        """The lectures that need not be run again, by their notebooks."""
        files = filter(Path.exists, self._files.values())
        lectures = [pickle.loads(file.read_bytes()) for file in files]
        return {lecture.path: lecture for lecture in lectures}

    def put(self, lecture: Lecture) -> None:
        file = self._files[lecture.path]
        with suppress(OSError, ValueError):  # it only saves time
            for earlier in file.parent.glob(f"{glob.escape(file.stem)}.*"):
                earlier.unlink()
            write_file(file, pickle.dumps(lecture))


def _digest(text: str, files: Iterable[Path]) -> str:
    digest = hashlib.sha256(text.encode())
    for file in sorted(filter(Path.is_file, files)):
        digest.update(bytes(file) + file.read_bytes())
    return digest.hexdigest()[:32]


def _watch_inputs(scratch: str, notebook: Path) -> list[str]:
    """A list that, for the rest of this process, gains each outside file or address that is used.

    The notebook, the package, its data and the libraries are not outside, since the cache knows
    when those change.
    """
    cache = platformdirs.user_cache_path("osdg-kit", appauthor=False)
    known = [notebook, _PACKAGE, shipped("data"), cache, scratch, sys.prefix, sys.base_prefix]
    inside = [Path(str(place)).resolve() for place in [*known, *_SYSTEM]]
    inputs: list[str] = []

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("tempfile.mkdtemp", "tempfile.mkstemp"):
            inside.append(Path(os.fsdecode(arguments[0])).resolve())
        if event in ("socket.connect", "sqlite3.connect"):
            inputs.append(event)
        if event in ("open", "os.listdir", "os.scandir") and isinstance(arguments[0], str | Path):
            # Python lists the folders on its own path at every import.
            if os.fspath(arguments[0]) in sys.path:
                return
            path = Path(arguments[0]).resolve()
            if not any(path.is_relative_to(folder) for folder in inside):
                inputs.append(str(path))

    sys.addaudithook(note)
    return inputs
