"""A panel that reads a class's entries, from a path or by upload."""

import io
import os
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets
import pandas as pd
import traitlets

from osdg_kit._core.errors import UserError
from osdg_kit._core.resources import shipped
from osdg_kit._core.tables import File, Source
from osdg_kit._core.text import listing, plural
from osdg_kit.dictator.class_entries import documents
from osdg_kit.dictator.class_entries.assembly import NAMED_AFTER_PEOPLE
from osdg_kit.dictator.class_entries.forms import ColumnsUnclear
from osdg_kit.dictator.class_entries.pool import Pool
from osdg_kit.dictator.class_entries.reader import IntakeNote, read_strategies
from osdg_kit.dictator.class_entries.submissions import HOW_TO_KEEP_ONE, HOW_TO_SKIP
from osdg_kit.dictator.game.strategy import MAX_TOKENS, count_tokens
from osdg_kit.dictator.rules.rulebook import mistakes
from osdg_kit.llm.provider import PRESENTING
from osdg_kit.views.toolkit import charts
from osdg_kit.views.toolkit.canvas import asset
from osdg_kit.views.toolkit.controls import menu
from osdg_kit.views.toolkit.figure import Figure
from osdg_kit.views.toolkit.panel import Panel, remember
from osdg_kit.views.toolkit.saved.page import is_page
from osdg_kit.views.toolkit.theme import GOOD

EXAMPLE = shipped("data", "made_up_class.csv")
# The reader's advice names arguments and flags. In this panel it names the controls instead.
_REMEDIES = {
    HOW_TO_KEEP_ONE: "Choose under Resubmissions which to keep.",
    HOW_TO_SKIP: "Mend the file and upload it again, or tick Leave out faulty entries.",
    NAMED_AFTER_PEOPLE: "These entries may be named after people, so they play under pseudonyms. "
    "To publish the names, set Pseudonyms to off.",
}


def entry_form(source: str | os.PathLike[str] | None = None, *, name: str = "") -> "EntryForm":
    """Read entries from an upload, or from a `source` as for `dictator.read_strategies`.

    The panel's `pool` has the entries, which by default are those of a made-up class. Each class,
    by its `name`, keeps its own upload and settings until Reset, or until the kernel stops.
    """
    return EntryForm(EXAMPLE if source is None else source, name)


class EntryForm(Panel):
    """`read_strategies` with a control for each choice."""

    def __init__(self, source: str | os.PathLike[str], name: str) -> None:
        self._source = source
        self._pool = Pool()
        self._columns = _Columns()
        keep = {"list them": "", "keep the last": "last", "keep the first": "first"}
        pseudonyms = {"automatic": "", "on": True, "off": False}
        add = {
            "as in the last run": "",
            "nothing": "nothing",
            "the paper's strategies": "paper",
            "the rule pool": "rules",
        }
        skip = ipywidgets.Checkbox(description="Leave out faulty entries", indent=False)
        skip.layout.width = "auto"
        controls = {
            "pseudonyms": menu("Pseudonyms", pseudonyms),
            "resubmissions": menu("Resubmissions", keep),
            "skip_bad": skip,
            "add": menu("Add", add),
            "upload": _Upload(),
            "columns": self._columns,
        }
        super().__init__(self._read, controls)
        remember(self, ("entry form", name, str(source)))

    @property
    def pool(self) -> Pool:
        """The entries as the panel now reads them."""
        if self.error:
            raise UserError(f"The entries have not been read. {self.error}")
        return self._pool

    @property
    def made_up(self) -> bool:
        """Whether the entries are the example's, as they are again once the kernel restarts."""
        return self._source == EXAMPLE and self.settings["upload"] is None

    def save(self, path: str | os.PathLike[str], **options: Any) -> Path:
        """As `Panel.save`, but never as a page, whose menu would give the real names away."""
        if is_page(path) and not self.made_up:
            raise ValueError(
                "A page of this form would hold real names and your private notes. For a page to "
                "post, use views.save_page."
            )
        return super().save(path, **options)

    def _read(self, upload: File | None, columns: dict[str, Any], **choices: Any) -> Figure:
        self._figure = Figure()  # Another file's chart must not stand above this one's faults.
        source: Source = upload or self._source
        presenting = bool(os.environ.get(PRESENTING)) and not self.made_up
        options = {key: value for key, value in choices.items() if value != ""}
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", IntakeNote)
                self._pool = read_strategies(source, **columns, **options)
        except ColumnsUnclear as unclear:
            self._columns.offer(unclear.columns)
            raise ValueError(f"{unclear.trouble} Choose the columns in the menus.") from None
        except ValueError as error:
            if presenting:
                raise ValueError("They have a fault. See it in JupyterLab.") from None
            lines = (_REMEDIES.get(line, line) for line in str(error).splitlines())
            raise ValueError("\n".join(lines)) from None
        if not columns:
            self._columns.offer([])
        self._pool.made_up = self.made_up
        if presenting:  # The chart and the notes may have real names, and the class is watching.
            return Figure(caption=f"{plural(len(self._pool), 'entry was', 'entries were')} read.")
        if self.made_up:
            return _figure(self._pool, "The made-up class")
        if isinstance(source, File):
            return _figure(self._pool, source.name)
        return _figure(self._pool, Path(source).name)


