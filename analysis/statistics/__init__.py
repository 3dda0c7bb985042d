"""The mathematics of intervals and tests. It knows nothing of runs, and imports no pandas."""
