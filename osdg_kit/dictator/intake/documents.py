"""Submissions from a folder or a zip: a document each."""

import io
import os
import re
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from osdg_kit._core import tables
from osdg_kit.dictator.intake.submissions import MAX_BYTES, Submission
from osdg_kit.dictator.pool import MAX_ENTRIES
from osdg_kit.dictator.strategy import Strategy

DOCUMENTS = (".md", ".markdown", ".txt", ".docx")
FORMS = (".csv", ".tsv", ".xlsx")
# Probably someone's entry, so never passed over in silence.
_UNREADABLE = (".pdf", ".doc", ".odt", ".rtf", ".pages", ".gdoc")
_MAX_FILES = 5 * MAX_ENTRIES
_CLUTTER = re.compile(r"\..*|~\$.*|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini", re.IGNORECASE)
# Moodle and Canvas put the student's name first, then numbers of their own.
_COURSE_SITE = re.compile(r"(.+?)_(\d+_assignsubmission_|(LATE_)?\d{4,}_\d{4,}_)")


@dataclass(frozen=True)
class Member:
    """A file in a folder or a zip, not read yet."""

    path: PurePosixPath
    read: Callable[[], tables.File]

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()


def folder_members(folder: Path) -> list[Member]:
    """The files in a folder and below it, apart from those of runs kept there."""

    def walk() -> Iterator[Member]:
        for parent, folders, files in os.walk(folder):
            is_run = "run.json" in files and Path(parent) != folder
            folders[:] = [name for name in folders if not is_run and not _CLUTTER.fullmatch(name)]
            for path in (Path(parent, name) for name in files if not is_run):
                read = partial(tables.read_file, path, max_bytes=MAX_BYTES)
                yield Member(PurePosixPath(path.relative_to(folder).as_posix()), read)

    return _listed(walk(), str(folder))


def zip_members(file: tables.File) -> list[Member]:
    """The files in a zip. Nothing is unpacked to disk."""
    archive = tables.open_zip(file, max_bytes=MAX_BYTES)

    def member(info: zipfile.ZipInfo) -> Member:
        name = info.filename.replace("\\", "/")
        if not info.flag_bits & 0x800:  # macOS writes UTF-8 names without saying so.
            with suppress(UnicodeError):
                name = name.encode("cp437").decode()

        def read() -> tables.File:
            try:
                return tables.File(PurePosixPath(name).name, archive.read(info))
            except (RuntimeError, zipfile.BadZipFile, zlib.error):
                raise ValueError("It is damaged, or has a password. Unzip it first.") from None

        return Member(PurePosixPath(name), read)

    return _listed((member(i) for i in archive.infolist() if not i.is_dir()), file.name)


def is_entry(member: Member) -> bool:
    """Whether a file looks like someone's document."""
    return member.suffix in DOCUMENTS + _UNREADABLE and member.path.stem.lower() != "readme"


def read_documents(members: list[Member], encoding: str | None) -> list[Submission]:
    """A submission for each file; one that cannot be read says why."""
    submissions: list[Submission] = []
    size = 0
    for member, name in zip(members, _names([m.path for m in members]), strict=True):
        text, fault = "", None
        try:
            text = _text(member, encoding)
        except ValueError as error:
            fault = f"cannot be read. {str(error).rstrip('.')}"
        if (size := size + len(text)) > MAX_BYTES:
            raise ValueError(f"The documents hold more than the limit of {MAX_BYTES / 1e6:g} MB.")
        submissions.append(Submission(str(member.path), Strategy(name, text), fault=fault))
    return submissions


def _listed(members: Iterator[Member], where: str) -> list[Member]:
    kept = []
    for member in members:
        if not any(_CLUTTER.fullmatch(part) for part in member.path.parts):
            kept.append(member)
        if len(kept) > _MAX_FILES:
            raise ValueError(f"{where} has more than the limit of {_MAX_FILES:,} files.")
    return sorted(kept, key=lambda member: str(member.path.with_suffix("")).casefold())


def _names(paths: list[PurePosixPath]) -> Iterator[str]:
    """Each file's stem, unless a course site or a folder for each student says whose it is."""
    parents = Counter(path.parent for path in paths)
    stems = {path.stem.casefold() for path in paths}
    by_folder = len(parents) == len(paths) > len(stems)
    for path in paths:
        if site := next(filter(None, map(_COURSE_SITE.match, path.parts)), None):
            name = site[1]
        else:
            name = (by_folder and path.parent.name) or path.stem
        yield unicodedata.normalize("NFC", name)


def _text(member: Member, encoding: str | None) -> str:
    if member.suffix in _UNREADABLE:
        raise ValueError("Save it as .docx, .txt or .md.")
    file = member.read()
    if member.suffix == ".docx":
        return _word_text(file)
    return tables.read_text(file, encoding=encoding, max_bytes=MAX_BYTES)


def _word_text(file: tables.File) -> str:
    """Every paragraph in reading order, with tracked changes accepted."""
    import mammoth

    tables.open_zip(file, max_bytes=MAX_BYTES)
    # Raw text has no line breaks, and two line ends after each paragraph.
    keep_breaks = mammoth.transforms.element_of_type(
        mammoth.documents.Break, lambda _: mammoth.documents.Text("\u2028")
    )
    try:
        document = mammoth.docx.read(io.BytesIO(file.data)).value
    except Exception:  # mammoth passes on whatever its zip and XML readers raise.
        raise ValueError("It is not a Word document that can be opened.") from None
    text = mammoth.raw_text.extract_raw_text_from_element(keep_breaks(document))
    return unicodedata.normalize("NFC", text.replace("\n\n", "\n"))
