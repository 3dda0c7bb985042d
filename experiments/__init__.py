"""A folder per experiment, and the one trial loop that all share."""
