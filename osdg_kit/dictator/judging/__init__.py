"""How far to trust an oracle."""
