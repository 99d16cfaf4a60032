"""The charts and panels of the Axelrod tournament."""
