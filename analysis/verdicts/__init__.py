"""What the tables mean: advice, claims and cross-checks."""
