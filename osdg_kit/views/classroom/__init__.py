"""A class's entries on the way in, and its results on the way out."""

from .entries import entry_form
from .exports import save_charts, save_tables
from .page import save_page
from .scores import scorecard

__all__ = ["entry_form", "save_charts", "save_page", "save_tables", "scorecard"]
