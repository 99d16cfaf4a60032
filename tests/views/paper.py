"""Compile a two-page paper from saved figures and tables: `python -m tests.views.paper FOLDER`.

This needs pdflatex, xelatex and pdftoppm, so it is no part of `make test`. It leaves a PNG of each
page in the folder, to look at.
"""

import subprocess
import sys
from pathlib import Path

import pandas as pd

from osdg_kit import dictator, ipd, views
from osdg_kit._core.latex import _NEEDS_XELATEX

CASES = Path(__file__).parents[1] / "cases"
PAPER = r"""
\section*{A test of the layout}
Figure~\ref{fig:differences} and Table~\ref{tab:made-up} show the same made-up numbers.
\begin{figure}[h]
\centering\includegraphics{differences}
\caption{Made-up differences, with their intervals.}\label{fig:differences}
\end{figure}
\input{made-up}
\clearpage
\begin{figure}[h]
\centering\includegraphics{intervals}\\\includegraphics{emoji}
\caption{An Axelrod tournament, and a name with an emoji.}
\end{figure}
"""


def compiled(folder, engine, name, body):
    """Compile a document under the manual's preamble, and return the log."""
    document = (
        rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}"
        rf"\begin{{document}}{body}\end{{document}}"
    )
    job = f"{name}-{engine}"
    (folder / f"{job}.tex").write_text(document, encoding="utf-8")
    for _ in range(2):  # The second pass fills in the references.
        command = [engine, "-interaction=batchmode", "-halt-on-error", job]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    subprocess.run(["pdftoppm", "-png", "-r", "90", f"{job}.pdf", job], cwd=folder, check=True)
    log = (folder / f"{job}.log").read_text(encoding="utf-8", errors="replace")
    for fault in ("Missing character", "Overfull", "undefined references", "invalid in math"):
        assert fault not in log, f"{job}.log: {fault}"
    return log


def main(folder):
    made_up = pd.DataFrame(
        [[0.21, 0.1, 0.32, 2e-7], [-0.04, -0.12, 0.04, 0.31], [0.1, -0.05, None, None]],
        index=["Wałęsa − Đorđe", "ε-greedy − R&D_1", "x ≥ 1 − Nguyễn"],
        columns=["difference", "low", "high", "p"],
    )
    options = {"size": (340, None), "title": False}
    views.differences(made_up).save(folder / "differences.pdf", **options)
    views.ipd_intervals(ipd.play(ipd.classics())).save(folder / "intervals.pdf", **options)
    emoji = views.verdict_explorer(dictator.load(CASES / "emoji-pdf-a.csv"))
    emoji.save(folder / "emoji.pdf", **options)
    views.save_tables(
        {"differences": made_up},
        folder / "made-up.tex",
        captions={"differences": "Made-up differences, with 95% intervals, at β = 20."},
        labels={"differences": "tab:made-up"},
    )
    views.save_tables(dictator.load(CASES / "latex-letters-a.csv"), folder / "pool.tex")
    letters = _NEEDS_XELATEX.sub("", "".join(map(chr, range(0x10000))))
    lines = [letters[start : start + 30] for start in range(0, len(letters), 30)]
    views.save_tables({"letters": pd.DataFrame({"letters": lines})}, folder / "letters.tex")

    for engine in ("pdflatex", "xelatex"):
        assert "(2 pages" in compiled(folder, engine, "paper", PAPER)
        compiled(folder, engine, "names", r"\input{letters}\input{pool}")
    print(f"Everything compiled. Look at the PNGs in {folder}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
