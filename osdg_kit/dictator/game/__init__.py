"""The game itself: strategies, verdicts, payoffs and results. It knows no oracle and no class."""
