"""Read the text and tables that people save, however they saved them.

Every cell comes back as a string, so that "NA" and "007" stay what they were, and every row
keeps the number that a spreadsheet shows beside it, so that a message can point at it.
"""

import csv
import io
import os
import re
import statistics
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import chardet
import pandas as pd
import python_calamine as calamine

from osdg_kit._core.text import listing, loose_key

MAX_BYTES = 50_000_000
MAX_ROWS = 1_000_000
# An xlsx, docx or zip may unpack to this many times the limit on the file itself.
_MAX_EXPANSION = 5
# The header and the delimiter are looked for in this many rows at the top.
_TOP_ROWS = 50
# Given the choice of every encoding, chardet takes some Spanish for Central European.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_OTHER_SCRIPTS = ("cp1251", "cp1253", "cp1256", "cp932", "gb18030", "cp949")
# How a zip (.xlsx, .ods) and an older Office file (.xls) begin.
_ZIP = b"PK\x03\x04"
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"

# The rows that hold something, by their numbers.
_Rows = dict[int, list[str]]
_HeaderTest = Callable[[list[str]], bool]


@dataclass(frozen=True)
class File:
    """A file's name and bytes: from disk, from a zip, or from an upload."""

    name: str
    data: bytes = field(repr=False)


Source = str | os.PathLike[str] | File


def read_file(source: Source, *, max_bytes: int = MAX_BYTES) -> File:
    """The bytes of `source`, unless there are too many."""
    if not isinstance(source, File):
        path = Path(source).expanduser()
        if path.is_dir():
            raise ValueError(f"{path} is a folder, where a file is needed.")
        try:
            with path.open("rb") as stream:
                source = File(path.name, stream.read(max_bytes + 1))
        except FileNotFoundError:
            raise ValueError(f"There is no file {path}.") from None
        except PermissionError:
            raise ValueError(f"Cannot read {path}. If another program has it, close it.") from None
    if len(source.data) > max_bytes:
        raise ValueError(f"{source.name} is larger than the limit of {max_bytes / 1e6:g} MB.")
    return source


def read_text(source: Source, *, encoding: str | None = None, max_bytes: int = MAX_BYTES) -> str:
    """A text file, with no byte-order mark and with plain line ends."""
    file = read_file(source, max_bytes=max_bytes)
    try:
        text = file.data.decode(encoding or encoding_of(file))
    except LookupError:
        raise ValueError(f"Unknown encoding {encoding!r}. Try 'utf-8' or 'cp1252'.") from None
    except UnicodeError:
        known = encoding or "a known encoding"
        raise ValueError(f"{file.name} is not text in {known}. Save it as UTF-8.") from None
    return _plain(text.lstrip("\ufeff"))


def encoding_of(file: File) -> str:
    """The likeliest encoding of a text file."""
    allowed = list(_ENCODINGS)
    # Another script shows as whole words outside ASCII. One accent would make "Zoë" into "Zoл".
    if re.search(rb"[\x80-\xff]{4}", file.data):
        allowed += _OTHER_SCRIPTS
    found = chardet.detect(
        file.data, include_encodings=allowed, max_bytes=MAX_BYTES, compat_names=False
    )
    return found["encoding"] or "utf-8"


def open_zip(file: File, *, max_bytes: int = MAX_BYTES) -> zipfile.ZipFile:
    """A zip, xlsx or docx, unless it would unpack to too much."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(file.data))
    except zipfile.BadZipFile:
        raise ValueError(f"{file.name} is damaged, or is not what its name says.") from None
    limit = _MAX_EXPANSION * max_bytes
    if sum(member.file_size for member in archive.infolist()) > limit:
        raise ValueError(f"{file.name} unpacks to more than the limit of {limit / 1e6:g} MB.")
    return archive


def read_table(
    source: Source,
    *,
    expect: Iterable[str] | _HeaderTest = (),
    encoding: str | None = None,
    max_rows: int = MAX_ROWS,
    max_bytes: int = MAX_BYTES,
) -> pd.DataFrame:
    """A CSV, a TSV or a workbook as trimmed strings, indexed by the file's own row numbers.

    The header is the first row with all the names in `expect` (or that it accepts, if it is a
    function), and failing that the first row as wide as the table. Empty rows and columns are
    dropped. Headings are as written: one may be empty, and two may be the same.
    """
    file = read_file(source, max_bytes=max_bytes)
    is_header = expect if callable(expect) else _row_with(expect)
    if is_workbook(file):
        rows = _workbook_rows(file, is_header, max_bytes)
    else:
        text = read_text(file, encoding=encoding, max_bytes=max_bytes)
        rows = _text_rows(text, file.name, is_header)
    if not rows:
        raise ValueError(f"{file.name} is empty.")

    _add_missing_corner(rows)
    header_row = _find_header(rows, is_header)
    header = rows[header_row]
    # Two exports that were pasted together repeat the header.
    body = {row: cells for row, cells in rows.items() if row > header_row and cells != header}
    if len(body) > max_rows:
        raise ValueError(f"{file.name} has more than the limit of {max_rows:,} rows.")
    fitted = []
    for row, cells in body.items():
        if _width(cells) > len(header):
            raise ValueError(
                f"{file.name}, row {row}, has {_width(cells)} cells under {len(header)} headings. "
                "Put double quotes round any cell that holds the delimiter."
            )
        padding = [""] * (len(header) - len(cells))
        fitted.append(cells[: len(header)] + padding)

    index = pd.Index(list(body), name="row", dtype=int)
    table = pd.DataFrame(fitted, index=index, columns=header, dtype=object)
    has_heading = table.columns != ""
    has_values = (table != "").any().to_numpy()
    return table.loc[:, has_heading | has_values]


def is_workbook(file: File) -> bool:
    """Whether a table is an .xlsx, .xls or .ods file, whatever it is called."""
    return file.data.startswith((_ZIP, _OLD_OFFICE))


def has_columns(table: pd.DataFrame, names: Iterable[str]) -> bool:
    """Whether the table has all these columns, however their headings are spelt."""
    return _row_with(names)(list(table.columns))


def pick_columns(
    table: pd.DataFrame, required: Sequence[str], optional: Sequence[str] = (), *, where: str
) -> pd.DataFrame:
    """Just these columns, under these spellings; `where` names the table in a refusal."""
    headings = [loose_key(heading) for heading in table.columns]
    positions = {}
    for name in (*required, *optional):
        if headings.count(loose_key(name)) > 1:
            raise ValueError(f"{where} has more than one column {name!r}. Remove or rename one.")
        if loose_key(name) in headings:
            positions[name] = headings.index(loose_key(name))
    missing = [name for name in required if name not in positions]
    if missing:
        raise ValueError(
            f"{where} has no column {listing(map(repr, missing))}. "
            f"Its columns are {listing(map(repr, table.columns))}."
        )
    return table.iloc[:, list(positions.values())].set_axis(list(positions), axis=1)


def _row_with(headings: Iterable[str]) -> _HeaderTest:
    """A test of whether a row has all these headings."""
    wanted = set(map(loose_key, headings))
    return lambda cells: bool(wanted) and wanted <= set(map(loose_key, cells))


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))


def _numbered(rows: Iterable[Iterable[str]]) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold something, trimmed, each with its number."""
    for number, row in enumerate(rows, start=1):
        cells = [cell.strip() for cell in row]
        if any(cells):
            yield number, cells


