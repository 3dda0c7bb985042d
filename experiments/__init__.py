"""A folder for each experiment, the tools that they drive, and the types that they are written in."""
