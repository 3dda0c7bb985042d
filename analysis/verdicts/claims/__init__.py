"""Published claims as data, and their verdicts on a run. docs/claims.md gives the format."""
