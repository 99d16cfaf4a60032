"""A zipped run, unpacked into a temporary folder so that it can be read."""

import atexit
import re
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from osdg_kit._core.errors import UserError
from osdg_kit._core.text import listing

MAX_UNPACKED = 2_000_000_000
# This project's runs, and those of the dictator paper's own code.
_MARKS = ("run.json", "rounds.jsonl")
# Only these are unpacked, so no name in a zip can lead outside the folder.
_PART = re.compile(r"(versions/\d+/)?\w+\.(json|jsonl|csv)")
_REMEDY = "Unzip it, and name the run's folder."
# By the zip's path, size and time.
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
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError) as error:
            cause = "it has a password" if "encrypted" in str(error) else error
            raise UserError(f"Cannot open {path}: {cause}. {_REMEDY}") from None
    return _copies[key]


def refuse_writing(path: Path) -> None:
    """What was written to a zip's temporary copy would be lost, paid replies included."""
    zips = [key[0] for key, copy in _copies.items() if path.is_relative_to(copy.parent)]
    if zips or is_zip(path):
        raise UserError(f"{zips[0] if zips else path} is a zip, which is only read. {_REMEDY}")


def _unpack(archive: zipfile.ZipFile, path: Path) -> Path:
    # Some Windows programs write backslashes.
    members = {PurePosixPath(m.filename.replace("\\", "/")): m for m in archive.infolist()}
    runs = sorted({name.parent for name in members if name.name in _MARKS})
    if not runs:
        raise UserError(f"{path} holds no run.json. Unzip it, and name the file to open.")
    if len(runs) > 1:
        raise UserError(f"{path} holds {len(runs):,} runs: {listing(runs, 4)}. {_REMEDY}")
    inside = {
        str(name.relative_to(runs[0])): member
        for name, member in members.items()
        if name.is_relative_to(runs[0])
    }
    parts = {name: member for name, member in inside.items() if _PART.fullmatch(name)}
    if sum(member.file_size for member in parts.values()) > MAX_UNPACKED:
        raise UserError(f"{path} unpacks to more than {MAX_UNPACKED / 1e9:g} GB. {_REMEDY}")
    scratch = tempfile.mkdtemp(prefix="osdg-unzipped-")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    # A run of the paper's code is known by its folder's name.
    folder = Path(scratch, re.sub(r"[^\w-]", "_", runs[0].name or path.stem))
    folder.mkdir()
    for name, member in parts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with archive.open(member) as packed, (folder / name).open("wb") as file:
            shutil.copyfileobj(packed, file)
    return folder
