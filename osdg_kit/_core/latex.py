"""Tables as LaTeX, in which every name stays text."""

import functools
import re
from collections.abc import Mapping
from string import Template
from typing import Any

import numpy as np
import pandas as pd

MAX_ROWS = 1000
MAX_COLUMNS = 60
_ROWS_A_PAGE = 40
# In characters: a longer cell wraps, and a longer row of headings is turned on its side.
_LONG_CELL = 40
_LONG_HEADINGS = 80
_PREAMBLE = (
    "% Needs \\usepackage{booktabs,graphicx}. A name in another script than the Latin needs\n"
    "% XeLaTeX or LuaLaTeX, and a font that has it.\n"
)
# The two boxes shrink a table that is too tall or too wide for the page.
_FLOAT = Template(r"""\begin{table}[htbp]
\centering
\caption{$caption}
\label{$label}
\smallskip
\resizebox*{!}{\ifdim\totalheight>.9\textheight.9\textheight\else\totalheight\fi}{%
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%
\begin{tabular}{$alignments}
\toprule
$headings \\
\midrule
$rows\bottomrule
\end{tabular}}}
\end{table}
""")
# These come before pylatexenc's own rules.
_OWN_ESCAPES = [
    (r"[\[*]", r"{\g<0>}"),  # After a row's end, these would be read as its options.
    (r"-(?=-)", "-{}"),
    (r"\|", r"{\\textbar}"),
    ("[\u0400-\u04ff]", r"\g<0>"),  # Its commands for Cyrillic need a package.
]


def latex(tables: Mapping[str, pd.DataFrame]) -> str:
    """A `table` float for each, labelled `tab:NAME`, to `\\input`. Indexes are left out."""
    floats = [_PREAMBLE]
    for name, table in tables.items():
        if len(table) > MAX_ROWS or table.shape[1] > MAX_COLUMNS:
            raise ValueError(
                f"A LaTeX table holds at most {MAX_ROWS:,} rows and {MAX_COLUMNS} columns, and "
                f"{name} is {len(table):,} × {table.shape[1]:,}. Save a part, or an .xlsx file."
            )
        floats += _floats(name, table)
    return "\n".join(floats)


def escape(text: object) -> str:
    r"""Text that LaTeX prints as it is, on one line.

    >>> print(escape("50% R&D_1"))
    50\% R\&D\_1
    """
    line = " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(text)).split())
    return _encoder().unicode_to_latex(line)


@functools.cache
def _encoder() -> Any:
    from pylatexenc import latexencode

    patterns = [(re.compile(pattern), written) for pattern, written in _OWN_ESCAPES]
    own = latexencode.UnicodeToLatexConversionRule(latexencode.RULE_REGEX, patterns)
    # A letter that it does not know stays as it is, for XeLaTeX.
    return latexencode.UnicodeToLatexEncoder(
        conversion_rules=[own, "defaults"], unknown_char_warning=False
    )


def _floats(name: str, table: pd.DataFrame) -> list[str]:
    alignments = ""
    columns = []
    for _, values in table.items():
        if pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values):
            alignments += "r"
            columns.append(_numbers(values))
        else:
            alignments += "l"
            columns.append([_text(value) for value in values])
    rows = [" & ".join(cells) + " \\\\\n" for cells in zip(*columns, strict=True)]
    headings = [escape(heading) for heading in table.columns]
    if sum(len(str(heading)) for heading in table.columns) > _LONG_HEADINGS:
        headings[1:] = [rf"\rotatebox{{90}}{{{heading}}}" for heading in headings[1:]]

    floats = []
    for start in range(0, max(len(rows), 1), _ROWS_A_PAGE):
        caption = escape(name[:1].upper() + name[1:])
        label = "tab:" + re.sub("[^A-Za-z0-9]+", "-", name)
        if start > 0:
            caption += ", continued"
            label += f"-{start}"
        page = _FLOAT.substitute(
            caption=caption,
            label=label,
            alignments=alignments,
            headings=" & ".join(headings),
            rows="".join(rows[start : start + _ROWS_A_PAGE]),
        )
        floats.append(page)
    return floats


def _numbers(values: pd.Series) -> list[str]:
    """A column of numbers, with the decimals that they need, up to four."""
    numbers = values.to_numpy(float, na_value=np.nan).round(4) + 0.0  # Adding 0 turns −0 into 0.
    for digits in range(5):
        if np.allclose(numbers.round(digits), numbers, rtol=0, atol=1e-9, equal_nan=True):
            break
    cells = [f"${number:.{digits}f}$" for number in numbers]
    return [cell.replace("$nan$", "--").replace("inf", r"\infty") for cell in cells]


def _text(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if pd.isna(value) is True:
        return "--"
    if len(str(value)) > _LONG_CELL:
        return rf"\parbox[t]{{5cm}}{{\raggedright {escape(value)}\strut}}"
    return escape(value)
