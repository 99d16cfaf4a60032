"""From a pool to a run folder of verdicts, by a model or by rules. See docs/how-to/models.md."""
