"""Tables as LaTeX, in which every name stays text."""

import functools
import re
import unicodedata
import warnings
from collections.abc import Mapping
from string import Template
from typing import Any

import numpy as np
import pandas as pd

from osdg_kit._core.text import listing

MAX_ROWS = 1000
MAX_COLUMNS = 60
_ROWS_A_PAGE = 40
# In characters: a longer cell wraps, and a longer row of headings is turned on its side.
_LONG_CELL = 40
_LONG_HEADINGS = 80
_PREAMBLE = "% Needs \\usepackage{booktabs,graphicx}.\n"
# Any letter but these needs XeLaTeX. pylatexenc has commands for more, but those need other
# packages, or print another letter. `make test-latex` compiles all that are listed here.
_NEEDS_XELATEX = re.compile(
    "[^\x00-ĥĨ-ķĹ-ľŁ-ňŊ-ťŨ-žǍ-ǔǦǧȘ-țḍḥḷṃṅṇṛṣṭỲỳ"
    "Α-ΡΣ-Ωά-ώϑϕϵ"
    "‐‒–—‘’‚“”„†‡•…‰′″‹›ʼ€№™ℓ⁰⁴-⁻₀-₋ﬀ-ﬄ"
    "←↑→↓↔↦⇐⇒⇔∀∂∃∆∇∈∉∏∑−∓∗∘√∝∞∧∨∩∪∫∼≃≅≈≠≡≤≥≪≫≺≻⊂⊃⊆⊇⊕⊗⊢⊤⊥⋅⟨⟩]"
)
# pdfLaTeX's default fonts lack these, as in Đorđe and Wałęsa, so they are taken from its T1 fonts.
_T1_LETTERS = ("DH", "dh", "DJ", "dj", "NG", "ng", "TH", "th")
_T1_GUILLEMETS = ("guillemotleft", "guillemotright", "guilsinglleft", "guilsinglright")
_T1_SYMBOLS = (*_T1_LETTERS, *_T1_GUILLEMETS, "quotesinglbase", "quotedblbase")
# The two boxes shrink a table that is too tall or too wide for the page.
_FLOAT = Template(r"""\begin{table}[htbp]
\centering
\caption{$caption}
\label{$label}
\smallskip
\resizebox*{!}{\ifdim\totalheight>.9\textheight.9\textheight\else\totalheight\fi}{%
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%
$tabular}}
\end{table}
""")
# These come before pylatexenc's own rules.
_OWN_ESCAPES = [
    (r"[\[*]", r"{\g<0>}"),  # After a row's end, these would be read as its options.
    (r"-(?=-)", "-{}"),
    (r"\|", r"{\\textbar}"),
    (_NEEDS_XELATEX.pattern, r"\g<0>"),
]


def latex(
    tables: Mapping[str, pd.DataFrame], captions: Mapping[str, str], labels: Mapping[str, str]
) -> str:
    """A `table` float for each, to `\\input`. Indexes are left out.

    A table that has no caption or no label is given one that is made from its name.
    """
    _check_by_table("captions", captions, tables)
    _check_by_table("labels", labels, tables)
    labels = _all_labels(tables, labels)
    floats = []
    texts = []
    for name, table in tables.items():
        if len(table) > MAX_ROWS or table.shape[1] > MAX_COLUMNS:
            raise ValueError(
                f"A LaTeX table holds at most {MAX_ROWS:,} rows and {MAX_COLUMNS} columns, and "
                f"{name} is {len(table):,} × {table.shape[1]:,}. Save a part, or an .xlsx file."
            )
        caption = captions.get(name, name[:1].upper() + name[1:])
        floats += _floats(table, caption, labels[name])
        texts += [caption, *table.columns, *table.to_numpy(object).ravel()]
    _warn_of_missing_letters(texts)
    body = "\n".join(floats)
    return _PREAMBLE + _definitions(body) + "\n" + body


def _check_by_table(argument: str, given: Any, tables: Mapping[str, pd.DataFrame]) -> None:
    if not isinstance(given, Mapping) or not all(isinstance(text, str) for text in given.values()):
        example = {next(iter(tables)): "..."}
        raise ValueError(f"{argument} is a dict of texts by table, such as {example}.")
    for name in given:
        if name not in tables:
            raise ValueError(f"{argument} names {name!r}, but the tables are: {listing(tables)}.")


def _all_labels(tables: Mapping[str, pd.DataFrame], given: Mapping[str, str]) -> dict[str, str]:
    labels = {name: "tab:" + re.sub("[^A-Za-z0-9]+", "-", name) for name in tables} | dict(given)
    for label in given.values():
        if not re.fullmatch("[A-Za-z0-9:._-]+", label):
            raise ValueError(f"A label has only A to Z, a to z, digits and :._-, unlike {label!r}.")
        if list(labels.values()).count(label) > 1:
            raise ValueError(f"Two tables would have the label {label!r}. Change one.")
    return labels