def _width(cells: list[str]) -> int:
    """How many cells a row has, without the empty ones at its end."""
    width = len(cells)
    while not cells[width - 1]:
        width -= 1
    return width


def _add_missing_corner(rows: _Rows) -> None:
    """R writes a square table with no heading above the names of its rows. Give it one."""
    for cells, below in pairwise(rows.values()):
        if _width(cells) > 1:  # The rows before this one were a title.
            if below[0] == cells[0] and _width(below) == _width(cells) + 1:
                cells.insert(0, "")
            return


def _find_header(rows: _Rows, is_header: _HeaderTest) -> int:
    """The number of the header's row. A title may stand above it."""
    top = dict(islice(rows.items(), _TOP_ROWS))
    for number, cells in top.items():
        if is_header(cells):
            return number
    usual_width = statistics.median_high(map(_width, top.values()))
    return next(number for number, cells in top.items() if _width(cells) >= usual_width)


def _split(text: str, delimiter: str, **dialect: Any) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = io.StringIO(text)
    return _numbered(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, **dialect))


def _delimiter(text: str, is_header: _HeaderTest) -> str:
    """The delimiter that shows the header, and failing that cuts the most rows to one width.

    `csv.Sniffer` and CleverCSV do not know which headings to expect. So a title above the header,
    or commas in the answers, can lead them to the wrong delimiter.
    """

    def fit(delimiter: str) -> tuple[bool, int]:
        top = islice(_split(text[:500_000], delimiter), _TOP_ROWS)
        cut_rows = [cells for _, cells in top if len(cells) > 1]
        widths = Counter(map(len, cut_rows))
        return any(map(is_header, cut_rows)), max(widths.values(), default=0)

    # On a tie the comma loses, since it is the likeliest to be part of a name or a number.
    present = [delimiter for delimiter in "\t;|," if delimiter in text]
    return max(present, key=fit, default=",")


def _text_rows(text: str, name: str, is_header: _HeaderTest) -> _Rows:
    delimiter = _delimiter(text, is_header)
    rows: _Rows = {}
    try:
        for number, cells in _split(text, delimiter, strict=True):
            rows[number] = cells
    except csv.Error:
        if delimiter == "\t":  # Google Sheets writes TSV with no quoting at all.
            return dict(_split(text, delimiter, quoting=csv.QUOTE_NONE))
        # A table that was typed by hand may have spaces after a closing quote.
        tidied = re.sub(rf'" +(?=[{delimiter}\n]|\Z)', '"', text)
        if tidied != text:
            return _text_rows(tidied, name, is_header)
        raise ValueError(
            f"{name}, row {max(rows, default=0) + 1}: a double quote does not close where its "
            'cell ends. Inside a quoted cell, write each quote twice ("").'
        ) from None
    return rows


def _workbook_rows(file: File, is_header: _HeaderTest, max_bytes: int) -> _Rows:
    """The first visible sheet that shows the header, or else the fullest."""
    if file.data.startswith(_ZIP):
        open_zip(file, max_bytes=max_bytes)  # This refuses one that unpacks to too much.
    sheets = []
    try:
        book = calamine.load_workbook(io.BytesIO(file.data))
        for sheet in book.sheets_metadata:
            if sheet.visible == calamine.SheetVisibleEnum.Visible:
                values = book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
                sheets.append(dict(_numbered(map(_as_text, row) for row in values)))
    except calamine.CalamineError:
        raise ValueError(
            f"{file.name} is damaged, has a password, or is not a workbook. "
            "Save it as .xlsx or CSV."
        ) from None
    for rows in sheets:
        if any(map(is_header, islice(rows.values(), _TOP_ROWS))):
            return rows
    return max(sheets, key=len, default={})


def _as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return _plain(str(value))
