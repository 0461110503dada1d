"""Episodes, metrics and baselines."""