def _warn_of_missing_letters(texts: list[Any]) -> None:
    lines = dict.fromkeys(map(_one_line, texts))
    names = [repr(line) for line in lines if _NEEDS_XELATEX.search(line)]
    if names:
        warnings.warn(
            f"pdfLaTeX lacks a letter of {listing(names)}, and prints a code such as [U+1EC5] in "
            "its place. Compile with XeLaTeX or LuaLaTeX, and a font that has the letter.",
            stacklevel=5,
        )


def _definitions(body: str) -> str:
    """Lines that let pdfLaTeX compile `body`. None replaces what a document already defines."""
    commands = set(re.findall(r"\\([A-Za-z]+)", body))
    lines = []
    for name in _T1_SYMBOLS:
        if name in commands:
            lines.append(rf"\ProvideTextCommandDefault{{\{name}}}{{\UseTextSymbol{{T1}}\{name}}}")
    if "k" in commands:  # the hook under ę
        lines.append(r"\ProvideTextCommandDefault{\k}{\UseTextAccent{T1}\k}")
    for letter in sorted(set(_NEEDS_XELATEX.findall(body))):
        # pdfLaTeX looks a letter up under this name, and stops if it is not defined.
        command = rf"\csname u8:\detokenize{{{letter}}}\endcsname"
        lines.append(rf"\expandafter\providecommand{command}{{{{[U+{ord(letter):04X}]}}}}")
    return "".join(line + "%\n" for line in lines)


def escape(text: object) -> str:
    r"""Text that LaTeX prints as it is, on one line.

    >>> print(escape("50% R&D_1"))
    50\% R\&D\_1
    """
    return _encoder().unicode_to_latex(_one_line(text))


def _one_line(text: object) -> str:
    line = " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(text)).split())
    return unicodedata.normalize("NFC", line)


@functools.cache
def _encoder() -> Any:
    from pylatexenc import latexencode

    patterns = [(re.compile(pattern), written) for pattern, written in _OWN_ESCAPES]
    own = latexencode.UnicodeToLatexConversionRule(latexencode.RULE_REGEX, patterns)
    # A letter that it does not know stays as it is, for XeLaTeX.
    return latexencode.UnicodeToLatexEncoder(
        conversion_rules=[own, "defaults"], unknown_char_warning=False
    )


def _floats(table: pd.DataFrame, caption: str, label: str) -> list[str]:
    alignments = ""
    columns = []
    for _, values in table.items():
        if pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values):
            alignments += "r"
            columns.append(_numbers(values))
        else:
            alignments += "l"
            columns.append([_text(value) for value in values])
    headings = [escape(heading) for heading in table.columns]
    if sum(len(str(heading)) for heading in table.columns) > _LONG_HEADINGS:
        headings[1:] = [rf"\rotatebox{{90}}{{{heading}}}" for heading in headings[1:]]
    cells = pd.DataFrame(zip(*columns, strict=True), columns=headings)

    floats = []
    for start in range(0, max(len(cells), 1), _ROWS_A_PAGE):
        page_caption = caption
        page_label = label
        if start > 0:
            page_caption = caption.removesuffix(".") + ", continued"
            page_label = f"{label}-{start}"
        rows = cells.iloc[start : start + _ROWS_A_PAGE]
        tabular = rows.to_latex(index=False, column_format=alignments, escape=False).rstrip()
        page = _FLOAT.substitute(caption=escape(page_caption), label=page_label, tabular=tabular)
        floats.append(page)
    return floats


def _numbers(values: pd.Series) -> list[str]:
    """A column of numbers, with the decimals that they need, up to four."""
    exact = values.to_numpy(float, na_value=np.nan)
    numbers = exact.round(4) + 0.0  # Adding 0 turns −0 into 0.
    for digits in range(5):
        if np.allclose(numbers.round(digits), numbers, rtol=0, atol=1e-9, equal_nan=True):
            break
    cells = [f"${number:.{digits}f}$" for number in numbers]
    # A small p-value must not be printed as 0.
    for row in np.flatnonzero((exact > 0) & (numbers == 0)):
        cells[row] = "${<}0.0001$"
    return [cell.replace("$nan$", "--").replace("inf", r"\infty") for cell in cells]


def _text(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if pd.isna(value) is True:
        return "--"
    if len(str(value)) > _LONG_CELL:
        return rf"\parbox[t]{{5cm}}{{\raggedright {escape(value)}\strut}}"
    return escape(value)
