"""A class's entries on the way in, and its results on the way out."""

from osdg_kit.views.classroom.entries import entry_form
from osdg_kit.views.classroom.exports import save_charts, save_tables
from osdg_kit.views.classroom.page import save_page
from osdg_kit.views.classroom.scores import scorecard

__all__ = ["entry_form", "save_charts", "save_page", "save_tables", "scorecard"]
