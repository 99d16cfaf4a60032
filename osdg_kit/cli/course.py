"""Keep a user's copy of the course up to date, without losing anything of theirs.

The folder has a record of the notebooks that were put in it, with two digests for each: one of the
whole file, and one of its cells without their outputs. Saving a notebook changes the first. Only
editing it changes the second. The glossary has only the first.
"""

import hashlib
import json
from pathlib import Path

from osdg_kit._core.resources import GLOSSARY, course, shipped

DEFAULT_FOLDER = "osdg-course"
RECORD = ".osdg-course"
EARLIER = "earlier-notebooks"
# Version 0.1.0 left no record in a folder. This is the record that it would have left.
_FIRST_RECORD = shipped("data", "notebooks-0.1.0.csv")


def place_course(folder: str | None) -> list[Path]:
    """Copy the course to `folder`, or refresh it there. Returns its notebooks, by number."""
    source = shipped("notebooks")
    originals = course()
    in_checkout = (source.parent / "pyproject.toml").exists()
    if not folder and in_checkout:
        return originals
    target = Path(folder or DEFAULT_FOLDER).expanduser().resolve()
    if target.exists() and not target.is_dir():
        raise ValueError(f"{target} is a file. Name a folder for the course.")
    if target != source:
        _refresh(target, [*originals, source / GLOSSARY])
    return [target / original.name for original in originals]


def _refresh(folder: Path, originals: list[Path]) -> None:
    record = _lines(folder / RECORD)
    todays = {*map(_file_digest, originals), *filter(None, map(_cells_digest, originals))}
    if not todays <= record:
        _write(folder / RECORD, "\n".join(sorted(record | todays)).encode())
    ours = record | _lines(_FIRST_RECORD)

    for original in originals:
        copy = folder / original.name
        if not copy.exists():
            _write(copy, original.read_bytes())
        elif _file_digest(copy) in todays:
            continue
        elif _file_digest(copy) in ours:
            _write(copy, original.read_bytes())
            print(f"Refreshed {copy.name}.")
        elif _cells_digest(copy) in todays:
            continue  # The cells are today's, and the outputs are the user's own.
        elif _cells_digest(copy) in ours:
            kept = _set_aside(copy)
            _write(copy, original.read_bytes())
            print(f"Refreshed {copy.name}. Your outputs are in {kept.relative_to(folder)}.")
        else:
            print(f"Kept {copy.name}, which you have edited. To get the shipped one, rename yours.")


def _file_digest(notebook: Path) -> str:
    return _record_line(notebook, notebook.read_bytes())


def _cells_digest(notebook: Path) -> str | None:
    """A digest of what an author writes, or None if the file cannot be read as a notebook."""
    written = []
    try:
        for cell in json.loads(notebook.read_bytes())["cells"]:
            source = "".join(cell["source"])
            # JupyterLab adds an empty cell when the last one is run.
            if source.strip():
                written.append([cell["cell_type"], source, cell["metadata"].get("tags", [])])
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    return _record_line(notebook, json.dumps(written).encode())


def _record_line(notebook: Path, content: bytes) -> str:
    return f"{notebook.name},{hashlib.sha256(content).hexdigest()[:20]}"


def _lines(record: Path) -> set[str]:
    if not record.exists():
        return set()
    return set(record.read_text(encoding="utf-8", errors="replace").splitlines())


def _set_aside(notebook: Path) -> Path:
    """Copy a notebook to the folder of earlier ones, under a name that is still free."""
    kept = notebook.parent / EARLIER / notebook.name
    number = 1
    while kept.exists():
        number += 1
        kept = kept.with_stem(f"{notebook.stem}-{number}")
    _write(kept, notebook.read_bytes())
    return kept


def _write(file: Path, content: bytes) -> None:
    # Imported here because it brings in pandas, which an ordinary start need not wait for.
    from osdg_kit._core.files import write_file

    write_file(file, content)
