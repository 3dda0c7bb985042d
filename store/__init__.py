"""The run folder's format: write and read trial records."""
