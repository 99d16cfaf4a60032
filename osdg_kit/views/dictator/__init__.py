"""Charts and panels of a dictator tournament."""
