"""A folder per experiment, the tools that they drive, and what one is written against."""
