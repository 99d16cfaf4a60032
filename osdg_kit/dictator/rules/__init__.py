"""Rules: strategies that can be judged without a model."""
