"""Table in, figure out: a module per experiment, one theme."""
