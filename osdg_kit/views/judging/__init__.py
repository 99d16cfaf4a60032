"""Panels on how far to trust an oracle, and on a strategy of one's own."""
