"""Submissions from a folder or a zip: a document each."""

import io
import os
import re
import unicodedata
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import filterfalse
from pathlib import Path, PurePosixPath

from osdg_kit._core import tables
from osdg_kit._core.runs import HEADER
from osdg_kit._core.text import clean_name, name_key
from osdg_kit.dictator.class_entries.submissions import MAX_BYTES, MAX_SUBMISSIONS, Submission
from osdg_kit.dictator.game.strategy import Strategy

DOCUMENTS = (".md", ".markdown", ".txt", ".docx")
FORMS = (".csv", ".tsv", ".xlsx", ".xls", ".ods")
# Probably someone's entry, so never passed over in silence.
_UNREADABLE = (".pdf", ".doc", ".odt", ".rtf", ".pages", ".gdoc")
_CLUTTER = re.compile(r"\..*|~\$.*|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini", re.IGNORECASE)
# How Moodle, Canvas and Blackboard name a download: whose it is, and numbers of their own.
_COURSE_SITES = (
    re.compile(r"(?P<sender>(?P<name>.+?)_\d+)_assignsubmission_"),
    re.compile(r"(?P<name>.+?)_(LATE_)?(?P<sender>\d{4,})_(\d{4,}_|text\.html$)"),
    # A small Canvas has short numbers, so there the name must be in lower case, as it writes it.
    re.compile(r"(?P<name>[^\dA-Z_ ]+)_(LATE_)?(?P<sender>\d+)_(\d+_|text\.html$)"),
    re.compile(r"(?P<sender>.+_(?P<name>[^_]+))_attempt_(?P<sent>\d{4}(-\d\d){5})"),
)
# Google Forms ends an upload's name with " - Pat Doe", and Microsoft Forms with "_Pat Doe".
_UPLOAD = re.compile(r".*[^\W\d_].*( - |_)(?P<name>[^\d_()]+?) ?(\(\d+\)|\d+)?")
# What a student typed into the site: a web page, or in Blackboard a field of the receipt.
_TYPED_PAGE = re.compile(r"(_assignsubmission_onlinetext.*|_\d+_text)\.html$")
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
    members = []
    for parent, subfolders, files in os.walk(folder):
        if HEADER in files and Path(parent) != folder:
            subfolders.clear()
            continue
        subfolders[:] = filterfalse(_CLUTTER.fullmatch, list(subfolders))
        for name in filterfalse(_CLUTTER.fullmatch, files):
            path = Path(parent, name)
            read = partial(tables.read_file, path, max_bytes=MAX_BYTES)
            members.append(Member(PurePosixPath(path.relative_to(folder).as_posix()), read))
        if len(members) > MAX_SUBMISSIONS:
            break  # It is no class's folder, and may be a whole disk.
    return _listed(members, str(folder))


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

    return _listed([member(info) for info in archive.infolist() if not info.is_dir()], file.name)


def is_entry(member: Member) -> bool:
    """Whether a file looks like someone's document."""
    is_document = member.suffix in DOCUMENTS + _UNREADABLE and member.path.stem.lower() != "readme"
    return is_document or bool(_TYPED_PAGE.search(str(member.path)))


def read_documents(members: list[Member], encoding: str | None) -> list[Submission]:
    """A submission for each file; one that cannot be read says why."""
    paths = [member.path for member in members]
    names = _distinct_names(paths)
    named_by_folder = names != [path.stem for path in paths]
    folders = defaultdict(set)
    for name, path in zip(names, paths, strict=True):
        folders[name_key(name)].add(path.parent)
    on_receipts = _names_on_receipts(members, encoding)
    uploaders = _uploaders(paths)

    submissions = []
    size = 0
    for member, name in zip(members, names, strict=True):
        text = ""
        fault = None
        try:
            text = _text(member, encoding)
        except ValueError as error:
            fault = f"cannot be read. {str(error).rstrip('.')}"
        size += len(text)
        if size > MAX_BYTES:
            raise ValueError(f"The documents hold more than the limit of {MAX_BYTES / 1e6:g} MB.")

        site = _course_site(member.path)
        entry = Strategy(clean_name(site.get("name", name)), text)
        uploader = uploaders.get(member.path, "")
        submission = Submission(str(member.path), entry, fault=fault, person=uploader)
        if site:
            submission = replace(
                submission,
                sender=site["sender"],
                sent=site.get("sent", "").replace("-", ""),
                person=on_receipts.get(site["sender"], entry.name),
            )
        elif len(folders[name_key(name)]) > 1:  # One name in two folders may be two students.
            submission = replace(submission, sender=str(member.path.parent))
        # Other sites than those make a folder for each student.
        is_personal = bool(site or uploader) or named_by_folder
        submissions.append(replace(submission, named_after_person=is_personal))
    return _without_receipts(submissions)


def _without_receipts(submissions: list[Submission]) -> list[Submission]:
    """Drop the receipt, or the empty page, that a site writes beside an attached file."""

    def is_blank(submission: Submission) -> bool:
        return not submission.fault and not submission.entry.text.strip()

    attempts = {(s.sender, s.sent) for s in submissions if s.sender and not is_blank(s)}
    return [s for s in submissions if not (is_blank(s) and (s.sender, s.sent) in attempts)]


def _course_site(path: PurePosixPath) -> dict[str, str]:
    """What a course site wrote into a file's path; nothing if the file came from elsewhere."""
    for part in path.parts:
        for site in _COURSE_SITES:
            match = site.match(part)
            if match:
                return match.groupdict()
    return {}


def _uploaders(paths: list[PurePosixPath]) -> dict[PurePosixPath, str]:
    """Who uploaded each file to a form, if at least half of the files end in a full name."""
    names = {}
    for path in paths:
        match = _UPLOAD.fullmatch(clean_name(path.stem))
        if match:
            names[path] = match["name"]
    full_names = [name for name in names.values() if " " in name and not name.islower()]
    if 2 * len(full_names) < len(paths):
        return {}
    return names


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


def _distinct_names(paths: list[PurePosixPath]) -> list[str]:
    """The files' stems; or, if each has a folder, the level of folder that tells most apart."""
    choices = [[path.stem for path in paths]]
    if len({path.parent for path in paths}) == len(paths):
        for level in range(max(len(path.parents) for path in paths) - 1):
            choices.append([_folder_above(path, level) for path in paths])
    return max(choices, key=lambda names: len(set(map(name_key, names))))


def _folder_above(path: PurePosixPath, level: int) -> str:
    """The name of a file's folder, of that one's folder, and so on. At the top, its own stem."""
    if level < len(path.parents) - 1:
        return path.parents[level].name
    return path.stem


def _listed(members: list[Member], where: str) -> list[Member]:
    """The files in order, without those that an operating system or an editor leaves."""
    kept = [each for each in members if not any(map(_CLUTTER.fullmatch, each.path.parts))]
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
        typed = _RECEIPT_FIELD.search(text)
        return _page_text(typed[1]) if typed else ""
    if member.suffix == ".html":
        return _page_text(text)
    return text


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
