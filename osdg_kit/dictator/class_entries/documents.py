"""Submissions from a folder or a zip: a document each."""

import io
import os
import re
import unicodedata
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath

from osdg_kit._core import tables
from osdg_kit._core.text import clean_name, name_key
from osdg_kit.dictator.class_entries.submissions import MAX_BYTES, MAX_SUBMISSIONS, Submission
from osdg_kit.dictator.game.strategy import Strategy

DOCUMENTS = (".md", ".markdown", ".txt", ".docx")
FORMS = (".csv", ".tsv", ".xlsx")
# Probably someone's entry, so never passed over in silence.
_UNREADABLE = (".pdf", ".doc", ".odt", ".rtf", ".pages", ".gdoc")
_CLUTTER = re.compile(r"\..*|~\$.*|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini", re.IGNORECASE)
# How Moodle, Canvas and Blackboard name a download: whose it is, and numbers of their own.
_COURSE_SITES = (
    re.compile(r"(?P<sender>(?P<name>.+?)_\d+)_assignsubmission_"),
    re.compile(r"(?P<name>.+?)_(LATE_)?(?P<sender>\d{4,})_(\d{4,}_|text\.html$)"),
    re.compile(r"(?P<sender>.+_(?P<name>[^_]+))_attempt_(?P<sent>\d{4}(-\d\d){5})"),
)
# What a student typed into the site: a web page, or in Blackboard a field of the receipt.
_TYPED_PAGE = re.compile(r"(_assignsubmission_onlinetext.*|_\d{4,}_text)\.html$")
_RECEIPT = re.compile(r"_attempt_\d{4}(-\d\d){5}\.txt$")
_RECEIPT_NAME = re.compile(r"Name: (.+) \(\S+\)")
_RECEIPT_FIELD = re.compile(
    r"^Submission Field:\s*?\n(?!There is no student submission)(.*?)^(Comments|Files):",
    re.S | re.M,
)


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
    is_document = member.suffix in DOCUMENTS + _UNREADABLE and member.path.stem.lower() != "readme"
    return is_document or bool(_TYPED_PAGE.search(str(member.path)))


def read_documents(members: list[Member], encoding: str | None) -> list[Submission]:
    """A submission for each file; one that cannot be read says why."""
    paths = [member.path for member in members]
    names = _telling_names(paths)
    folders = defaultdict(set)
    for name, path in zip(names, paths, strict=True):
        folders[name_key(name)].add(path.parent)
    submissions: list[Submission] = []
    size = 0
    by_folder = names != [path.stem for path in paths]
    on_receipts = _names_on_receipts(members, encoding)
    for member, path, name in zip(members, paths, names, strict=True):
        text, fault = "", None
        try:
            text = _text(member, encoding)
        except ValueError as error:
            fault = f"cannot be read. {str(error).rstrip('.')}"
        if (size := size + len(text)) > MAX_BYTES:
            raise ValueError(f"The documents hold more than the limit of {MAX_BYTES / 1e6:g} MB.")
        site = _course_site(path)
        # One name in two folders may be two students.
        folder = str(path.parent) if len(folders[name_key(name)]) > 1 else ""
        name = clean_name(site.get("name") or name)
        sender, sent = site.get("sender", folder), site.get("sent", "").replace("-", "")
        submission = Submission(str(path), Strategy(name, text), sender, sent, fault)
        if site:
            person = on_receipts.get(sender, name)
            submission = replace(submission, person=person, named_after_person=True)
        elif by_folder:  # Other sites make a folder for each student.
            submission = replace(submission, named_after_person=True)
        submissions.append(submission)
    # A site writes a receipt, or an empty page, for a student who attached a file.
    attached = {(s.sender, s.sent) for s in submissions if s.fault or s.entry.text.strip()}
    return [
        s
        for s in submissions
        if s.fault or s.entry.text.strip() or not s.sender or (s.sender, s.sent) not in attached
    ]


def _course_site(path: PurePosixPath) -> dict[str, str]:
    """What a course site wrote into a file's path; nothing if the file came from elsewhere."""
    for part in path.parts:
        for site in _COURSE_SITES:
            match = site.match(part)
            if match:
                return match.groupdict()
    return {}


def _names_on_receipts(members: list[Member], encoding: str | None) -> dict[str, str]:
    """Each sender's name in a download from Blackboard, whose files bear only the login."""
    names = {}
    for member in members:
        sender = _course_site(member.path).get("sender")
        if sender and _RECEIPT.search(member.path.name):
            with suppress(ValueError):  # The fault is reported when it is read as an entry.
                match = _RECEIPT_NAME.match(tables.read_text(member.read(), encoding=encoding))
                if match:
                    names[sender] = match[1]
    return names


def _telling_names(paths: list[PurePosixPath]) -> list[str]:
    """The files' stems; or, if each has a folder, the level of folder that tells most apart."""
    levels = [[path.stem for path in paths]]
    if len({path.parent for path in paths}) == len(paths):
        for up in range(2, max(len(path.parts) for path in paths) + 1):
            levels.append([p.parts[-up] if len(p.parts) >= up else p.stem for p in paths])
    return max(levels, key=lambda names: len(set(map(name_key, names))))


def _listed(members: Iterator[Member], where: str) -> list[Member]:
    kept = []
    for member in members:
        if not any(_CLUTTER.fullmatch(part) for part in member.path.parts):
            kept.append(member)
        if len(kept) > MAX_SUBMISSIONS:
            raise ValueError(f"{where} has more than the limit of {MAX_SUBMISSIONS:,} files.")
    return sorted(kept, key=lambda member: str(member.path.with_suffix("")).casefold())


def _text(member: Member, encoding: str | None) -> str:
    if member.suffix in _UNREADABLE:
        raise ValueError("Save it as .docx, .txt or .md.")
    file = member.read()
    if member.suffix == ".docx":
        return _word_text(file)
    text = tables.read_text(file, encoding=encoding, max_bytes=MAX_BYTES)
    if _RECEIPT.search(member.path.name):
        return _page_text(typed[1]) if (typed := _RECEIPT_FIELD.search(text)) else ""
    return _page_text(text) if member.suffix == ".html" else text


def _page_text(markup: str) -> str:
    """A line for each paragraph, without the heading in which Canvas names the student."""
    from bs4 import BeautifulSoup

    page = BeautifulSoup(f"<div>{markup}</div>", "html.parser")
    for element in page.select("head, script, style, body > h1:has(+ div)"):
        element.extract()
    for element in page.select("br, p, div, li, td, h1, h2, h3, h4, h5, h6"):
        element.append("\n")
    return "\n".join(filter(None, map(str.strip, page.get_text().splitlines())))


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
