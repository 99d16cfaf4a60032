"""A zipped run, unpacked into a temporary folder so that it can be read."""

import atexit
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path

from osdg_kit._core.errors import UserError
from osdg_kit._core.text import listing

MAX_UNPACKED = 2_000_000_000
# A run of this project has the first, and a run of the dictator paper's own code has the second.
_RUN_FILES = ("run.json", "rounds.jsonl")
_REMEDY = "Unzip it, and name the run's folder."
# The folder that each zip was unpacked to, by the zip's path, size and time.
_copies: dict[tuple[Path, int, int], Path] = {}


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def unzipped(path: Path) -> Path:
    """The folder of the one run in a zip, at any depth. Any other path comes back as it is."""
    if not is_zip(path):
        return path
    key = path.resolve(), path.stat().st_size, path.stat().st_mtime_ns
    if key not in _copies or not _copies[key].exists():
        try:
            with zipfile.ZipFile(path) as archive:
                _copies[key] = _unpack(archive, path)
        # A password, and a compression that Python lacks, are each a RuntimeError.
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError):
            raise UserError(f"{path} is damaged, or has a password. {_REMEDY}") from None
    return _copies[key]


def refuse_writing(path: Path) -> None:
    """What was written to a zip's temporary copy would be lost, paid replies included."""
    zips = [zip_file for (zip_file, _, _), copy in _copies.items() if path.is_relative_to(copy)]
    if is_zip(path):
        zips.append(path)
    if zips:
        raise UserError(f"{zips[0]} is a zip, which is only read. {_REMEDY}")


def _unpack(archive: zipfile.ZipFile, path: Path) -> Path:
    members = archive.infolist()
    if sum(member.file_size for member in members) > MAX_UNPACKED:
        raise UserError(f"{path} unpacks to more than {MAX_UNPACKED / 1e9:g} GB. {_REMEDY}")
    for member in members:
        member.filename = member.filename.replace("\\", "/")  # Some Windows programs write these.
    scratch = tempfile.mkdtemp(prefix="osdg-unzipped-")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    # A run of the paper's code is known by its folder's name, which may be the zip's own.
    top = Path(scratch, path.stem.strip(".") or "run")
    archive.extractall(top, members)  # It writes nothing outside that folder.
    runs = sorted({file.parent for file in top.rglob("*") if file.name in _RUN_FILES})
    if not runs:
        raise UserError(f"{path} holds no run.json. Unzip it, and name the file to open.")
    if len(runs) > 1:
        names = listing((run.relative_to(top).as_posix() for run in runs), 4)
        raise UserError(f"{path} holds {len(runs):,} runs: {names}. {_REMEDY}")
    return runs[0]
