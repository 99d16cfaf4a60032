"""The ways from a lecture to its notebook: a download, Binder and Colab."""

import re
from pathlib import Path

import nbformat

# Colab opens only what is on GitHub, so the Pages workflow pushes the site's copies to a branch.
_COLAB = "https://colab.research.google.com/github/{}/blob/colab/"


def download(path: Path, install_from: str | None = None) -> str:
    """The notebook without its outputs; given a repository, under a cell that installs from it."""
    notebook = nbformat.read(path, as_version=4)
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = []
            cell.execution_count = None
        elif install_from:
            cell.source = _with_whole_addresses(cell.source, install_from)
    if install_from:
        source = (
            "# If Colab then asks to restart the session, do so, and run all again.\n"
            f"%pip install --quiet git+https://github.com/{install_from}"
        )
        notebook.cells.insert(0, nbformat.v4.new_code_cell(source, id="install"))
    return nbformat.writes(notebook)


def _with_whole_addresses(markdown: str, repository: str) -> str:
    """On Colab a notebook has no neighbours, so its links must say where those are."""

    def to_github(link: re.Match[str]) -> str:
        # GitHub's anchors are in lower case.
        return f"](https://github.com/{repository}/blob/HEAD/notebooks/{link[1].lower()})"

    markdown = re.sub(r"\]\((glossary\.md[^)]*)\)", to_github, markdown)
    return re.sub(r"\]\((?=\d\d_\w+\.ipynb)", f"]({_COLAB.format(repository)}", markdown)


def links(name: str, repository: str | None) -> str:
    """The line under a lecture's title, as HTML."""
    ways = [f'<a href="{name}" download>Download the notebook</a>']
    if repository:
        binder = f"https://mybinder.org/v2/gh/{repository}/HEAD?urlpath=lab/tree/notebooks/{name}"
        colab = _COLAB.format(repository) + name
        ways += [f'<a href="{binder}">Run on Binder</a>', f'<a href="{colab}">Run on Colab</a>']
    return (
        f'<p class="osdg-aside">{" · ".join(ways)}<br>The panels work here. To edit or run the '
        "code, open the notebook.<noscript> The charts need JavaScript.</noscript></p>"
    )
