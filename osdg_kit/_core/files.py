"""Write files for people to open: whole or not at all, and with text that stays text."""

import io
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import platformdirs

from osdg_kit._core.latex import latex

# A spreadsheet runs a CSV cell that starts like this.
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
# XML cannot hold these, and Excel holds no more than this in a cell.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LONGEST_CELL = 32_767
# A path that ends like this was meant as a file, and not as a folder for CSVs.
_OTHER_FORMATS = (".csv", ".tsv", ".xls", ".ods", ".pdf", ".zip")


def state_folder() -> Path:
    """Where this computer keeps what must not be in a run folder."""
    return Path(platformdirs.user_state_dir("osdg-kit", appauthor=False))


def write_file(path: str | os.PathLike[str], content: bytes) -> Path:
    """Write a file that a user named, whole or not at all."""
    file = Path(path).expanduser()
    if file.is_dir():
        raise ValueError(f"{file} is a folder. Name a file to write.")
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        replace_file(file, content)
    except PermissionError:
        raise ValueError(
            f"Cannot write {file}. If it is open in Excel or another program, close it and try "
            "again; otherwise choose another place. Nothing is lost."
        ) from None
    return file


def replace_file(file: Path, content: bytes) -> None:
    """Replace a file in one step, so that a failure leaves the old one as it was."""
    draft = file.with_name(f".{file.name}.{os.getpid()}.partial")
    try:
        with draft.open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, file)
    finally:
        draft.unlink(missing_ok=True)


def write_tables(
    tables: Mapping[str, pd.DataFrame],
    path: str | os.PathLike[str],
    captions: Mapping[str, str] | None = None,
    labels: Mapping[str, str] | None = None,
) -> list[Path]:
    """Write tables, without their indexes, as an .xlsx, a .tex or a folder of CSVs."""
    target = Path(path).expanduser()
    if target.suffix.lower() == ".tex":
        text = latex(tables, captions or {}, labels or {})
        return [write_file(target, text.encode("utf-8", "replace"))]
    if captions or labels:
        raise ValueError(f"captions and labels are for a .tex file, not for {target.name}.")
    if target.suffix.lower() == ".xlsx":
        return [write_file(target, _workbook(tables))]
    if target.is_file() or target.suffix.lower() in _OTHER_FORMATS:
        raise ValueError(
            f"Cannot put {len(tables)} tables in {target.name}. Name an .xlsx or a .tex file, "
            "or a folder for a CSV of each."
        )
    if (target / "run.json").exists():
        raise ValueError(f"{target} is a run folder, with tables of its own. Name another folder.")
    return [write_file(target / f"{name}.csv", _csv(table)) for name, table in tables.items()]


def _csv(table: pd.DataFrame) -> bytes:
    def escaped(value: Any) -> Any:
        if isinstance(value, str) and _FORMULA.match(value):
            return f"'{value}"
        return value

    safe = table.astype(object).map(escaped).rename(columns=escaped)
    # Excel takes a CSV for UTF-8 only if it starts with a byte-order mark.
    return safe.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig", "replace")


def _workbook(tables: Mapping[str, pd.DataFrame]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    def cell(sheet: Any, value: Any) -> Any:
        if not isinstance(value, str):
            return None if pd.isna(value) else value
        text = WriteOnlyCell(sheet, _NOT_XML.sub("\ufffd", value)[:_LONGEST_CELL])
        text.data_type = "s"
        if _FORMULA.match(value):
            text.quotePrefix = True  # It stays text even after someone edits the cell.
        return text

    book = Workbook(write_only=True)
    for name, table in tables.items():
        sheet = book.create_sheet(name)
        sheet.freeze_panes = "B2"
        header = [cell(sheet, str(heading)) for heading in table.columns]
        for position, heading in enumerate(header):
            heading.font = Font(bold=True)
            texts = [heading.value, *table.iloc[:200, position]]
            longest = max(len(text) for text in texts if isinstance(text, str))
            sheet.column_dimensions[get_column_letter(position + 1)].width = min(longest, 48) + 4
        sheet.append(header)
        for row in table.astype(object).itertuples(index=False):
            sheet.append([cell(sheet, value) for value in row])
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()
