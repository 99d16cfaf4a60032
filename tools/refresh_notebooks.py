"""Run notebooks and store their outputs as they are committed: still pictures, no widget state.

python tools/refresh_notebooks.py [NOTEBOOK ...]
"""

import base64
import io
import os
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from PIL import Image

from osdg_kit._core.stills import keep_stills

KEPT = ("tags", "things_to_try")
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def compact(png: str) -> str:
    """The picture in 256 colours, which is all that a chart needs, at a third of the size."""
    drawn = Image.open(io.BytesIO(base64.b64decode(png))).convert("RGBA")
    picture = Image.alpha_composite(Image.new("RGBA", drawn.size, "white"), drawn).convert("RGB")
    file = io.BytesIO()
    picture.quantize(method=Image.Quantize.MAXCOVERAGE).save(file, "PNG", optimize=True)
    return base64.b64encode(file.getvalue()).decode()


def refresh(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    notebook.metadata = nbformat.from_dict(METADATA)
    place = {"metadata": {"path": str(path.parent)}}
    NotebookClient(notebook, resources=place, record_timing=False, timeout=600).execute()
    notebook.metadata = nbformat.from_dict(METADATA)
    keep_stills(notebook)
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
        cell.metadata = {key: value for key, value in cell.metadata.items() if key in KEPT}
        for output in cell.get("outputs", []):
            data = output.get("data", {})
            if "image/png" in data:
                data["image/png"] = compact(data["image/png"])
    nbformat.write(notebook, path)


if __name__ == "__main__":
    os.environ.pop("OSDG_RUN", None)
    course = sorted((Path(__file__).parents[1] / "notebooks").glob("[0-9][0-9]_*.ipynb"))
    for path in [Path(name) for name in sys.argv[1:]] or course:
        refresh(path)
        print(path.name, flush=True)