def _figure(pool: Pool, origin: str) -> Figure:
    faulty = mistakes(pool)
    if any(entry.text for entry in pool):
        layout, rows = _lengths(pool, faulty)
    else:
        layout, rows = _rules(pool, faulty)

    ruled = sum(entry.rule is not None for entry in pool)
    if faulty:
        judge = f"Rules alone cannot judge them: {plural(len(faulty), 'is faulty', 'are faulty')}."
    elif ruled == len(pool):
        judge = "No model is needed."
    else:
        judge = "A model has to judge them."
    caption = f"{origin}: {plural(len(pool), 'entry', 'entries')}, {ruled} with a rule. {judge}"
    if pool.made_up:
        caption += "\nIt was written for this course, and is no evidence about real students."
    elif pool.provenance:
        caption += f"\n{pool.provenance}"

    texts = {}
    if pool.notes:
        notes = "\n".join(_REMEDIES.get(note, note) for note in pool.notes)
        notes = notes.replace('with add="rules" or --add rules', "in the menu Add")
        texts["For your eyes only"] = notes
    return Figure(layout, {"entries": rows}, caption.strip(), texts=texts)


def _lengths(pool: Pool, faulty: Collection[str]) -> tuple[Any, pd.DataFrame]:
    """A bar for each text."""
    written = [entry for entry in pool if entry.text]
    tokens = pd.Series({entry.name: count_tokens(entry.text) for entry in written})
    labels = []
    for entry, count in zip(written, tokens, strict=True):
        if entry.name in faulty:
            labels.append(f"{count}, faulty rule")
        elif entry.rule:
            labels.append(f"{count}")
        else:
            labels.append(f"{count}, no rule")
    subtitle = f"The limit is {MAX_TOKENS:,} tokens."
    without_text = len(pool) - len(written)
    if without_text:
        subtitle += f" {plural(without_text, 'more entry has', 'more entries have')} only a rule."
    title = charts.heading("What was handed in", subtitle)
    bars = charts.bars("entries", len(tokens), title, "tokens", 380)
    return bars.configure_axisY(labelLimit=260), charts.bar_rows(tokens, labels, GOOD)


def _rules(pool: Pool, faulty: Collection[str]) -> tuple[Any, pd.DataFrame]:
    """A bar for each rule, the commonest first."""
    authors = defaultdict(list)
    for entry in pool:
        name = f"{entry.name} (faulty)" if entry.name in faulty else entry.name
        authors[" ".join(str(entry.rule).split())].append(name)
    counts = pd.Series({rule: len(names) for rule, names in authors.items()})
    counts = counts.sort_values(ascending=False, kind="stable")
    labels = [f"{count}: {listing(authors[rule], 2)}" for rule, count in counts.items()]
    title = charts.heading("Which rules were handed in")
    domain = [0, max(2, int(counts.max()))]
    bars = charts.bars("entries", len(counts), title, "entries", 160, domain=domain)
    return bars.configure_axisY(labelLimit=380), charts.bar_rows(counts, labels, GOOD)


class _Upload(anywidget.AnyWidget):
    """An upload button. `value` is the file, or a zip of several; it is never written to disk.

    ipywidgets has one, but Colab's page and kernel disagree on how it sends its files.
    """

    _esm = asset("classroom/upload.js")
    accept = traitlets.Unicode(",".join([*documents.FORMS, *documents.DOCUMENTS, ".zip"]))
    accept.tag(sync=True)
    value = traitlets.Instance(File, allow_none=True)

    def __init__(self) -> None:
        super().__init__()
        self.on_msg(self._uploaded)

    def _uploaded(self, _: Any, message: dict[str, Any], contents: list[bytes]) -> None:
        self.receive(dict(zip(message["names"], contents, strict=True)))

    def receive(self, files: Mapping[str, bytes]) -> None:
        """Take these files' contents, by their names."""
        if len(files) == 1:
            [(name, data)] = files.items()
            self.value = File(name, bytes(data))
            return
        zipped = io.BytesIO()
        with zipfile.ZipFile(zipped, "w") as archive:
            for name, data in files.items():
                archive.writestr(name, bytes(data))
        self.value = File("upload.zip", zipped.getvalue())


class _Columns(ipywidgets.Box):
    """Menus of a form's headings, shown only when it is unclear which column is which."""

    value = traitlets.Dict()

    def __init__(self) -> None:
        super().__init__(layout={"flex_flow": "row wrap"})

    def offer(self, headings: list[str]) -> None:
        if not headings:
            self.children = []
            return
        options = {"(find it)": None, "(none)": ""} | {head: head for head in headings if head}
        # A choice made for another file stays in view, since it still applies.
        options |= {head: head for head in self.value.values() if head}
        menus = {
            part: menu(f"{part.title()} column", options, self.value.get(part))
            for part in ("name", "text", "rule")
        }

        def chosen(_: Any) -> None:
            self.value = {
                part: each.value for part, each in menus.items() if each.value is not None
            }

        for each in menus.values():
            each.observe(chosen, "value")
        self.children = list(menus.values())
