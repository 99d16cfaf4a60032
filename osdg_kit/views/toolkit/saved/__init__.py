"""Panels solved in advance, which work in a browser with no Python and no network."""
