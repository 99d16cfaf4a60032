"""Charts and panels for any symmetric game."""
