"""Getting a study and its testbed ready: `init`, `doctor`, `provision` and `clean`."""
