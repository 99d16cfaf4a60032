"""The moral hazard game: a table to play at, and panels on its metrics and its contract."""
