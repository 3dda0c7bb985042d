"""Published claims as data, and their verdicts on a run. docs/reference.md gives the format."""
