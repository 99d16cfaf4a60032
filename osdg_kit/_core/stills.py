"""Save a notebook's panels as their still pictures.

A widget dies with its kernel, yet JupyterLab prefers it to the picture beside it, and would show
"model not found". So this module is also a Jupyter Server extension, which drops the widget from
our outputs as a notebook is saved. It touches no other output.
"""

from typing import Any

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
# In the metadata of an output that holds a still beside its widget.
MARK = "osdg_kit"


def keep_stills(notebook: dict[str, Any]) -> None:
    """Drop the widget from every marked output."""
    for cell in notebook.get("cells", ()):
        for output in cell.get("outputs", ()):
            if output.get("metadata", {}).pop(MARK, None):
                output["data"].pop(WIDGET_VIEW, None)


def _before_saving(model: dict[str, Any], **_: Any) -> None:
    if model.get("type") == "notebook" and model.get("content"):
        keep_stills(model["content"])


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    server.contents_manager.register_pre_save_hook(_before_saving)
